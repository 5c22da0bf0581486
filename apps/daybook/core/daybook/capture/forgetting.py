"""`forget`: choose notes and observations, erase them, and name the copies that remain."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from glob import escape, glob
from pathlib import Path
from typing import NamedTuple

from daybook import limits
from daybook.errors import DaybookError
from daybook.recall import everyday, observations, search, views
from daybook.request import Request
from daybook.store import chain, lookup, worktrees
from daybook.store.entries import Entry, Note
from daybook.store.indexes import cues, index, terms
from daybook.store.log import Log
from daybook.store.rewriting import erasing, forgotten

_PROMPTS_COMPARED = 50

Entries = dict[int, Entry]  # by their numbers


class Selection(NamedTuple):
    """An entry must fit all that is given."""

    matching: str = ""
    conversation: str = ""
    before: str = ""
    project: bool = False
    up_to: int | None = None  # the last entry of the list that the user has seen


def forget(
    log: Log,
    request: Request,
    ids: list[str],
    selection: Selection,
    *,
    with_evidence: bool,
    dry_run: bool,
) -> dict[str, object]:
    chosen = _named(log, request, ids) if ids else _selected(log, request, selection)
    notes = lookup.only_notes(chosen.values())
    evidence = {each.seq: each for each in _evidence_of(log, notes) if each.seq not in chosen}
    if with_evidence:
        chosen, evidence = chosen | evidence, {}
    result = {
        "dry_run": dry_run,
        "up_to": chain.last(log.database)[0],
        "forgotten": [each.id for each in chosen.values()],
        "listed": [views.summary(each) for each in list(chosen.values())[: limits.HITS]],
        "evidence_kept": [each.id for each in evidence.values()],
        "copies": _copies_of(log, request, chosen),
    }
    if chosen and not dry_run:
        _erase(log, chosen, evidence)
    return result


def _named(log: Log, request: Request, ids: list[str]) -> Entries:
    """Find entries by id. A key, or an id without its revision, names all revisions."""
    chosen: Entries = {}
    for id_ in ids:
        identities = lookup.identities_of(request.visible, id_)
        if revisions := [row for each in identities for row in lookup.revisions(log, each)]:
            if len({each.project for each in revisions if each.state == "current"}) > 1:
                message = f"{id_} is a key here, and of a note for all your projects."
                raise DaybookError("conflict", message, f"Give an id from `daybook read {id_}`.")
            first = next((each for each in revisions if each.state == "current"), revisions[0])
            chosen |= {each.seq: each for each in revisions if each.project == first.project}
            continue
        entry = lookup.require(log, request.visible, id_, id_, "note", "observation")
        if isinstance(entry, Note) and id_.strip().lower() != entry.id:
            chosen |= {each.seq: each for each in lookup.revisions(log, entry.identity)}
        else:
            chosen[entry.seq] = entry
    return chosen


def _selected(log: Log, request: Request, selection: Selection) -> Entries:
    visible = request.visible
    rows = log.database.execute(
        "SELECT * FROM entries WHERE type IN ('note', 'observation') AND +project IN (?1, ?2)"
        " AND (?3 = '' OR session = ?3) AND (?4 = '' OR time < ?4) AND (?5 IS NULL OR seq <= ?5)",
        [
            request.project,
            None if selection.project else visible.user,
            selection.conversation,
            search.time_of(selection.before, "before") if selection.before else "",
            selection.up_to,
        ],
    )
    wanted = _comparable(selection.matching)
    chosen = {}
    for row in map(Entry, rows):
        if wanted and wanted not in _comparable(_text_of(log, row)):
            continue
        entry = lookup.with_state(log, row)
        chosen[entry.seq] = entry
        # Else an outdated revision would return, only because it lacks the word.
        if wanted and isinstance(entry, Note) and entry.state == "current":
            chosen |= {each.seq: each for each in lookup.revisions(log, entry.identity)}
    return chosen


def _comparable(text: str) -> str:
    return " ".join(terms.folded(terms.normalised(text)).split())


def _text_of(log: Log, entry: Entry) -> str:
    content = entry.content
    if entry.type == "note":
        return "\n".join(
            [content["key"], content["title"], index.text_of(content), *cues.of(log, entry)]
        )
    return observations.text_of(entry)


def _evidence_of(log: Log, notes: list[Note]) -> Iterator[Entry]:
    """Yield what notes cite, the prompt of each one's turn, and recent ones that say the same."""

    @cache  # Notes that were written together look at the same prompts.
    def prompt_at(seq: int) -> tuple[Entry, set[str]]:
        (prompt,) = log.entries("SELECT * FROM entries WHERE seq = ?", seq)
        return prompt, _telling_words(prompt.content["text"])

    for note in notes:
        cited = lookup.targets_of(log, note.seq, "cites")
        yield from (each for each in cited if each.type == "observation")
        if "file" in note.content or (note.is_shared and not note.session):
            continue
        prompts = list(map(prompt_at, _prompts_before(log, note)))
        if note.session:
            yield from [each for each, _words in prompts if "agent" not in each.content][:1]
        words = _telling_words(note.content["title"])
        yield from (each for each, its in prompts if 2 * len(words & its) > len(words))


