"""The commands that change an app's version: `update` and `rollback`."""
