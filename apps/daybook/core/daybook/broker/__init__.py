"""The one process that owns the store, and the way to it."""
