"""Notes follow a repository into a new clone, and a folder to its new name.

A new clone joins the project that has its origin and its root commit. A clone whose origin then
changes, as a template's does, leaves with what was written in it.
"""

import os
from functools import lru_cache

from daybook import limits, privacy_copy
from daybook.repository import git
from daybook.repository.git import Checkout
from daybook.request import Request
from daybook.store import projects, worktrees
from daybook.store.log import Log, Row
from daybook.store.rewriting import merging

_UNKNOWN = "unknown"  # in place of a root commit that took too long to find


def settle(log: Log, request: Request) -> Request:
    """Bring what is known of the caller's checkout up to date. Call this in a transaction."""
    workspace = request.workspace
    checkout = workspace.checkout
    if workspace.override:
        return request
    before = projects.of_folder(log, workspace)
    project = before or (_join(log, checkout) if checkout.common else None)
    if project is None:
        return request
    if not projects.is_bound(log, checkout):
        projects.bind(log, checkout, project)
    if clone := projects.clone_of(checkout):
        project = _record(log, request, clone, project, has_joined=before is None)
    if project == before:
        return request
    located = projects.locate(log, workspace.folder, "")
    is_visiting = workspace.project not in (None, before)
    return request if is_visiting else request._replace(workspace=located).with_own_settings(log)


def take_news(log: Log, request: Request) -> list[str]:
    """Return, once, what has become of this clone."""
    memo = f"news {projects.clone_of(request.workspace.checkout)}"
    news = log.get_memo(memo)
    if news:
        log.set_memo(memo, None)
    return [news] if news else []


def _join(log: Log, checkout: Checkout) -> str | None:
    project = _project_of_origin(log, checkout, unless=None)
    if project:
        projects.bind(log, checkout, project)
        _tell(log, checkout, f"This clone has joined the project {project}, which has its origin.")
    return project


def _project_of_origin(log: Log, checkout: Checkout, unless: str | None) -> str | None:
    """Return the project with the most notes among those of the same repository."""
    origin = git.origin_of(str(checkout.common))
    candidates = {
        row["project"]
        for row in log.rows("SELECT * FROM clones WHERE origin = ?", _digest_of(log, origin))
        if origin and _is_same_repository(checkout, row, origin)
    }
    source = git.checkout_of(origin) if os.path.isabs(origin) else None
    if source and source.common and origin in (source.root, source.common):  # a clone of a clone
        candidates.add(projects.of_checkout(log, source))
    notes = "SELECT count(*) FROM entries WHERE type = 'note' AND project = ?"
    return max(candidates - {None, unless}, key=lambda each: log.value(notes, each), default=None)


def _is_same_repository(checkout: Checkout, other: Row, origin: str) -> bool:
    folder = os.path.expanduser(other["folder"])
    if os.path.isdir(folder) and git.origin_of(folder) != origin:
        return False  # It has gone its own way since it was last seen.
    is_shallow = os.path.exists(os.path.join(str(checkout.common), "shallow"))
    if is_shallow or other["root"] in ("", _UNKNOWN):
        return True
    return git.ask(checkout.root, "cat-file", "-t", other["root"]) == "commit"


def _record(log: Log, request: Request, clone: str, project: str, *, has_joined: bool) -> str:
    """Return the clone's project, which is a new one if it has left."""
    checkout = request.workspace.checkout
    origin = _digest_of(log, git.origin_of(str(checkout.common)))
    known = log.row("SELECT * FROM clones WHERE id = ?", clone)
    is_new_origin = known is None or known["origin"] != origin
    root = "" if known is None or is_new_origin else known["root"]
    if origin and not root:
        root = _root_commit(checkout, git.stamp_of_refs(checkout, []))
    has_joined = has_joined or bool(known and known["has_joined"])
    if known and known["origin"] and is_new_origin and _parts_from_others(log, known, origin):
        project, has_joined = _leave(log, request, known), False
    elif is_new_origin and not has_joined and (twin := _project_of_origin(log, checkout, project)):
        advice = f"To use its notes here, and add this one's: daybook projects --adopt {twin}"
        _tell(log, checkout, f"Another project has this clone's origin. {advice}")
    row = (clone, project, origin, root, request.redactor.text(str(checkout.common)), has_joined)
    if known is None or tuple(known) != row:
        log.rows("INSERT OR REPLACE INTO clones VALUES (?, ?, ?, ?, ?, ?)", *row)
    return project


def _parts_from_others(log: Log, clone: Row, origin: str) -> bool:
    """Return True if this clone's origin now differs from that of the project's other clones.

    After a repository was renamed, they may all have the same new origin.
    """
    query = "SELECT * FROM clones WHERE project = ? AND id != ?"
    others = set()
    for other in log.rows(query, clone["project"], clone["id"]):
        folder = os.path.expanduser(other["folder"])
        others.add(
            _digest_of(log, git.origin_of(folder)) if os.path.isdir(folder) else other["origin"]
        )
    return bool(others) and not (origin and origin in others)


def _leave(log: Log, request: Request, clone: Row) -> str:
    checkout, old, new = request.workspace.checkout, clone["project"], projects.new_id()
    # What is older than the record of clones was written in the one that began the project.
    written_here = log.rows(
        "SELECT seq FROM entries LEFT JOIN written_in ON entry = seq WHERE project = ?"
        " AND type IN ('note', 'observation') AND (clone = ? OR clone IS NULL AND NOT ?)",
        *(old, clone["id"], clone["has_joined"]),
    )
    privacy_copy.carry_over(request.places, old, new)
    projects.credit_clone(log, checkout, new)
    projects.ensure_root(log, new, request.redactor.text(os.path.basename(checkout.root)))
    moved = merging.split_off(log, [row[0] for row in written_here], old, new)
    worktrees.read_again(log, old)
    for (folder,) in log.rows("SELECT DISTINCT folder FROM conversations WHERE project = ?", old):
        path = os.path.expanduser(folder or "")
        if os.path.isdir(path) and git.checkout_of(path).common == checkout.common:
            query = "UPDATE conversations SET project = ? WHERE project = ? AND folder = ?"
            log.rows(query, new, old, folder)
    projects.bind(log, checkout, new)
    _tell(
        log,
        checkout,
        f"This clone's origin has changed, so it is a project of its own now. Notes that it took "
        f"along: {moved:,}. If it is still the same project: daybook projects --adopt {old}",
    )
    return new


@lru_cache(maxsize=64)
def _root_commit(checkout: Checkout, _stamp: tuple[object, ...]) -> str:
    """Return nothing while there is no commit."""
    if not git.state_of(checkout):
        return ""
    if os.path.exists(os.path.join(str(checkout.common), "shallow")):
        return _UNKNOWN
    arguments = ["rev-list", "--max-parents=0", "--first-parent", "HEAD", "--"]
    return git.ask(checkout.root, *arguments, seconds=limits.HOOK_SYNC_SECONDS) or _UNKNOWN


def _digest_of(log: Log, origin: str) -> str:
    return log.keyed_digest("origin", origin) if origin else ""


def _tell(log: Log, checkout: Checkout, news: str) -> None:
    log.set_memo(f"news {projects.clone_of(checkout)}", news)
