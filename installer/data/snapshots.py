"""The copies of an app's data from before each change of version.

They lie among the recovery copies. Unlike those, they expire.
"""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta, timezone
from itertools import accumulate
from typing import TypedDict

from strongroom.installer.data import contents, copying, paths
from strongroom.installer.data.contents import About
from strongroom.installer.installed import recovery, running
from strongroom.installer.installed.state import Release, State
from strongroom.installer.launch.home import App
from strongroom.locks.lock import Lock
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, roots, snapshot, trees
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.filesystem.roots import Root
from strongroom.system.report import Reporter

_TOO_LARGE = (
    "{path} is large, and is not in the snapshot, so a rollback leaves it as it is. To include it "
    "from now on, name it with --data-path."
)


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
        for each in [each for each in data_paths if each.origin == "guessed"]:
            if _is_large(Root(each.real_path)):
                data_paths.remove(each)
                warnings.append(_TOO_LARGE.format(path=each.path))
            if (
                next_lock.data.paths
                and not state.active.lock.data.paths
                and os.path.lexists(each.path)
            ):
                warnings.append(
                    f"{each.path} is no longer backed up, since {next_lock.version} lists other "
                    "paths. To keep it in the backups, name it with --data-path."
                )
        saved = contents.roots_of(app, state.active, data_paths)
        for name, root in contents.behind_links(app, saved)[0].items():
            if _is_large(root):
                warnings.append(_TOO_LARGE.format(path=root.path))
            else:
                saved[name] = root
        folders = [each.real_path for each in data_paths]
        is_at_rest = is_free and not running.store_users_without_lock(
            app, state.active, folders, only_reads=True
        )
        with trees.scratch_folder(app.folder) as scratch:
            about = About.now(app, state.active, data_paths)._replace(is_consistent=is_at_rest)
            about = copying.copy(app, saved, scratch, about, reporter, is_running=not is_at_rest)
            path = recovery.new_path(app.recovery, recovery.SNAPSHOT)
            files.move(scratch, path)
    if not about.is_consistent:
        warnings.append(f"{app.name} was running, so the snapshot of its data may be inconsistent.")
    return path, warnings


def mark_outdated(app: App, release: Release) -> None:
    """Keep a rollback from taking an earlier snapshot for the data as a release has left it now."""
    while found := left_by(app, release):
        path, about = found
        about._replace(core="").write(path)


def expire(app: App) -> None:
    """Delete the snapshots that are neither among the latest nor young."""
    oldest = datetime.now(timezone.utc) - timedelta(days=limits.SNAPSHOT_DAYS)
    for path in recovery.snapshots(app)[: -limits.SNAPSHOTS_KEPT]:
        if os.path.basename(path) < f"{oldest:%Y%m%dT%H%M%S}":
            trees.discard(path, app.folder)


def _described(app: App) -> Iterator[tuple[str, About]]:
    for path in recovery.snapshots(app):
        with suppress(StrongroomError, OSError):
            if about := contents.read_about(path):
                yield path, about


def _is_large(root: Root) -> bool:
    if not os.path.lexists(root.path):
        return False
    sizes = (found.st_size for _name, _path, found in roots.walk({"top": root}))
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
