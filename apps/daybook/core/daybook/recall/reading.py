"""Whole entries, with their revisions, links and evidence."""

import json

from daybook import limits
from daybook.recall import topics, views
from daybook.recall.private import Private
from daybook.recall.staleness import Staleness
from daybook.recall.views import View
from daybook.request import Request
from daybook.store import branches, lookup, worktrees
from daybook.store.entries import Entry, Note
from daybook.store.indexes import cues
from daybook.store.log import Log, Row
from daybook.store.projects import Visible
from daybook.store.rewriting.masking import Masking

_PAGE_BYTES = 2 * limits.MIB
_REVISIONS_SHOWN = 50
_OBSERVED_TEXTS = ("text", "command", "output")
_NEIGHBOURS = """
    SELECT links.kind AS link, 1 AS is_target, seq, id, type, entries.kind, project,
        CASE type WHEN 'topic' THEN json_extract(content, '$.key') END AS topic
    FROM links CROSS JOIN entries ON seq = target WHERE source = ?1
    UNION ALL SELECT links.kind, 0, seq, id, type, entries.kind, project, NULL
    FROM links CROSS JOIN entries ON seq = source WHERE target = ?1 AND links.kind > 'about'
"""


def read(log: Log, request: Request, ids: list[str], depth: int | None) -> View:
    """Return whole entries with their evidence. Without `depth`, another host's is not quoted."""
    visible = request.visible
    found = {id_: _named_by(log, visible, id_) for id_ in ids}
    entries = {row.seq: row for rows in found.values() for row in rows}
    staleness = Staleness(log, request.workspace)
    evidence = []
    for row in _evidence_of(log, visible, entries, 1 if depth is None else depth):
        view = _view_with_links(log, visible, row, staleness)
        is_quoted = depth is not None or request.author.may_be_told(view["source"].get("author"))
        if not is_quoted and view.keys() & _OBSERVED_TEXTS:
            view = {name: value for name, value in view.items() if name not in _OBSERVED_TEXTS}
            view["withheld"] = "Another host saw this. Read it by its id only if the user asks."
        evidence.append(view)
    return {
        "entries": [_full_view(log, visible, row, staleness) for row in entries.values()],
        "evidence": evidence,
        "missing": [request.redactor.text(id_) for id_, rows in found.items() if not rows],
    }


def _named_by(log: Log, visible: Visible, id_: str) -> list[Entry]:
    """Find an entry or a topic. A key that notes of several kinds share gives them all."""
    entry = lookup.find(log, visible, id_)
    found = [entry] if entry else lookup.all_with_key(log, visible, id_)
    return [*found, *topics.find(log, visible, id_)]


def page(log: Log, request: Request, after: int, types: list[str], *, cited_only: bool) -> View:
    """Return one page of an export, which as a whole may be too large to hold in memory."""
    visible, staleness = request.visible, Staleness(log, request.workspace)
    private = Private(log, request.workspace) if "note" in types else None
    masking = Masking(log, request.redactor)
    entries = []
    size = 0
    rows = log.database.execute(
        "SELECT * FROM entries WHERE seq > ? AND +project IN (?, ?)"
        " AND type IN (SELECT value FROM json_each(?)) AND (NOT ?"
        " OR EXISTS (SELECT 1 FROM citations WHERE target = seq AND type = 'note')) ORDER BY seq",
        [after, visible.own, visible.user, json.dumps(types), cited_only],
    )
    for row in map(Entry, rows):
        entry = lookup.with_state(log, row)
        view = masking.again(row, _view_with_links(log, visible, entry, staleness))
        if private and isinstance(entry, Note) and (reason := private.reason(entry)):
            view["private"] = reason
        entries.append(view)
        size += len(row.text) + 1000  # A view adds about this much to the content.
        if size > _PAGE_BYTES:
            rows.close()
            return {"entries": entries, "next": row.seq}
    return {"entries": entries, "next": None}


