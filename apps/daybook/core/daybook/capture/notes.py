"""Writing notes: identity, retries, conflicts, successors and proposals."""

import re
from typing import Any, NamedTuple

from daybook import limits, scopes
from daybook.checkpoints import obligations, reminders
from daybook.errors import DaybookError
from daybook.markdown.note_files import Draft
from daybook.protocol import reference
from daybook.recall import views
from daybook.redact import Redactor
from daybook.repository import git
from daybook.request import Request
from daybook.store import branches, fingerprints, lookup, projects
from daybook.store.chain import Link
from daybook.store.entries import Content, Note
from daybook.store.indexes import cues, index
from daybook.store.log import Log, make_id
from daybook.store.lookup import TEXTS
from daybook.store.projects import Visible, Workspace

_NOTE_ID = re.compile(r"n_[0-9a-f]{16}(\.[0-9]+)?")
Receipt = dict[str, Any]


class _Batch(NamedTuple):
    """What the notes of one call have in common."""

    request: Request
    source: Content  # their author, and the state of the checkout
    groups: obligations.OpenGroups


def write(log: Log, request: Request, notes: list[Draft]) -> list[Receipt]:
    """Call this in a transaction, so that all of the notes are written or none."""
    git_state = git.state_of(request.workspace.checkout)
    on_branch = branches.work_here(log, request.workspace.checkout, git_state.get("head", ""))
    source = request.redactor.value({**request.author.as_content(), "git": git_state, **on_branch})
    project = projects.ensure(log, request.workspace, request.redactor)
    request = request.with_project(project)
    batch = _Batch(request, source, obligations.OpenGroups(log, project))
    receipts = []
    for at, note in enumerate(notes):
        owner = projects.USER if note.get("scope") == "user" else project
        written = _write_one(log, batch, note, owner, f"notes[{at}]")
        receipts.append(written | {"masked": _is_changed_by_redactor(request, note)})
    reminders.after_note(log, request)
    return receipts


def add_cues(log: Log, request: Request, key: str, given: list[str], field: str) -> list[Receipt]:
    """Give more cues to the notes with a key or an id. Call this in a transaction."""
    masked = request.redactor.value(given)
    notes = lookup.all_with_key(log, request.visible, key) or [
        lookup.require_note(log, request.visible, key, field)
    ]
    receipts = []
    for note in notes:
        is_new = index.add_cues(log, note, masked, request.author.as_content())
        status = "cues added" if is_new else "unchanged"
        receipts.append(receipt_of(note, status) | {"masked": masked != given})
    return receipts


def _write_one(log: Log, batch: _Batch, note: Draft, owner: str, field: str) -> Receipt:
    """Write a note into the project `owner`. Errors name the note as `field`."""
    request = batch.request
    content = redacted_content(note, request.workspace, request.redactor, field)
    identity = make_id("n", owner, note["kind"], content["key"])
    links = parent_links(log, request, note, owner, content["key"], f"{field}.about")
    links |= _evidence_links(log, batch, note, f"{field}.cites")
    named = _named_predecessors(log, request.visible, note, owner, f"{field}.supersedes")
    last = lookup.revisions(log, identity, most=1)
    heads = lookup.heads(log, identity)

    if request.work and "work" not in content:
        content = _with_ticket(request, content, heads or last)

    # The same content again is a retry. If it brings new links, it is a revision that adds them.
    twins = [
        each for each in heads or last if lookup.has_same_text(each, content) and not each.is_absent
    ]
    for twin in twins:
        old_links = links_from(log, twin)
        others = [each for each in named if each.identity != identity]
        if old_links >= links | supersedes_links(others):
            author = request.author.as_content()
            has_new_cues = index.add_cues(log, twin, content.get("cues", []), author)
            return receipt_of(twin, "cues added" if has_new_cues else "unchanged")
        links |= {(kind, seq) for kind, seq in old_links if kind != "supersedes"}
        named = [*others, *heads]

    _refuse_conflicts(log, named, heads, field)
    if not heads:
        _refuse_other_kinds(log, owner, content["key"], named, field)
    replaced = with_proposals(log, [*named, *heads])
    earlier = earlier_revisions(log, identity)
    links |= supersedes_links([*replaced, *earlier])
    content = _inherited(log, content["key"], [*named, *heads]) | content
    confirmed_elsewhere = [each for each in earlier if each.is_absent and each.is_confirmed]
    files = fingerprints.of_files(request.workspace.checkout.root, content.get("paths", []))
    revision = last[0].revision + 1 if last else 1
    seq = log.append(
        "note",
        note["kind"],
        owner,
        content | batch.source | {"files": files},
        id_=f"{identity}.{revision}",
        session=request.author.session,
        links=links,
        is_proposal=any(each.is_confirmed for each in [*replaced, *confirmed_elsewhere]),
    )
    index.add(log, seq, owner, content)
    show_again(log, replaced)
    written = lookup.note_at(log, seq)
    if owner != projects.USER:
        branches.keep_to_its_branch(log, request.workspace.checkout, written, replaced)
    return receipt_of(written, "proposed" if written.is_proposal else "created")


