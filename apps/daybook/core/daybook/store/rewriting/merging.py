"""Moving one project's entries into another. An entry is sealed, so it is copied and removed."""

import json
from itertools import count
from typing import TypedDict

from daybook.kinds import SHARED_FILE
from daybook.store import chain, lookup, projects, worktrees
from daybook.store.chain import Link
from daybook.store.entries import Entry, Note
from daybook.store.indexes import index
from daybook.store.log import Log, make_id
from daybook.store.rewriting import erasing


class Merged(TypedDict):
    merged: int  # How many notes moved.
    renamed: list[str]  # The new keys of those whose own were taken.


def adopt(log: Log, folder: str, project: str) -> Merged:
    """Make a folder's checkout that project, and bring along what it has recorded so far."""
    projects.require(log, project)
    workspace = projects.locate(log, folder, override="")
    result: Merged = {"merged": 0, "renamed": []}
    if workspace.project not in (None, project):
        with log.transaction():
            projects.credit_clone(log, workspace.checkout, project)
            result = _merge(log, str(workspace.project), project)
    with log.transaction():  # It writes a file, so it waits until the merge is sure.
        projects.bind(log, workspace.checkout, project)
    return result


def _merge(log: Log, old: str, new: str) -> Merged:
    """Move every entry of one project into another."""
    seqs = [row[0] for row in log.rows("SELECT seq FROM entries WHERE project = ? ORDER BY 1", old)]
    mover = _Mover(log, old, new, whole=True)
    only_in_files = _only_in_shared_files(log, old)
    for seq in seqs:
        if seq not in only_in_files:
            mover.copy(log.entries("SELECT * FROM entries WHERE seq = ?", seq)[0])
    worktrees.read_again(log, old)
    log.rows("UPDATE OR REPLACE forgotten SET project = ? WHERE project = ?", new, old)
    index.remove(log, log.notes("SELECT * FROM notes WHERE project = ?", old))
    log.remove(seqs, "merge")
    log.rows("INSERT OR REPLACE INTO merged VALUES (?, ?)", old, new)
    log.rows("UPDATE clones SET project = ?, has_joined = 1 WHERE project = ?", new, old)
    log.rows("UPDATE merged SET new = ? WHERE new = ?", new, old)
    for table, column in (
        ("folders", "project"),
        ("conversations", "project"),
        ("conversations", "parent"),
    ):
        log.rows(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", new, old)
    return {"merged": len(mover.keys), "renamed": mover.renamed}


def split_off(log: Log, seqs: list[int], old: str, new: str) -> int:
    """Move some notes and observations into a new project. Return how many notes those were."""
    moving = set(seqs) - _only_in_shared_files(log, old)
    marks = log.rows(
        "SELECT seq FROM links CROSS JOIN entries ON seq = source"
        " WHERE target IN (SELECT value FROM json_each(?)) AND type = 'act'",
        json.dumps(list(moving)),
    )
    mover = _Mover(log, old, new, whole=False)
    entries = {}
    for seq in sorted(moving.union(row[0] for row in marks)):
        entry = log.entries("SELECT * FROM entries WHERE seq = ?", seq)[0]
        mover.copy(entry)
        if seq in moving:
            entries[seq] = lookup.with_state(log, entry)
    for seq, entry in entries.items():  # What a note that stays has replaced is still outdated.
        has_ended = isinstance(entry, Note) and entry.state == "superseded" and not entry.is_absent
        copy = lookup.note_at(log, mover.copies[seq]) if has_ended else None
        if copy and copy.state != "superseded":
            log.append("act", "retirement", new, {}, links=[("supersedes", copy.seq)])
    log.rows("INSERT INTO forgotten SELECT ?, digest FROM forgotten WHERE project = ?", new, old)
    erasing.erase(log, entries, "split")
    return len(mover.keys)


def _only_in_shared_files(log: Log, project: str) -> set[int]:
    """Return the notes that came only from shared files, which need not be copied."""
    notes = log.notes("SELECT * FROM notes WHERE project = ?", project)
    own = {
        note.identity
        for note in notes
        if note.is_confirmed or note.content.get("author") != SHARED_FILE
    }
    return {note.seq for note in notes if note.identity not in own}


class _Mover:
    """Unless the `whole` project moves, a link to an entry that stays is dropped."""

    def __init__(self, log: Log, old: str, new: str, *, whole: bool) -> None:
        self._is_whole = whole
        self._twins: dict[str, Note | None] = {}  # by a note's old identity
        self.keys: dict[str, str] = {}  # by a note's old identity, its key from now on
        self.renamed: list[str] = []
        self._log = log
        self._old = old
        self._new = new
        self.copies: dict[int, int] = {}  # by an entry's old number

    def copy(self, entry: Entry) -> None:
        log = self._log
        entry = lookup.with_state(log, entry)
        content = dict(entry.content)
        id_ = None
        if isinstance(entry, Note) and (twin := self._twin_of(entry)):
            is_current = entry.state == "current"
            if is_current and twin.state == "current":  # Its marks go to the twin.
                self.copies[entry.seq] = twin.seq
                index.add_cues(log, twin, content.get("cues", []), {})
            return
        if entry.type == "project":
            id_ = self._new
        elif entry.type == "topic":
            id_ = make_id("t", self._new, content["key"])
        elif isinstance(entry, Note):
            content["key"] = self._key_for(entry, content["key"])
            identity = make_id("n", self._new, entry.kind, content["key"])
            id_ = f"{identity}.{entry.revision}"
        if shared := log.row("SELECT seq FROM entries WHERE id = ?", id_):
            self.copies[entry.seq] = shared["seq"]
            return
        links = self._links_of(entry)
        if entry.kind in erasing.MARKS and not links:
            return
        seq = log.append_copy(entry, self._new, id_, content, links)
        self.copies[entry.seq] = seq
        if entry.type == "note":
            index.add(log, seq, self._new, content)
            log.rows(
                "INSERT INTO branch_notes SELECT ? FROM branch_notes WHERE note = ?",
                seq,
                entry.seq,
            )
        elif entry.kind == "cues":
            for note in lookup.targets_of(log, seq, "cites"):
                index.update_cues(log, note)

    def _links_of(self, entry: Entry) -> set[Link]:
        links = set()
        for kind, seq in chain.links_of(self._log.database, entry.seq):
            target = self._log.entry("SELECT * FROM entries WHERE seq = ?", seq)
            if target is None:
                continue
            is_a_place = target.type in ("topic", "project")
            if is_a_place and not self._is_whole and seq not in self.copies:
                self.copy(target)
            if seq in self.copies or target.project != self._old:
                links.add((kind, self.copies.get(seq, seq)))
        return links

    def _twin_of(self, note: Note) -> Note | None:
        """Return the other project's revision that says what this note says now.

        If that one is superseded, this one is outdated, unless the user has confirmed it.
        """
        identity = note.identity
        if identity not in self._twins:
            self._twins[identity] = None
            heads = lookup.heads(self._log, identity)
            if [each.state for each in heads] == ["current"]:
                content = heads[0].content
                theirs = make_id("n", self._new, note.kind, content["key"])
                for each in lookup.revisions(self._log, theirs):
                    has_counted = each.is_confirmed or not each.is_proposal
                    is_past = has_counted and not (heads[0].is_confirmed or each.is_absent)
                    if lookup.has_same_text(each, content) and (each.state == "current" or is_past):
                        self._twins[identity] = each
        return self._twins[identity]

    def _key_for(self, note: Note, key: str) -> str:
        """Keep the note's key, unless the other project uses it. Then both notes stay."""
        identity = note.identity
        if identity not in self.keys:
            choices = (f"{key}-{number}" for number in count(2))
            free = key
            while self._has(self._new, note, free) or (
                free != key and self._has(self._old, note, free)
            ):
                free = next(choices)
            self.keys[identity] = free
            if free != key:
                self.renamed.append(free)
        return self.keys[identity]

    def _has(self, project: str, note: Note, key: str) -> bool:
        return bool(lookup.revisions(self._log, make_id("n", project, note.kind, key), most=1))
