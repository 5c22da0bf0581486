"""Codex and Claude Code: manifests, registration, the MCP handshake, first launch."""