def show_again(log: Log, notes: list[Note]) -> None:
    """Mark confirmed notes as unseen, so that conversations hear of the change to them."""
    for note in notes:
        if note.is_confirmed:
            log.rows("UPDATE recalled SET is_seen = 0 WHERE note = ?", note.seq)


def _inherited(log: Log, key: str, replaced: list[Note]) -> Content:
    """Return the cues and the scope that a revision takes from the one before it."""
    for note in replaced:
        content = note.content
        if content["key"] == key:
            kept = {"cues": cues.of(log, note), "applies_to": scopes.of(content)}
            return {name: value for name, value in kept.items() if value}
    return {}


def _with_ticket(request: Request, content: Content, latest: list[Note]) -> Content:
    """Add the current ticket to a note. A retry keeps the ticket that it had."""
    for each in latest:
        retried = content | {"work": each.content.get("work")}
        if lookup.has_same_text(each, retried):
            return {name: value for name, value in retried.items() if value}
    return content | {"work": request.redactor.text(request.work)}


def earlier_revisions(log: Log, identity: str) -> list[Note]:
    """Return what a new revision must supersede. Worktrees and branches may each have another."""
    query = (
        "SELECT 1 FROM entries WHERE type = 'note' AND substr(id, 1, 18) = ?"
        " AND (seq IN shared_notes OR seq IN (SELECT note FROM branch_notes))"
    )
    may_differ = log.row("SELECT 1 FROM shared_notes UNION ALL SELECT 1 FROM branch_notes")
    return lookup.revisions(
        log, identity, most=-1 if may_differ and log.row(query, identity) else 1
    )


def redacted_content(note: Draft, workspace: Workspace, redactor: Redactor, field: str) -> Content:
    """Return the note's own texts, paths and key, as they will be stored."""
    given = {name: note.get(name, "").replace("\r\n", "\n").strip() for name in TEXTS}
    for name, text in given.items():
        if reference.is_quoted_in(text):
            raise _invalid(f"{field}.{name}", "holds recalled text; cite that note's id instead")
    paths = {workspace.relative_path(path, redactor) for path in note.get("paths", [])}
    given["paths"] = sorted(paths)
    given["cues"] = cues.tidied(redactor.value(note.get("cues", [])))
    content: Content = redactor.value({name: value for name, value in given.items() if value})
    content["key"] = _checked_key(redactor, note["key"], f"{field}.key")
    if not content.get("title"):
        raise _invalid(f"{field}.title", "is blank")
    return content


def _is_changed_by_redactor(request: Request, note: Draft) -> bool:
    redactor = request.redactor
    texts = [note.get(name, "") for name in ("key", *TEXTS)] + note.get("about", [])
    texts += note.get("cues", [])
    for path in note.get("paths", []):
        if redactor.secrets(path) != path:
            return True
        texts.append(request.workspace.relative_path(path, redactor))
    return any(redactor.text(text) != text for text in texts)


def _checked_key(redactor: Redactor, text: str, field: str) -> str:
    key = lookup.normal_key(redactor.text(text))
    if not any(map(str.isalnum, key)):
        raise _invalid(field, "has no letter or digit")
    return key


def parent_links(
    log: Log, request: Request, note: Draft, owner: str, key: str, field: str
) -> set[Link]:
    """Link a note to what it is about, and to the topic that the folders of its key name."""
    parents = set()
    for each in note.get("about", []):
        if _NOTE_ID.fullmatch(each):
            parent = lookup.require_note(log, request.visible, each, field)
            if parent.project != owner:
                raise _invalid(field, "names a note of another scope")
            parents.add(parent.seq)
        else:
            parents.add(_ensure_topic(log, owner, _checked_key(request.redactor, each, field)))
    if "/" in key or not parents:
        parents.add(_ensure_topic(log, owner, key.rpartition("/")[0]))
    if len(parents) > limits.PARENTS:
        raise _invalid(field, f"makes over {limits.PARENTS} parents, with the key's topic")
    return {("about", seq) for seq in parents}


