"""Append a note that a file holds. It is a candidate of this project, whatever the file says."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from daybook import limits, redact, scopes
from daybook.capture import notes
from daybook.capture.notes import Receipt
from daybook.errors import DaybookError
from daybook.markdown.note_files import Draft
from daybook.markdown.reading import Unreadable
from daybook.protocol import shapes, tools
from daybook.recall import views
from daybook.request import Request
from daybook.store import fingerprints, lookup
from daybook.store.entries import Content, Note
from daybook.store.indexes import cues, index
from daybook.store.log import Log, make_id
from daybook.store.rewriting import forgotten

_SCOPE = {"applies_to": shapes.many(shapes.text(limits.PATH), limits.PATHS)}
_NOTE = tools.NOTE | {"properties": tools.NOTE["properties"] | _SCOPE}


class Arrival(NamedTuple):
    """A note from a file, checked and redacted."""

    kind: str
    content: Content
    about: list[str]

    def identity_in(self, project: str | None) -> str:
        return make_id("n", project, self.kind, self.content["key"])


def checked(request: Request, note: Draft) -> Arrival:
    """Hold it to the limits of any note. Raises Unreadable."""
    try:
        note = shapes.checked(_NOTE, note)
        content = notes.redacted_content(note, request.workspace, request.redactor, "")
    except DaybookError as error:
        raise Unreadable(
            f"has a note whose {error.message.partition('. Nothing')[0].lstrip('.')}"
        ) from None
    if note.get("applies_to"):
        content["applies_to"] = request.redactor.value(note["applies_to"])
    topics = (lookup.normal_key(request.redactor.text(each)) for each in note.get("about", []))
    about = [each for each in topics if any(map(str.isalnum, each))]
    return Arrival(note["kind"], content, about[: limits.PARENTS - 1])


def is_forgotten(log: Log, request: Request, note: Draft, arrival: Arrival) -> bool:
    """Return True if the user forgot this note, also before they added a text to mask."""
    forms = [arrival]
    if request.redactor.has_own_texts:
        forms.append(checked(without_own_texts(request), note))
    return any(forgotten.is_marked(log, str(request.project), each.content) for each in forms)


def without_own_texts(request: Request) -> Request:
    return request._replace(redactor=redact.load([]))


def revision_with(log: Log, request: Request, arrival: Arrival) -> Note | None:
    """Return the newest revision that says just the same."""
    for revision in reversed(lookup.revisions(log, arrival.identity_in(request.project))):
        patterns = arrival.content.get("applies_to")
        if (
            lookup.has_same_text(revision, arrival.content)
            and set(arrival.about) <= set(topics_of(log, revision))
            and patterns in (None, scopes.of(revision.content))
        ):
            return revision
    return None


def topics_of(log: Log, note: Note) -> list[str]:
    parents = lookup.targets_of(log, note.seq, "about")
    return [each.content["key"] for each in parents if each.type == "topic"]


def append(
    log: Log,
    request: Request,
    arrival: Arrival,
    source: Content,
    replaces: Sequence[Note] = (),
) -> Note:
    """Call this in a transaction. `replaces` are predecessors of another kind."""
    project = request.project
    assert project is not None
    identity = arrival.identity_in(project)
    earlier = lookup.revisions(log, identity)
    replaced = [*earlier, *replaces]
    links = notes.parent_links(
        log, request, {"about": arrival.about}, project, arrival.content["key"], "about"
    )
    root, paths = request.workspace.checkout.root, arrival.content.get("paths", [])
    lacking = [
        path
        for path in paths
        if not (path.startswith(("/", "~")) or os.path.lexists(os.path.join(root, path)))
    ]
    files = dict.fromkeys(lacking, fingerprints.NOT_HERE) | fingerprints.of_files(root, paths)
    had_cues = cues.of(log, replaced[-1]) if replaced else []
    content = ({"cues": had_cues} if had_cues else {}) | arrival.content
    content |= request.redactor.value(source)
    seq = log.append(
        "note",
        arrival.kind,
        project,
        content | {"git": {}, "files": files},
        id_=f"{identity}.{earlier[-1].revision + 1 if earlier else 1}",
        links=links | notes.supersedes_links(replaced),
        is_proposal=_needs_the_user(log, replaced),
    )
    index.add(log, seq, project, content)
    notes.show_again(log, replaced)
    return lookup.note_at(log, seq)


def _needs_the_user(log: Log, replaced: list[Note]) -> bool:
    """Return True if a file would overrule a note that the user has confirmed or retired."""
    standing = [each for each in replaced if each.state == "current"]
    if standing:
        return any(each.is_confirmed for each in standing)
    return any(is_retired_by_user(log, each) for each in replaced)


def is_retired_by_user(log: Log, note: Note) -> bool:
    act = lookup.retirement_of(log, note)
    return act is not None and "author" not in act.content


def status_of(note: Note) -> str:
    if note.state == "proposed":
        return "proposed"
    return "added" if note.revision == 1 else "changed"


def receipt_of(note: Note, status: str, name: str, line: int | None) -> Receipt:
    return {**views.heading(note), "status": status, "file": name, "line": line}
