"""Fetch, verify, stage, activate and launch. `install.py` reads from top to bottom."""
