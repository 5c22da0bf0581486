"""The brief: what someone starting work should know, within a budget of characters."""

import json
from collections.abc import Callable, Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from daybook import limits
from daybook.protocol import reference
from daybook.recall import views
from daybook.recall.staleness import Staleness
from daybook.recall.views import View
from daybook.store.entries import Note
from daybook.store.indexes import index
from daybook.store.log import Log
from daybook.store.projects import Visible

_KINDS = ("constraint", "preference", "decision", "goal", "open_loop", "attempt")
_SHOWN = (*_KINDS, "fact", "milestone")  # in this order; the last two only once confirmed
_LASTING = ("constraint", "preference")
_STANDING_SHARE = 0.6  # The rest is kept for the other kinds.
_SHORTEST_LINE = 40
_SHORT_TEXT = 120
_TITLE_ONLY = 0
_IS_OPEN = (
    "state = 'current'"
    " AND (notes.kind NOT IN ('goal', 'open_loop') OR json_extract(content, '$.outcome') IS NULL)"
    " AND (:loaded = '[]' OR coalesce(json_extract(content, '$.file'), '')"
    "   NOT IN (SELECT value FROM json_each(:loaded)))"
    " AND (seq NOT IN (SELECT note FROM note_scopes) OR EXISTS (SELECT 1 FROM note_scopes"
    "   WHERE note = seq AND pattern IN (SELECT value FROM json_each(:patterns))))"
)


class Budget(NamedTuple):
    characters: int  # for the notes alone, without their frame
    line: Callable[[View], str]
    staleness: Staleness  # What it says takes room too.


class _Among(NamedTuple):
    visible: Visible
    loaded: str  # the names of the files that the reader has, as JSON
    patterns: str  # likewise: those that fit the reader's folder
    most: int


class Brief(NamedTuple):
    notes: dict[int, View]  # by their numbers in the log, in the order to show them
    has_more: bool  # whether the budget kept some out
    left_out: int  # how many current notes it lacks, of any kind


def as_lines(characters: int, staleness: Staleness) -> Budget:
    return Budget(characters - reference.NOTES_FRAME_LENGTH, reference.note_line, staleness)


def as_json(characters: int, staleness: Staleness) -> Budget:
    return Budget(characters - reference.FRAME_LENGTH, reference.line, staleness)


