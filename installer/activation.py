"""Make a proven release the active one, by replacing one file."""

import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from typing import NamedTuple

from strongroom.installer import guards, takeover
from strongroom.installer.chain import reuse
from strongroom.installer.chain.probe import ProvenRuntime
from strongroom.installer.components import copies
from strongroom.installer.components.copies import ProvenComponent
from strongroom.installer.data import replacing, snapshots
from strongroom.installer.data.replacing import Replacement
from strongroom.installer.installed import core_commands, locking, recovery
from strongroom.installer.installed import state as states
from strongroom.installer.installed.entry_points import placements
from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.installed.state import Following, KeptLock, Publisher, Release, State
from strongroom.installer.launch import store
from strongroom.installer.launch.home import App, Runtime, Store
from strongroom.locks.lock import Lock
from strongroom.system.errors import ErrorContext
from strongroom.system.filesystem import files
from strongroom.system.report import Reporter

_MAY_HAVE_SWITCHED = (
    "Either the old version or the new one is fully active, and the data is unchanged. "
    "`strongroom status` shows which."
)


class ProvenRelease(NamedTuple):
    """A runtime and its components, all checked. Nothing else can be activated."""

    runtime: ProvenRuntime
    components: Mapping[str, ProvenComponent]
    choices: Mapping[str, str]
    kept_lock: KeptLock | None
    signed_by: str | None
    self_tests: tuple[str, ...] = ()
    kept_files: tuple[str, ...] = ()  # Warnings that say where added files have gone.

    @property
    def checks(self) -> list[str]:
        """The checks that it passed just now, in their order."""
        checks = list(self.runtime.checks)
        for component in self.components.values():
            checks += component.checks
        return [*checks, *self.self_tests]

    @property
    def warnings(self) -> list[str]:
        warnings = [*self.kept_files, *self.runtime.warnings]
        for component in self.components.values():
            warnings += component.warnings
        return warnings

    def record(self) -> Release:
        """Return the release as the state keeps it."""
        return Release(
            runtime=self.runtime.runtime.identifier,
            lock=self.runtime.lock,
            kept_lock=self.kept_lock,
            signed_by=self.signed_by,
            choices=self.choices,
            components={
                name: component.copy.identifier for name, component in self.components.items()
            },
        )


class Switch(NamedTuple):
    """What an activation saves beside the release, and the state that it replaces."""

    app: App
    old: State | None
    previous: Release | None
    publisher: Publisher
    command: str | None
    following: Following
    data_paths: tuple[str, ...]
    takes_snapshot: bool
    # For `rollback --with-data`: the data that replaces the present data in the same step.
    earlier_data: tuple[Store, list[Replacement]] | None = None


class Activated(NamedTuple):
    state: State
    recovery_copy: str | None  # Of the store, if its format was raised.
    stopped: list[str]  # The processes that had to end for it.
    warnings: list[str]
    snapshot: str | None


def prove_again(app: App, release: Release, how_to_repair: str) -> ProvenRelease:
    """Hash every file of a release that is in the home already."""
    folder = app.runtime(release.runtime).folder
    runtime = reuse.prove_again(Runtime(folder, how_to_repair), release.lock)
    components = {
        name: copies.prove_again(Runtime(app.component(identifier).folder, how_to_repair))
        for name, identifier in release.components.items()
    }
    return ProvenRelease(runtime, components, release.choices, release.kept_lock, release.signed_by)


