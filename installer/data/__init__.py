"""An app's data as a whole: its store and its data paths. Find it, copy it, and replace it."""
