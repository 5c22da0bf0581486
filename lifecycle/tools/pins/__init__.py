"""The commands that change a project's file: add, remove, import, lock and upgrade."""
