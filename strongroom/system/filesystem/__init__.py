"""Owner-only files, whole trees, file locks, and the small records that we keep."""
