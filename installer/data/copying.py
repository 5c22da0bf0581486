"""Copy an app's data. Copies share unchanged files with each other, and never with live data."""

import filecmp
import os
import stat
import time
from contextlib import suppress

from strongroom.installer.data import contents
from strongroom.installer.data.contents import About
from strongroom.installer.installed import recovery
from strongroom.installer.launch.home import App
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import records, roots, snapshot
from strongroom.system.filesystem.roots import Root, Roots
from strongroom.system.filesystem.snapshot import Builder, SnapshotEntry
from strongroom.system.native import disk
from strongroom.system.report import Reporter

STAMPS = "stamps.json"  # Each live file's inode, size and times, from when it was copied.
_STAMPS_FORMAT = 1
# A file that changed this recently may change again with no new time. A running program's writes
# through `mmap` get a new time only after the kernel has written the page out.
_TOO_FRESH_NS, _TOO_FRESH_WHILE_RUNNING_NS = 2 * 10**9, 60 * 10**9


def copy(
    app: App, saved: Roots, folder: str, about: About, reporter: Reporter, *, is_running: bool
) -> About:
    """Make `folder` a synced copy of the roots. The result says if they changed meanwhile.

    If the folder holds a copy already, what is unchanged in it is not touched.
    """
    if os.path.lexists(app.store.marker):
        saved = {**saved, os.path.basename(app.store.marker): Root(app.store.marker)}
    earlier, builder = _Earlier(app, folder), Builder(folder)
    has_content = bool(os.listdir(folder))
    settled_before = time.time_ns() - (_TOO_FRESH_WHILE_RUNNING_NS if is_running else _TOO_FRESH_NS)
    stamps, untrusted = {}, []
    size = 0
    with reporter.progress("Taking a snapshot", earlier.size or roots.size_of(saved)) as advance:
        for entry, path, found in snapshot.scan_together(saved):
            stamp = _stamp_of(found)
            try:
                same = earlier.same_file(entry, path, stamp) if entry.kind == "file" else None
                if not (same and earlier.folder == folder):
                    _add(builder, entry, path, same, replaces=has_content)
            except (FileNotFoundError, snapshot.BadEntry):
                about = about._replace(is_consistent=False)  # A running app has deleted it.
                continue
            stamps[entry.path] = stamp
            if entry.kind != "file" or max(found.st_ctime_ns, found.st_mtime_ns) >= settled_before:
                untrusted.append(entry.path)
            size += entry.size
            advance(entry.size)
    is_consistent = about.is_consistent and all(
        stamps.get(name) == _stamp_of(found) or stat.S_ISSOCK(found.st_mode)
        for name, _path, found in roots.walk(saved)
    )
    about = about._replace(is_consistent=is_consistent, entries=len(stamps))
    if has_content:
        builder.remove_all_but(stamps.keys() | {contents.CORE, STAMPS})
    builder.finish()
    about.write(folder)
    del earlier  # Its memory is needed for the record.
    for name in untrusted:
        del stamps[name]
    record = {"format": _STAMPS_FORMAT, "size": size, "files": stamps}
    records.write(os.path.join(folder, STAMPS), record, compact=True)
    return about


def _stamp_of(found: os.stat_result) -> str:
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"


def _add(
    builder: Builder, entry: SnapshotEntry, live: str, same: str | None, *, replaces: bool
) -> None:
    """Add one entry, at best as a second name of the equal file `same`."""
    if replaces:
        if entry.kind == "folder" and builder.keep_folder(entry):
            return
        builder.remove(entry.path)  # It is never written to, since a snapshot may share it.
    if not (same and builder.add_hard_link(entry, same)):
        builder.add_copy(entry, live)


class _Earlier:
    """The copy whose unchanged files a new one can use: the target itself, or else the latest."""

    def __init__(self, app: App, target: str) -> None:
        copies = [*recovery.snapshots(app)[-1:], app.last_backup]
        stamped = [each for each in copies if os.path.isfile(os.path.join(each, STAMPS))]
        stamped.sort(key=lambda each: (each == target, os.path.getmtime(f"{each}/{STAMPS}")))
        self.folder = stamped[-1] if stamped else None
        self.size = 0
        self._stamps: dict[str, str] = {}
        self._shared: set[int] = set()
        with suppress(StrongroomError, KeyError):
            if self.folder:
                record = records.read(f"{self.folder}/{STAMPS}", _STAMPS_FORMAT)
                self._stamps, self.size = record["files"], record["size"]

    def same_file(self, entry: SnapshotEntry, live: str, stamp: str) -> str | None:
        """Return the earlier copy of a file, if that is still equal to it."""
        if self.folder is None:
            return None
        path = f"{self.folder}/{entry.path}"
        try:
            found = disk.lstat(path)
        except OSError:
            return None
        looks_same = (found.st_mode, found.st_size, found.st_mtime_ns) == (
            stat.S_IFREG | entry.mode,
            entry.size,
            entry.mtime_ns,
        )
        # Two files that were once one must not become hard links again.
        if not looks_same or found.st_ino in self._shared:
            return None
        if self._stamps.pop(entry.path, None) != stamp:
            # The path must not lead through a link, which could end at the live file itself.
            is_direct = os.path.realpath(path) == os.path.normpath(path)
            filecmp.clear_cache()
            if not is_direct or not filecmp.cmp(path, live, shallow=False):
                return None
        self._shared.add(found.st_ino)
        return path
