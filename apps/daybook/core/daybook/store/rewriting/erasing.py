"""Taking entries out of the log, so that what is left still says what holds."""

from contextlib import closing

from daybook.store import lookup
from daybook.store.entries import Entry, Note
from daybook.store.indexes import index
from daybook.store.log import Log

MARKS = ("confirmation", "retirement", "cues")  # These acts say nothing without their note.


def erase(log: Log, entries: dict[int, Entry], reason: str) -> None:
    """Remove entries with their marks, and the topics that only they had. It needs a transaction.

    To erase a note that still stands is to take it back, so its predecessor returns. No other does.
    """
    notes = lookup.only_notes(entries.values())
    erased = _with_dependants(log, entries)
    may_return = _behind_standing_notes(log, notes, erased)
    ended = {
        older.seq
        for seq in erased
        if seq not in entries or entries[seq].type == "note"
        for older in lookup.predecessors_of(log, seq)
        if older.state == "superseded"
    }
    index.remove(log, notes)
    log.remove(sorted(erased), reason)
    for seq in sorted(ended - erased - may_return):
        note = lookup.note_at(log, seq)
        if note.state != "superseded":
            log.append("act", "retirement", note.project, {}, links=[("supersedes", seq)])


def _behind_standing_notes(log: Log, notes: list[Note], erased: set[int]) -> set[int]:
    """Follow the predecessors of those that stand, here or elsewhere, through the erased ones."""
    unvisited = [
        each.seq
        for each in notes
        if each.state != "superseded"
        or (each.is_absent and not lookup.sources_of(log, each.seq, "supersedes"))
    ]
    reached = set(unvisited)
    while unvisited:
        for older in lookup.predecessors_of(log, unvisited.pop()):
            if older.seq not in reached and older.seq in erased:
                unvisited.append(older.seq)
            reached.add(older.seq)
    return reached


def _with_dependants(log: Log, entries: dict[int, Entry]) -> set[int]:
    erased = set(entries)
    unvisited = [seq for seq, each in entries.items() if each.type == "note"]
    while unvisited:
        seq = unvisited.pop()
        marks = lookup.sources_of(log, seq, "cites") + lookup.sources_of(log, seq, "supersedes")
        erased |= {each.seq for each in marks if each.kind in MARKS}
        for parent in lookup.targets_of(log, seq, "about"):
            is_new = parent.type == "topic" and parent.seq not in erased
            if is_new and _has_only(log, parent.seq, erased):
                erased.add(parent.seq)
                unvisited.append(parent.seq)
    return erased


def _has_only(log: Log, topic: int, entries: set[int]) -> bool:
    """Say whether everything below a topic is among these entries."""
    query = "SELECT source FROM links WHERE target = ? AND kind = 'about'"
    with closing(log.database.execute(query, [topic])) as children:
        return all(child in entries for (child,) in children)
