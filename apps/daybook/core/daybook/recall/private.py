"""Which notes are the user's own business, and leave the store only when that is asked for."""

import json
import os
import re

from daybook.recall.loaded_files import imported_files
from daybook.repository import git
from daybook.store.entries import Note
from daybook.store.log import Log
from daybook.store.projects import USER, Workspace

_PERSONAL = re.compile(r"(?i)(.*/)?[^/]*\.(local|override)\.\w+")
_NAMES_AT_ONCE = 200


class Private:
    """For one request. What replaces a private note is private too, until the user shares it."""

    def __init__(self, log: Log, workspace: Workspace) -> None:
        names = imported_files(log, workspace.project)
        found = log.rows(
            "WITH RECURSIVE private (seq) AS (SELECT seq FROM entries INDEXED BY notes_by_file"
            " WHERE project = ? AND json_extract(content, '$.file') IS NOT NULL"
            " AND coalesce(json_extract(content, '$.privacy') = 'private',"
            "   json_extract(content, '$.file') IN (SELECT value FROM json_each(?)))"
            " UNION SELECT source FROM private CROSS JOIN links"
            "   ON target = private.seq AND kind = 'supersedes'"
            ") SELECT id FROM private CROSS JOIN entries USING (seq)",
            workspace.project,
            json.dumps(private_files(workspace, names)),
        )
        self._identities = {row["id"].partition(".")[0] for row in found}

    def reason(self, note: Note) -> str | None:
        if note.project == USER:
            return "user scope"
        is_of_a_file = note.identity in self._identities and not note.is_shared
        return "private file" if is_of_a_file else None


def is_outside(name: str) -> bool:
    """Say whether an imported file lies outside the checkout."""
    return os.path.isabs(name) or name.startswith(("~", "/"))


def private_files(workspace: Workspace, names: list[str]) -> list[str]:
    """Return those that are personal by their names, lie elsewhere, or are ignored by Git."""
    private = [name for name in names if is_outside(name) or _PERSONAL.fullmatch(name)]
    others = sorted(set(names) - set(private)) if workspace.checkout.common else []
    ask = ["-c", "core.quotePath=false", "check-ignore", "--"]
    for at in range(0, len(others), _NAMES_AT_ONCE):
        listed = git.ask(workspace.checkout.root, *ask, *others[at : at + _NAMES_AT_ONCE])
        private += (listed or "").splitlines()
    return private
