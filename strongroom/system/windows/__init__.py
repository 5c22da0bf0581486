"""Windows. Each name that `posix/` has too is described there."""
