"""Notes and branches. A change to a note counts only on its branch, until that is merged.

Two memos outlast a branch, and serve other clones: its last commit with what it changed, and for
each commit that a note was written on, whether that was the branch's own.
"""

import json
import re
import time
from typing import Any, NamedTuple

from daybook import git, limits, merges
from daybook.git import Checkout
from daybook.store.log import Log, Row


class Work(NamedTuple):
    """Where a note was written."""

    project: str
    branch: str
    head: str

    @property
    def memo(self) -> str:
        return f"work {self.project} {self.branch} {self.head}"

    @property
    def memo_of_branch(self) -> str:
        return f"branch {self.project} {self.branch}"


def work_of(checkout: Checkout, project: str, content: dict[str, Any]) -> Work | None:
    """Return nothing for a note of a main branch, or of no branch."""
    branch, head = (content.get("git", {}).get(name, "") for name in ("branch", "head"))
    if merges.is_side_branch(checkout, branch) and re.fullmatch("[0-9a-f]{40,64}", head):
        return Work(project, branch, head)
    return None


def record(log: Log, checkout: Checkout, note: Row, replaced: list[Row]) -> None:
    """Remember the branch of a new note. Keep the note to it, if other branches have an earlier."""
    work = work_of(checkout, note["project"], json.loads(note["content"]))
    if work is None or work.branch != git.branch_of(checkout):
        return
    if log.get_memo(work.memo) is None:
        is_own = merges.is_only_on(checkout.root, work.branch, work.head)
        log.set_memo(work.memo, "own" if is_own else "base")
    _follow(log, checkout, work)

    def is_known_elsewhere(earlier: Row) -> bool:
        branch = json.loads(earlier["content"]).get("git", {}).get("branch")
        return branch != work.branch or branch_of(log, earlier) is not None

    if any(map(is_known_elsewhere, replaced)) and merges.has_main_branch(checkout.root):
        log.rows("INSERT INTO branch_notes VALUES (?, ?, ?, ?)", note["seq"], *work)


def branch_of(log: Log, note: Row) -> str | None:
    """Return the branch that a revision is kept to."""
    row = log.row("SELECT branch FROM branch_notes WHERE note = ?", note["seq"])
    return str(row[0]) if row else None


def release(log: Log, note: Row) -> None:
    """Let a revision count on every branch."""
    log.rows("DELETE FROM branch_notes WHERE note = ?", note["seq"])
    log.rows("DELETE FROM on_other_branches WHERE seq = ?", note["seq"])


def enter(log: Log, checkout: Checkout, project: str | None) -> None:
    """Make this checkout's branch decide which revisions count, until the next call."""
    own = git.branch_of(checkout) if checkout.common else ""
    if project and own and log.get_memo(Work(project, own, "").memo_of_branch):
        _follow(log, checkout, Work(project, own, ""))
    deadline = time.monotonic() + limits.BRANCHES_SECONDS
    elsewhere = set()
    for seq, *place in log.rows("SELECT * FROM branch_notes ORDER BY note DESC"):
        work = Work(*place)
        if work.project == project and work.branch == own:
            continue
        is_judged = work.project == project and checkout.common and time.monotonic() < deadline
        if is_judged and _is_in(log, checkout, work, merges.MAIN_REFS):
            log.rows("DELETE FROM branch_notes WHERE note = ?", seq)
        elif not (is_judged and _is_checked_out(log, checkout, work)):
            elsewhere.add(seq)
    if elsewhere != {row[0] for row in log.rows("SELECT seq FROM on_other_branches")}:
        log.rows("DELETE FROM on_other_branches")
        log.database.executemany("INSERT INTO on_other_branches VALUES (?)", zip(elsewhere))


def is_unmerged(log: Log, checkout: Checkout, work: Work) -> bool:
    """Say whether a branch has commits whose work is neither here nor in a main branch."""
    if work.branch == git.branch_of(checkout) or _is_in(log, checkout, work, merges.MAIN_REFS):
        return False
    return bool(_own_commits(log, checkout, work)) and not _is_checked_out(log, checkout, work)


def _is_checked_out(log: Log, checkout: Checkout, work: Work) -> bool:
    is_on_main = git.branch_of(checkout) in merges.MAIN_BRANCHES
    return not is_on_main and _is_in(log, checkout, work, ("HEAD",))


def _is_in(log: Log, checkout: Checkout, work: Work, refs: tuple[str, ...]) -> bool:
    if log.get_memo(work.memo) == "merged":
        return True
    root, stamp = checkout.root, _stamp(checkout, work)
    commits = _own_commits(log, checkout, work)
    is_in = any(merges.contains(root, refs, each, stamp) for each in commits)
    if commits and not is_in:
        changes = tuple(map(tuple, _follow(log, checkout, work).get("changes", [])))
        is_in = merges.has_changes(root, refs, commits[0], changes, stamp)
    if is_in and refs == merges.MAIN_REFS:
        log.set_memo(work.memo, "merged")  # Its name may be used again.
    return is_in


def _own_commits(log: Log, checkout: Checkout, work: Work) -> list[str]:
    """Return the branch's tip and the note's commit, but not one that it only started from."""
    tip = str(_follow(log, checkout, work).get("tip", work.head))
    head_was = log.get_memo(work.memo)
    if head_was == "base":
        return [] if tip == work.head else [tip]
    return list(dict.fromkeys([tip, work.head])) if head_was == "own" else [tip]


def _follow(log: Log, checkout: Checkout, work: Work) -> dict[str, Any]:
    """Return the branch's tip and its changes, as they were last seen in any clone."""
    known = dict(json.loads(log.get_memo(work.memo_of_branch) or "{}"))
    tip = merges.tip_of(checkout.root, work.branch, _stamp(checkout, work))
    if tip and tip != known.get("tip"):
        known = {"tip": tip, "changes": merges.changes_up_to(checkout.root, tip)}
        log.set_memo(work.memo_of_branch, json.dumps(known))
    return known


def _stamp(checkout: Checkout, work: Work) -> merges.Stamp:
    return git.stamp_of_refs(checkout, [work.branch, *merges.MAIN_BRANCHES])
