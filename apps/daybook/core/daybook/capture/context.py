"""What the hooks put into a conversation's context, and the record that keeps it from repeating."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

from daybook import limits, scopes
from daybook.capture import last_conversation, proposals, shared_files
from daybook.protocol import reference
from daybook.recall import brief, loaded_files, search, views
from daybook.recall.staleness import Staleness
from daybook.recall.views import View
from daybook.repository import git_setup
from daybook.request import Author, Request
from daybook.store import chain, lookup
from daybook.store.entries import Note
from daybook.store.indexes import index
from daybook.store.log import Log

_HOW_TO_READ = (
    "Daybook is this project's lasting memory. Use memory_search before you debug or reopen a "
    "decision; memory_read takes a key."
)
_HOW_TO_WRITE = " Keep decisions, constraints and fixes with memory_note."
_FILES_NAMED = 3
_THEIRS = "session = ? AND agent = ?"
_GIVEN_BACK = 4 * limits.RECALLED_NOTES


def at_start(log: Log, request: Request, source: str, waiting_files: int) -> list[str]:
    """Return the paragraphs that a conversation gets as it starts, resumes or is compacted."""
    who = _who(request)
    briefed_at = log.value(f"SELECT briefed_at FROM conversations WHERE {_THEIRS}", *who)
    newest, _seal = chain.last(log.database)
    log.rows(f"UPDATE conversations SET briefed_at = ? WHERE {_THEIRS}", newest, *who)
    if source == "resume" and briefed_at is not None:
        return _what_is_new(log, request, briefed_at)
    earlier = _recalled_in(log, request) if source == "compact" else []
    log.rows(f"DELETE FROM recalled WHERE {_THEIRS}", *who)
    log.rows(f"DELETE FROM edited WHERE {_THEIRS}", *who)
    is_new = source != "compact" and not request.author.agent
    paragraphs = _whole_brief(log, request, _news(log, request, waiting_files) if is_new else [])
    unseen = [note for note in earlier if not _has_seen(log, request.author, note)]
    if given_back := brief.fit(unseen, _room(log, request, 2 * limits.RECALL), limits.RECALL // 4):
        _record(log, request.author, given_back, was_recalled=True, may_come_again=True)
        paragraphs += ["Recalled earlier:", reference.framed_notes(given_back.values())]
    return paragraphs


def recall(log: Log, request: Request, lead: str, notes: Iterable[Note], text: str) -> list[str]:
    """Show the first few of these notes that hold, and are new to the conversation.

    A rule for some paths holds only if `text` names such a path, or the conversation works there.
    """
    holding = (
        each
        for note in notes
        for each in (proposals.changed_by(log, note) if note.state == "proposed" else [note])
    )
    edited = log.rows(f"SELECT path FROM edited WHERE {_THEIRS}", *_who(request))
    paths = [row[0] for row in edited]
    new = _new_among(log, request, in_scope(request, holding, text, paths))
    return _shown(log, request, lead, list(islice(new, limits.RECALLED_NOTES)), limits.RECALL)


def in_scope(
    request: Request, notes: Iterable[Note], text: str, paths: Sequence[str] = ()
) -> Iterator[Note]:
    """Leave out the rules for other places than these paths, those in a text, and the folder."""
    root = request.redactor.text(request.workspace.checkout.root).replace(os.sep, "/")

    @cache
    def places() -> list[str]:
        words = re.findall(r"[\w.~/@+-]+", text)[: limits.QUERY]
        named = dict.fromkeys(each.removeprefix(f"{root}/").rstrip("./") for each in words)
        return list(filter(None, [request.workspace.subfolder, *paths, *named]))[: limits.LINKS]

    for note in notes:
        patterns = scopes.of(note.content)
        if patterns in ([], [scopes.ON_REQUEST]) or any(
            scopes.fits(pattern, place) for pattern in patterns for place in places()
        ):
            yield note


def for_first_edit(log: Log, request: Request, paths: Iterable[str]) -> list[str]:
    """Recall a file's rules and the notes that name it, when a conversation first edits it."""
    insert = "INSERT OR IGNORE INTO edited VALUES (?, ?, ?)"
    first = [
        path for path in paths if log.database.execute(insert, [*_who(request), path]).rowcount
    ]
    if not first:
        return []
    rules = list(_new_among(log, request, index.by_scope(log, first, request.visible)))
    lead = "Daybook has rules for a file that you are editing."
    paragraphs = _shown(log, request, lead, rules, limits.RECALLED_RULES)
    notes = [note for path in first for note in index.by_path(log, path, request.visible)]
    lead = "Daybook has notes on a file that you are editing."
    return paragraphs + recall(log, request, lead, notes, "")


def _new_among(log: Log, request: Request, notes: Iterable[Note]) -> Iterator[Note]:
    """Yield the notes that the agent lacks. It has those of loaded files, but not their changes."""
    loaded = cache(lambda: _loaded_files(log, request))
    met = set()
    for note in notes:
        if note.state != "current" or note.seq in met or _has_seen(log, request.author, note):
            continue
        met.add(note.seq)
        file = note.content.get("file")
        if file is None or file not in loaded() or lookup.proposals_for(log, note):
            yield note


