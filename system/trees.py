"""Whole folder trees: walk, measure, sync and delete, never through a link."""

import os
import stat
import sys
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress

from strongroom.system import files

# Above this many entries, one sync of the filesystem beats one for each entry.
_FEW_ENTRIES = 64


def walk(root: str, unentered: Container[str] = ()) -> Iterator[tuple[str, os.stat_result]]:
    """Each entry below `root` by its relative, slash-separated name; parents come first.

    A folder is listed only after it was yielded, so the caller may open it up first.
    """
    pending = [""]
    while pending:
        prefix = pending.pop()
        for name in sorted(os.listdir(os.path.join(root, prefix))):
            found = os.lstat(os.path.join(root, prefix + name))
            yield prefix + name, found
            if stat.S_ISDIR(found.st_mode) and prefix + name not in unentered:
                pending.append(f"{prefix}{name}/")


def size_of(path: str) -> int:
    """Bytes in the files at or below `path`, as far as they can be seen."""
    total = 0
    with suppress(FileNotFoundError, PermissionError):
        found = os.lstat(path)
        if not stat.S_ISDIR(found.st_mode):
            return found.st_size
        for _name, entry in walk(path):
            total += entry.st_size if stat.S_ISREG(entry.st_mode) else 0
    return total


def remove(path: str) -> None:
    """Delete a file, link or tree, read-only folders included. Nothing there is fine."""
    try:
        is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
    except FileNotFoundError:
        return
    if not is_folder:
        os.unlink(path)
        return
    os.chmod(path, files.PRIVATE_FOLDER)
    folders = [path]
    for name, found in walk(path):
        entry = os.path.join(path, name)
        if not stat.S_ISDIR(found.st_mode):
            os.unlink(entry)
            continue
        folders.append(entry)
        if found.st_mode & files.PRIVATE_FOLDER != files.PRIVATE_FOLDER:
            os.chmod(entry, files.PRIVATE_FOLDER)
    for folder in reversed(folders):
        os.rmdir(folder)


def sync(root: str) -> None:
    """Make everything at and below `root` durable."""
    entries = []
    for name, found in walk(root):
        if stat.S_ISDIR(found.st_mode) or stat.S_ISREG(found.st_mode):
            entries.append(name)
        if sys.platform == "linux" and len(entries) > _FEW_ENTRIES:
            _sync_filesystem(root)
            return
    for name in entries:
        descriptor = files.open_unfollowed(os.path.join(root, name))
        try:
            files.sync_file(descriptor)
        finally:
            os.close(descriptor)
    files.sync_folder(root)


def _sync_filesystem(path: str) -> None:
    import ctypes

    descriptor = os.open(path, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
    finally:
        os.close(descriptor)


def start_writing_out(descriptor: int, offset: int, length: int) -> None:
    """Let the disk work while we do, so that the later sync finds little left."""
    if sys.platform == "linux":
        # On dirty pages this starts the write-back and drops nothing.
        os.posix_fadvise(descriptor, offset, length, os.POSIX_FADV_DONTNEED)


@contextmanager
def scratch_folder(parent: str | None = None) -> Iterator[str]:
    """A new private folder, deleted afterwards unless it was moved away."""
    if parent is None:
        import tempfile

        parent = tempfile.gettempdir()
    path = os.path.join(parent, files.TEMPORARY_PREFIX + files.unique_suffix())
    files.make_private_folder(path)
    try:
        yield path
    finally:
        with suppress(OSError):  # a leftover must not hide the real result
            remove(path)


def discard(path: str, bin_folder: str) -> None:
    """Delete a tree so that it is gone in one step. A kill leaves the rest under a scratch name."""
    if os.path.lexists(path):
        doomed = os.path.join(bin_folder, files.TEMPORARY_PREFIX + files.unique_suffix())
        files.move(path, doomed)
        remove(doomed)


def scratch_in(folder: str) -> list[str]:
    """Work in progress, or what a killed command left."""
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if name.startswith(files.TEMPORARY_PREFIX)]


def make_private(root: str) -> None:
    """Take every permission from group and others, in a tree that another tool made."""
    os.chmod(root, files.PRIVATE_FOLDER)
    for name, found in walk(root):
        if not stat.S_ISLNK(found.st_mode):
            os.chmod(os.path.join(root, name), found.st_mode & stat.S_IRWXU)
