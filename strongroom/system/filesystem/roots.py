"""A set of files and folders to save together, each under a name. No link is followed."""

import os
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import NamedTuple

from strongroom.system.native import disk


class Root(NamedTuple):
    path: str
    exclude: Sequence[str] = ()  # Patterns of names at any depth, or of paths from this root.


Roots = Mapping[str, Root]  # By the name to save each under. With "", only its content is saved.


def walk(roots: Roots, *, with_files: bool = True) -> Iterator[tuple[str, str, os.stat_result]]:
    """Yield each name with its path and its `lstat`, parents first. What vanishes is skipped."""
    for top, (root, exclude) in roots.items():
        prefix = f"{top}/" if top else ""
        found = disk.lstat(root)
        if top:
            yield top, root, found
        pending = [""] if stat.S_ISDIR(found.st_mode) else []
        while pending:
            folder = pending.pop()
            for name, path, found in _listing(os.path.join(root, folder), with_files):
                if exclude and any(
                    fnmatchcase(name, each) or fnmatchcase(folder + name, each) for each in exclude
                ):
                    continue
                yield prefix + folder + name, path, found
                if stat.S_ISDIR(found.st_mode):
                    pending.append(f"{folder}{name}/")


def _listing(folder: str, with_files: bool) -> list[tuple[str, str, os.stat_result]]:
    listed = []
    with suppress(FileNotFoundError), os.scandir(disk.long_path(folder)) as entries:
        names = (
            each.name for each in entries if with_files or not each.is_file(follow_symlinks=False)
        )
        for name in sorted(names):
            try:
                listed.append((name, folder + name, disk.lstat(folder + name)))
            except FileNotFoundError:
                continue
    return listed


def size_of(roots: Roots) -> int:
    return sum(found.st_size for _name, _path, found in walk(roots) if stat.S_ISREG(found.st_mode))
