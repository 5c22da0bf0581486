"""The one client for the release APIs of GitHub and Gitea."""
