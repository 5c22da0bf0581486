"""`restore`: stage and check a whole backup or recovery copy, then swap it in."""

import os
from typing import TypedDict

from strongroom.installer.installed import added_files, locking, mounts, recovery
from strongroom.installer.installed.state import Release
from strongroom.installer.launch import store
from strongroom.installer.launch.home import App, Store
from strongroom.lifecycle import affected
from strongroom.lifecycle.affected import Affected
from strongroom.lifecycle.backups import custody, reading
from strongroom.lifecycle.health import whereabouts
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import snapshot, trees
from strongroom.system.report import Reporter


class Restored(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    backup: str
    store_format: int | None
    replaced: list[Affected]
    recovery: str | None  # Where the replaced store went.


def restore(
    app: App, backup: str, passphrase: str | None, reporter: Reporter, *, dry_run: bool
) -> Restored:
    """Replace the store. A dry run checks the whole backup, in the system's temporary folder."""
    backup = os.path.abspath(backup)
    with (
        locking.locked_state(app, reporter, dry_run=dry_run) as state,
        trees.scratch_folder(None if dry_run else app.folder) as folder,
    ):
        whereabouts.warn(app, state, reporter)
        staged = Store(folder)
        needs_import = _stage(app, state.active, backup, passphrase, staged, reporter)
        store_format = store.marked_format(staged)
        replaced = affected.measure([app.store.folder])
        kept = None
        if not dry_run:
            if needs_import:
                custody.run_import(app, state.active, staged)
            kept = locking.replace_store(app, state.active, staged, "restore", reporter)
    return Restored(
        changed=True,
        dry_run=dry_run,
        name=app.name,
        backup=backup,
        store_format=store_format,
        replaced=replaced,
        recovery=kept,
    )


def _stage(
    app: App, active: Release, path: str, passphrase: str | None, staged: Store, reporter: Reporter
) -> bool:
    """Fill the staged store, and say whether the core must still import its custody."""
    mounts.require_none_in([app.store.folder])  # The swap checks again, after the long work.
    if not os.path.isfile(path):
        _stage_recovery_copy(app, active, path, staged)
        return False
    with reading.opened(path, passphrase) as opened:
        _stage_backup(app, active, opened, staged, reporter)
    return opened.manifest.custody_exported


def _stage_backup(
    app: App, active: Release, opened: reading.OpenBackup, staged: Store, reporter: Reporter
) -> None:
    about = opened.manifest
    if about.app != app.name:
        hint = f"Choose a backup of {app.name}."
        raise StrongroomError(
            "backup_invalid",
            "This is a backup of another app.",
            expected=app.name,
            found=about.app,
            hint=hint,
        )
    _require_readable(
        active, about.store_format, f"Install {about.version}, which made it, then restore again."
    )
    if about.custody_exported and not active.lock.data.import_args:
        message = f"{app.name} {active.lock.version} cannot import the custody in this backup."
        raise StrongroomError(
            "store_format",
            message,
            hint=f"Install {about.version}, which made it, then restore again.",
        )
    opened.unpack(staged.folder, reporter)
    store.make_parts(staged)
    # The marker stays the backup's until the active version runs, so that a restore
    # can clear the way for a rollback.
    if about.store_format is not None:
        store.raise_marker(staged, about.store_format)


def _stage_recovery_copy(app: App, active: Release, path: str, staged: Store) -> None:
    if os.path.realpath(path) not in recovery.paths(app):
        raise StrongroomError(
            "usage",
            f"{path} is neither a backup file nor one of this app's recovery copies.",
            hint=f"Check the path. `strongroom status {app.name}` lists the recovery copies.",
        )
    if os.path.realpath(path).endswith(added_files.REASON):
        raise StrongroomError(
            "usage",
            f"{path} is not a store. It holds files that were added to a runtime.",
            hint="Copy the files that you need out of that folder.",
        )
    _require_readable(active, store.marked_format(Store(path)), "Choose another recovery copy.")
    snapshot.copy(path, staged.folder)
    store.make_parts(staged)


def _require_readable(active: Release, marked: int | None, hint: str) -> None:
    lock = active.lock
    if marked is not None and marked not in lock.data.readable_formats:
        raise StrongroomError(
            "store_format",
            f"{lock.name} {lock.version} cannot read the store in this backup.",
            expected=f"format {' or '.join(map(str, lock.data.readable_formats))}",
            found=f"format {marked}",
            hint=f"{hint} If the present store is in the way, `strongroom reset {lock.name} "
            f"--confirm RESET-{lock.name.upper()}` sets it aside.",
        )
