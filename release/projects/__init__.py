"""Install a Python or Node project for a target, with the dependencies that its lockfile pins."""
