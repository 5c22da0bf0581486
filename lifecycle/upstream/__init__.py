"""Pin a program as someone else released it: download its files, check them, and write locks."""
