"""What only the user may do: go through the notes, confirm one, and retire it."""

from collections.abc import Iterator

from daybook.capture import notes as notebook
from daybook.errors import DaybookError
from daybook.recall import topics, views
from daybook.recall.staleness import Staleness
from daybook.store import branches, lookup, worktrees
from daybook.store.entries import Note
from daybook.store.log import Log
from daybook.store.projects import Visible, Workspace


def confirm(log: Log, workspace: Workspace, ids: list[str]) -> list[views.View]:
    """Confirm notes. Call this in a transaction.

    A stale note then holds again, a retired one returns, and one of a branch counts on every
    branch.
    """
    confirmed = []
    staleness = Staleness(log, workspace)
    for note in _named(log, workspace.visible, ids):
        is_ended = note.is_absent or lookup.retirement_of(log, note)
        is_stale = bool(staleness.of(note))
        if note.is_absent:
            branches.release(log, note.seq)
        if not note.is_confirmed or is_stale or is_ended:
            content = staleness.as_it_is_now(note) if is_stale or is_ended else {}
            links = [("cites", note.seq)]
            log.append("act", "confirmation", note.project, content, links=links)
        heads = lookup.heads(log, note.identity)
        current = [each.seq for each in heads if each.state == "current"]
        if (note.state == "superseded" and not is_ended) or current != [note.seq]:
            message = f"{note.id} was superseded. Nothing was confirmed."
            raise DaybookError("conflict", message, f"See `daybook read {note.id}`.")
        confirmed.append(views.whole(lookup.note_at(log, note.seq)))
    return confirmed


def retire(log: Log, visible: Visible, ids: list[str]) -> list[views.View]:
    """End notes without erasing them. Call this in a transaction."""
    retired = []
    for note in _named(log, visible, ids):
        end(log, note, {})
        file = worktrees.file_of(log, note.identity)
        view = views.whole(lookup.note_at(log, note.seq))
        retired.append(view | ({"shared": file["path"]} if file else {}))
    return retired


def end(log: Log, note: Note, author: dict[str, str]) -> None:
    """Retire a note, or turn a proposal down."""
    ended = [note]
    if note.state == "current":  # Other worktrees may have other revisions of it.
        identity = note.identity
        ended += [*lookup.heads(log, identity), *notebook.earlier_revisions(log, identity)]
    if note.state != "superseded":
        links = notebook.supersedes_links(ended)
        log.append("act", "retirement", note.project, author, links=links)


def queue(log: Log, workspace: Workspace, topic: str) -> list[views.View]:
    """List what waits for the user: proposals, stale notes that they confirmed, and candidates."""
    staleness = Staleness(log, workspace)
    standing = log.notes(
        "SELECT * FROM notes WHERE project IN (?, ?) AND state != 'superseded' ORDER BY seq",
        workspace.visible.own,
        workspace.visible.user,
    )
    waiting: dict[str, list[views.View]] = {"proposal": [], "stale": [], "candidate": []}
    prefix = f"{lookup.normal_key(topic)}/".lstrip("/")
    for note in standing:
        view = views.heading(note)
        if not f"{view['key']}/".startswith(prefix):
            continue
        if note.state == "proposed":
            waiting["proposal"].append(view)
        elif not note.is_confirmed:
            waiting["candidate"].append(view)
        elif staleness.of(note):
            waiting["stale"].append(view)
    return [view | {"reason": reason} for reason, found in waiting.items() for view in found]


def _named(log: Log, visible: Visible, ids: list[str]) -> Iterator[Note]:
    """Yield each note as it is when its turn comes. A topic with a slash gives all below it."""
    for id_ in ids:
        if not id_.endswith("/"):
            yield topics.require_note(log, visible, id_)
        elif below := topics.notes_below(log, visible.own, id_):
            yield from (lookup.note_at(log, note.seq) for note in reversed(below))
        else:
            raise DaybookError("not_found", f"No note is below {id_}", "See `daybook graph`.")
