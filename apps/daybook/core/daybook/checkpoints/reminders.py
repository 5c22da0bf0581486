"""What the hooks say about open obligations: at the end of a turn, and before an edit."""

from daybook import limits
from daybook.checkpoints import obligations, turns
from daybook.checkpoints.obligations import Obligation
from daybook.protocol import reference
from daybook.request import Author, Request
from daybook.settings import Settings
from daybook.store.log import Log

HEADING = "Daybook checkpoint"
_HOW = (
    "For what a later conversation will need, call memory_note with the id in cites. For the rest, "
    "call memory_checkpoint with waive and a reason."
)
# By mode: the kinds of obligation that there are, and those that any note of their turn settles.
_KINDS = {
    "remind": ("change", "failure"),
    "enforce": ("request", "change", "verification", "failure"),
}
_SETTLED_BY_ANY_NOTE = {"remind": ("change", "failure"), "enforce": ("request",)}


def kinds_of_obligation(settings: Settings) -> tuple[str, ...]:
    return _KINDS.get(settings.mode, ()) if settings.write_notes else ()


def after_note(log: Log, request: Request) -> None:
    """Settle what a note settles without citing it. Call this in a transaction."""
    kinds = _SETTLED_BY_ANY_NOTE.get(request.settings.mode)
    if not (kinds and request.project):
        return
    session = request.author.session or turns.last_prompted(log, request.project)
    if not session:
        return
    began_at = turns.load(log, session).turn_began_at
    settled = [
        row.seq
        for obligation in obligations.open_in(log, request.project, session)
        for row in obligation.members
        if obligation.kind in kinds and row.seq > began_at
    ]
    if settled:
        reason = "a note was written in the same turn"
        obligations.excuse(log, request.project, request.author, settled, reason)


def at_stop(log: Log, request: Request) -> dict[str, object] | None:
    """Ask the agent to record what is open. After the last round, tell the user instead."""
    author, project = request.author, request.project
    kinds = kinds_of_obligation(request.settings)
    if not kinds or author.agent or project is None:
        return None
    if turns.has_noted(log, project, author.session):
        after_note(log, request)  # The note may have come before the edit.
    turn = turns.load(log, author.session)
    unreported = obligations.unreported_in(log, project, author.session)
    if request.settings.mode == "remind":
        of_turn = [each for each in unreported if each.members[-1].seq > turn.turn_began_at]
        unreported = [each for each in of_turn if each.kind in kinds]
    if not unreported:
        return None
    round_ = turn.rounds + 1
    if round_ > limits.STOP_ROUNDS:
        return _report_incomplete(log, project, author, unreported)
    turns.save(log, author.session, turn._replace(rounds=round_))
    lead = f"{HEADING} {round_} of {limits.STOP_ROUNDS}: these are not recorded yet."
    return {"decision": "block", "reason": _reminder(lead, unreported)}


def reason_to_hold_edit(log: Log, request: Request) -> str | None:
    """Say why an edit must wait in `enforce` mode: the user's request is not recorded yet."""
    if "request" not in kinds_of_obligation(request.settings):
        return None
    unreported = obligations.unreported_in(log, request.project, request.author.session)
    unrecorded = [each for each in unreported if each.kind == "request"]
    if not unrecorded:
        return None
    lead = f"{HEADING}: record the user's request first, as a goal, then make this edit again."
    return _reminder(lead, unrecorded)


def _report_incomplete(
    log: Log, project: str, author: Author, left: list[Obligation]
) -> dict[str, object]:
    noun = "obligation" if len(left) == 1 else "obligations"
    reason = f"{len(left)} {noun} left unrecorded"
    log.append(
        "act",
        "capture_incomplete",
        project,
        {"reason": reason, **author.as_content()},
        session=author.session,
        links=[("cites", row.seq) for each in left for row in each.members],
    )
    return {"systemMessage": f"Daybook: capture_incomplete, {reason}. See `daybook checkpoint`."}


def _reminder(lead: str, listed: list[Obligation]) -> str:
    text = f"{lead} {_HOW}"
    if len(listed) > limits.OBLIGATIONS_ASKED:
        text += " memory_checkpoint lists more."
    shown = reference.framed(each.view() for each in listed[: limits.OBLIGATIONS_ASKED])
    return f"{text}\n{shown}"
