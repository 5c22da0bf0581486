"""The native launcher: a small static program that commands are made of, on Linux."""
