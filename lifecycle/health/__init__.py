"""What can be wrong with an installed app, and what fixes it."""
