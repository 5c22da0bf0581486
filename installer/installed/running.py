"""Which of an app's versions are running, and what holds its store. Nothing here waits."""

import os
import sys
from collections.abc import Container, Sequence
from typing import TypedDict

from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.installed.state import Release
from strongroom.installer.launch.home import App
from strongroom.system.filesystem.filelock import FileLock


class Running(TypedDict):
    version: str
    is_active: bool  # Otherwise it has been replaced, and goes on until it is restarted.
    processes: list[str]


def running_versions(
    app: App, active_runtime: str | None, without: Container[str] = ()
) -> list[Running]:
    """List the versions that are running, leaving out the processes in `without`."""
    running = []
    for runtime in tree_store.runtimes_of(app).all():
        users = _holders(runtime.use_lock) or tree_store.started_from(runtime)
        processes = [each for each in users if each not in without]
        if processes:
            version = runtime.identifier.rsplit("-", 2)[0]
            is_active = runtime.identifier == active_runtime
            running.append(Running(version=version, is_active=is_active, processes=processes))
    return running


def store_users(app: App) -> list[str]:
    return _holders(app.store_lock)


def store_users_without_lock(
    app: App, active: Release | None, data_paths: Sequence[str], *, only_reads: bool
) -> list[str]:
    """Describe the processes that use the store although they do not hold its lock.

    A worker loses the lock if its parent closes inherited descriptors, as Python does. It still
    has the variable that names the data. `only_reads` is for a caller that leaves the store there.
    """
    if sys.platform == "win32":
        return []  # There an open file keeps its folder from being moved.
    from strongroom.system.posix import processes

    # A core that does its own locking has that variable also while it lets go of the store.
    locks_itself = active is not None and active.lock.data.locking == "core"
    variable = None if locks_itself else f"STRONGROOM_DATA_DIR={app.store.data}"
    folders = [app.store.folder, *data_paths]
    return processes.using(folders, variable, counts_working_folder=not only_reads)


def _holders(path: str) -> list[str]:
    if not os.path.isfile(path):
        return []
    lock = FileLock(path)
    try:
        is_free = lock.acquire(seconds=0)
    except OSError:
        return lock.holders()  # In a read-only home, only the list of processes can tell.
    lock.release()
    if is_free:
        return []
    return lock.holders() or ["another process"]
