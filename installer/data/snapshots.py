"""Copies of an app's data that share unchanged files with each other, and never with live data.

They lie among the recovery copies. Unlike those, they expire.
"""

import errno
import filecmp
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta, timezone
from itertools import accumulate
from typing import TypedDict

from strongroom.installer.data import contents, paths
from strongroom.installer.data.contents import About
from strongroom.installer.installed import recovery, running
from strongroom.installer.installed.state import Release, State
from strongroom.installer.launch.home import App
from strongroom.locks.lock import Lock
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files, records, roots, snapshot, trees
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.filesystem.roots import Root, Roots
from strongroom.system.filesystem.steadiness import Watch
from strongroom.system.native import disk
from strongroom.system.report import Reporter

STAMPS = "stamps.json"  # Each live file's inode, size and times, from when it was copied.
_STAMPS_FORMAT = 1
# A file that changed this recently may change again with no new time. A running program's writes
# through `mmap` get a new time only after the kernel has written the page out.
_TOO_FRESH_NS, _TOO_FRESH_WHILE_RUNNING_NS = 2 * 10**9, 60 * 10**9


class Snapshot(TypedDict):
    path: str
    version: str  # The one that left the data so.
    created: str
    is_consistent: bool


def listed(app: App) -> list[Snapshot]:
    """List the snapshots from before each change of version, oldest first."""
    return [
        Snapshot(
            path=path,
            version=about.version,
            created=about.created,
            is_consistent=about.is_consistent,
        )
        for path, about in _described(app)
    ]


def left_by(app: App, release: Release) -> tuple[str, About] | None:
    """Find the data as it was when the app last changed from this release to another."""
    lock = release.lock
    wanted = (lock.version, lock.archive.sha256)
    found = [each for each in _described(app) if (each[1].version, each[1].core) == wanted]
    return found[-1] if found else None


def take(app: App, state: State, next_lock: Lock, reporter: Reporter) -> tuple[str, list[str]]:
    """Copy the data before a change of version. Return the copy's path, and any warnings."""
    data_paths, _left_out = paths.of(app, state, guesses=True, other_lock=next_lock)
    warnings = []
    with _advising_on_failure(app), _held_if_free(app) as is_free:
        for each in [each for each in data_paths if _is_too_large_a_guess(each)]:
            data_paths.remove(each)
            warnings.append(
                f"{each.path} is not in the snapshot, since it is large and may not be "
                f"{app.name}'s. To include it, name it with --data-path."
            )
        saved = contents.roots_of(app, state.active, data_paths)
        folders = [each.real_path for each in data_paths]
        is_at_rest = is_free and not running.store_users_without_lock(
            app, state.active, folders, only_reads=True
        )
        with trees.scratch_folder(app.folder) as scratch:
            about = About.now(app, state.active, data_paths)._replace(is_consistent=is_at_rest)
            about = copy(app, saved, scratch, about, reporter, is_running=not is_at_rest)
            path = recovery.new_path(app.recovery, recovery.SNAPSHOT)
            files.move(scratch, path)
    if not about.is_consistent:
        warnings.append(f"{app.name} was running, so the snapshot of its data may be inconsistent.")
    return path, warnings


def copy(
    app: App, saved: Roots, folder: str, about: About, reporter: Reporter, *, is_running: bool
) -> About:
    """Copy and sync the roots. Return `about`, which now says if they changed meanwhile."""
    if os.path.lexists(app.store.marker):
        saved = {**saved, os.path.basename(app.store.marker): Root(app.store.marker)}
    earlier = _Earlier(app)
    margin = _TOO_FRESH_WHILE_RUNNING_NS if is_running else _TOO_FRESH_NS
    settled_before = time.time_ns() - margin
    watch, builder = Watch(saved), snapshot.Builder(folder)
    stamps = {}
    entries = 0
    with reporter.progress("Taking a snapshot", watch.size) as advance:
        for entry, path, found in snapshot.scan_together(saved):
            stamp = f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
            # A file of a running app may go at any time. The watch then shows a change.
            with suppress(FileNotFoundError, snapshot.BadEntry):
                same = earlier.same_file(entry, path, stamp) if entry.kind == "file" else None
                if not (same and builder.add_hard_link(entry, same)):
                    builder.add_copy(entry, path)
                entries += 1
                if (
                    entry.kind == "file"
                    and max(found.st_ctime_ns, found.st_mtime_ns) < settled_before
                ):
                    stamps[entry.path] = stamp
            advance(entry.size)
    is_consistent = about.is_consistent and not watch.has_changed()
    about = about._replace(is_consistent=is_consistent, entries=entries)
    about.write(folder)
    record = records.encode({"format": _STAMPS_FORMAT, "files": stamps}, compact=True)
    digests.write_new_file(os.path.join(folder, STAMPS), [record])
    builder.finish()
    return about


