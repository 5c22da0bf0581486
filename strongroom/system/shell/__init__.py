"""The shell code that Strongroom writes: command scripts, and changes to PATH."""
