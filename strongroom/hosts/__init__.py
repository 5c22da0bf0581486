"""Register an app as a plugin of an agent host, such as Codex or Claude Code."""
