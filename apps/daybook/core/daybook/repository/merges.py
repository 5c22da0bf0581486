"""Ask Git whether a branch's work has been merged, also by a squash or a rebase.

Answers are cached under a `stamp` from `git.stamp_of_refs`, since every hook may ask again.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import lru_cache

from daybook.repository import git
from daybook.repository.git import Checkout
from daybook.system import files

MAIN_BRANCHES = ("main", "master", "develop", "trunk")
MAIN_REFS = (
    "refs/remotes/origin/HEAD",
    *(f"refs/{place}/{name}" for place in ("heads", "remotes/origin") for name in MAIN_BRANCHES),
)
_FILES_COMPARED = 20
_REFLOG_LINES = 5000
_PATCH = ("-U0", "--full-index", "--no-renames", "--no-ext-diff", "--no-textconv", "--no-color")
_NEW_CONTENT = re.compile(r"^index [0-9a-f]+\.\.([0-9a-f]+)", re.MULTILINE)
_CHANGED_LINE = re.compile(r"^(?!\+\+\+ |--- )[+-].*", re.MULTILINE)

Stamp = tuple[object, ...]
# A file's path, the id of its new content, and a digest of the lines that were changed in it.
Change = tuple[str, str, str]


def is_side_branch(checkout: Checkout, branch: str) -> bool:
    if not checkout.common or branch in ("", "HEAD", *MAIN_BRANCHES):
        return False
    default = files.read(os.path.join(checkout.common, "refs/remotes/origin/HEAD")) or b""
    return os.fsdecode(default).strip() != f"ref: refs/remotes/origin/{branch}"


def has_main_branch(root: str) -> bool:
    return _newest_of(root, MAIN_REFS) is not None


def is_only_on(root: str, branch: str, commit: str) -> bool:
    """Say whether no other branch has this commit."""
    others = [f"--exclude={branch}", "--branches", f"--exclude=*/{branch}", "--remotes"]
    return bool(git.ask(root, "rev-list", "--max-count=1", commit, "--not", *others, "--"))


@lru_cache(maxsize=1024)
def tip_of(root: str, branch: str, _stamp: Stamp) -> str | None:
    """Return a branch's last commit. For a deleted one, the reflog knows where it was left."""
    if tip := git.ask(root, "rev-parse", "--quiet", "--verify", f"refs/heads/{branch}"):
        return tip
    return next((commit for commit, _action in _moves_on(root, branch)), None)


@lru_cache(maxsize=1024)
def was_made_on(root: str, branch: str, commit: str, _stamp: Stamp) -> bool:
    """Say whether the branch got this commit by its own work, and not by a pull or a rebase."""
    made = ("commit", "cherry-pick", "revert", "am")
    return any(each == commit and how.startswith(made) for each, how in _moves_on(root, branch))


def birth_of(checkout: Checkout, branch: str) -> str | None:
    """Return what tells a branch from an earlier one of its name, if it exists and has a reflog."""
    try:
        with open(os.path.join(str(checkout.common), "logs/refs/heads", branch), "rb") as reflog:
            return os.fsdecode(reflog.readline())
    except OSError:
        return None


def _moves_on(root: str, branch: str) -> Iterator[tuple[str, str]]:
    """Yield each commit at which this worktree stood on a branch, with the cause, newest first."""
    reflog = git.ask(root, "log", "-g", f"-{_REFLOG_LINES}", "--format=%H %gs", "HEAD", "--") or ""
    on = git.branch_of(git.checkout_of(root))
    for line in reflog.splitlines():
        commit, _, action = line.partition(" ")
        if on == branch:
            yield commit, action
        if left := re.match(r"checkout: moving from (\S+) to ", action):
            on = left[1]
        elif "(start): checkout" in action:
            on = ""  # A rebase may have been begun from any branch.


def changes_up_to(root: str, tip: str) -> list[Change]:
    """Return what a branch has changed in its first few files."""
    base = git.ask(root, "merge-base", tip, _newest_of(root, MAIN_REFS) or "HEAD")
    names = git.ask(root, "diff", "--name-only", "--no-renames", "-z", base, tip) if base else None
    paths = list(filter(None, (names or "").split("\0")))[:_FILES_COMPARED]
    if not (base and paths):
        return []
    patch = git.ask(root, "--literal-pathspecs", "diff", *_PATCH, base, tip, "--", *paths) or ""
    return [(path, *each) for path, each in zip(paths, _changes_in(patch), strict=False)]


@lru_cache(maxsize=1024)
def contains(root: str, refs: tuple[str, ...], commit: str, _stamp: Stamp) -> bool:
    """Return True if any of the refs contains the commit, and False if this clone lacks it."""
    arguments = ["--max-count=1", commit, "--ignore-missing", "--not", *refs, "--"]
    return git.ask(root, "rev-list", *arguments) == ""


@lru_cache(maxsize=1024)
def has_changes(
    root: str, refs: tuple[str, ...], after: str, changes: tuple[Change, ...], _stamp: Stamp
) -> bool:
    """Say whether commits that `after` lacks bring most files' content, or their changed lines."""
    if not changes:
        return False
    commits = ["--max-count=500", "--ignore-missing", *refs, "--not", after]
    paths = [path for path, _content, _lines in changes]
    patch = git.ask(
        root, "--literal-pathspecs", "log", "--format=", *_PATCH, *commits, "--", *paths
    )
    brought = {mark for change in _changes_in(patch or "") for mark in change if mark}
    found = sum(not brought.isdisjoint(change[1:]) for change in changes)
    return 2 * found > len(changes)


def _newest_of(root: str, refs: tuple[str, ...]) -> str | None:
    return git.ask(root, "rev-list", "--max-count=1", "--ignore-missing", *refs, "--") or None


def _changes_in(patch: str) -> list[tuple[str, str]]:
    found = []
    for of_one_file in f"\n{patch}".split("\ndiff --git ")[1:]:
        content = _NEW_CONTENT.search(of_one_file)
        lines = "\n".join(_CHANGED_LINE.findall(of_one_file))
        digest = hashlib.sha256(os.fsencode(lines)).hexdigest()[:16] if lines else ""
        found.append((content[1] if content and content[1].strip("0") else "", digest))
    return found
