"""What lies below a topic."""

from daybook import limits
from daybook.errors import DaybookError
from daybook.recall import views
from daybook.recall.staleness import Staleness
from daybook.recall.views import View
from daybook.store import lookup
from daybook.store.entries import Entry, Note
from daybook.store.log import Log, make_id
from daybook.store.projects import Visible


def find(log: Log, visible: Visible, key: str) -> list[Entry]:
    """Return the topic in each project that has it. A lone slash is the project itself."""
    key = lookup.normal_key(key) if key.strip() else "\0"
    ids = [make_id("t", project, key) if key else project for project in dict.fromkeys(visible)]
    return [row for id_ in ids for row in log.entries("SELECT * FROM entries WHERE id = ?", id_)]


def notes_below(log: Log, project: str | None, key: str) -> list[Note]:
    """Return the current notes at any depth, the newest first."""
    topics = find(log, Visible(str(project), str(project), str(project)), key)
    return _current_below(log, topics[0].seq) if topics else []


def require_note(log: Log, visible: Visible, id_: str) -> Note:
    """Find a note, for a command that also takes a topic with a slash after it."""
    if not lookup.find(log, visible, id_) and notes_below(log, visible.own, id_):
        hint = f"To choose all of its notes, add a slash: {id_}/"
        raise DaybookError("not_found", f"{id_} is a topic, and not a note.", hint, field=id_)
    return lookup.require_note(log, visible, id_, id_)


def contents(log: Log, topic: Entry, staleness: Staleness) -> View:
    """List the topics right below it, and the newest notes at any depth."""
    notes = _current_below(log, topic.seq)
    below = log.entries(
        "SELECT entries.* FROM links CROSS JOIN entries ON seq = source"
        " WHERE target = ? AND links.kind = 'about' AND type = 'topic'",
        topic.seq,
    )
    keys = sorted(each.content["key"] for each in below if _current_below(log, each.seq, most=1))
    return {
        "topics": keys[: limits.HITS],
        "notes": [views.heading(note) | staleness.warnings(note) for note in notes[: limits.HITS]],
        "left_out": len(notes[limits.HITS :]),
    }


def _current_below(log: Log, topic: int, most: int = -1) -> list[Note]:
    return log.notes(
        "WITH RECURSIVE below (seq) AS (SELECT ? UNION SELECT source FROM below CROSS JOIN links"
        " ON target = below.seq AND kind = 'about') SELECT notes.* FROM below CROSS JOIN notes"
        " USING (seq) WHERE state = 'current' ORDER BY seq DESC LIMIT ?",
        topic,
        most,
    )
