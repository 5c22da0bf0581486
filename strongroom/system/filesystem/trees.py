"""Whole folder trees: walk, measure, sync and delete, never through a link."""

import errno
import os
import stat
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice

from strongroom.system.filesystem import files
from strongroom.system.native import disk

# Above this many entries, one sync of the filesystem beats one for each entry.
_FEW_ENTRIES = 64
_SYNCED_KINDS = (stat.S_IFDIR, stat.S_IFREG)


def walk(root: str, skipped: Container[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Yield each entry below `root`, parents first: its slash-separated name and its `lstat`.

    A folder is listed only after it was yielded, so the caller may make it readable first.
    The folders named in `skipped` are yielded, but not listed.
    """
    pending = [""]
    while pending:
        prefix = pending.pop()
        for name in sorted(os.listdir(disk.long_path(os.path.join(root, prefix)))):
            found = disk.lstat(os.path.join(root, prefix + name))
            yield prefix + name, found
            if stat.S_ISDIR(found.st_mode) and prefix + name not in skipped:
                pending.append(f"{prefix}{name}/")


def size_of(path: str) -> int:
    """Add up the sizes of the files at or below `path`. Stop at one that cannot be reached."""
    total = 0
    with suppress(FileNotFoundError, PermissionError):
        found = disk.lstat(path)
        if not stat.S_ISDIR(found.st_mode):
            return found.st_size
        for _name, entry in walk(path):
            if stat.S_ISREG(entry.st_mode):
                total += entry.st_size
    return total


def remove(path: str) -> None:
    """Delete a file, link or tree, read-only folders included. A missing path is fine."""
    try:
        is_folder = stat.S_ISDIR(disk.lstat(path).st_mode)
    except FileNotFoundError:
        return
    if not is_folder:
        disk.unlink(path)
        return
    _require_one_filesystem(path)
    if disk.lstat(path).st_mode & files.PRIVATE_FOLDER != files.PRIVATE_FOLDER:
        os.chmod(disk.long_path(path), files.PRIVATE_FOLDER)
    folders = [path]
    for name, found in walk(path):
        entry = os.path.join(path, name)
        if not stat.S_ISDIR(found.st_mode):
            disk.unlink(entry)
            continue
        folders.append(entry)
        if found.st_mode & files.PRIVATE_FOLDER != files.PRIVATE_FOLDER:
            os.chmod(disk.long_path(entry), files.PRIVATE_FOLDER)
    for folder in reversed(folders):
        disk.remove_folder(folder)


def _require_one_filesystem(path: str) -> None:
    if mounts := mounts_in(path):
        raise OSError(errno.EBUSY, "Another filesystem is mounted here", mounts[0])


def mounts_in(path: str) -> list[str]:
    """List the mount points at or below a path. A link has none."""
    return disk.mounts_in(path) if files.is_real_folder(path) else []


def sync(root: str) -> None:
    """Make everything at and below `root` durable."""
    names = (name for name, found in walk(root) if stat.S_IFMT(found.st_mode) in _SYNCED_KINDS)
    first = list(islice(names, _FEW_ENTRIES + 1))
    if len(first) > _FEW_ENTRIES and disk.sync_filesystem(root):
        return
    for name in chain(first, names):
        disk.write_out(os.path.join(root, name))
    disk.sync(root)


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[str]:
    """Make a private temporary folder, and delete it afterwards unless it was moved away."""
    if parent is None:
        import tempfile

        parent = tempfile.gettempdir()
    path = files.scratch_name(parent)
    files.make_private_folder(path)
    try:
        yield path
    finally:
        with suppress(OSError):  # a leftover must not hide the real result
            remove(path)


def discard(path: str, bin_folder: str) -> None:
    """Delete a tree so that it disappears in one step.

    It is first moved to a scratch name in `bin_folder`, where a kill may leave some of it.
    """
    if os.path.lexists(path):
        _require_one_filesystem(path)
        scratch = files.scratch_name(bin_folder)
        files.move(path, scratch)
        remove(scratch)


def scratch_in(folder: str) -> list[str]:
    """List the folder's scratch paths: work in progress, or what a killed command left."""
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if name.startswith(files.TEMPORARY_PREFIX)]


def make_private(root: str) -> None:
    """Take every permission from group and others, in a tree that another tool made."""
    disk.make_owner_only(root)
    if not disk.HAS_MODES:
        return
    for name, found in walk(root):
        if not stat.S_ISLNK(found.st_mode):
            os.chmod(os.path.join(root, name), found.st_mode & stat.S_IRWXU)
