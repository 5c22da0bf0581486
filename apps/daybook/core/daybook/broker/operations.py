"""What the tools and the commands may ask of the broker."""

import os
from collections.abc import Callable
from itertools import islice
from typing import Any

from daybook import limits, redact, settings, shapes, tools
from daybook.errors import DaybookError
from daybook.recall import brief, reading, search, views
from daybook.store import notes as notebook
from daybook.store import projects, review
from daybook.store.scene import Scene

Result = dict[str, Any]
_SIMILAR = 3


def perform(scene: Scene, operation: str, arguments: Any, author: str) -> Result:
    scene.author = author
    if operation not in _OPERATIONS:
        raise DaybookError("usage", "This version of Daybook has no such operation.")
    if operation in tools.INPUTS:
        arguments = shapes.checked(tools.INPUTS[operation], arguments)
        stamp = scene.redactor.value(arguments.pop(tools.STAMP, {}))
        if stamp.get("session"):
            scene.join(stamp["session"], stamp.get("agent", ""))
    return _OPERATIONS[operation](scene, **arguments)


def _brief(scene: Scene, task: str = "", budget: int = limits.BRIEF) -> Result:
    taken, has_more = brief.compose(scene, task, budget)
    return {"notes": list(taken.values()), "more": has_more}


def _search(scene: Scene, query: str, limit: int = 8, **wanted: Any) -> Result:
    hits = search.Query(scene, query, search.Wanted(**wanted)).hits()
    return {"hits": [search.view_of(hit) for hit in islice(hits, limit)]}


def _read(scene: Scene, ids: list[str], depth: int = 1) -> Result:
    return reading.read(scene, ids, depth)


def _note(scene: Scene, notes: list[Result]) -> Result:
    receipts = notebook.write(scene, notes)
    for receipt in receipts:
        query = search.Query(scene, receipt["title"])
        near = [hit.note for hit in islice(query.hits(), 1 + _SIMILAR) if query.is_relevant(hit)]
        others = [each for each in near if not each["id"].startswith(receipt["note"])]
        receipt["similar"] = [views.heading(each) for each in others[:_SIMILAR]]
    return {"receipts": receipts}


def _verify(scene: Scene, accept: bool) -> Result:
    problems = scene.log.problems()
    if accept and problems:
        scene.log.accept()
    count = scene.log.rows("SELECT count(*) FROM entries")[0][0]
    left = scene.log.problems() if accept else problems
    return {"entries": count, "problems": left, "accepted": problems if accept else []}


def _projects(scene: Scene, adopt: str | None) -> Result:
    if adopt:
        with scene.log.transaction():
            projects.adopt(scene.log, scene.checkout, adopt)
    return {"projects": projects.listing(scene.log), "current": adopt or scene.project}


def _config(scene: Scene, name: str | None, value: str) -> Result:
    if name:
        settings.save(scene.places.settings, name, value)
    return {"settings": settings.load(scene.places.settings, scene.variables)._asdict()}


def _redact(scene: Scene, literal: str) -> Result:
    redact.add_literal(scene.places.literals, literal)
    found = scene.log.rows(
        "SELECT id FROM entries WHERE instr(lower(content), lower(?)) LIMIT 1000", literal.strip()
    )
    return {"file": scene.places.literals, "already_in": [row["id"] for row in found]}


def _health(scene: Scene) -> Result:
    hosts = scene.log.rows("SELECT host, max(opened) FROM conversations GROUP BY host")
    return {
        "broker_pid": os.getpid(),
        "project": scene.project,
        "open_conversations": len(
            scene.log.rows("SELECT 1 FROM conversations WHERE closed IS NULL")
        ),
        "settings": scene.settings._asdict(),
        "last_conversations": {row[0]: row[1] for row in hosts},
        "problems": list(filter(None, [scene.log.damage])),
    }


_OPERATIONS: dict[str, Callable[..., Result]] = {
    "memory_brief": _brief,
    "memory_search": _search,
    "memory_read": _read,
    "memory_note": _note,
    "confirm": review.confirm,
    "forget": review.forget,
    "log": reading.newest,
    "page": reading.page,
    "verify": _verify,
    "projects": _projects,
    "config": _config,
    "redact": _redact,
    "health": _health,
}
