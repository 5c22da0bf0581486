"""Get an app's data at rest, to back it up: by a server's snapshot, or else by stopping it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from strongroom.installer.data import contents
from strongroom.installer.data.contents import About
from strongroom.installer.data.paths import DataPath
from strongroom.installer.installed import core_commands, locking, running
from strongroom.installer.installed.state import Release
from strongroom.installer.launch.environment import Workspace
from strongroom.installer.launch.home import App
from strongroom.lifecycle.backups import custody
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.filesystem.roots import Root
from strongroom.system.report import Reporter


class Scope(NamedTuple):
    """What a backup holds beside the store."""

    data_paths: Sequence[DataPath]
    linked: dict[str, Root]


class AtRest(NamedTuple):
    saved: dict[str, Root]
    about: About


@contextmanager
def at_rest(
    app: App,
    active: Release,
    scope: Scope,
    reporter: Reporter,
    *,
    stops: bool,
) -> Iterator[AtRest]:
    """Yield what a backup must hold. With `stops`, nothing may use it meanwhile."""
    data_paths, linked = scope
    with ExitStack() as stack:
        if stops:
            folders = [each.real_path for each in data_paths]
            stack.enter_context(
                locking.exclusive_store(app, active, reporter, data_paths=folders, only_reads=True)
            )
        saved = contents.roots_of(app, active, data_paths) | linked
        if not stops and can_take_snapshot(app, active):
            saved["data"] = saved["data"]._replace(
                path=stack.enter_context(_by_server(app, active))
            )
        if active.lock.data.export_args:
            scratch = stack.enter_context(trees.scratch_folder(app.folder))
            saved["custody"] = Root(custody.run_export(app, active, scratch))
        about = About.now(app, active, data_paths)
        about = about._replace(custody_exported=bool(active.lock.data.export_args))
        yield AtRest(saved, about)


def can_take_snapshot(app: App, active: Release) -> bool:
    """Return True if the app is running, and can write a consistent copy of its data."""
    return bool(active.lock.data.snapshot and running.running_versions(app, active.runtime))


@contextmanager
def _by_server(app: App, active: Release) -> Iterator[str]:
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
