"""Masking what is stored already. The user may have added a text, or the redactor has learnt."""

import json
from collections.abc import Callable, Iterator
from itertools import count

from daybook import redact
from daybook.redact import Redactor
from daybook.store import lookup
from daybook.store.entries import Content, Entry
from daybook.store.indexes import index
from daybook.store.log import Log, make_id
from daybook.store.rewriting import forgotten

# These fields hold Daybook's own words, and ids.
_OUR_OWN = {"id", "type", "kind", "trust", "state", "author", "agent", "obligation", "privacy"}
_OUR_OWN |= {"supersedes", "superseded_by", "proposal", "cites", "cited_by"}
_OUR_OWN |= {"sha", "tree", "parent", "parents", "head", "scope", "time", "conversation", "dropped"}


class Masking:
    def __init__(self, log: Log, redactor: Redactor) -> None:
        self._redactor = redactor
        self._earlier_until = log.get_memo("earlier redactor")

    def again(self, entry: Entry, fields: Content) -> Content:
        """Mask an entry's content or its view. What this redactor's patterns have seen is quick."""
        if self._earlier_until is None or entry.time <= self._earlier_until:
            return _masked(fields, self._redactor.text)
        return _masked(fields, self._redactor.own_texts) if self._redactor.has_own_texts else fields


def _masked(fields: Content, mask: Callable[[str], str]) -> Content:
    masked = dict(fields)
    for name, value in fields.items():
        if name == "files":  # by their paths
            masked[name] = {mask(path): each for path, each in value.items()}
        elif isinstance(value, dict):
            masked[name] = _masked(value, mask)
        elif name not in _OUR_OWN:
            masked[name] = redact.within(value, mask)
    return masked


def mask_stored(log: Log, redactor: Redactor, project: str | None) -> list[str]:
    """Mask the entries of one project, or of all. Return the ids of those that changed."""
    masking = Masking(log, redactor)
    with log.transaction():
        entries = log.database.execute(
            "SELECT * FROM entries WHERE project != '' AND (?1 IS NULL OR project = ?1)", [project]
        )
        changed = []
        for entry in map(Entry, entries):
            content = entry.content
            if (masked := masking.again(entry, content)) != content:
                changed.append((entry, masked))
        changes = list(_with_ids(log, changed))
        silenced = [entry.seq for entry, _ in changed if forgotten.is_silenced(log, entry)]
        log.rewrite(changes)
        for seq in silenced:
            forgotten.silence(log, log.entries("SELECT * FROM entries WHERE seq = ?", seq)[0])
        for name, value in log.rows("SELECT * FROM memos WHERE name GLOB 'branch *'"):
            log.set_memo(name, json.dumps(redact.within(json.loads(value), redactor.own_texts)))
        _index_again(log, [entry for entry, _content in changed])
        for table, column in (("edited", "path"), ("conversations", "folder")):
            for (text,) in log.rows(f"SELECT DISTINCT {column} FROM {table} WHERE {column} != ''"):
                query = f"UPDATE OR REPLACE {table} SET {column} = ? WHERE {column} = ?"
                log.rows(query, redactor.own_texts(text), text)
    if changes:
        log.erase_remnants()
    return [id_ for _seq, id_, _content in changes]


def _with_ids(log: Log, changed: list[tuple[Entry, Content]]) -> Iterator[tuple[int, str, Content]]:
    """Give each note whose key was masked a new id. Keys that were distinct stay distinct."""
    renamed: dict[str, tuple[str, str]] = {}  # by an old identity: the new one, and its key
    taken = set()
    for entry, content in changed:
        old, dot, revision = entry.id.partition(".")
        if content.get("key") == entry.content.get("key"):
            yield entry.seq, entry.id, content
            continue
        for number in count(1):
            if old in renamed:
                break
            key = content["key"] if number == 1 else f"{content['key']}-{number}"
            if entry.type == "note":
                new = make_id("n", entry.project, entry.kind, key)
            else:
                new = make_id("t", entry.project, key)
            is_used = log.row("SELECT 1 FROM entries WHERE id = ?", new) or lookup.revisions(
                log, new
            )
            if not is_used and new not in taken:
                renamed[old] = new, key
                taken.add(new)
        new, key = renamed[old]
        yield entry.seq, new + dot + revision, content | {"key": key}


def _index_again(log: Log, entries: list[Entry]) -> None:
    notes = {each.seq: lookup.note_at(log, each.seq) for each in entries if each.type == "note"}
    for act in (each for each in entries if each.kind == "cues"):
        notes |= {
            note.seq: note for note in lookup.only_notes(lookup.targets_of(log, act.seq, "cites"))
        }
    index.remove_texts(log, list(notes.values()))
    for seq, note in notes.items():
        index.add(log, seq, note.project, note.content)
        index.update_cues(log, note)
    if notes:  # A vector tells a little of its text. Without this memo, they are all made anew.
        log.set_memo("model", None)
