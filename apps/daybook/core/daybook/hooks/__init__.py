"""What the hosts report, and what is done about it."""
