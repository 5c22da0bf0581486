"""Changes to confirmed notes: tell the user once, and let them answer in the conversation."""

import re

from daybook.capture import review
from daybook.recall import views
from daybook.request import Request
from daybook.store import lookup
from daybook.store.entries import Note
from daybook.store.log import Log

_ANSWER = re.compile(r"(?i)[\s`]*daybook\s+(confirm|retire)\s+(n_[0-9a-f]{16}\.[0-9]+)[\s`.]*")
_NAMED = 3
_TITLE_SHOWN = 100


def waiting(log: Log, request: Request) -> list[Note]:
    return log.notes(
        "SELECT notes.* FROM entries INDEXED BY proposals CROSS JOIN notes USING (seq)"
        " WHERE entries.is_proposal AND entries.project IN (?, ?) AND state = 'proposed'"
        " ORDER BY seq",
        request.visible.own,
        request.visible.user,
    )


def changed_by(log: Log, proposal: Note) -> list[Note]:
    """Return the notes that hold until the user accepts it."""
    replaced = lookup.predecessors_of(log, proposal.seq)
    return [each for each in replaced if each.state == "current"]


def news(log: Log, request: Request) -> list[str]:
    """Return lines for the user on the changes that they have not been told of."""
    new = [each for each in waiting(log, request) if not log.get_memo(f"told {each.seq}")]
    lines = []
    for each in new:
        log.set_memo(f"told {each.seq}", True)
    for each in new[:_NAMED]:
        content = each.content
        title = views.clipped(content["title"], _TITLE_SHOWN)
        lines.append(
            f"A change to your note {content['key']!r} waits: {title!r}. To accept it, send: "
            f"daybook confirm {each.id}  To turn it down: daybook retire {each.id}"
        )
    if new[_NAMED:]:
        lines.append(f"{len(new) - _NAMED:,} more changes wait in `daybook review`.")
    return lines


def answer(log: Log, request: Request, prompt: str) -> str | None:
    """Act on a prompt that is nothing but such an answer. Return what came of it."""
    found = _ANSWER.fullmatch(prompt)
    if found is None:
        return None
    id_ = found[2].lower()
    proposal = lookup.find(log, request.visible, id_)
    if not isinstance(proposal, Note) or proposal.state != "proposed":
        return f"{id_} is no change that waits, so nothing was done."
    if found[1].lower() == "retire":
        review.retire(log, request.visible, [id_])
        return f"The change {id_} is turned down, and the earlier note holds."
    review.confirm(log, request.workspace, [id_])
    return f"The change {id_} is confirmed, and holds from now on."
