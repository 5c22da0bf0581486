"""One module for each host, with all that is particular to it. `registry.py` lists them."""
