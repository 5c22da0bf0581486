"""The commands that save, replace or delete an app's data."""
