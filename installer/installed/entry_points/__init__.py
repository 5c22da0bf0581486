"""How a user reaches an app: its commands, their launcher, man pages and completions."""
