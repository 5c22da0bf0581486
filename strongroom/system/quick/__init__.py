"""The quick launch: a small static program that commands are made of, on Linux."""