def _prompts_before(log: Log, note: Note) -> list[int]:
    """Return the last prompts before a note, newest first: its conversation's, or its project's.

    A note has no conversation if an agent wrote it with a command.
    """
    whose = "type = 'observation' AND session = ?" if note.session else "project = ?"
    query = f"SELECT seq FROM entries WHERE {whose} AND kind = 'prompt' AND seq < ?"
    values = (note.session or note.project, note.seq, _PROMPTS_COMPARED)
    return [row[0] for row in log.rows(f"{query} ORDER BY seq DESC LIMIT ?", *values)]


def _telling_words(text: str) -> set[str]:
    words = terms.for_index(text)
    return {each for each in words if not (terms.is_common(each) or everyday.is_everyday(each))}


def _erase(log: Log, chosen: Entries, evidence: Entries) -> None:
    with log.transaction():
        for observation in evidence.values():
            forgotten.silence(log, observation)
        for note in lookup.only_notes(chosen.values()):
            content = note.content
            if note.is_shared or "file" in content:
                revisions = lookup.revisions(log, note.identity)
                is_whole = all(each.seq in chosen for each in revisions)
                forgotten.mark(log, note.project, content, with_key=is_whole)
        erasing.erase(log, chosen, "forget")
    log.erase_remnants()


def files_with(log: Log, chosen: Entries) -> dict[str, list[str]]:
    """Return the shared and the imported files that hold any of these entries."""
    shared, imported = set(), set()
    for note in lookup.only_notes(chosen.values()):
        file = worktrees.file_of(log, note.identity)
        if file and file["note"] in chosen:
            shared.add(file["path"])
        if name := note.content.get("file"):
            imported.add(name)
    return {"shared_files": sorted(shared), "imported_files": sorted(imported)}


def _copies_of(log: Log, request: Request, chosen: Entries) -> dict[str, list[str]]:
    """Return the files of the project and the recovery copies that hold any of these entries."""
    stores = sorted(glob(os.path.join(escape(request.places.recovery), "*", "data", "daybook.db")))
    ids = json.dumps([each.id for each in chosen.values()])
    return {
        **files_with(log, chosen),
        "recovery_copies": [str(Path(each).parents[1]) for each in stores if _holds(each, ids)],
    }


def _holds(store: str, ids: str) -> bool:
    """Return True if a recovery copy holds any of the ids, or cannot be read to find out."""
    if not os.path.exists(f"{store}-wal"):
        address = f"{Path(store).as_uri()}?immutable=1"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
            query = "SELECT 1 FROM entries WHERE id IN (SELECT value FROM json_each(?))"
            return database.execute(query, [ids]).fetchone() is not None
    return True
