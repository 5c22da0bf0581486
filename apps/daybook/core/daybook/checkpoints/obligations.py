"""Significant observations that no note cites and no waiver excuses."""

from typing import NamedTuple

from daybook.errors import DaybookError
from daybook.recall import views
from daybook.recall.views import View
from daybook.request import Author, Request
from daybook.store import lookup
from daybook.store.entries import Entry
from daybook.store.log import Log


class Obligation(NamedTuple):
    """A group of open observations: a request, a conversation's edits, or the runs of a command."""

    kind: str
    members: list[Entry]

    def view(self) -> View:
        first = self.members[0]
        paths = {path for row in self.members for path in row.content.get("paths", [])}
        summary = views.clipped(", ".join(sorted(paths)), 240) or views.summary(first)["summary"]
        return {
            "id": first.id,
            "kind": self.kind,
            "summary": summary,
            "count": len(self.members),
        }


def open_in(log: Log, project: str | None, session: str | None) -> list[Obligation]:
    """Return a conversation's open obligations, or the whole project's if there is no session."""
    return _group(_open_observations(log, project, session))


def unreported_in(log: Log, project: str | None, session: str | None) -> list[Obligation]:
    """Return the open obligations that the user has not yet been told were left unrecorded."""
    return _group(_open_observations(log, project, session, "NOT was_reported"))


def _open_observations(
    log: Log, project: str | None, session: str | None, condition: str = "TRUE"
) -> list[Entry]:
    query = f"SELECT * FROM open_obligations WHERE {condition} AND project = ?"
    if session:
        return log.entries(f"{query} AND session = ? ORDER BY seq", project, session)
    return log.entries(f"{query} ORDER BY seq", project)


def _group(observations: list[Entry]) -> list[Obligation]:
    groups: dict[tuple[object, ...], Obligation] = {}
    for row in observations:
        content = row.content
        kind = content["obligation"]
        subject = row.id if kind == "request" else content.get("command")
        group = groups.setdefault((row.session, kind, subject), Obligation(kind, []))
        group.members.append(row)
    return list(groups.values())


class OpenGroups:
    """To cite one observation of an obligation is to cite them all. This finds the others.

    It reads each conversation's obligations only once, however many are cited.
    """

    def __init__(self, log: Log, project: str | None) -> None:
        self._log = log
        self._project = project
        self._sessions: set[str] = set()
        self._members: dict[int, list[int]] = {}

    def close(self, entry: Entry) -> list[int]:
        """Return the numbers of the entry's whole obligation, or none if it is not open."""
        session = entry.session
        if entry.type == "observation" and session and session not in self._sessions:
            self._sessions.add(session)
            for obligation in open_in(self._log, self._project, session):
                members = [row.seq for row in obligation.members]
                self._members |= dict.fromkeys(members, members)
        members = self._members.get(entry.seq, [])
        for seq in members:
            del self._members[seq]
        return members


def waive(log: Log, request: Request, waivers: list[dict[str, str]]) -> list[dict[str, str]]:
    """Excuse obligations. Call this in a transaction.

    One that is no longer open is passed over, so a retry is safe.
    """
    groups = OpenGroups(log, request.project)
    receipts = []
    for at, waiver in enumerate(waivers):
        row = lookup.require(log, request.visible, waiver["id"], f"waive[{at}].id", "observation")
        reason = request.redactor.text(waiver["reason"]).strip()
        if not reason:
            message = f"waive[{at}].reason is blank. Nothing was done."
            raise DaybookError("invalid", message, field=f"waive[{at}].reason")
        members = groups.close(row)
        if members:
            excuse(log, row.project, request.author, members, reason)
        receipts.append({"id": row.id, "status": "waived" if members else "not open"})
    return receipts


def excuse(log: Log, project: str, author: Author, observations: list[int], reason: str) -> None:
    content = {"reason": reason, **author.as_content()}
    links = [("cites", seq) for seq in observations]
    log.append("act", "waiver", project, content, session=author.session, links=links)
