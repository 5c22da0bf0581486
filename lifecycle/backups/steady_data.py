"""Get an app's data at rest, to back it up: by a server's snapshot, or else by stopping it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from strongroom.installer.installed import core_commands, locking, running
from strongroom.installer.installed.state import Release
from strongroom.installer.launch.environment import Workspace
from strongroom.installer.launch.home import App
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter


def can_take_snapshot(app: App, active: Release) -> bool:
    """Return True if the app is running, and can write a consistent copy of its data."""
    return bool(active.lock.data.snapshot and running.running_versions(app, active.runtime))


@contextmanager
def snapshot(app: App, active: Release) -> Iterator[str]:
    """Yield a folder into which the running server has written a consistent copy of its data."""
    with trees.scratch_folder(app.folder) as folder:
        arguments = [*active.lock.data.snapshot, folder]
        workspace = Workspace(app.store, app.store_lock, app.transient)
        try:
            core_commands.require_success(
                app, active, arguments, workspace, limits.SNAPSHOT_SECONDS
            )
        except StrongroomError as error:
            error.hint = f"Fix what it reports. Or stop {app.name}, so that no snapshot is needed."
            raise
        if not os.listdir(folder):
            raise StrongroomError(
                "core_failed",
                f"{app.name}, run with {arguments}, wrote no snapshot.",
                expected="a copy of its data in that folder",
                found="nothing",
                hint=f"Tell its publisher. Stop {app.name}, and the backup needs no snapshot.",
            )
        yield folder


@contextmanager
def stopped(app: App, active: Release, reporter: Reporter) -> Iterator[str]:
    """Yield the data folder itself, while nothing may use it."""
    with locking.exclusive_store(app, active, reporter, only_reads=True):
        yield app.store.data
