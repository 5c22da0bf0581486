"""`backup`: an app's data as it was at one instant, in a new file or in a repository."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple, TypedDict

from strongroom.installer.data import contents, paths
from strongroom.installer.installed import core_commands, locking, running
from strongroom.installer.installed import state as states
from strongroom.installer.installed.state import State
from strongroom.installer.launch import store
from strongroom.installer.launch.home import App
from strongroom.lifecycle import all_apps
from strongroom.lifecycle.all_apps import ForAll
from strongroom.lifecycle.backups import steady_data, to_file, to_repository
from strongroom.lifecycle.backups.restic import Repository
from strongroom.lifecycle.backups.steady_data import Scope
from strongroom.lifecycle.health import whereabouts
from strongroom.system import libraries
from strongroom.system.errors import STORE_UNTOUCHED, StrongroomError
from strongroom.system.filesystem import files, roots
from strongroom.system.native import disk
from strongroom.system.report import Reporter


class ToFile(NamedTuple):
    path: str  # For all apps, a folder.
    passphrase: str | None


class ToRepository(NamedTuple):
    repository: Repository
    keep: int | None


class BackedUp(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    destination: str  # The file, or the repository.
    id: str | None  # Of the snapshot in a repository.
    encrypted: bool
    snapshot: bool  # Whether a running server gave a copy of its data, and so went on.
    stopped: list[str]  # The processes that had to end, or would have to.
    paths: list[str]  # What it holds from outside the store.
    missing: list[str]  # Data paths that should be there, and are not.
    has_data: bool
    warnings: list[str]
    store_size: int
    size: int | None  # The file's, or what was new to the repository. None in a dry run.


def backup(
    app: App, target: ToFile | ToRepository, reporter: Reporter, *, dry_run: bool
) -> BackedUp:
    if isinstance(target, ToFile):
        return _to_file(app, target, reporter, dry_run=dry_run)
    return _to_repository(app, target, reporter, dry_run=dry_run)


def backup_all(
    apps: Iterable[App], target: ToFile | ToRepository, reporter: Reporter, *, dry_run: bool
) -> ForAll:
    def back_one_up(app: App) -> BackedUp:
        reporter.note(f"Backing up {app.name}")
        own = target
        if isinstance(own, ToFile):
            name = to_file.dated_name(app, is_encrypted=own.passphrase is not None)
            own = own._replace(path=os.path.join(own.path, name))
        return backup(app, own, reporter, dry_run=dry_run)

    if isinstance(target, ToFile) and not os.path.isdir(target.path):
        hint = "With --all, name a folder that exists. Each app gets a file there."
        raise StrongroomError("destination_refused", f"{target.path} is no folder.", hint=hint)
    return all_apps.one_by_one(apps, back_one_up, STORE_UNTOUCHED, dry_run=dry_run)


def _to_file(app: App, target: ToFile, reporter: Reporter, *, dry_run: bool) -> BackedUp:
    if target.passphrase is not None and not dry_run:
        libraries.require("cryptography")
    with locking.locked_state(app, reporter, dry_run=dry_run) as state:
        path = to_file.require_new_destination(target.path)
        scope, result = _plan(app, state, path, dry_run=dry_run)
        result["encrypted"] = target.passphrase is not None
        if dry_run:
            if (
                not result["snapshot"]
                and not result["stopped"]
                and (users := running.store_users(app))
            ):
                warning = f"{app.name} is in use by {', '.join(users)}, which must end first."
                result["warnings"].append(warning)
            return result
        reporter.warn_all(result["warnings"])
        warnings = to_file.write(app, state, scope, path, target.passphrase, reporter)
    if target.passphrase is None and disk.is_open_to_others(path, os.stat(path)):
        warnings.append(
            f"The filesystem of {path} cannot keep other users out, and the backup holds "
            "the app's keys. To protect it, use --encrypt."
        )
    reporter.warn_all(warnings)
    return {**result, "warnings": result["warnings"] + warnings, "size": os.path.getsize(path)}


def _to_repository(
    app: App, target: ToRepository, reporter: Reporter, *, dry_run: bool
) -> BackedUp:
    repository = target.repository
    states.require(app)
    with ExitStack() as stack:
        held = None if dry_run else stack.enter_context(to_repository.upload_lock(app, reporter))
        with locking.locked_state(app, reporter, dry_run=dry_run) as state:
            scope, result = _plan(app, state, repository.shown, dry_run=dry_run)
            if repository.open_or_create(dry_run=dry_run):
                verb = "Would create" if dry_run else "Created"
                reporter.note(f"{verb} the repository {repository.shown}")
            if runs_on := to_repository.runs_on(app, state, scope):
                result["warnings"].append(
                    f"{app.name} is running, so its data is saved as a power cut would leave it."
                )
            if held is None:
                return result
            reporter.warn_all(result["warnings"])
            is_running = runs_on or result["snapshot"]
            warnings = to_repository.copy(app, state, scope, reporter, is_running=is_running)
        reporter.note(f"Uploading to {repository.shown}")
        version = state.active.lock.version
        result["id"], result["size"] = to_repository.upload(app, version, repository, held)
    try:
        if target.keep and result["missing"]:
            warnings.append("The older backups stay, since they may hold what is missing.")
        elif target.keep:
            repository.keep_only(app.name, target.keep)
    except StrongroomError as error:
        warnings.append(f"The older backups stay for now. {error.message}")
    reporter.warn_all(warnings)
    return {**result, "warnings": result["warnings"] + warnings}


def _plan(app: App, state: State, destination: str, *, dry_run: bool) -> tuple[Scope, BackedUp]:
    """Find what the backup will hold."""
    _require_whole_store(app)
    data_paths, left_out = paths.of(app, state, guesses=True)
    own = contents.roots_of(app, state.active, data_paths)
    linked, only_links = contents.behind_links(app, own)
    missing = [each.path for each in data_paths if each.is_missing]
    left_out += [f"{path} is missing, so it is not in the backup." for path in missing]
    saved = own | linked
    outside = [root.path for name, root in saved.items() if "/" in name]
    # A purge would take a backup there along with the data.
    for folder in (app.home, *outside):
        if os.path.isabs(destination) and files.is_within(destination, folder):
            whose = "Strongroom's home" if folder == app.home else f"the data of {app.name}"
            raise to_file.refused(destination, f"is inside {whose}, {folder}")
    is_snapshot = steady_data.can_take_snapshot(app, state.active)
    return Scope(data_paths, linked), BackedUp(
        changed=True,
        dry_run=dry_run,
        name=app.name,
        destination=destination,
        id=None,
        encrypted=True,
        snapshot=is_snapshot,
        stopped=[] if is_snapshot else core_commands.would_stop(app, state.active),
        paths=outside,
        missing=missing,
        has_data=any(not os.path.isdir(path) or os.listdir(path) for path, _ in saved.values()),
        warnings=[*whereabouts.warnings(app, state), *left_out, *only_links],
        store_size=roots.size_of(saved),
        size=None,
    )


def _require_whole_store(app: App) -> None:
    for part in (app.store.data, app.store.custody):
        if not os.path.isdir(part) and not store.swap_is_pending(app):
            message = f"{app.name} has no whole store to back up: {part} is missing."
            hint = f"Run `strongroom install {app.name}`, which makes it."
            raise StrongroomError("not_installed", message, hint=hint)
