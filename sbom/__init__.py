"""CycloneDX SBOMs and third-party notices. `check.py` needs only the standard library."""
