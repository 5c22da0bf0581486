"""`uninstall`: remove the command and the plugin and, each on request, the data and runtimes."""

import errno
import os
from contextlib import ExitStack, suppress
from typing import NamedTuple, TypedDict

from strongroom.hosts import ledger, registration
from strongroom.hosts.known.registry import HOSTS
from strongroom.hosts.status import HostStatus, blank_status
from strongroom.installer.data import paths
from strongroom.installer.installed import core_commands, last_check, locking, mounts, recovery
from strongroom.installer.installed import state as states
from strongroom.installer.installed.entry_points import placements
from strongroom.installer.installed.runtimes import (
    added_files,
    bundled_pythons,
    tree_store,
    writable_paths,
)
from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App
from strongroom.lifecycle import affected, confirmation
from strongroom.lifecycle.affected import Affected
from strongroom.system import machine
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import files, litter, trees
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.report import Reporter
from strongroom.system.shell import scripts

_UNFINISHED = "The app may be partly removed. Running the same command again finishes the job."
_IN_USE = (
    "No app needs the bundled Python any more, but it cannot delete itself while it runs. "
    "You can delete {paths}"
)
_SECONDS_TO_EXIT = 2


class Removal(NamedTuple):
    purge_data: bool
    purge_runtime: bool
    remove_marketplace: bool
    confirm: str | None

    @property
    def purges(self) -> bool:
        return self.purge_data or self.purge_runtime


class RemovalPlan(NamedTuple):
    """What an uninstall will delete and keep. The marketplace's fate depends on the hosts."""

    app: App
    state: State | None
    main_command: str | None
    placed: list[Affected]  # Its commands, man pages and completions.
    purged: list[Affected]
    kept: list[Affected]
    marketplace: list[Affected]
    data_paths: list[str]  # Outside the home.
    warnings: list[str]
    empties_app: bool  # Whether nothing stays, unless the hosts keep the marketplace.


