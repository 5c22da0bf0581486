"""A local, lasting memory for coding agents."""

VERSION = "0.3.0"
PROTOCOL = 1
STORE_FORMAT = 5
