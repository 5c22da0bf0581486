"""What the tools, the commands and the Git hooks may ask of the broker."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any

from daybook import limits, tickets
from daybook.broker import configuring
from daybook.broker.resources import Resources, Result
from daybook.capture import (
    clones,
    context,
    conversations,
    forgetting,
    importing,
    last_conversation,
    review,
    shared_files,
    sharing,
    undoing,
)
from daybook.capture import notes as notebook
from daybook.checkpoints import commits, obligations
from daybook.errors import DaybookError
from daybook.protocol import shapes, tools
from daybook.recall import brief, loaded_files, reading, search, unasked, views
from daybook.recall import observations as observing
from daybook.recall.search import Filters, Query, Searcher
from daybook.recall.staleness import Staleness
from daybook.redact import MASK
from daybook.request import Author, Request
from daybook.store import projects
from daybook.store.log import Log, make_id
from daybook.store.rewriting import retention

_SIMILAR = 3
_FOR_THE_TASK = 5
_SEEING_NOTES = (
    *tools.INPUTS,
    *("confirm", "retire", "revert", "forget", "review", "page", "import", "share"),
)
_NEEDING_NO_PROJECT = ("verify", "compact")


def perform(
    resources: Resources, request: Request, operation: str, payload: bytes
) -> tuple[Request, Result]:
    """Run an operation. Return the request with its author filled in, and the result."""
    try:
        message = json.loads(payload)
        arguments = message["arguments"]
        request = request.with_author_name(str(message["author"]))
    except (ValueError, LookupError, TypeError, RecursionError):
        raise DaybookError("invalid", "The request is not Daybook's JSON.") from None
    if operation not in _OPERATIONS:
        raise DaybookError("usage", "This version of Daybook has no such operation.")
    if operation in tools.INPUTS:
        arguments = shapes.checked(tools.INPUTS[operation], arguments)
        stamp = request.redactor.value(arguments.pop(tools.STAMP, {}))
        if stamp.get("session"):
            author = Author(request.author.name, stamp["session"], stamp.get("agent", ""))
            request = conversations.follow(resources.log, request._replace(author=author))
            request = request.with_own_settings(resources.log)
    log = resources.log
    if log.damage or operation in _NEEDING_NO_PROJECT:
        return request, _OPERATIONS[operation](resources, request, **arguments)
    with log.transaction():
        request = clones.settle(log, request)
        # A host without hooks, and a change of branch, must not leave shared notes behind.
        if operation in _SEEING_NOTES:
            request, counts = shared_files.sync(log, request)
            if counts:
                resources.meaning.wake_indexer()
    result = _OPERATIONS[operation](resources, request, **arguments)
    with log.transaction():
        clones.settle(log, request)  # The operation may have made or changed its project.
        news = clones.take_news(log, request)
    return request, result | {"news": news} if news else result


def git_hook(log: Log, request: Request, payload: bytes) -> Result:
    """Answer `git-hook gate PARENT TREE`, or `git-hook commit PREVIOUS_HEAD DESCRIPTION`."""
    action, head, detail = payload.decode(errors="replace").split("\0")
    if action == "gate":
        commits.require_prepared(log, request.project, parent=head, tree=detail)
    else:
        ids, _, subject = detail.partition("\n")
        sha, tree, *parents = ids.split()
        commit = commits.Commit(sha, tree, parents, subject, previous_head=head)
        commits.record(log, request.workspace, request.redactor, commit)
    return {}


def _searcher(resources: Resources, request: Request) -> Searcher:
    return Searcher(resources.log, resources.meaning, request.redactor, request.visible)


def _brief(resources: Resources, request: Request, task: str = "", budget: int = 0) -> Result:
    """Return the brief. A caller's own budget also limits the JSON, which is the longer form."""
    log, staleness = resources.log, Staleness(resources.log, request.workspace)
    room = (
        brief.as_json(budget, staleness)
        if budget
        else brief.as_lines(request.settings.brief_chars, staleness)
    )
    relevant = unasked.for_text(_searcher(resources, request), task, limits.MODEL_WAIT_SECONDS)
    current = (note for note in relevant if note.state == "current")
    for_the_task = list(context.in_scope(request, current, task))[:_FOR_THE_TASK]
    composed = brief.compose(
        log,
        request.visible,
        room,
        for_the_task + context.first_in_brief(log, request),
        loaded_files=loaded_files.of_host(log, request.workspace, request.author.name),
        folder=request.workspace.subfolder,
    )
    result = {
        "notes": list(composed.notes.values()),
        "more": composed.has_more,
        "left_out": composed.left_out,
    }
    if not budget and (last := last_conversation.summaries(log, request)):
        result["last_conversation"] = last_conversation.as_lines(last, limits.LAST_CONVERSATION)
    return result


