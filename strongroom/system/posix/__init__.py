"""Linux and macOS. The launcher imports `disk`, `locking` and `programs`."""
