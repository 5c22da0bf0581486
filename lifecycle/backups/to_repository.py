"""Back an app up into a restic repository: a quick copy in the home, then the upload."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from strongroom.installer.data import copying
from strongroom.installer.installed import running
from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App
from strongroom.lifecycle.backups import install_record, steady_data
from strongroom.lifecycle.backups.restic import Repository
from strongroom.lifecycle.backups.steady_data import Scope
from strongroom.system.filesystem import files
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.filesystem.steadiness import changed_meanwhile
from strongroom.system.report import Reporter

_TRIES_WHILE_RUNNING = 5


@contextmanager
def upload_lock(app: App, reporter: Reporter) -> Iterator[FileLock]:
    """Keep another backup from replacing the copy while restic reads it."""
    lock = FileLock(app.upload_lock)
    if not lock.acquire(seconds=1):
        reporter.note(f"Waiting for another backup of {app.name} to finish")
        lock.acquire()
    try:
        yield lock
    finally:
        lock.release()


def runs_on(app: App, state: State, scope: Scope) -> bool:
    """Return True if the app is running, and can neither be stopped nor copy its own data."""
    if state.active.lock.data.stop or steady_data.can_take_snapshot(app, state.active):
        return False
    folders = [each.real_path for each in scope.data_paths]
    return bool(
        running.store_users(app)
        or running.store_users_without_lock(app, state.active, folders, only_reads=True)
    )


def copy(
    app: App, state: State, scope: Scope, reporter: Reporter, *, is_running: bool
) -> list[str]:
    """Bring the app's `last_backup` up to date, as a copy of one instant. Return any warnings."""
    files.ensure_private_folder(app.recovery)
    files.ensure_private_folder(app.last_backup)
    record, warnings = install_record.make(app, state, app.last_backup)
    # Each try copies only what has changed since the one before, so it is over sooner.
    for _try in range(_TRIES_WHILE_RUNNING):
        with steady_data.at_rest(app, state.active, scope, reporter, stops=not is_running) as data:
            about = data.about._replace(install=record)
            about = copying.copy(
                app, data.saved, app.last_backup, about, reporter, is_running=is_running
            )
        if about.is_consistent:
            return warnings
    raise changed_meanwhile(root.path for root in data.saved.values())


def upload(app: App, version: str, repository: Repository, held: FileLock) -> tuple[str, int]:
    """Return the id of restic's snapshot, and the bytes that were new to the repository."""
    names = sorted(set(os.listdir(app.last_backup)) - {copying.STAMPS})
    return repository.upload(app.last_backup, names, app.name, version, held)
