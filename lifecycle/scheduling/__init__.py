"""`schedule`: one job in the user's own scheduler, which backs up and updates every app."""
