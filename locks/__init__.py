"""The lock format, platforms, and the rules for addresses. Nothing here changes the disk."""
