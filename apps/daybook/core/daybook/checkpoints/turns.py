"""What has happened in a main conversation since the user's last prompt."""

from typing import NamedTuple

from daybook.store import chain
from daybook.store.log import Log

_MAIN_CONVERSATION = "WHERE session = ? AND agent = ''"


class Turn(NamedTuple):
    """Its fields are columns of `conversations`."""

    turn_began_at: int = 0  # the number of the last entry before it
    rounds: int = 0  # how often its end was held back
    has_edited: bool = False
    was_nudged: bool = False
    failing: str = ""  # digests of the commands that failed when last run, in any turn


def load(log: Log, session: str | None) -> Turn:
    columns = ", ".join(Turn._fields)
    row = log.row(f"SELECT {columns} FROM conversations {_MAIN_CONVERSATION}", session)
    return Turn(*row) if row else Turn()


def save(log: Log, session: str | None, turn: Turn) -> None:
    assignments = ", ".join(f"{name} = ?" for name in Turn._fields)
    log.rows(f"UPDATE conversations SET {assignments} {_MAIN_CONVERSATION}", *turn, session)


def begin(log: Log, session: str | None) -> None:
    """Start a turn. Only a user's prompt does, so a model cannot cause a loop of reminders."""
    newest, _seal = chain.last(log.database)
    save(log, session, Turn(turn_began_at=newest, failing=load(log, session).failing))


def has_noted(log: Log, project: str | None, session: str | None) -> bool:
    """Return True if this turn has a note. One from the command line counts too."""
    query = (
        "SELECT 1 FROM entries INDEXED BY notes_by_project WHERE type = 'note'"
        " AND project IN (?1, 'user') AND seq > ?2"
        " AND (session = ?3 OR session IS NULL AND project = ?1)"
    )
    return log.row(query, project, load(log, session).turn_began_at, session) is not None


def last_prompted(log: Log, project: str | None) -> str | None:
    """Return the project's open conversation whose turn began last."""
    row = log.row(
        "SELECT session FROM conversations WHERE project = ? AND agent = '' AND closed IS NULL"
        " ORDER BY turn_began_at DESC",
        project,
    )
    return row["session"] if row else None
