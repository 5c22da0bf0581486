"""What Daybook needs to know of Git."""

import os
import re
import subprocess
from functools import lru_cache
from typing import NamedTuple

from daybook import limits


class Checkout(NamedTuple):
    root: str
    common: str | None  # the Git directory that its worktrees share; None outside a repository


def checkout_of(folder: str) -> Checkout:
    """Find a folder's checkout by gitrepository-layout(5). Starting Git would slow every hook."""
    start = root = os.path.realpath(folder)
    while True:
        git_dir = _own_dir(root)
        if os.path.isfile(os.path.join(git_dir, "HEAD")):
            return Checkout(root, os.path.realpath(_common_dir(git_dir)))
        parent = os.path.dirname(root)
        if parent == root:
            return Checkout(start, None)
        root = parent


def superproject_of(checkout: Checkout) -> Checkout | None:
    """Return the checkout that has this one as a submodule, if there is one."""
    if checkout.common is None:
        return None
    outer = checkout_of(os.path.dirname(checkout.root))
    listing = os.path.join(outer.root, ".gitmodules")
    if outer.common is None or not os.path.isfile(listing):
        return None
    path = os.path.relpath(checkout.root, outer.root).replace(os.sep, "/")
    line = re.compile(rf"""[ \t]*path[ \t]*=[ \t]*"?{re.escape(path)}"?\s*""")
    with open(listing, encoding="utf-8", errors="replace") as file:
        return outer if any(map(line.fullmatch, file.read(limits.MIB).splitlines())) else None


def _own_dir(root: str) -> str:
    git_dir = os.path.join(root, ".git")
    if os.path.isfile(git_dir):  # In a worktree or a submodule, it names the real directory.
        return os.path.join(root, _first_line(git_dir).removeprefix("gitdir: "))
    return git_dir


def _common_dir(git_dir: str) -> str:
    pointer = os.path.join(git_dir, "commondir")
    return os.path.join(git_dir, _first_line(pointer)) if os.path.isfile(pointer) else git_dir


def _first_line(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(limits.PATH)).rstrip("\r\n")


def ask(folder: str, *arguments: str, seconds: float = limits.GIT_SECONDS) -> str | None:
    """Run Git and return its output, or None if Git is missing or fails."""
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=seconds,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def state_of(checkout: Checkout) -> dict[str, str]:
    """Return the checkout's `head` and `branch`, or nothing if it has no commit."""
    if not checkout.common:
        return {}
    output = ask(checkout.root, "rev-parse", "HEAD", "--abbrev-ref", "HEAD")
    if not output:
        return {}
    return dict(zip(("head", "branch"), output.split("\n"), strict=False))


def branch_of(checkout: Checkout) -> str:
    """Return the branch that is checked out, without starting Git. It is empty if there is none."""
    head = _first_line(os.path.join(_own_dir(checkout.root), "HEAD"))
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else ""


def stamp_of_refs(checkout: Checkout, branches: list[str]) -> tuple[object, ...]:
    """Return what changes when HEAD or one of these branches moves, or something is fetched."""
    own, common = _own_dir(checkout.root), str(checkout.common)
    paths = [os.path.join(own, name) for name in ("HEAD", "FETCH_HEAD", "reftable/tables.list")]
    paths += [os.path.join(common, name) for name in ("packed-refs", "reftable/tables.list")]
    paths += [os.path.join(common, "refs/heads", name) for name in (branch_of(checkout), *branches)]
    found = (os.stat(path) if os.path.exists(path) else None for path in paths)
    return tuple(each and (each.st_ino, each.st_mtime_ns) for each in found)


def origin_of(common: str) -> str:
    """Return the remote `origin`, spelt alike for SSH and HTTPS. It is empty if there is none."""
    try:
        found = os.stat(os.path.join(common, "config"))
    except OSError:
        return ""
    return _origin_at(common, (found.st_ino, found.st_mtime_ns, found.st_size))


@lru_cache(maxsize=256)
def _origin_at(common: str, _stamp: tuple[int, int, int]) -> str:
    address = ask(common, "config", "--file", "config", "--get", "remote.origin.url") or ""
    path = os.path.join(os.path.dirname(common), address.removeprefix("file://"))
    if address and os.path.isdir(path):
        return os.path.realpath(path)
    remote = re.fullmatch(r"(?:\w[\w+]*://)?(?:[^/]*@)?([^/:]+)(?::\d+(?=/))?[:/]+(.*)", address)
    plain = f"{remote[1]}/{remote[2]}".lower() if remote else address
    return plain.rstrip("/").removesuffix(".git")
