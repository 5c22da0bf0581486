"""Entries as the tools and commands show them."""

from typing import Any

from daybook import scopes
from daybook.store.entries import Entry, Note

View = dict[str, Any]
_TEXTS = ("body", "symptom", "fix", "outcome")
_INTERNAL: tuple[str, ...] = ("obligation", "files", "author", "agent", "git", "file", "line")
_INTERNAL += ("privacy", "exported_revision", "on_branch")


def heading(note: Note) -> View:
    content = note.content
    is_closed = note.kind in ("goal", "open_loop") and "outcome" in content
    patterns = [each for each in scopes.of(content) if each != scopes.ON_REQUEST]
    return {
        "id": note.id,
        "kind": note.kind,
        "key": content["key"],
        "title": content["title"],
        "trust": "confirmed" if note.is_confirmed else "candidate",
        "state": note.state,
        **({"closed": True} if is_closed else {}),
        **({"applies_to": patterns} if patterns else {}),
    }


def source(entry: Entry) -> View:
    content = entry.content
    found = {
        "author": content.get("author"),
        "time": entry.time,
        "conversation": entry.session,
        "agent": content.get("agent"),
        "git": content.get("git"),
        "file": content.get("file"),
        "line": content.get("line"),
        "scope": "user" if entry.project == "user" else "project",
    }
    return {name: value for name, value in found.items() if value}


def whole(entry: Entry) -> View:
    content = entry.content
    shown = {name: value for name, value in content.items() if name not in _INTERNAL}
    start = heading(entry) if isinstance(entry, Note) else {"id": entry.id, "kind": entry.kind}
    return {**start, "type": entry.type, **shown, "source": source(entry)}


def digest(note: Note, length: int) -> View:
    """Return a note in short, for a prompt, with each text cut to `length`, or with none."""
    content = note.content
    shown = {name: value for name, value in heading(note).items() if value != "current"}
    texts = {name: content[name] for name in _TEXTS if name in content}
    return shortened({**shown, "date": note.time[:10], **texts}, length)


def shortened(view: View, length: int) -> View:
    short = dict(view)
    for name in filter(view.get, _TEXTS):
        if length:
            short[name] = clipped(view[name], length)
        else:
            del short[name]
    return short


def summary(entry: Entry) -> View:
    """Return any entry as one line, for a list."""
    content = entry.content
    names = ("title", "text", "command", "subject", "reason", "key", "name")
    text = next((content[name] for name in names if name in content), None)
    if not text:
        text = ", ".join(content.get("paths", []))
    line = " ".join(str(text).split())
    return {"id": entry.id, "kind": entry.kind, "summary": clipped(line, 160)}


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
