"""The user's Git repositories: asking Git about them, and installing their hooks."""
