"""Which project a folder belongs to.

A repository keeps its id in its Git common directory, so worktrees and moves share it. Any other
folder is known by digests of its identity on the disk, and of its path.
"""

import os
import re
import secrets
from contextlib import suppress
from typing import NamedTuple

from daybook.errors import DaybookError
from daybook.redact import Redactor
from daybook.repository import git
from daybook.repository.git import Checkout
from daybook.store import branches, worktrees
from daybook.store.log import Log, make_id
from daybook.system import files, native

USER = "user"  # the project of notes that hold everywhere
_ID = re.compile(r"p_[0-9a-f]{16}")
_CLONE = re.compile(r"c_[0-9a-f]{16}")  # It follows the id, and tells a project's clones apart.
_ID_FILE = "daybook-project"


class Visible(NamedTuple):
    """The projects whose notes a caller may see. USER stands in for one that there is not."""

    own: str
    parent: str
    user: str = USER


class Workspace(NamedTuple):
    """A caller's working folder, and the project that the caller works on."""

    folder: str
    checkout: Checkout
    override: str  # the value of DAYBOOK_PROJECT, or empty
    project: str | None  # None until the project's first write
    parent: str | None  # for a submodule, the project of the repository around it

    @property
    def visible(self) -> Visible:
        return Visible(self.project or USER, self.parent or USER)

    @property
    def subfolder(self) -> str:
        """The working folder as a path from the checkout's root. It is empty at the root."""
        resolved = os.path.join(os.path.realpath(self.folder), "")
        below = resolved.removeprefix(os.path.join(self.checkout.root, ""))
        return below.replace(os.sep, "/").rstrip("/")

    def relative_path(self, path: str, redactor: Redactor) -> str:
        """Return the path from the checkout's root, or as it is if it lies outside."""
        path = redactor.secrets(path)  # Mask first, since resolving could break a secret's pattern.
        resolved = os.path.realpath(os.path.join(self.folder, path))
        root = os.path.join(self.checkout.root, "")
        if not resolved.startswith(root):
            return path
        return resolved.removeprefix(root).replace(os.sep, "/")


def locate(log: Log, folder: str, override: str) -> Workspace:
    """Find a folder's checkout and project, and see the notes as it has them. Append nothing."""
    checkout = git.checkout_of(folder)
    outer = None if override else git.superproject_of(checkout)
    parent = _find(log, outer, "") if outer else None
    project = _find(log, checkout, override)
    worktrees.enter(log, checkout.root, project)
    branches.enter(log, checkout, project)
    credit_clone(log, checkout, project)
    return Workspace(folder, checkout, override, project, parent)


def credit_clone(log: Log, checkout: Checkout, project: str | None) -> None:
    """Have the project's next entries recorded as written in this clone."""
    clone = clone_of(checkout)
    wanted = [(clone, project)] if clone else []
    if wanted != list(map(tuple, log.rows("SELECT * FROM this_clone"))):
        log.rows("DELETE FROM this_clone")
        log.database.executemany("INSERT INTO this_clone VALUES (?, ?)", wanted)


def clone_of(checkout: Checkout) -> str | None:
    return _in_id_file(checkout, _CLONE)


def new_id() -> str:
    return f"p_{secrets.token_hex(8)}"


def of_folder(log: Log, workspace: Workspace) -> str | None:
    """Return the project of the folder itself. A conversation may have begun in another."""
    return _find(log, workspace.checkout, workspace.override)


def of_checkout(log: Log, checkout: Checkout) -> str | None:
    return _find(log, checkout, "")


def current(log: Log, workspace: Workspace) -> str | None:
    """Return the workspace's project, even if it was created after `locate`."""
    return workspace.project or _find(log, workspace.checkout, workspace.override)


def ensure(log: Log, workspace: Workspace, redactor: Redactor) -> str:
    """Return the workspace's project, and create it if it is new. Call this in a transaction."""
    checkout, override = workspace.checkout, workspace.override
    found = _find(log, checkout, override)
    if workspace.project is not None and workspace.project != found:
        return workspace.project  # The conversation began in another project, and stays there.
    project = found or new_id()
    if not override and not _in_id_file(checkout, _ID):
        bind(log, checkout, project)  # A folder that became a repository keeps its notes.
    ensure_root(log, project, redactor.text(override or os.path.basename(checkout.root)))
    return project


