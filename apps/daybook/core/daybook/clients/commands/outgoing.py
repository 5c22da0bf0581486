"""Which entries go into a page or an export, and what is said of those that do not."""

import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from daybook.clients.commands import printing
from daybook.clients.commands.command import Result, ask

_PHRASES = {
    "user_notes": ("user-scope note", "user-scope notes"),
    "private_files": ("note from a private file", "notes from private files"),
    "prompts": ("prompt", "prompts"),
    "outputs": ("command with its output", "commands with their output"),
    "history": ("retired or earlier revision", "retired or earlier revisions"),
}
PRIVATE = tuple(name for name in _PHRASES if name != "history")


def entries(*types: str, cited_only: bool = False) -> Iterator[Result]:
    """Yield a project's entries. At a terminal, a long read shows how far it is."""
    after, count = 0, 0
    shows_progress = bool(sys.stderr and sys.stderr.isatty())
    while after is not None:
        page = ask("page", after=after, types=types, cited_only=cited_only)
        after, count = page["next"], count + len(page["entries"])
        yield from page["entries"]
        if shows_progress and (after is not None or count > len(page["entries"])):
            sys.stderr.write(f"Read {count:,} entries{'.' if after is None else '...'}")
            sys.stderr.write("\n" if after is None else "\r")
            sys.stderr.flush()


def kind_of_private(entry: Result) -> str | None:
    """Return one of PRIVATE, if the entry is the user's own business."""
    if "private" in entry:
        return "user_notes" if entry["private"] == "user scope" else "private_files"
    return {"prompt": "prompts", "command": "outputs"}.get(entry["kind"])


def count_private(found: Iterable[Result]) -> Counter[str]:
    """Count private entries by their reason. A note's revisions count as one."""
    kinds = {each["id"].partition(".")[0]: kind_of_private(each) for each in found}
    return Counter(filter(None, kinds.values()))


def without_traces(entry: Result, left_out: set[str]) -> Result:
    """Drop what leads to entries that are left out. An id would let a reader test a guess."""
    copy = dict(entry)
    for name in filter(entry.get, printing.LINKS):
        copy[name] = [id_ for id_ in entry[name] if id_ not in left_out]
    if entry.get("waiting_change", {}).get("id") in left_out:
        del copy["waiting_change"]
    return copy


def as_phrases(counts: dict[str, Any]) -> str:
    return ", ".join(
        f"{counts[name]:,} {one if counts[name] == 1 else many}"
        for name, (one, many) in _PHRASES.items()
        if counts.get(name)
    )
