"""Read the notes back from what `daybook export` wrote, as JSON or as Markdown."""

import json
import re
from typing import NamedTuple

from daybook.markdown import outline
from daybook.markdown.note_files import Draft
from daybook.markdown.reading import Unreadable

_FIELDS = ("kind", "key", "title", "body", "symptom", "fix", "outcome", "work")
_LISTS = ("paths", "about", "cues", "applies_to")
_FACT = re.compile(r"(\w+): (`.*`)")
_FENCED = re.compile(r"(`{3,})text\n(.*)\n\1", re.DOTALL)


class Exported(NamedTuple):
    line: int
    note: Draft
    has_ended: bool  # It was retired, or superseded.
    is_private: bool
    revision: int


def is_markdown_export(text: str) -> bool:
    return text.startswith("# Daybook: ") and "\n- id: `n_" in text


def of_json(text: str) -> list[Exported]:
    try:
        entries = json.loads(text)["entries"]
        # An export has one entry on each line, from its second.
        return [
            _exported(number, entry)
            for number, entry in enumerate(entries, 2)
            if entry["type"] == "note" and _has_counted(entry)
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unreadable("is not what `daybook export` writes") from None


def of_markdown(text: str) -> list[Exported]:
    points = []
    for section in outline.sections_of(text):
        entry: Draft = {"title": re.sub(r"\\(.)", r"\1", section.heading)}
        label = "body"
        for block in section.blocks:
            if block.marker and (fact := _FACT.fullmatch(block.text)):
                value = fact[2].strip("`").removeprefix(" ").removesuffix(" ")
                entry[fact[1]] = value.split(", ") if fact[1] in _LISTS else value
            elif fenced := _FENCED.fullmatch(block.text):
                entry[label] = fenced[2]
            else:
                label = block.text.removesuffix(":").lower()
        if _has_counted(entry):
            points.append(_exported(section.line, entry))
    return points


def _has_counted(entry: Draft) -> bool:
    """Return False for a mere proposal, and for a note of another branch."""
    is_aside = entry.get("absent") or entry.get("never_accepted")
    return entry.get("state") in ("current", "superseded") and not is_aside


def _exported(line: int, entry: Draft) -> Exported:
    """Read an exported note, without its links, whose ids belong to another store."""
    topics = [each for each in entry.get("about", []) if not each.startswith("n_")]
    note = {name: entry[name] for name in (*_FIELDS, *_LISTS) if name in entry} | {"about": topics}
    number = re.search(r"\.([0-9]{1,9})$", entry.get("id", ""))
    has_ended, is_private = entry["state"] != "current", bool(entry.get("private"))
    return Exported(line, note, has_ended, is_private, int(number[1]) if number else 0)
