"""Which imported files a host puts into its model's context by itself."""

import os
import re

from daybook import limits
from daybook.store.log import Log
from daybook.store.projects import Workspace

_LOADED = {
    "claude": re.compile(
        r"(.*/)?CLAUDE(\.local)?\.md|\.claude/rules/.*|.*[/\\]memory[/\\]MEMORY\.md"
    ),
    "codex": re.compile(r"(.*/)?AGENTS(\.override)?\.md"),
}


def imported_files(log: Log, project: str | None) -> list[str]:
    rows = log.rows(
        "SELECT DISTINCT json_extract(content, '$.file') FROM entries INDEXED BY notes_by_file"
        " WHERE project = ? AND json_extract(content, '$.file') IS NOT NULL",
        project,
    )
    return [str(row[0]) for row in rows]


def of_host(log: Log, workspace: Workspace, host: str) -> list[str]:
    if host not in _LOADED:
        return []
    imported = imported_files(log, workspace.project)
    root = workspace.checkout.root
    loaded = [
        name
        for name in imported
        if _LOADED[host].fullmatch(name)
        # Codex reads only those on the way from the root to its working folder.
        and (host != "codex" or f"{workspace.subfolder}/".startswith(name.rpartition("AGENTS")[0]))
        and os.path.exists(os.path.join(root, os.path.expanduser(name)))
    ]
    if imported:
        own = "CLAUDE.md" if host == "claude" else "AGENTS.md"
        loaded += _reached_from(root, own, follows_mentions=host == "claude")
        # Claude Code falls back on the other host's file.
        if not os.path.lexists(os.path.join(root, own)):
            loaded.append("AGENTS.md")
    return loaded


def _reached_from(root: str, name: str, *, follows_mentions: bool) -> list[str]:
    """List the files that a host loads for a rule file: its link's target, and each `@path`."""
    path = os.path.join(root, name)
    if os.path.islink(path):
        return [os.path.normpath(os.readlink(path)).replace(os.sep, "/")]
    if not follows_mentions or not os.path.isfile(path) or not os.access(path, os.R_OK):
        return []
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        return re.findall(r"(?<!\S)@(?:\./)?(\S*\w)", file.read(limits.MARKDOWN_BYTES))
