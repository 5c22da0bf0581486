"""The `quiet` mode: one line a turn at most, on context that a hook may add anyway."""

import hashlib

from daybook.checkpoints import commands, turns
from daybook.protocol.events import Event
from daybook.request import Request
from daybook.store.log import Log

_FIXED = (
    "Daybook: that showed an error before and now passes. If the cause was not obvious, keep it "
    "with memory_note: an attempt, with its symptom and fix."
)
_COMMITTED = "Daybook: if this commit settles something that it does not explain, use memory_note."
_EDITED = (
    "Daybook: the last turn changed files and left no note. If it settled something that the code "
    "does not show, use memory_note."
)
_FAILURES_KEPT = 16


def begin_turn(log: Log, request: Request) -> list[str]:
    session = request.author.session
    last = turns.load(log, session)
    is_due = last.has_edited and not last.was_nudged
    is_due = is_due and not turns.has_noted(log, request.project, session)
    turns.begin(log, session)
    return _nudge(log, request, _EDITED) if is_due else []


def after_edit(log: Log, request: Request) -> None:
    session = request.author.session
    turns.save(log, session, turns.load(log, session)._replace(has_edited=True))


def after_command(
    log: Log, request: Request, event: Event, command: str, kind: str | None
) -> list[str]:
    """Return the nudges for a redacted command, whose `kind` is from `kind_of_command`."""
    if request.author.agent:
        return []
    session = request.author.session
    turn = turns.load(log, session)
    digest = hashlib.sha256(" ".join(command.split()).encode()).hexdigest()[:12]
    failing = [each for each in turn.failing.split() if each != digest]
    if kind == "failure":
        failing.append(digest)
    if failing != turn.failing.split():
        turns.save(log, session, turn._replace(failing=" ".join(failing[-_FAILURES_KEPT:])))
    if kind == "failure" or event.was_interrupted:
        return []
    if commands.has_committed(command, event.output, event.has_failed):
        text = _COMMITTED
    elif digest in turn.failing:
        text = _FIXED
    else:
        return []
    return [] if turns.has_noted(log, request.project, session) else _nudge(log, request, text)


def _nudge(log: Log, request: Request, text: str) -> list[str]:
    settings, session = request.settings, request.author.session
    turn = turns.load(log, session)
    if turn.was_nudged or not (settings.mode == "quiet" and settings.write_notes):
        return []
    turns.save(log, session, turn._replace(was_nudged=True))
    return [text]
