"""Show release notes, which are the publisher's text, so that none can pass for our own lines."""

from collections.abc import Mapping

_MOST_VERSIONS = 3
_MOST_LINES = 30
_LONGEST_LINE = 500


def describe_notes(notes: Mapping[str, str]) -> list[str]:
    lines = []
    for version, text in list(notes.items())[:_MOST_VERSIONS]:
        own = text.splitlines()
        lines.append(f"New in {version}:")
        lines += [f"  | {line[:_LONGEST_LINE]}".rstrip() for line in own[:_MOST_LINES]]
        if len(own) > _MOST_LINES:
            lines.append(f"  ({len(own) - _MOST_LINES} more lines)")
    if len(notes) > _MOST_VERSIONS:
        lines.append(f"{len(notes) - _MOST_VERSIONS} more versions have notes.")
    return lines
