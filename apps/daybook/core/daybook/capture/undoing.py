"""Taking a revision back without erasing it: the user's `revert`, and the agent's `withdraw`."""

from daybook.capture import notes, review
from daybook.capture.notes import Receipt
from daybook.errors import DaybookError
from daybook.kinds import AGENTS
from daybook.repository import git
from daybook.request import Request
from daybook.store import branches, lookup, projects
from daybook.store.entries import Note
from daybook.store.indexes import cues, index
from daybook.store.log import Log


def revert(log: Log, request: Request, id_: str) -> list[Receipt]:
    """Make what a note replaced current again, with the trust that it had. Needs a transaction."""
    note = lookup.require_note(log, request.visible, id_, id_)
    if note.state != "current":
        action = "retire" if note.state == "proposed" else "read"
        message = f"{note.id} is not current. Nothing was changed."
        raise DaybookError("conflict", message, f"See `daybook {action} {note.id}`.")
    previous = _replaced_by(log, note)
    if not previous:
        message = f"{id_} has no earlier revision. Nothing was changed."
        raise DaybookError("not_found", message, f"To end it, run `daybook retire {note.id}`.")
    return [_restore(log, request, each, note) for each in previous]


def withdraw(log: Log, request: Request, id_: str, field: str) -> list[Receipt]:
    """End an agent's unreviewed note. What it had replaced returns. Call this in a transaction."""
    note = lookup.require_note(log, request.visible, id_, field)
    note = next(iter(lookup.proposals_for(log, note)), note)
    author = note.content.get("author")
    if note.is_confirmed or note.is_shared or author not in AGENTS:
        raise DaybookError(
            "conflict",
            f"{field} is no unreviewed note of an agent's. Nothing was written.",
            f"Supersede it, or ask the user to run `daybook retire {note.id}`.",
            field=field,
        )
    previous = _replaced_by(log, note) if note.state == "current" else []
    restored = [_restore(log, request, each, note) for each in previous]
    review.end(log, lookup.note_at(log, note.seq), request.author.as_content())
    return [notes.receipt_of(lookup.note_at(log, note.seq), "withdrawn"), *restored]


def _replaced_by(log: Log, note: Note) -> list[Note]:
    """Return what held before a note: of each note that it replaced, the revision that counted."""
    while restored := note.content.get("restores"):
        id_ = f"{note.identity}.{restored}"
        originals = log.notes("SELECT * FROM notes WHERE id = ? AND seq < ?", id_, note.seq)
        if not originals:
            return []  # It has been forgotten.
        note = originals[0]
    counted = {
        each.identity: each
        for each in lookup.predecessors_of(log, note.seq)
        if (each.is_confirmed or not each.is_proposal)
        and not (each.is_absent and branches.branch_of(log, each))
    }
    return [
        each
        for identity, each in counted.items()
        if identity == note.identity or not lookup.heads(log, identity)
    ]


def _restore(log: Log, request: Request, earlier: Note, wrong: Note) -> Receipt:
    """Bring an earlier text back as a new revision, since the log only grows."""
    identity = earlier.identity
    content = earlier.content | {"restores": earlier.revision}
    checkout = request.workspace.checkout
    on_branch = branches.work_here(log, checkout, git.state_of(checkout).get("head", ""))
    content.pop(branches.FIELD, None)
    content |= request.redactor.value(on_branch)
    if had_cues := cues.of(log, earlier):
        content["cues"] = had_cues
    replaced = [*notes.with_proposals(log, [wrong]), *notes.earlier_revisions(log, identity)]
    links = {link for link in notes.links_from(log, earlier) if link[0] != "supersedes"}
    revision = lookup.revisions(log, identity, most=1)[0].revision + 1
    seq = log.append(
        "note",
        earlier.kind,
        earlier.project,
        content,
        id_=f"{identity}.{revision}",
        session=earlier.session,
        links=links | notes.supersedes_links(replaced),
    )
    index.add(log, seq, earlier.project, content)
    if earlier.project != projects.USER:
        branches.keep_to_its_branch(log, checkout, lookup.note_at(log, seq), [wrong])
    if earlier.is_confirmed:
        log.append("act", "confirmation", earlier.project, {}, links=[("cites", seq)])
    return notes.receipt_of(lookup.note_at(log, seq), "restored")
