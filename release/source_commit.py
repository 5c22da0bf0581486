"""The Git commit that a core was built from. `pack` and `release` note it, for `publish`."""

import re
from pathlib import Path
from typing import NamedTuple

import tomli_w

from strongroom.locks.lock import Lock
from strongroom.locks.table import Shape, Table
from strongroom.release.recipes.version_sources import NoVersion, ask_git
from strongroom.system.filesystem import digests, documents

_COMMIT = Shape("[0-9a-f]{40,64}", "a commit's hash")


class SourceCommit(NamedTuple):
    commit: str
    is_dirty: bool  # Whether tracked files had uncommitted changes.
    remotes: tuple[str, ...]  # A digest of each one's OWNER/REPO, since the file may be uploaded.

    def is_from_another_repository(self, name: str) -> bool:
        """Return True if the checkout has remotes, and none is OWNER/REPO."""
        return bool(self.remotes) and _digest_of(name) not in self.remotes


def find(folder: Path, out: Path) -> SourceCommit | None:
    """Return None unless Git tracks something in the folder. Changes in `out` do not count."""
    try:
        if not ask_git(folder, "ls-tree", "--name-only", "HEAD"):
            return None
        top = Path(ask_git(folder, "rev-parse", "--show-toplevel").removesuffix("\n"))
        commit = ask_git(folder, "rev-parse", "HEAD").strip()
        status = ("--no-optional-locks", "status", "--porcelain", "-z", "--no-renames", "-uno")
        changed = [top / line[3:] for line in ask_git(folder, *status).split("\0") if line]
        listing = ask_git(folder, "remote", "-v")
    except NoVersion:
        return None
    names = re.findall(r"(?m)[/:]([^/:\s]+/[^/\s]+?)(?:\.git)?/? \(", listing)
    is_dirty = any(not path.is_relative_to(out.resolve()) for path in changed)
    return SourceCommit(commit, is_dirty, tuple(sorted(set(map(_digest_of, names)))))


def would_be_added(folder: Path, path: Path) -> bool:
    """Return True if `git add .` would take a file at this path, below an existing folder."""
    try:
        ask_git(folder, "rev-parse", "--show-toplevel")
    except NoVersion:
        return False
    try:
        ask_git(folder, "check-ignore", "--quiet", "--", str(path))
    except NoVersion:
        return True
    return False


def write(folder: Path, locks: list[Lock], source: SourceCommit | None) -> None:
    if source is None:
        return
    for lock in locks:
        _path_of(folder, lock).write_bytes(tomli_w.dumps(source._asdict()).encode())


def read(folder: Path, lock: Lock) -> SourceCommit | None:
    path = str(_path_of(folder, lock))
    if not Path(path).is_file():
        return None
    table = Table.parse(documents.read(path, "usage"), path, "usage")
    is_dirty = table.values.get("is_dirty") is not False
    return SourceCommit(table.text("commit", _COMMIT), is_dirty, table.texts("remotes"))


def _path_of(folder: Path, lock: Lock) -> Path:
    return folder / f"{lock.name}-{lock.version}-{lock.platform}-commit.toml"


def _digest_of(name: str) -> str:
    return digests.sha256_of([name.lower().encode()])[:16]
