"""Find the documents to import: those that were named, or else the usual ones of a project."""

import os
import re

from daybook import limits
from daybook.errors import DaybookError
from daybook.markdown import reading
from daybook.repository import git
from daybook.repository.git import Checkout

_FILES = (
    "CLAUDE.md",
    "CLAUDE.local.md",
    ".claude/CLAUDE.md",
    "AGENTS.md",
    "AGENTS.override.md",
    "GEMINI.md",
    ".cursorrules",
    ".github/copilot-instructions.md",
)
_FOLDERS = (".claude/rules", ".cursor/rules", ".github/instructions", ".serena/memories")
_DECISION_FOLDERS = [
    f"{docs}{architecture}{name}"
    for docs in ("", "doc/", "docs/")
    for architecture in ("", "architecture/")
    for name in ("adr", "adrs", "decisions", "decision-records")
]
_NO_RECORD = re.compile(r"(?i)(.*/)?(readme|index|.*template.*)\.md")
_MARKDOWN = (".md", ".mdc", ".markdown")


def named(paths: list[str], folder: str) -> list[str]:
    """List the files that the paths name. A folder stands for the Markdown below it."""
    root = git.checkout_of(folder).root
    found = []
    for given in paths:
        path = os.path.abspath(os.path.join(folder, os.path.expanduser(given)))
        if not os.path.lexists(path):
            raise DaybookError(
                "not_found", f"There is no {given}. Nothing was imported.", "Check the path."
            )
        # A link in the checkout is the repository's, and is refused. One outside is the user's.
        if not path.startswith(os.path.join(root, "")):
            path = os.path.realpath(path)
        found += _markdown_in(path) if os.path.isdir(path) and not os.path.islink(path) else [path]
    return list(dict.fromkeys(found))


def usual(folder: str) -> list[str]:
    checkout = git.checkout_of(folder)
    root = checkout.root
    nested = (
        git.ask(
            root,
            "ls-files",
            "-zco",
            "--exclude-standard",
            "--",
            "*/CLAUDE.md",
            "*/AGENTS.md",
            "*/GEMINI.md",
            "*/.cursor/rules/*.mdc",
        )
        if checkout.common
        else ""
    )
    names = [*_FILES, *filter(None, (nested or "").split("\0"))]
    paths = [os.path.normpath(os.path.join(root, name)) for name in names]
    # CLAUDE.md is often a link to AGENTS.md, which is then read under its own name.
    found = [
        path
        for path in paths
        if os.path.lexists(path) and not (os.path.islink(path) and os.path.realpath(path) in paths)
    ]
    for name in _FOLDERS:
        found += _markdown_in(os.path.normpath(os.path.join(root, name)))
    for name in [*_DECISION_FOLDERS, *_folder_of_adr_tools(root)]:
        records = _markdown_in(os.path.normpath(os.path.join(root, name)))
        found += [path for path in records if not _NO_RECORD.fullmatch(os.path.basename(path))]
    memories = _markdown_in(os.path.realpath(_claude_memory_of(checkout)))
    return list(dict.fromkeys([*found, *memories]))


def _markdown_in(folder: str) -> list[str]:
    if os.path.islink(folder):
        return [folder]  # It is named, and passed over.
    found = reading.walk(folder, limits.FILES_AT_ONCE) if os.path.isdir(folder) else []
    if len(found) > limits.FILES_AT_ONCE:
        message = f"{folder} has more than {limits.FILES_AT_ONCE:,} files. Nothing was imported."
        raise DaybookError("invalid", message, "Name a smaller folder.")
    return sorted(
        os.path.normpath(os.path.join(folder, name))
        for name, _ in found
        if name.lower().endswith(_MARKDOWN)
    )


def _folder_of_adr_tools(root: str) -> list[str]:
    try:
        name = os.path.normpath(reading.text_of(os.path.join(root, ".adr-dir")).strip())
    except reading.Unreadable:
        return []
    return [] if name.startswith(".") or os.path.isabs(name) else [name]


def _claude_memory_of(checkout: Checkout) -> str:
    """Return Claude Code's memory folder, which is named after the main worktree."""
    is_plain = checkout.common is not None and os.path.basename(checkout.common) == ".git"
    first = os.path.dirname(str(checkout.common)) if is_plain else checkout.root
    config = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    return os.path.join(config, "projects", re.sub(r"[^A-Za-z0-9]", "-", first), "memory")