def ensure_root(log: Log, project: str, name: str) -> int:
    """Return the number of the project's own entry, and append that entry if it is missing."""
    row = log.row("SELECT seq FROM entries WHERE id = ?", project)
    if row:
        return int(row["seq"])
    return log.append("project", "project", project, {"name": name}, id_=project)


def require(log: Log, project: str) -> None:
    if not (_ID.fullmatch(project) and log.row("SELECT 1 FROM entries WHERE id = ?", project)):
        raise DaybookError("not_found", "There is no such project.", "See `daybook projects`.")


def listing(log: Log) -> list[dict[str, object]]:
    found = log.rows(
        "SELECT id, json_extract(content, '$.name') AS name, time AS created, ("
        " SELECT count(*) FROM notes WHERE project = root.id AND state = 'current') AS notes"
        " FROM entries AS root WHERE id GLOB 'p_*' ORDER BY seq"
    )
    return [dict(row) for row in found]


def _find(log: Log, checkout: Checkout, override: str) -> str | None:
    if override:
        project: str | None = override if _ID.fullmatch(override) else make_id("p", override)
    else:
        project = _in_id_file(checkout, _ID) or _id_of_folder(log, checkout)
    # A copy of a checkout, or a variable, may still name a project that went into another.
    merged = log.row("SELECT new FROM merged WHERE old = ?", project)
    return merged["new"] if merged else project


def _id_of_folder(log: Log, checkout: Checkout) -> str | None:
    for digest in filter(None, [_identity_of(checkout), *_digests_of(checkout.root)]):
        if row := log.row("SELECT project FROM folders WHERE digest = ?", digest):
            return str(row["project"])
    return None


def _digests_of(folder: str) -> list[str]:
    """Return digests of a folder's path, and of its path from the user's folder, which may move."""
    user_folder = os.path.realpath(os.path.expanduser("~"))
    digests = [make_id("f", folder)]
    if os.path.join(folder, "").startswith(os.path.join(user_folder, "")):
        digests.append(make_id("f", "~", os.path.relpath(folder, user_folder)))
    return digests


def _identity_of(checkout: Checkout) -> str | None:
    try:
        identity = native.identity_of(checkout.root)
    except OSError:
        return None
    return make_id("f", "identity", identity) if identity else None


def bind(log: Log, checkout: Checkout, project: str) -> None:
    """Make a checkout that project from now on."""
    identity = _identity_of(checkout)
    digests = list(filter(None, [identity, *_digests_of(checkout.root)]))
    log.rows("DELETE FROM folders WHERE identity = ?", identity)  # Its former path is free again.
    if checkout.common:
        with suppress(OSError):  # A read-only repository is known as any other folder is.
            clone = clone_of(checkout) or f"c_{secrets.token_hex(8)}"
            path = os.path.join(checkout.common, _ID_FILE)
            files.write_atomic(path, f"{project}\n{clone}\n".encode(), 0o644)
            log.database.executemany("DELETE FROM folders WHERE digest = ?", zip(digests))
            credit_clone(log, checkout, project)
            return
    for digest in digests:
        log.rows("INSERT OR REPLACE INTO folders VALUES (?, ?, ?)", digest, project, identity)


def is_bound(log: Log, checkout: Checkout) -> bool:
    """Say whether `bind` has nothing to add. A folder may have moved, or be new to format 5."""
    if clone_of(checkout):
        return True
    query = "SELECT 1 FROM folders WHERE digest = ? AND identity IS ?"
    return log.row(query, _digests_of(checkout.root)[0], _identity_of(checkout)) is not None


def _in_id_file(checkout: Checkout, pattern: re.Pattern[str]) -> str | None:
    if not checkout.common:
        return None
    content = files.read(os.path.join(checkout.common, _ID_FILE)) or b""
    found = pattern.search(content.decode(errors="replace").lower())
    return found[0] if found else None
