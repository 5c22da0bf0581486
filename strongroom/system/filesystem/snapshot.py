"""Read a folder of users' data as a stream of entries, and rebuild it. No link is followed."""

import os
import stat
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files, names, roots, steadiness, trees
from strongroom.system.filesystem.roots import Root, Roots
from strongroom.system.native import disk

KINDS = ("folder", "file", "link", "hardlink", "fifo")


class SnapshotEntry(NamedTuple):
    path: str  # relative and slash-separated
    kind: str
    mode: int
    mtime_ns: int
    size: int = 0
    target: str | None = None  # of a link, or the earlier path of the same inode
    sparse: bool | None = None  # True for a file with holes, which must not grow when it is copied


class BadEntry(Exception):
    """An entry that would land outside the tree, behind a link or on another entry."""


class UnsupportedEntry(Exception):
    """A valid entry that this system cannot create, such as a FIFO on Windows."""


def scan(root: str) -> Iterator[SnapshotEntry]:
    """Yield an entry for each path below `root`, parents first. Sockets are skipped."""
    return (entry for entry, _path, _found in scan_together({"": Root(root)}))


def scan_together(saved: Roots) -> Iterator[tuple[SnapshotEntry, str, os.stat_result]]:
    """Scan several roots, so that hard links between them show. Yield paths and `lstat` too."""
    for group in dict.fromkeys(name.partition("/")[0] for name in saved if "/" in name):
        yield SnapshotEntry(group, "folder", files.PRIVATE_FOLDER, 0), "", os.stat_result([0] * 10)
    first_names: dict[tuple[int, int], str] = {}
    for name, path, found in roots.walk(saved):
        if stat.S_ISSOCK(found.st_mode):
            continue
        entry = _entry_of(name, path, found)
        if entry.kind == "file" and found.st_nlink > 1:
            first = first_names.setdefault((found.st_dev, found.st_ino), entry.path)
            if first != entry.path:
                entry = entry._replace(kind="hardlink", target=first, size=0, sparse=None)
        yield entry, path, found


def _entry_of(name: str, path: str, found: os.stat_result) -> SnapshotEntry:
    mode, mtime_ns = stat.S_IMODE(found.st_mode), found.st_mtime_ns
    if stat.S_ISREG(found.st_mode):
        sparse = disk.has_holes(found) or None
        return SnapshotEntry(name, "file", mode, mtime_ns, found.st_size, sparse=sparse)
    if stat.S_ISDIR(found.st_mode):
        return SnapshotEntry(name, "folder", mode, mtime_ns)
    if stat.S_ISLNK(found.st_mode):
        return SnapshotEntry(name, "link", mode, mtime_ns, target=_target_of(path))
    if stat.S_ISFIFO(found.st_mode):
        return SnapshotEntry(name, "fifo", mode, mtime_ns)
    raise StrongroomError(
        "system_refused",
        f"{path} is a device, which cannot be saved.",
        hint="Move it out of the store, then run the command again.",
    )


def _target_of(link: str) -> str:
    return os.readlink(disk.long_path(link)).replace(os.sep, "/")


def content_of(path: str) -> Iterator[bytes]:
    with open(files.open_unfollowed(path), "rb") as file:
        yield from digests.pieces_of(file)


