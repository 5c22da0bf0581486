"""`restore`: stage and check a whole backup or recovery copy, then swap it in."""

from collections.abc import Callable, Iterable
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING, TypedDict

from strongroom.installer.data import replacing
from strongroom.installer.data.contents import About
from strongroom.installer.installed import locking, mounts
from strongroom.installer.installed import state as states
from strongroom.installer.installed.state import Release
from strongroom.installer.launch import store
from strongroom.installer.launch.home import App, Store
from strongroom.lifecycle import affected, all_apps
from strongroom.lifecycle.affected import Affected
from strongroom.lifecycle.all_apps import ForAll
from strongroom.lifecycle.backups import custody
from strongroom.lifecycle.backups.origins import Origin
from strongroom.lifecycle.health import whereabouts
from strongroom.system.errors import STORE_UNTOUCHED, StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter

if TYPE_CHECKING:
    from strongroom.lifecycle.install import Installed


class Restored(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    backup: str
    installed: "Installed | None"  # What --install did first, or would do.
    store_format: int | None
    paths: list[str]  # The data paths that get the backup's content.
    emptied: list[str]  # Those that did not exist then, and so are gone now.
    replaced: list[Affected]
    recovery: str | None  # Where the replaced data went.
    warnings: list[str]


def restore(
    app: App, origin: Origin, reporter: Reporter, *, installs: bool, dry_run: bool
) -> Restored:
    """Replace the data. A dry run checks the whole backup, in the system's temporary folder."""
    reporter.warn_all(origin.warnings)
    installed = recorded = None
    before = states.load(app)
    if installs and not (before and before.installed):
        from strongroom.lifecycle.data.reinstall import reinstall

        installed, recorded = reinstall(
            app, origin, partial(_require_of_app, app), reporter, dry_run=dry_run
        )
    elif before is None:
        error = app.not_installed()
        error.hint += " From a repository or an encrypted backup, --install installs it first."
        raise error
    with (
        nullcontext(recorded)
        if dry_run and recorded
        else locking.locked_state(app, reporter, dry_run=dry_run) as state,
        trees.scratch_folder(None if dry_run else app.folder) as folder,
    ):
        whereabouts.warn(app, state, reporter)
        mounts.require_none_in([app.store.folder])  # The swap checks again, after the long work.
        staged = Store(folder)
        about = origin.unpack(staged, partial(_require_fit, app, state.active), reporter)
        store_format = store.marked_format(staged)
        _require_readable(state.active, store_format, "Choose another recovery copy.")
        store.make_parts(staged)
        planned, warnings = replacing.plan(app, state, staged)
        reporter.warn_all(warnings)
        replaced = affected.measure([app.store.folder, *(each.path for each in planned)])
        kept = None
        if not dry_run:
            if about and about.custody_exported:
                custody.run_import(app, state.active, staged)
            kept = replacing.replace(app, state, staged, planned, "restore", reporter)
    return Restored(
        changed=True,
        dry_run=dry_run,
        name=app.name,
        backup=origin.shown,
        installed=installed,
        store_format=store_format,
        paths=[each.path for each in planned if each.staged],
        emptied=[each.path for each in planned if not each.staged],
        replaced=replaced,
        recovery=kept,
        warnings=[*origin.warnings, *warnings],
    )


def restore_all(
    apps: Iterable[App],
    origin_of: Callable[[App], Origin],
    reporter: Reporter,
    *,
    installs: bool,
    dry_run: bool,
) -> ForAll:
    def restore_one(app: App) -> Restored:
        reporter.note(f"Restoring {app.name}")
        return restore(app, origin_of(app), reporter, installs=installs, dry_run=dry_run)

    return all_apps.one_by_one(apps, restore_one, STORE_UNTOUCHED, dry_run=dry_run)


def _require_of_app(app: App, name: str) -> None:
    if name != app.name:
        raise StrongroomError(
            "backup_invalid",
            "This is a backup of another app.",
            expected=app.name,
            found=name,
            hint=f"Choose a backup of {app.name}.",
        )


def _require_fit(app: App, active: Release, about: About) -> None:
    _require_of_app(app, about.app)
    hint = f"Install {about.version}, which made it, then restore again."
    _require_readable(active, about.store_format, hint)
    if about.custody_exported and not active.lock.data.import_args:
        message = f"{app.name} {active.lock.version} cannot import the custody in this backup."
        raise StrongroomError("store_format", message, hint=hint)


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