def activate(switch: Switch, proven: ProvenRelease, reporter: Reporter) -> Activated:
    """Switch to the proven release. The caller holds the app's lock."""
    app, old = switch.app, switch.old
    new = State(
        active=proven.record(),
        previous=switch.previous,
        installed=True,
        publisher=switch.publisher,
        command=switch.command,
        following=switch.following,
        data_paths=switch.data_paths,
    )
    changes_components = old is not None and (
        old.active.components != new.active.components
        or any(each.checks for each in proven.components.values())  # One was fetched again.
    )
    stopped = []
    if new != old or changes_components:
        stopped = would_stop(switch, new.active.lock, changes_components=changes_components)
    recovery_copy = snapshot = saved = None
    warnings: list[str] = []
    if old and switch.takes_snapshot and _changes_core(old, new) and store.is_whole(app.store):
        snapshot, warnings = snapshots.take(app, old, new.active.lock, reporter)
    elif old and _changes_core(old, new):
        snapshots.mark_outdated(app, old.active)
    try:
        # The launcher comes first, so that no state is ever saved that it cannot read.
        placements.before_switch(app, old, new)
        _prepare_store(app)
        if old and switch.earlier_data:
            staged, planned = switch.earlier_data
            recovery_copy = replacing.replace(app, old, staged, planned, "rollback", reporter, new)
        elif old is None or not old.installed or new.active.lock != old.active.lock:
            recovery_copy = _switch_state(app, old, new, reporter)
        elif new != old:
            # The version stays, so a store that was restored for a rollback keeps its format.
            with ErrorContext(_MAY_HAVE_SWITCHED):
                states.save(app, new)
        saved = new
        if plain_copy := takeover.find(app, new.active.lock, new.command):
            warnings += takeover.take_over(app, new, plain_copy, reporter)
    finally:
        main_commands = [new.command, old.command if old else None]
        warnings += placements.after_switch(app, saved or states.load(app), main_commands)
    warnings += _clean_up(app, new, changes_components=changes_components)
    reporter.warn_all(warnings)
    return Activated(new, recovery_copy, stopped, warnings, snapshot)


def refresh(app: App, state: State, command: str | None) -> list[str]:
    """Write an app's launcher and commands again, and leave its release and store as they are.

    The caller holds the app's lock. Return any warnings.
    """
    new = state._replace(command=command, move=None)
    if state.installed:
        placements.before_switch(app, state, new)
        files.ensure_private_folder(app.transient)
    if new != state:
        states.save(app, new)
    return placements.after_switch(app, new, [command, state.command])


def would_stop(switch: Switch, lock: Lock, *, changes_components: bool) -> list[str]:
    """List the processes that an activation would end: to copy the store, or for new components."""
    if switch.old is None:
        return []
    marked = store.marked_format(switch.app.store)
    raises_format = marked is not None and marked < lock.data.written_format
    if raises_format or changes_components or switch.earlier_data:
        return core_commands.would_stop(switch.app, switch.old.active)
    return []


def _changes_core(old: State, new: State) -> bool:
    before, after = old.active.lock, new.active.lock
    return (before.version, before.archive.sha256) != (after.version, after.archive.sha256)


def _prepare_store(app: App) -> None:
    files.ensure_private_folder(app.store.folder)
    store.make_parts(app.store)
    files.ensure_private_folder(app.transient)
    # Create the lock file now, so that a core does not create it with loose permissions.
    os.close(files.open_unfollowed(app.store_lock, create=True))


def _switch_state(app: App, old: State | None, new: State, reporter: Reporter) -> str | None:
    """Replace the state. If that raises the store's format, copy the store and return the copy."""
    new_format = new.active.lock.data.written_format
    recovery_copy = None
    with ExitStack() as held:
        # An unmarked store is fresh, since it is marked before any core can write to it.
        marked = store.marked_format(app.store)
        if marked is not None and marked < new_format:
            active = old.active if old else None
            held.enter_context(locking.exclusive_store(app, active, reporter, only_reads=True))
            locking.require_running_cores_read(app, new_format)
            recovery_copy = recovery.leave_copy(app, f"format-{marked}")
        guards.require_readable_store(app, new.active.lock)
        with ErrorContext(_MAY_HAVE_SWITCHED):
            states.save(app, new)
        # The marker comes second, or a kill in between would lock the old version out.
        # If this fails, the launcher raises the marker before the core starts.
        with suppress(OSError):
            store.raise_marker(app.store, new_format)
    return recovery_copy


def _clean_up(app: App, new: State, *, changes_components: bool) -> list[str]:
    """Delete what the new state does not need. A failure is only a warning."""
    warnings = []
    try:
        if changes_components:
            # A running server would go on with the components that it started with.
            core_commands.ask_to_stop(app, new.active)
        warnings += tree_store.runtimes_of(app).collect([each.runtime for each in new.releases])
        components = [name for each in new.releases for name in each.components.values()]
        warnings += tree_store.components_of(app).collect(components)
        snapshots.expire(app)
    except OSError as error:
        warnings.append(f"An old runtime stays until the next change: {error.strerror}.")
    return warnings