def _evidence_links(log: Log, batch: _Batch, note: Draft, field: str) -> set[Link]:
    cited = set()
    for id_ in note.get("cites", []):
        entry = lookup.require(log, batch.request.visible, id_, field, "observation", "note")
        cited |= {entry.seq, *batch.groups.close(entry)}
    return {("cites", seq) for seq in cited}


def _named_predecessors(
    log: Log, visible: Visible, note: Draft, owner: str, field: str
) -> list[Note]:
    """Find the notes that the caller listed in `supersedes`."""
    named = [lookup.require_note(log, visible, id_, field) for id_ in note.get("supersedes", [])]
    if any(each.project != owner for each in named):
        raise _invalid(field, "names a note of another scope")
    return named


def supersedes_links(notes: list[Note]) -> set[Link]:
    return {("supersedes", note.seq) for note in notes}


def links_from(log: Log, note: Note) -> set[Link]:
    found = log.rows("SELECT kind, target FROM links WHERE source = ?", note.seq)
    return {(kind, target) for kind, target in found}


def _ensure_topic(log: Log, project: str, key: str) -> int:
    """Return a topic's number, and append it and its parents if they are missing."""
    if not key:
        return projects.ensure_root(log, project, project)
    id_ = make_id("t", project, key)
    if row := log.row("SELECT seq FROM entries WHERE id = ?", id_):
        return int(row["seq"])
    parent = _ensure_topic(log, project, key.rpartition("/")[0])
    return log.append("topic", "topic", project, {"key": key}, id_=id_, links=[("about", parent)])


def _refuse_conflicts(log: Log, named: list[Note], heads: list[Note], field: str) -> None:
    """Refuse a writer who has not seen the newest revision of what the note would replace."""
    stale = [each for each in named if each.state == "superseded"]
    if stale:
        problem = f"{field}.supersedes names a note that was already superseded"
        if successor := _standing_successor(log, stale[0]):
            raise _conflict(problem, successor)
        raise DaybookError("conflict", f"{problem}. Nothing was written.", "Leave that id out.")
    if heads and {each.seq for each in named}.isdisjoint(each.seq for each in heads):
        raise _conflict(f"{field}.key already names a note with other content", heads[0])


def _refuse_other_kinds(log: Log, owner: str, key: str, named: list[Note], field: str) -> None:
    """Refuse a key that a note of another kind has, since the two would likely contradict."""
    for other in lookup.all_with_key(log, Visible(owner, owner, owner), key):
        if other.seq not in {each.seq for each in named}:
            raise _conflict(f"{field}.key belongs to a note of the kind {other.kind}", other)


def _standing_successor(log: Log, note: Note) -> Note | None:
    """Follow a note's successors. They end with none if the user has forgotten one."""
    while note.state == "superseded":
        successors = lookup.successors_of(log, note.seq)
        if not successors:
            return None
        note = successors[-1]
    return note


def with_proposals(log: Log, notes: list[Note]) -> list[Note]:
    """Add the proposals that wait on these notes, and the notes that those would replace.

    The new note supersedes them all, so that only one proposal ever waits.
    """
    found = {note.seq: note for note in notes}
    unvisited = list(found.values())
    while unvisited:
        note = unvisited.pop()
        if note.state == "proposed":
            neighbours = lookup.predecessors_of(log, note.seq)
        else:
            neighbours = lookup.successors_of(log, note.seq)
        for other in neighbours:
            if other.state != "superseded" and other.seq not in found:
                found[other.seq] = other
                unvisited.append(other)
    return list(found.values())


def receipt_of(note: Note, status: str) -> Receipt:
    return {
        **views.heading(note),
        "note": note.identity,
        "revision": note.revision,
        "status": status,
        "masked": False,
        "similar": [],
    }


def _invalid(field: str, problem: str) -> DaybookError:
    return DaybookError("invalid", f"{field} {problem}. Nothing was written.", field=field)


def _conflict(problem: str, current: Note) -> DaybookError:
    return DaybookError(
        "conflict",
        f"{problem}. Nothing was written.",
        f"To replace that note, set supersedes to {current.id}. To keep both, choose another key.",
        current=views.whole(current),
    )
