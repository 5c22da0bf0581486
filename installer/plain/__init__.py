"""The plain copy: a core as ordinary files, for `--prefix`, the install script and packages."""