class Uninstalled(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    purged_data: bool
    removed: list[Affected]
    kept: list[Affected]
    hosts: list[HostStatus]
    warnings: list[str]


def uninstall(app: App, options: Removal, reporter: Reporter, *, dry_run: bool) -> Uninstalled:
    if options.purges:
        confirmation.require(app, "DELETE", options.confirm, dry_run=dry_run)
    if not (options.purges or os.path.lexists(app.state)) and app.plain_copy_remark():
        raise app.not_installed()
    if dry_run:
        plan = _plan(app, options)
        keeps_marketplace = os.path.lexists(app.hosts) and not options.remove_marketplace
        hosts = [blank_status(place) for place in ledger.read(app)]
        result = _describe(plan, options, hosts, keeps_marketplace=keeps_marketplace)
        if plan.empties_app and not keeps_marketplace:
            result["removed"] += affected.measure(
                bundled_pythons.unused(app.home, _bin_dirs(plan), app)
            )
        return {**result, "dry_run": True}
    if not app.exists():
        plan = _plan(app, options)
        result = _describe(plan, options, [], keeps_marketplace=False)
        if options.purges:  # An earlier purge may have been killed just before this step.
            _remove_unused_pythons(plan, result, reporter)
        return result
    with ExitStack() as held:
        leftovers = held.enter_context(locking.app_lock(app, reporter))
        plan = _plan(app, options)
        if options.purges:
            _lock_everything(plan, held, reporter)
        with ErrorContext(_UNFINISHED):
            hosts = registration.unregister(app, with_marketplace=options.remove_marketplace)
            problems = [host["problem"] for host in hosts if host["problem"]]
            reporter.warn_all(problems)
            keeps_marketplace = os.path.lexists(app.hosts)
            result = _describe(plan, options, hosts, keeps_marketplace=keeps_marketplace)
            reporter.warn_all(plan.warnings)
            result["warnings"] += leftovers + problems
            kept_files = _remove(plan, options)
            reporter.warn_all(kept_files)
            result["warnings"] += kept_files
            if kept_files:
                result["kept"] = affected.measure(_data_in_home(app))
            removes_app = plan.empties_app and not keeps_marketplace and not kept_files
            if removes_app:
                _remove_records(app)
            elif options.purge_data:
                _forget_publisher(app)
    # This comes last, since Windows keeps a deleted lock in its folder while it is held.
    if removes_app:
        _remove_empty_folders(app)
    if options.purges:
        with ErrorContext(_UNFINISHED):
            _remove_unused_pythons(plan, result, reporter)
    return result


def remove_if_never_installed(app: App) -> None:
    """Remove what a first install that failed has left, such as the start of a download."""
    if not app.exists():
        return
    with locking.app_lock(app, Reporter()):
        if os.path.lexists(app.state) or os.path.lexists(app.store.folder):
            return
        for path in _runtime_paths(app):
            trees.discard(path, app.folder)
        _remove_records(app)
    _remove_empty_folders(app)


def _plan(app: App, options: Removal) -> RemovalPlan:
    state = _readable_state(app)
    command = state.command if state else scripts.path_in(machine.user_command_folder(), app.name)
    purged = []
    kept = []
    removable, warnings = paths.removable(app, state) if state else ([], [])
    data_paths = [each.path for each in removable]
    if options.purge_data:
        purged += affected.measure([*_data_in_home(app), *data_paths])
    else:
        kept += affected.measure([*_data_in_home(app), *data_paths])
    if options.purge_runtime:
        purged += affected.measure(_runtime_paths(app))
    else:
        kept += affected.measure(_runtime_paths(app))
    mounts.require_none_in(each["path"] for each in purged)
    return RemovalPlan(
        app=app,
        state=state,
        main_command=command,
        placed=affected.measure(placements.existing(app, command)),
        purged=purged,
        kept=kept,
        marketplace=affected.measure([app.marketplace]),
        data_paths=data_paths,
        warnings=warnings if options.purge_data else [],
        empties_app=options.purges and not kept and app.exists(),
    )


def _data_in_home(app: App) -> list[str]:
    return [
        app.store.folder,
        app.incoming_store.folder,
        app.transient,
        *recovery.paths(app),
        *trees.scratch_in(app.folder),
    ]


def _runtime_paths(app: App) -> list[str]:
    copies = tree_store.all_of(app)
    folders = [copy.folder for copy in copies]
    launch_files = [
        app.launcher,
        app.run_script,
        app.hook_script,
        app.native_plans,
        app.installed_by,
    ]
    return [*folders, app.downloads, *launch_files]


def _describe(
    plan: RemovalPlan, options: Removal, hosts: list[HostStatus], *, keeps_marketplace: bool
) -> Uninstalled:
    removed = plan.placed + plan.purged
    kept = list(plan.kept)
    if keeps_marketplace:
        kept += plan.marketplace
    else:
        removed += plan.marketplace
    changed = (
        bool(removed)
        or (plan.empties_app and not keeps_marketplace)
        or (plan.state is not None and plan.state.installed)
        or any(host["changed"] for host in hosts)
    )
    return Uninstalled(
        changed=changed,
        dry_run=False,
        name=plan.app.name,
        purged_data=options.purge_data,
        removed=removed,
        kept=kept,
        hosts=hosts,
        warnings=list(plan.warnings),
    )


def _remove(plan: RemovalPlan, options: Removal) -> list[str]:
    """Return a warning for each runtime from which files went to a recovery copy."""
    app, state = plan.app, plan.state
    if state and state.move:
        # Only the state as it is now shows which of the commands that came along are ours.
        placements.remove_all(app, plan.main_command)
    if state:
        _mark_uninstalled(app, state, options)
    placements.remove_all(app, plan.main_command)
    if state and (state.installed or options.purges):
        core_commands.ask_to_stop(app, state.active, is_purging=options.purges)
    # The paths are listed again, since stopping the core may have made or removed some.
    if options.purge_data:
        writable_paths.drop_copies(app)
        for path in plan.data_paths:
            trees.remove(path)
        for path in _data_in_home(app):
            trees.discard(path, app.folder)
    kept_files = []
    if options.purge_runtime and not options.purge_data:
        for copy in tree_store.all_of(app):
            kept_files += added_files.keep_before_removal(copy, app.recovery)
    if options.purge_runtime:
        for path in _runtime_paths(app):
            trees.discard(path, app.folder)
    return kept_files


def _bin_dirs(plan: RemovalPlan) -> list[str]:
    return [os.path.dirname(plan.main_command)] if plan.main_command else []


def _remove_unused_pythons(plan: RemovalPlan, result: Uninstalled, reporter: Reporter) -> None:
    """Delete the unused bundled Pythons. Call this last, since we may be running on one."""
    home = plan.app.home
    with bundled_pythons.alone(home) as may_remove:
        unused = bundled_pythons.unused(home, _bin_dirs(plan)) if may_remove else []
        measured = affected.measure(unused)
        if bundled_pythons.cannot_remove(unused):
            result["kept"] += measured
            result["warnings"].append(_IN_USE.format(paths=", ".join(unused)))
            reporter.warn(result["warnings"][-1])
        elif unused:
            bundled_pythons.remove(home, unused)
            result["removed"] += measured
            result["changed"] = True


def _readable_state(app: App) -> State | None:
    """Return the state, or None if it is damaged. Such an app must still be removable."""
    try:
        return states.load(app)
    except StrongroomError as error:
        if error.code != "state_damaged":
            raise
        return None


def _lock_everything(plan: RemovalPlan, held: ExitStack, reporter: Reporter) -> None:
    """Lock the runtimes too, since a core that does its own locking may not hold the store."""
    app = plan.app
    active = plan.state.active if plan.state else None
    held.enter_context(locking.exclusive_store(app, active, reporter, data_paths=plan.data_paths))
    for runtime in tree_store.runtimes_of(app).all():
        lock = FileLock(runtime.use_lock)
        if not files.is_link(runtime.folder) and not lock.acquire(seconds=_SECONDS_TO_EXIT):
            raise locking.busy(app, lock.holders())
        held.callback(lock.release)
        if workers := tree_store.started_from(runtime):
            raise locking.busy(app, workers)
        lock.release_before_removal()


def _mark_uninstalled(app: App, state: State, options: Removal) -> None:
    """Mark the app as uninstalled. Call this first, so that nothing starts half deleted."""
    previous = None if options.purge_runtime else state.previous
    uninstalled = state._replace(installed=False, previous=previous)
    try:
        if uninstalled != state:
            states.save(app, uninstalled)
    except OSError as error:
        if not options.purge_data or error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        # A full disk is a reason to purge, and without a state nothing starts either.
        placements.remove_all(app, state.command)
        files.remove_file(app.state)


def _forget_publisher(app: App) -> None:
    """Drop the pinned key and origin. Call this last, since they protect any data that is left."""
    state = _readable_state(app)
    if state and (state.publisher.key or state.publisher.origin):
        publisher = state.publisher._replace(key=None, key_is_first_use=False, origin=None)
        states.save(app, state._replace(publisher=publisher))
    last_check.forget(app)


def _remove_records(app: App) -> None:
    files.remove_file(app.state)
    last_check.forget(app)
    files.remove_file(app.notice)
    files.remove_file(f"{app.notice}.new")
    files.remove_file(app.own_installer)
    for host in HOSTS:
        files.remove_file(app.conversation_lock(host))
    for lock in (
        app.first_launch_lock,
        app.writable_lock,
        app.upload_lock,
        app.store_gate,
        app.store_lock,
        app.app_lock,
    ):
        files.remove_file(lock)


def _remove_empty_folders(app: App) -> None:
    for folder in (app.runtimes, app.components, app.recovery, app.folder):
        with suppress(OSError):  # It holds someone else's file, or a new install has begun.
            for name in filter(litter.is_of_a_file_manager, os.listdir(folder)):
                os.unlink(os.path.join(folder, name))
            os.rmdir(folder)
