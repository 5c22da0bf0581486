"""One note as one Markdown file: for `.daybook/notes`, and for an editor."""

import hashlib
import re
from typing import Any

from daybook import scopes
from daybook.kinds import NOTE_KINDS
from daybook.markdown import front_matter
from daybook.markdown.front_matter import Fields
from daybook.markdown.reading import Unreadable

FOLDER = ".daybook/notes"
_TEXTS = ("work", "symptom", "fix", "outcome", "from")
_LISTS = ("about", "paths", "applies_to", "cues")
_RESERVED = re.compile(r"con|prn|aux|nul|com[0-9]|lpt[0-9]|node_modules")
_LONGEST_PART = 60
Draft = dict[str, Any]  # As memory_note takes it. An imported one also says where it is `from`.


def name_for(kind: str, key: str) -> str:
    """Return a note's file name. Different notes get different names on every system."""
    parts = [
        re.sub(r"[^\w-]+", "-", part).strip("-")[:_LONGEST_PART] or "note"
        for part in key.split("/")
    ]
    name = "/".join(f"{part}-note" if _RESERVED.fullmatch(part) else part for part in parts)
    if name != key:
        name += "-" + hashlib.sha256(key.encode()).hexdigest()[:6]
    return f"{name}.{kind}.md"


def dump(note: Draft) -> str:
    fields: Fields = {"kind": note["kind"], "key": note["key"]}
    heading = f"# {note['title']}\n"
    if not note["title"].isprintable():
        fields["title"] = note["title"]
        heading = ""
    fields |= {name: note[name] for name in (*_LISTS, *_TEXTS) if note.get(name)}
    body = f"{note['body']}\n" if note.get("body") else ""
    return "\n".join(filter(None, [front_matter.dump(fields), heading, body]))


def parse(text: str, name: str) -> Draft:
    """Parse a note's file, ignoring any trust, scope or author in it. Raises Unreadable."""
    fields, text = front_matter.split(text)
    if not fields and text.lstrip().startswith("---"):
        raise Unreadable("has fields at its top that no --- line ends, or that are not NAME: VALUE")
    bare = re.sub(r"(?i)\.md$", "", name)
    stem, _, ending = bare.rpartition(".")
    named_kind, named_key = (ending, stem) if ending in NOTE_KINDS else ("fact", bare)
    kind = _text(fields, "kind").lower().replace(" ", "_").replace("-", "_") or named_kind
    if kind not in NOTE_KINDS:
        raise Unreadable(f"has a kind that is none of {', '.join(NOTE_KINDS)}")
    title, body = _text(fields, "title"), text.strip()
    if not title:
        first, _, body = body.partition("\n")
        title = re.sub(r"^#{1,6}\s+", "", first)
        if title == first:
            body = re.sub(r"\A=+[ \t]*(\n|\Z)", "", body)
    if not title.strip():
        raise Unreadable("has no title")
    note: Draft = {
        "kind": kind,
        "key": _text(fields, "key") or named_key,
        "title": title,
        "body": body.strip(),
    }
    note |= {name: _text(fields, name) for name in _TEXTS}
    for name in _LISTS:
        value = fields.get(name, [])
        note[name] = list(filter(None, value)) if isinstance(value, list) else scopes.split(value)
    return {name: value for name, value in note.items() if value}


def _text(fields: Fields, name: str) -> str:
    value = fields.get(name, "")
    return f"[{', '.join(value)}]" if isinstance(value, list) else value
