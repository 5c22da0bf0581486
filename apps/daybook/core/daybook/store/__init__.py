"""The log of sealed entries, and the notes and projects in it."""
