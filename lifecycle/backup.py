"""`backup`: the store's two folders, as they were at one instant, in one new file."""

import os
from contextlib import AbstractContextManager
from typing import TypedDict

from strongroom.installer.installed import core_commands, locking, running
from strongroom.installer.installed.state import Release
from strongroom.installer.launch import store
from strongroom.installer.launch.home import App
from strongroom.lifecycle.backups import steady_data
from strongroom.lifecycle.backups.writing import write_backup
from strongroom.lifecycle.health import whereabouts
from strongroom.system import libraries
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.native import disk
from strongroom.system.report import Reporter


class BackedUp(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    destination: str
    encrypted: bool
    snapshot: bool  # Whether a running server gave a copy of its data, and so went on.
    stopped: list[str]  # The processes that had to end, or would have to.
    warnings: list[str]
    store_size: int
    size: int | None  # None in a dry run.


def backup(
    app: App, destination: str, passphrase: str | None, reporter: Reporter, *, dry_run: bool
) -> BackedUp:
    if passphrase is not None and not dry_run:
        libraries.require("cryptography")
    with locking.locked_state(app, reporter, dry_run=dry_run) as state:
        destination = require_new_destination(app, destination)
        _require_whole_store(app)
        warnings = whereabouts.warnings(app, state)
        is_snapshot = steady_data.can_take_snapshot(app, state.active)
        stopped = [] if is_snapshot else core_commands.would_stop(app, state.active)
        if dry_run:
            store_size = trees.size_of(app.store.folder)
            if not is_snapshot and not stopped and (users := running.store_users(app)):
                warnings.append(
                    f"{app.name} is in use by {', '.join(users)}, which must end first."
                )
        else:
            reporter.warn_all(warnings)
            if is_snapshot:
                at_rest = steady_data.snapshot(app, state.active)
            else:
                at_rest = steady_data.stopped(app, state.active, reporter)
            store_size = _write_new_file(
                app, state.active, at_rest, destination, passphrase, reporter
            )
    is_exposed = not dry_run and disk.is_open_to_others(destination, os.stat(destination))
    if is_exposed and passphrase is None:
        warnings.append(
            f"The filesystem of {destination} cannot keep other users out, and the backup holds "
            "the app's keys. To protect it, use --encrypt."
        )
        reporter.warn(warnings[-1])
    return BackedUp(
        changed=True,
        dry_run=dry_run,
        name=app.name,
        destination=destination,
        encrypted=passphrase is not None,
        snapshot=is_snapshot,
        stopped=stopped,
        warnings=warnings,
        store_size=store_size,
        size=None if dry_run else os.path.getsize(destination),
    )


def _require_whole_store(app: App) -> None:
    for part in (app.store.data, app.store.custody):
        if not os.path.isdir(part) and not store.swap_is_pending(app):
            message = f"{app.name} has no whole store to back up: {part} is missing."
            hint = f"Run `strongroom install {app.name}`, which makes it."
            raise StrongroomError("not_installed", message, hint=hint)


def require_new_destination(app: App, given: str) -> str:
    path = os.path.join(os.path.realpath(os.path.dirname(given)), os.path.basename(given))
    if os.path.lexists(path):
        raise _refused(given, "exists already")
    # A purge would take a backup there along with the data.
    if files.is_within(path, app.home):
        raise _refused(given, f"is inside Strongroom's home, {app.home}")
    if not os.path.isdir(os.path.dirname(path)):
        raise _refused(given, "is in a folder that does not exist")
    return path


def _write_new_file(
    app: App,
    active: Release,
    at_rest: AbstractContextManager[str],
    destination: str,
    passphrase: str | None,
    reporter: Reporter,
) -> int:
    """Write the backup of the data folder that `at_rest` yields, and return the store's size."""
    try:
        with files.AtomicFile(destination, replace=False) as target, at_rest as data:
            if passphrase is None:
                return write_backup(app, active, data, target.file.write, reporter)
            from strongroom.lifecycle.backups.age import Encryptor

            encryptor = Encryptor(target.file.write, passphrase)
            size = write_backup(app, active, data, encryptor.write, reporter)
            encryptor.finish()
            return size
    except FileExistsError:
        raise _refused(destination, "appeared while the backup was being made") from None
    except OSError as error:
        error.filename = error.filename or destination  # A failed write names no file.
        raise


def _refused(destination: str, why: str) -> StrongroomError:
    return StrongroomError(
        "destination_refused",
        f"The destination {destination} {why}.",
        expected="a new file, in an existing folder outside Strongroom's home",
        found=destination,
        hint="Choose another --destination.",
    )
