"""Where an imported rule applies: everywhere, or only to the paths that fit some patterns."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

ON_REQUEST = "on request"  # In place of a pattern: a rule that is in no brief, but may be recalled.
_EVERY_FILE = ("*", "**", "**/*")
_NESTED_RULES = re.compile(
    r"(?![/~]|[A-Za-z]:)(.+?)/(\.cursor/rules/.*|\.claude/.*|\.cursorrules"
    r"|(AGENTS|CLAUDE|GEMINI)(\.\w+)?\.md)"
)
_IN_TITLE = re.compile(r"For `([^`]+)`: ")
_CHOICES = re.compile(r"\{([^{}]*)\}")
_MOST_CHOICES = 100


def of(note: Mapping[str, Any]) -> list[str]:
    """Return a note's patterns. Before format 5, only its file and its title told of them."""
    if "applies_to" in note or "file" not in note:
        return list(note.get("applies_to", []))
    in_title = _IN_TITLE.match(note.get("title", ""))
    return in_file(note["file"], split(in_title[1]) if in_title else [])


def in_file(name: str, patterns: list[str]) -> list[str]:
    """Return the patterns of a rule file, as seen from the root. A nested one rules its folder."""
    nested = None if name.startswith((".claude/", ".cursor/")) else _NESTED_RULES.fullmatch(name)
    if any(each in _EVERY_FILE for each in patterns):
        patterns = []
    if nested is None or patterns == [ON_REQUEST]:
        return patterns
    folder = re.sub(r"[*?\[]", r"[\g<0>]", nested[1])
    below = [each.removeprefix("./") if "/" in each else f"**/{each}" for each in patterns]
    return [f"{folder}/{each.lstrip('/')}" for each in below or ["**"]]


def split(patterns: str) -> list[str]:
    """Split at each comma that is not within braces."""
    found = re.findall(r"(?:\{[^{}]*\}|[^,])+", patterns)
    return [each.strip().strip("\"'") for each in found if each.strip()]


def fits(pattern: str, path: str) -> bool:
    """Return True if a pattern fits a path, or a folder above it. Without a slash, at any depth."""
    for choice in islice(_choices(pattern), _MOST_CHOICES):
        parts = choice.removeprefix("./").strip("/").split("/")
        is_anchored = "/" in choice.rstrip("/")
        if _leads_to(parts if is_anchored else ["**", *parts], path.split("/")):
            return True
    return False


def _choices(pattern: str) -> Iterator[str]:
    """Yield `*.c` and `*.h` for `*.{c,h}`."""
    unexpanded = [pattern]
    while unexpanded:
        text = unexpanded.pop()
        if found := _CHOICES.search(text):
            start, end = text[: found.start()], text[found.end() :]
            unexpanded += [start + each + end for each in found[1].split(",")]
        else:
            yield text


def _leads_to(parts: list[str], names: list[str]) -> bool:
    reached = {0}  # how many of the names the parts so far can stand for
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and fnmatchcase(names[at], part)}
        if not reached:
            return False
    return True
