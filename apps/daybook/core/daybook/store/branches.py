"""Notes and branches. A change to a note counts only on its branch, until that is merged.

A memo outlasts each branch, and serves other clones: its last commit, and what it had changed.
"""

import json
import re
import time
from typing import Any, NamedTuple

from daybook import limits
from daybook.repository import git, merges
from daybook.repository.git import Checkout
from daybook.store.entries import Content, Note
from daybook.store.log import Log

FIELD = "on_branch"  # In a note's content, it holds a Work.


class Work(NamedTuple):
    """The side branch on which a note was written."""

    id: str  # It differs for a later branch of the same name. Before format 5, there was none.
    name: str
    head: str
    is_own: bool  # whether `head` was the branch's own commit, and not one that it started from


def work_here(log: Log, checkout: Checkout, head: str) -> Content:
    """Return the field for a note that is written now. On a main branch there is none."""
    name = git.branch_of(checkout) if checkout.common else ""
    if not (head and merges.is_side_branch(checkout, name)):
        return {}
    work = Work(
        _id_of(log, checkout, name), name, head, merges.is_only_on(checkout.root, name, head)
    )
    _follow(log, checkout, work)
    return {FIELD: work._asdict()}


def work_of(checkout: Checkout, content: Content) -> Work | None:
    if FIELD in content:
        return Work(**content[FIELD])
    name, head = (content.get("git", {}).get(each, "") for each in ("branch", "head"))
    if merges.is_side_branch(checkout, name) and re.fullmatch("[0-9a-f]{40,64}", head):
        return Work("", name, head, is_own=False)
    return None


def keep_to_its_branch(log: Log, checkout: Checkout, note: Note, replaced: list[Note]) -> None:
    """Do so if it was written on a side branch, and other branches have what it replaces."""
    own = note.content.get(FIELD, {})

    def is_known_elsewhere(earlier: Note) -> bool:
        branch = earlier.content.get(FIELD, {}).get("id")
        return branch != own["id"] or branch_of(log, earlier) is not None

    if own and any(map(is_known_elsewhere, replaced)) and merges.has_main_branch(checkout.root):
        log.rows("INSERT INTO branch_notes VALUES (?)", note.seq)


def branch_of(log: Log, note: Note) -> str | None:
    """Return the name of the branch that a revision is kept to."""
    is_kept = log.row("SELECT 1 FROM branch_notes WHERE note = ?", note.seq)
    return str(note.content[FIELD]["name"]) if is_kept else None


def release(log: Log, seq: int) -> None:
    """Let a revision count on every branch."""
    log.rows("DELETE FROM branch_notes WHERE note = ?", seq)
    log.rows("DELETE FROM on_other_branches WHERE seq = ?", seq)


def enter(log: Log, checkout: Checkout, project: str | None) -> None:
    """Make this checkout's branch decide which revisions count, until the next call."""
    name = git.branch_of(checkout) if checkout.common else ""
    own = _id_of(log, checkout, name) if merges.is_side_branch(checkout, name) else None
    if own and log.get_memo(f"branch {own}"):
        _follow(log, checkout, Work(own, name, "", is_own=False))
    deadline = time.monotonic() + limits.BRANCHES_SECONDS
    elsewhere = set()
    for note in log.rows(
        f"SELECT seq, project, json_extract(content, '$.{FIELD}') AS work"
        " FROM branch_notes CROSS JOIN entries ON seq = note ORDER BY note DESC"
    ):
        work = Work(**json.loads(note["work"]))
        if work.id == own:
            continue
        is_judged = note["project"] == project and checkout.common and time.monotonic() < deadline
        if is_judged and _is_in(log, checkout, work, merges.MAIN_REFS):
            release(log, note["seq"])
        elif not (is_judged and _is_checked_out(log, checkout, work)):
            elsewhere.add(note["seq"])
    if elsewhere != {row[0] for row in log.rows("SELECT seq FROM on_other_branches")}:
        log.rows("DELETE FROM on_other_branches")
        log.database.executemany("INSERT INTO on_other_branches VALUES (?)", zip(elsewhere))


def is_unmerged(log: Log, checkout: Checkout, work: Work) -> bool:
    """Say whether a branch has commits whose work is neither here nor in a main branch."""
    if not checkout.common:
        return False
    name = git.branch_of(checkout)
    is_on_it = work.id == _id_of(log, checkout, name) if work.id else work.name == name
    if is_on_it or _is_in(log, checkout, work, merges.MAIN_REFS):
        return False
    return bool(_own_commits(log, checkout, work)) and not _is_checked_out(log, checkout, work)


def _id_of(log: Log, checkout: Checkout, name: str) -> str:
    return log.keyed_digest("branch", name, merges.birth_of(checkout, name))


def _is_checked_out(log: Log, checkout: Checkout, work: Work) -> bool:
    is_on_main = git.branch_of(checkout) in merges.MAIN_BRANCHES
    return not is_on_main and _is_in(log, checkout, work, ("HEAD",))


def _is_in(log: Log, checkout: Checkout, work: Work, refs: tuple[str, ...]) -> bool:
    merged = f"merged {work.id} {work.head}"
    if work.id and log.get_memo(merged):
        return True
    root, stamp = checkout.root, _stamp(checkout, work)
    commits = _own_commits(log, checkout, work)
    is_in = any(merges.contains(root, refs, each, stamp) for each in commits)
    if commits and not is_in:
        changes = tuple(map(tuple, _follow(log, checkout, work).get("changes", [])))
        is_in = merges.has_changes(root, refs, commits[0], changes, stamp)
    if is_in and work.id and refs == merges.MAIN_REFS:
        log.set_memo(merged, True)  # The branch may go on.
    return is_in


def _own_commits(log: Log, checkout: Checkout, work: Work) -> list[str]:
    """Return the branch's last commit and the note's, as far as they were its own work."""
    last = _follow(log, checkout, work).get("last")
    commits = [last] if last and (last != work.head or not work.id) else []
    return [*commits, work.head] if work.is_own else commits


def _follow(log: Log, checkout: Checkout, work: Work) -> dict[str, Any]:
    """Return the branch's last commit of its own and its changes, as last seen in any clone."""
    memo = f"branch {work.id or log.keyed_digest(work.name, work.head)}"
    known = dict(json.loads(log.get_memo(memo) or "{}"))
    is_another = merges.birth_of(checkout, work.name) and work.id not in (
        "",
        _id_of(log, checkout, work.name),
    )
    root, stamp = checkout.root, _stamp(checkout, work)
    tip = None if is_another else merges.tip_of(root, work.name, stamp)
    if tip and tip != known.get("tip"):
        known["tip"] = tip
        changes = merges.changes_up_to(root, tip)
        if changes or merges.was_made_on(root, work.name, tip, stamp):
            known |= {"last": tip, "changes": changes}
        log.set_memo(memo, json.dumps(known))
    return known


def _stamp(checkout: Checkout, work: Work) -> merges.Stamp:
    return git.stamp_of_refs(checkout, [work.name, *merges.MAIN_BRANCHES])