def newest(log: Log, visible: Visible, limit: int, kinds: list[str]) -> list[View]:
    """Summarise the newest entries of these kinds, or of every kind if none is named."""
    rows = log.entries(
        "SELECT * FROM entries WHERE +project IN (?1, ?2) AND type NOT IN ('project', 'topic')"
        " AND (?3 = '[]' OR kind IN (SELECT value FROM json_each(?3))) ORDER BY seq DESC LIMIT ?4",
        visible.own,
        visible.user,
        json.dumps(kinds),
        limit,
    )
    return [
        {
            **views.summary(row),
            "type": row.type,
            "time": row.time,
            "conversation": row.session,
            "cites": [each.id for each in _cited_by_entry(log, visible, row.seq)],
        }
        for row in rows
    ]


def _evidence_of(log: Log, visible: Visible, entries: dict[int, Entry], depth: int) -> list[Entry]:
    """Follow the entries' citations for `depth` steps, the nearest first."""
    evidence: dict[int, Entry] = {}
    frontier = list(entries)
    for _ in range(depth):
        cited = {row.seq: row for seq in frontier for row in _cited_by_entry(log, visible, seq)}
        frontier = [seq for seq in cited if seq not in entries and seq not in evidence]
        frontier = frontier[: limits.EVIDENCE_SHOWN - len(evidence)]
        evidence |= {seq: cited[seq] for seq in frontier}
    return list(evidence.values())


def _full_view(log: Log, visible: Visible, entry: Entry, staleness: Staleness) -> View:
    view = _view_with_links(log, visible, entry, staleness)
    if isinstance(entry, Note):
        revisions = lookup.revisions(log, entry.identity, _REVISIONS_SHOWN)
        view["revisions"] = [
            {**views.heading(row), "time": row.time, **_place_of(log, row)} for row in revisions
        ]
        view["changed_files"] = staleness.changed_files(entry)
    elif entry.type in ("topic", "project"):
        view |= topics.contents(log, entry, staleness)
    return view


def _place_of(log: Log, note: Note) -> View:
    branch = branches.branch_of(log, note)
    return {"only_on_branch": branch} if branch else {}


def _standing_of(log: Log, note: Note, staleness: Staleness) -> View:
    """Return what a note's state leaves unsaid."""
    file = worktrees.file_of(log, note.identity) if note.is_shared else None
    has_ended = note.state == "superseded"
    facts = {
        "retired": has_ended and lookup.retirement_of(log, note) is not None,
        "never_accepted": has_ended and note.is_proposal and not note.is_confirmed,
        "absent": bool(note.is_absent),
        "shared": file["path"] if file and file["note"] == note.seq else None,
    }
    known = {name: value for name, value in facts.items() if value}
    return staleness.warnings(note) | known | _place_of(log, note)


def _view_with_links(log: Log, visible: Visible, entry: Entry, staleness: Staleness) -> View:
    view = views.whole(entry)
    if isinstance(entry, Note):
        view |= _standing_of(log, entry, staleness)
    for neighbour in log.rows(_NEIGHBOURS, entry.seq):
        if neighbour["kind"] == "cues":
            view["cues"] = cues.of(log, entry)
        elif neighbour["project"] in visible and (name := _name_of_link(log, entry, neighbour)):
            # A topic is named by its key.
            view.setdefault(name, []).append(neighbour["topic"] or neighbour["id"])
    return view


def _name_of_link(log: Log, entry: Entry, neighbour: Row) -> str | None:
    if neighbour["is_target"]:
        return None if neighbour["type"] == "project" else str(neighbour["link"])
    if neighbour["link"] == "cites":
        return "cited_by"
    successor = lookup.note_at(log, neighbour["seq"]) if neighbour["type"] == "note" else None
    if successor is None or successor.is_absent:
        return None
    if isinstance(entry, Note) and entry.state == "superseded":
        return "superseded_by"
    # A successor that has not taken effect is a proposal, or was one that another has replaced.
    return "proposal" if successor.state == "proposed" else None


def _cited_by_entry(log: Log, visible: Visible, seq: int) -> list[Entry]:
    return _only_visible(visible, lookup.targets_of(log, seq, "cites"))


def _only_visible(visible: Visible, rows: list[Entry]) -> list[Entry]:
    """Drop other projects' entries, which a note for all projects may cite."""
    return [row for row in rows if row.project in visible]
