"""Patches, which make one version's files from another's."""