class Builder:
    """Creates entries below a folder. Call `finish` after the last one."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._folders: dict[str, SnapshotEntry] = {}
        self._links: list[SnapshotEntry] = []
        self._may_clone = True  # Until a first try fails.

    def add(self, entry: SnapshotEntry, content: Iterable[bytes] = ()) -> str | None:
        """Create the entry. For a file, return the SHA-256 of what was written."""
        path = self._checked_path(entry.path)
        if entry.kind == "link":
            # Links are made last, since Windows must know whether one leads to a folder.
            self._links.append(entry)
            return None
        return self._make(path, entry, content)

    def add_copy(self, entry: SnapshotEntry, source: str) -> None:
        """Create the entry from a path. A file shares its blocks where the filesystem can."""
        if entry.kind != "file" or not self._may_clone:
            self.add(entry, content_of(source))
            return
        self.add(entry._replace(mode=files.PRIVATE_FILE))
        path = self._checked_path(entry.path)
        self._may_clone = disk.clone(source, path)
        if self._may_clone:
            disk.set_time(path, entry.mtime_ns)
            os.chmod(path, entry.mode)
        else:
            disk.unlink(path)
            self.add(entry, content_of(source))

    def add_hard_link(self, entry: SnapshotEntry, same_file: str) -> bool:
        """Give an equal file a second name. Return False if the filesystem cannot."""
        try:
            os.link(same_file, self._checked_path(entry.path))
        except OSError:
            return False
        return True

    def keep_folder(self, entry: SnapshotEntry) -> bool:
        """Take over a folder that is there already. Return False if there is none."""
        path = self._checked_path(entry.path)
        if not files.is_real_folder(path):
            return False
        if disk.HAS_MODES and not os.access(path, os.R_OK | os.W_OK | os.X_OK):
            os.chmod(path, files.PRIVATE_FOLDER)
        self._folders[entry.path] = entry
        return True

    def remove(self, name: str) -> None:
        trees.remove(self._checked_path(name))

    def remove_all_but(self, names: Container[str]) -> None:
        for prefix in ("", *(f"{folder}/" for folder in self._folders)):
            for name in os.listdir(disk.long_path(os.path.join(self._root, prefix))):
                if prefix + name not in names:
                    self.remove(prefix + name)

    def _make(self, path: str, entry: SnapshotEntry, content: Iterable[bytes] = ()) -> str | None:
        digest = None
        try:
            if entry.kind == "folder":
                files.make_private_folder(path)
                self._folders[entry.path] = entry
                return None
            if entry.kind == "file" and entry.sparse:
                digest = digests.write_new_sparse_file(path, content, entry.mode)
            elif entry.kind == "file":
                digest = digests.write_new_file(path, content, entry.mode)
            elif entry.kind == "fifo":
                disk.make_fifo(path)
                os.chmod(path, entry.mode)
            elif entry.kind == "link":
                disk.make_link(entry.target or "", path)
            else:
                os.link(self._earlier_file(entry.target or ""), path)
        except FileExistsError:
            if os.path.basename(path) in os.listdir(os.path.dirname(path)):
                raise BadEntry(f"{entry.path!r} is there twice") from None
            raise UnsupportedEntry(
                f"{entry.path!r} differs from another name only in case"
            ) from None
        except NotImplementedError as reason:
            raise UnsupportedEntry(f"{entry.path!r} {reason}") from None
        disk.set_time(path, entry.mtime_ns)
        # Writing clears setuid and setgid, and setting a time may clear Windows' read-only mark.
        has_set_id = entry.mode & (stat.S_ISUID | stat.S_ISGID)
        is_read_only = not entry.mode & stat.S_IWUSR
        if entry.kind == "file" and (has_set_id or is_read_only):
            os.chmod(path, entry.mode)
        return digest

    def finish(self) -> None:
        """Make the links, set the folders' modes and times, and sync the tree."""
        for link in self._links:
            self._make(self._checked_path(link.path), link)
        # Folders come last: a read-only one takes no entries, and each entry changes its time.
        for entry in reversed(self._folders.values()):
            path = disk.long_path(os.path.join(self._root, entry.path))
            found = disk.lstat(path)
            if (found.st_mtime_ns, stat.S_IMODE(found.st_mode)) != (entry.mtime_ns, entry.mode):
                disk.set_time(path, entry.mtime_ns)
                os.chmod(path, entry.mode)
        trees.sync(self._root)

    def _checked_path(self, relative: str) -> str:
        """Return an entry's full path. Its parent must be a folder that this builder made."""
        parent, slash, name = relative.rpartition("/")
        if name in ("", ".", "..") or "\0" in name or (slash and parent not in self._folders):
            raise BadEntry(f"{relative!r} lies outside the store's folders, or behind a link")
        if objection := names.objection_here(name):
            raise UnsupportedEntry(f"{relative!r} {objection}")
        return disk.long_path(f"{self._root}{os.sep}{relative}")

    def _earlier_file(self, relative: str) -> str:
        path = self._checked_path(relative)
        if files.is_link(path) or not os.path.isfile(path):
            raise BadEntry(f"a hard link points at {relative!r}, which is no earlier file")
        return path


def copy(source: str, empty_target: str, name: str = "") -> None:
    """Copy a folder's content as it was at one instant, or refuse because something writes to it.

    With a `name`, the source may be a file too, and is itself copied under that name.
    """
    builder = Builder(empty_target)
    try:
        watch = steadiness.Watch({name: Root(source)})
        for entry, path, _found in scan_together({name: Root(source)}):
            if sha256 := builder.add(entry, content_of(path)):
                watch.has_read(path, sha256)
        watch.require_unchanged()
        builder.finish()
    except UnsupportedEntry as problem:
        message = f"{source} cannot be copied: {problem}."
        hint = "Move that out of the store, then run the command again."
        raise StrongroomError("system_refused", message, hint=hint) from None
