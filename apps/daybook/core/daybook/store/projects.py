"""Which project a folder belongs to.

A repository keeps its id in its Git common directory, so worktrees and moves share it. Any other
folder is known by a digest of its path.
"""

import os
import re
import secrets
from contextlib import suppress
from typing import Any

from daybook import files
from daybook.errors import DaybookError
from daybook.git import Checkout
from daybook.store.log import Log, make_id

USER = "user"  # the project of notes that hold everywhere
_ID = re.compile(r"p_[0-9a-f]{16}")
_ID_FILE = "daybook-project"


def find(log: Log, checkout: Checkout, override: str | None) -> str | None:
    """It writes nothing, so it gives None for a project that has no id yet."""
    if override:
        return override if _ID.fullmatch(override) else make_id("p", override)
    row = log.row("SELECT project FROM folders WHERE digest = ?", make_id("f", checkout.root))
    return _in_repository(checkout) or (row["project"] if row else None)


def establish(log: Log, checkout: Checkout, override: str | None, name: str) -> str:
    project = find(log, checkout, override) or f"p_{secrets.token_hex(8)}"
    if not override and not _in_repository(checkout):
        bind(log, checkout, project)  # a folder that became a repository keeps its notes
    root_of(log, project, name)
    return project


def bind(log: Log, checkout: Checkout, project: str) -> None:
    digest = make_id("f", checkout.root)
    log.rows("INSERT OR REPLACE INTO folders VALUES (?, ?)", digest, project)
    if checkout.common:
        with suppress(OSError):  # a read-only repository is known by its path
            path = os.path.join(checkout.common, _ID_FILE)
            files.write_atomic(path, f"{project}\n".encode(), 0o644)
            log.rows("DELETE FROM folders WHERE digest = ?", digest)


def adopt(log: Log, checkout: Checkout, project: str) -> None:
    if not (_ID.fullmatch(project) and log.row("SELECT 1 FROM entries WHERE id = ?", project)):
        raise DaybookError("not_found", "There is no such project.", "See `daybook projects`.")
    bind(log, checkout, project)


def root_of(log: Log, project: str, name: str) -> int:
    row = log.row("SELECT seq FROM entries WHERE id = ?", project)
    if row:
        return int(row["seq"])
    return log.append("project", "project", project, {"name": name}, id_=project)


def listing(log: Log) -> list[dict[str, Any]]:
    found = log.rows(
        "SELECT id, json_extract(content, '$.name') AS name, time AS created, ("
        " SELECT count(*) FROM notes WHERE project = root.id AND state = 'current') AS notes"
        " FROM entries AS root WHERE id GLOB 'p_*' ORDER BY seq"
    )
    return [dict(row) for row in found]


def _in_repository(checkout: Checkout) -> str | None:
    content = checkout.common and files.read(os.path.join(checkout.common, _ID_FILE))
    found = _ID.search(content.decode(errors="replace").lower()) if content else None
    return found[0] if found else None