def compose(
    log: Log,
    visible: Visible,
    budget: Budget,
    for_the_task: Iterable[Note] = (),
    is_wanted: Callable[[Note], bool] = lambda _note: True,
    loaded_files: Sequence[str] = (),
    folder: str = "",
) -> Brief:
    """Choose the notes of a brief.

    What bears on the task comes first, then what the user confirmed, and constraints and
    preferences. Those take only a share of the room, and all kinds take turns at the rest.
    Notes from `loaded_files` are left out, since the reader has those files already. So are
    the rules for other places than `folder`.
    """
    most = max(budget.characters, 0) // _SHORTEST_LINE + 1
    patterns = index.patterns_that_fit(log, [folder]) if folder else []
    among = _Among(visible, json.dumps(list(loaded_files)), json.dumps(patterns), most)
    confirmed = list(filter(is_wanted, _confirmed(log, among)))
    by_kind = {kind: list(filter(is_wanted, _of_kind(log, among, kind))) for kind in _KINDS}
    standing = confirmed + _in_turns(by_kind[kind] for kind in _LASTING)
    length = max(_SHORT_TEXT, budget.characters // 16)

    page = _Page(budget, first=list(for_the_task))
    page.fill(page.first, (length, _SHORT_TEXT, _TITLE_ONLY), share=1)
    page.fill(standing, (_TITLE_ONLY,), _STANDING_SHARE)
    page.lengthen(standing, length, _STANDING_SHARE)
    decisions = by_kind["decision"]  # They get two turns in each round.
    others = [by_kind[kind] for kind in ("goal", "open_loop", "attempt")]
    waiting = [[each for each in by_kind[kind] if not page.has(each)] for kind in _LASTING]
    rest = _in_turns([decisions[0::2], *others, decisions[1::2], *waiting])
    page.fill(rest, (length, _SHORT_TEXT), share=1)
    page.fill(confirmed + rest, (_TITLE_ONLY,), share=1)
    page.lengthen(standing, length, share=1)

    has_more = not all(map(page.has, confirmed + rest))
    return Brief(page.views(), has_more, _count_current(log, visible) - len(page.views()))


def fit(notes: list[Note], budget: Budget, text_length: int) -> dict[int, View]:
    """Take notes in their order, each in the longest form that still fits."""
    page = _Page(budget, first=notes)
    page.fill(notes, (text_length, _SHORT_TEXT, _TITLE_ONLY), share=1)
    return page.views()


class _Page:
    """The notes that were chosen so far. Those in `first` are shown ahead of the others."""

    def __init__(self, budget: Budget, first: list[Note]) -> None:
        self.first = first
        self._budget = budget
        self._places = {note.seq: at for at, note in enumerate(first)}
        self._views: dict[int, View] = {}
        self._wholes: dict[int, View] = {}
        self._sizes: dict[int, int] = {}
        self._used = 0

    def has(self, note: Note) -> bool:
        return note.seq in self._views

    def fill(self, notes: list[Note], lengths: tuple[int, ...], share: float) -> None:
        """Add each note at the first of these lengths that fits, until one does not fit at all."""
        for note in notes:
            if not self.has(note) and not any(self._put(note, each, share) for each in lengths):
                return

    def lengthen(self, notes: list[Note], length: int, share: float) -> None:
        for note in filter(self.has, notes):
            self._put(note, length, share)

    def views(self) -> dict[int, View]:
        def place(item: tuple[int, View]) -> tuple[int, bool, int]:
            seq, view = item
            kind = _SHOWN.index(view["kind"])
            return self._places.get(seq, len(self._places)), view["trust"] != "confirmed", kind

        return dict(sorted(self._views.items(), key=place))

    def _put(self, note: Note, length: int, share: float) -> bool:
        seq = note.seq
        if seq not in self._wholes:
            self._wholes[seq] = views.digest(note, limits.BODY) | self._budget.staleness.warnings(
                note
            )
        view = views.shortened(self._wholes[seq], length)
        size = len(self._budget.line(view))
        used = self._used + size - self._sizes.get(seq, 0)
        if used > share * self._budget.characters:
            return False
        self._used, self._sizes[seq], self._views[seq] = used, size, view
        return True


def _in_turns(lists: Iterable[list[Note]]) -> list[Note]:
    return [note for one_of_each in zip_longest(*lists) for note in one_of_each if note]


def _confirmed(log: Log, among: _Among) -> list[Note]:
    query = (
        "SELECT notes.* FROM (SELECT DISTINCT target FROM entries CROSS JOIN links ON source = seq"
        " WHERE project IN (:own, :parent, :user) AND entries.kind = 'confirmation')"
        f" CROSS JOIN notes ON seq = target WHERE {_IS_OPEN}"
        f" ORDER BY notes.kind NOT IN {_LASTING}, seq DESC LIMIT :most"
    )
    return list(map(Note, log.database.execute(query, among._asdict() | among.visible._asdict())))


def _of_kind(log: Log, among: _Among, kind: str) -> list[Note]:
    """Return the newest first. A constraint does not age, so there the oldest take turns too."""
    if kind not in _LASTING:
        return _from_one_end(log, among, kind, "DESC")
    half = among._replace(most=among.most // 2 + 1)
    ends = [_from_one_end(log, half, kind, order) for order in ("ASC", "DESC")]
    return list({note.seq: note for note in _in_turns(ends)}.values())


def _from_one_end(log: Log, among: _Among, kind: str, order: str) -> list[Note]:
    # With the kind as a parameter, SQLite would plan the query anew at each call.
    query = (
        f"SELECT * FROM notes WHERE project = :project AND kind = '{kind}' AND {_IS_OPEN}"
        f" ORDER BY seq {order} LIMIT :most"
    )
    found = [
        Note(row)
        for project in set(among.visible)
        for row in log.database.execute(query, among._asdict() | {"project": project})
    ]
    return sorted(found, key=lambda note: note.seq, reverse=order == "DESC")


def _count_current(log: Log, visible: Visible) -> int:
    """Count all notes, less the others, which are absent or have a `supersedes` link."""
    linked = "FROM links INDEXED BY supersessions WHERE kind = 'supersedes'"
    others = log.value(
        f"SELECT count(*) FROM notes WHERE seq IN (SELECT source {linked} UNION SELECT target"
        f" {linked} UNION SELECT seq FROM absent) AND +project IN (?, ?, ?) AND state != 'current'",
        *visible,
    )
    return index.count(log, visible) - int(others)