def _search(
    resources: Resources,
    request: Request,
    query: str = "",
    limit: int = 8,
    since: str = "",
    observations: bool = False,
    **filters: Any,
) -> Result:
    """Search notes. If asked, observations get half of `limit`, or more if notes are few."""
    log, searcher = resources.log, _searcher(resources, request)
    wanted = Filters(since=search.time_of(since) if since else "", **filters)
    hits = Query(searcher, query, wanted, limits.MODEL_WAIT_SECONDS).best(limit)
    observed = []
    if observations:
        room = max(limit // 2, limit - len(hits))
        observed = observing.search(
            log,
            request.visible,
            request.redactor.text(query).replace(MASK, "?"),
            wanted.since,
            room,
        )
    staleness = Staleness(log, request.workspace)
    return {
        "hits": [search.view_of(hit, staleness) for hit in hits[: limit - len(observed)]] + observed
    }


def _read(
    resources: Resources, request: Request, ids: list[str], depth: int | None = None
) -> Result:
    return reading.read(resources.log, request, ids, depth)


def _note(
    resources: Resources,
    request: Request,
    notes: Sequence[Result] = (),
    add_cues: Sequence[Result] = (),
    withdraw: Sequence[str] = (),
) -> Result:
    if not request.settings.write_notes:
        raise DaybookError("switched_off", "The user has switched note-writing off.", "Skip it.")
    if not (notes or add_cues or withdraw):
        raise DaybookError("invalid", "notes is missing or empty. Nothing was done.", field="notes")
    log = resources.log
    others = []
    with log.transaction():
        for at, id_ in enumerate(withdraw):
            others += undoing.withdraw(log, request, id_, f"withdraw[{at}]")
        receipts = notebook.write(log, request, list(notes)) if notes else []
        request = request.with_project(projects.current(log, request.workspace))  # It may be new.
        for at, each in enumerate(add_cues):
            others += notebook.add_cues(log, request, each["key"], each["cues"], f"add_cues[{at}]")
    resources.meaning.wake_indexer()
    # A search each time would make an import or a long history quadratic.
    for receipt in receipts if len(notes) <= limits.NOTES_COMPARED else ():
        if receipt["revision"] == 1:
            receipt["similar"] = _similar_notes(_searcher(resources, request), receipt)
    return {"receipts": receipts + others}


def _similar_notes(searcher: Searcher, receipt: Result) -> list[views.View]:
    found = unasked.for_text(searcher, receipt["title"])
    others = [note for note in found if not note.id.startswith(receipt["note"])]
    return [views.heading(note) for note in others[:_SIMILAR]]


def _checkpoint(
    resources: Resources,
    request: Request,
    waive: Sequence[Result] = (),
    prepare_commit: Sequence[str] = (),
    tree: str | None = None,
) -> Result:
    if tree and not prepare_commit:
        raise DaybookError("invalid", "tree goes with prepare_commit.", field="tree")
    log = resources.log
    prepared = None
    with log.transaction():
        waived = obligations.waive(log, request, list(waive))
        if prepare_commit:
            prepared = commits.prepare(log, request, list(prepare_commit), tree)
    if prepared:
        tickets.add(resources.places.tickets, prepared["parent"], prepared["tree"])
    project = projects.current(log, request.workspace)
    left = obligations.open_in(log, project, request.author.session)
    listed = [each.view() for each in left[-limits.OBLIGATIONS_LISTED :]]
    return {"obligations": listed, "open": len(left), "waived": waived, "prepared": prepared}


def _compact(resources: Resources, request: Request, dry_run: bool, why: str | None) -> Result:
    if why:
        return retention.explain(resources.log, request.visible, why)
    return retention.compact(resources.log, dry_run=dry_run)


def _confirm(resources: Resources, request: Request, ids: list[str]) -> Result:
    with resources.log.transaction():
        return {"notes": review.confirm(resources.log, request.workspace, ids)}


def _retire(resources: Resources, request: Request, ids: list[str]) -> Result:
    with resources.log.transaction():
        return {"notes": review.retire(resources.log, request.visible, ids)}


def _revert(resources: Resources, request: Request, key: str) -> Result:
    with resources.log.transaction():
        receipts = undoing.revert(resources.log, request, key)
    resources.meaning.wake_indexer()
    return {"receipts": receipts}


def _review(resources: Resources, request: Request, topic: str) -> Result:
    return {"notes": review.queue(resources.log, request.workspace, topic)}


def _import(resources: Resources, request: Request, paths: list[str], dry_run: bool) -> Result:
    log = resources.log
    with log.transaction():
        if dry_run:
            # It is done and then taken back. A new project's id must not reach the repository.
            request = request.with_project(request.project or make_id("p", "a dry run"))
        else:
            request = request.with_project(
                projects.ensure(log, request.workspace, request.redactor)
            )
        result = importing.import_files(log, request, paths)
        if dry_run:
            log.database.rollback()
    resources.meaning.wake_indexer()
    return {"dry_run": dry_run, **result}


def _share(
    resources: Resources, request: Request, ids: list[str], confirmed: bool, dry_run: bool
) -> Result:
    with resources.log.transaction():
        return sharing.share(resources.log, request, ids, confirmed=confirmed, dry_run=dry_run)


def _sync(resources: Resources, request: Request) -> Result:
    with resources.log.transaction():
        request, counts = shared_files.sync(resources.log, request)
    resources.meaning.wake_indexer()
    return shared_files.report(resources.log, request, counts)


def _forget(
    resources: Resources,
    request: Request,
    ids: list[str],
    with_evidence: bool,
    dry_run: bool = False,
    **selection: Any,
) -> Result:
    chosen = forgetting.Selection(**selection)
    if not (
        ids or chosen.matching.strip() or chosen.conversation or chosen.before or chosen.project
    ):
        raise DaybookError("usage", "Say what to forget.", "See `daybook forget --help`.")
    return forgetting.forget(
        resources.log, request, ids, chosen, with_evidence=with_evidence, dry_run=dry_run
    )


def _log(resources: Resources, request: Request, limit: int, kinds: list[str]) -> Result:
    return {"entries": reading.newest(resources.log, request.visible, limit, kinds)}


def _page(
    resources: Resources, request: Request, after: int, types: list[str], cited_only: bool = False
) -> Result:
    return reading.page(resources.log, request, after, types, cited_only=cited_only)


def _verify(resources: Resources, _request: Request, accept: bool) -> Result:
    log = resources.log
    problems = log.problems()
    accepted = []
    if accept and problems:
        log.accept()
        accepted = problems
        problems = log.problems()
    count = log.value("SELECT count(*) FROM entries")
    return {"entries": count, "problems": problems, "accepted": accepted}


def _health(resources: Resources, request: Request) -> Result:
    log, meaning, _places = resources
    hosts = log.rows("SELECT host, max(opened) FROM conversations GROUP BY host")
    return {
        "broker_pid": os.getpid(),
        "project": request.project,
        "open_conversations": log.value("SELECT count(*) FROM conversations WHERE closed IS NULL"),
        "settings": request.settings._asdict(),
        "last_conversations": {row[0]: row[1] for row in hosts},
        "problems": [problem for problem in (log.damage, meaning.failure) if problem],
        "model": meaning.status(log),
    }


# Clients of other versions send these names, and the functions' own parameters as arguments.
_OPERATIONS: dict[str, Callable[..., Result]] = {
    "memory_brief": _brief,
    "memory_search": _search,
    "memory_read": _read,
    "memory_note": _note,
    "memory_checkpoint": _checkpoint,
    "compact": _compact,
    "confirm": _confirm,
    "retire": _retire,
    "revert": _revert,
    "review": _review,
    "import": _import,
    "share": _share,
    "sync": _sync,
    "forget": _forget,
    "log": _log,
    "page": _page,
    "verify": _verify,
    "projects": configuring.list_or_adopt,
    "config": configuring.config,
    "redact": configuring.redact,
    "health": _health,
}