def _shown(log: Log, request: Request, lead: str, notes: list[Note], characters: int) -> list[str]:
    shown = brief.fit(notes, _room(log, request, characters), limits.RECALL // 4) if notes else {}
    if not shown:
        return []
    _record(log, request.author, shown, was_recalled=True, may_come_again=False)
    return [lead, reference.framed_notes(shown.values(), len(notes) - len(shown))]


def first_in_brief(log: Log, request: Request) -> list[Note]:
    """Return the notes that a change waits for, and those of the caller's ticket."""
    waiting = proposals.waiting(log, request)[-limits.RECALLED_NOTES :]
    changing = [note for each in waiting for note in proposals.changed_by(log, each)]
    of_the_ticket = search.of_work(log, request.visible, request.redactor.text(request.work))
    return [*in_scope(request, changing, ""), *of_the_ticket]


def _who(request: Request) -> tuple[str | None, str]:
    return request.author.session, request.author.agent


def _whole_brief(log: Log, request: Request, news: list[str]) -> list[str]:
    lead = _HOW_TO_READ + (_HOW_TO_WRITE if request.settings.write_notes else "")
    if problem := git_setup.gate_problem(request.workspace.checkout):
        lead += f" Tell the user: {problem}"
    room = _room(
        log, request, request.settings.brief_chars - sum(len(each) + 1 for each in (lead, *news))
    )
    composed = brief.compose(
        log,
        request.visible,
        room,
        first_in_brief(log, request),
        loaded_files=_loaded_files(log, request),
        folder=request.workspace.subfolder,
    )
    if not composed.notes:
        return [f"{lead} Notes so far: {composed.left_out:,}.", *news]
    _record(log, request.author, composed.notes, was_recalled=False, may_come_again=True)
    return [lead, reference.framed_notes(composed.notes.values(), composed.left_out), *news]


def _news(log: Log, request: Request, waiting_files: int) -> list[str]:
    """Say where the last conversation stopped, and which shared files were passed over."""
    room = min(limits.LAST_CONVERSATION, request.settings.brief_chars // 5)
    lines = last_conversation.as_lines(last_conversation.summaries(log, request), room)
    broken = shared_files.passed_over(log, request)
    for each in broken[:_FILES_NAMED]:
        lines.append(views.clipped(f"Passed over: {each['file']} {each['problem']}", limits.KEY))
    if broken[_FILES_NAMED:]:
        lines.append(
            f"{len(broken) - _FILES_NAMED:,} more were passed over, which `daybook sync` names."
        )
    if waiting_files:
        lines.append(f"{waiting_files:,} shared notes are still to be read.")
    return [reference.framed_lines(lines)] if lines else []


def _room(log: Log, request: Request, characters: int) -> brief.Budget:
    return brief.as_lines(characters, Staleness(log, request.workspace, limits.STALENESS_SECONDS))


def _loaded_files(log: Log, request: Request) -> list[str]:
    return loaded_files.of_host(log, request.workspace, request.author.name)


def _what_is_new(log: Log, request: Request, since: int) -> list[str]:
    """Return what a resumed conversation has missed. It has its first brief and its own notes."""
    newly_confirmed = log.rows(
        "SELECT target FROM entries CROSS JOIN links ON source = seq"
        " WHERE project IN (?, ?, ?) AND entries.kind = 'confirmation' AND seq > ?",
        *request.visible,
        since,
    )
    confirmed = {row[0] for row in newly_confirmed}

    def is_new(note: Note) -> bool:
        is_anothers = note.session != request.author.session
        return note.seq in confirmed or (note.seq > since and is_anothers)

    room = _room(log, request, request.settings.brief_chars)
    changing = [
        note
        for each in proposals.waiting(log, request)
        if is_new(each)
        for note in proposals.changed_by(log, each)
    ]
    loaded, folder = _loaded_files(log, request), request.workspace.subfolder
    notes = brief.compose(log, request.visible, room, changing, is_new, loaded, folder).notes
    if not notes:
        return []
    _record(log, request.author, notes, was_recalled=False, may_come_again=True)
    return ["New in Daybook:", reference.framed_notes(notes.values())]


def _recalled_in(log: Log, request: Request) -> list[Note]:
    return log.notes(
        "SELECT notes.* FROM recalled CROSS JOIN notes ON seq = note"
        " WHERE recalled.session = ? AND agent = ? AND was_recalled AND state = 'current'"
        " AND +project IN (?, ?, ?) ORDER BY seq DESC LIMIT ?",
        request.author.session,
        request.author.agent,
        *request.visible,
        _GIVEN_BACK,
    )


def _has_seen(log: Log, author: Author, note: Note) -> bool:
    query = f"SELECT 1 FROM recalled WHERE {_THEIRS} AND note = ? AND is_seen"
    return log.row(query, author.session, author.agent, note.seq) is not None


def _record(
    log: Log, author: Author, shown: dict[int, View], *, was_recalled: bool, may_come_again: bool
) -> None:
    """Record what a conversation was shown.

    With `may_come_again`, a fix is shown again with its error, and a cut note at more length.
    """
    for seq, view in shown.items():
        log.rows(
            "INSERT INTO recalled VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (session, agent, note)"
            " DO UPDATE SET is_seen = ?4, was_recalled = was_recalled OR ?5",
            author.session,
            author.agent,
            seq,
            not may_come_again or _has_said_all(log, seq, view),
            was_recalled,
        )


def _has_said_all(log: Log, seq: int, view: View) -> bool:
    whole = views.digest(lookup.note_at(log, seq), limits.BODY)
    return "symptom" not in view and whole.items() <= view.items()
