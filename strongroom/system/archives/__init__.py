"""Read any kind of archive as a stream of entries. `registry.py` lists the kinds."""
