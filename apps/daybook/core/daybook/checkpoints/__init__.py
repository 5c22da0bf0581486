"""Obligations, and the Git gate."""
