"""Choose a release: list what a source offers, and select one. Apps and tools share this."""
