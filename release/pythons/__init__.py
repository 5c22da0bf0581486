"""Make a relocatable CPython into a bundled Python, for users who have none."""
