"""Packages for other ecosystems, one module for each kind."""
