"""What Daybook needs to know of Git."""

import os
import subprocess
from typing import NamedTuple

from daybook import limits


class Checkout(NamedTuple):
    root: str
    common: str | None  # the Git directory that its worktrees share; None outside a repository


def checkout_of(folder: str) -> Checkout:
    """By the layout in gitrepository-layout(5), since starting Git would slow every hook."""
    start = root = os.path.realpath(folder)
    while True:
        own = os.path.join(root, ".git")
        if os.path.isfile(own):
            own = os.path.join(root, _line_of(own).removeprefix("gitdir: "))
        if os.path.isfile(os.path.join(own, "HEAD")):
            shared = os.path.join(own, "commondir")
            common = os.path.join(own, _line_of(shared)) if os.path.isfile(shared) else own
            return Checkout(root, os.path.realpath(common))
        if root == (root := os.path.dirname(root)):
            return Checkout(start, None)


def _line_of(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.readline(limits.PATH)).rstrip("\r\n")


def ask(folder: str, *arguments: str) -> str | None:
    """None if Git is missing, or says no."""
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=limits.GIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")


def state_of(checkout: Checkout) -> dict[str, str]:
    said = checkout.common and ask(checkout.root, "rev-parse", "HEAD", "--abbrev-ref", "HEAD")
    return dict(zip(("head", "branch"), (said or "").split("\n"), strict=False)) if said else {}