def expire(app: App) -> None:
    """Delete the snapshots that are neither among the latest nor young."""
    oldest = datetime.now(timezone.utc) - timedelta(days=limits.SNAPSHOT_DAYS)
    for path in recovery.snapshots(app)[: -limits.SNAPSHOTS_KEPT]:
        if os.path.basename(path) < f"{oldest:%Y%m%dT%H%M%S}":
            trees.discard(path, app.folder)


class _Earlier:
    """The latest copy, whose unchanged files a new one can share."""

    def __init__(self, app: App) -> None:
        copies = [*recovery.snapshots(app)[-1:], app.last_backup]
        stamped = [each for each in copies if os.path.isfile(os.path.join(each, STAMPS))]
        self._folder = max(
            stamped, key=lambda each: os.path.getmtime(f"{each}/{STAMPS}"), default=None
        )
        self._stamps: dict[str, str] = {}
        self._shared: set[int] = set()
        with suppress(StrongroomError, KeyError):
            if self._folder:
                self._stamps = records.read(f"{self._folder}/{STAMPS}", _STAMPS_FORMAT)["files"]

    def same_file(self, entry: snapshot.SnapshotEntry, live: str, stamp: str) -> str | None:
        """Return the earlier copy of a file, if that is still equal to it."""
        if self._folder is None:
            return None
        path = f"{self._folder}/{entry.path}"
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
        if self._stamps.get(entry.path) != stamp:
            # The path must not lead through a link, which could end at the live file itself.
            is_direct = os.path.realpath(path) == os.path.normpath(path)
            filecmp.clear_cache()
            if not is_direct or not filecmp.cmp(path, live, shallow=False):
                return None
        self._shared.add(found.st_ino)
        return path


def _described(app: App) -> Iterator[tuple[str, About]]:
    for path in recovery.snapshots(app):
        with suppress(StrongroomError, OSError):
            if about := contents.read_about(path):
                yield path, about


def _is_too_large_a_guess(data_path: paths.DataPath) -> bool:
    if data_path.origin != "guessed" or not os.path.lexists(data_path.real_path):
        return False
    sizes = (
        found.st_size for _name, _path, found in roots.walk({"guess": Root(data_path.real_path)})
    )
    return any(total > limits.GUESSED_SNAPSHOT_BYTES for total in accumulate(sizes))


@contextmanager
def _held_if_free(app: App) -> Iterator[bool]:
    """Keep launches waiting, if the app is not running. Yield whether that is so."""
    lock = FileLock(app.store_lock)
    try:
        yield lock.acquire(seconds=0)
    finally:
        lock.release()


@contextmanager
def _advising_on_failure(app: App) -> Iterator[None]:
    hint = "Fix that. Or, to go on with no copy of the data, add --no-snapshot."
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            hint = (
                f"Free some space. `strongroom prune {app.name} --dry-run` lists the earlier "
                "copies. Or, to go on with no copy of the data, add --no-snapshot."
            )
        reason = ": ".join(str(each) for each in (error.strerror, error.filename) if each)
    except (snapshot.UnsupportedEntry, StrongroomError) as error:
        reason = str(error).removesuffix(".")
    else:
        return
    message = f"The snapshot of the data of {app.name} failed: {reason}."
    raise StrongroomError("system_refused", message, hint=hint)
