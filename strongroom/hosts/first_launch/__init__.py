"""A marketplace plugin installs its app when a host first starts its server."""
