"""One install, from a lock's bytes to an active runtime: plan, obtain, activate."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Literal, NamedTuple

from strongroom.installer import guards, pinning, takeover
from strongroom.installer.activation import Activated, ProvenRelease, Switch, activate
from strongroom.installer.chain import (
    admission,
    python_download,
    pythons,
    reuse,
    virtual_environment,
)
from strongroom.installer.chain.admission import AdmittedLock
from strongroom.installer.chain.fetch import fetch_core
from strongroom.installer.chain.patching import fetch_patch
from strongroom.installer.chain.probe import ProvenRuntime, probe
from strongroom.installer.chain.staging import StagedRuntime, stage
from strongroom.installer.components import choices, copies
from strongroom.installer.components.copies import ProvenComponent
from strongroom.installer.components.self_test import run_self_tests
from strongroom.installer.data import paths
from strongroom.installer.installed import locking, modes
from strongroom.installer.installed import state as states
from strongroom.installer.installed.entry_points import commands, launcher_files, placements
from strongroom.installer.installed.runtimes import added_files, bundled_pythons, tree_store
from strongroom.installer.installed.state import Following, KeptLock, Publisher, Release, State
from strongroom.installer.launch import advice, store
from strongroom.installer.launch.home import App, Runtime
from strongroom.installer.request import Options, Resolution
from strongroom.installer.sources.source import Offer, OfferedPatch
from strongroom.locks.lock import Lock
from strongroom.locks.options import Component
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter

Action = Literal["install", "update", "repair", "none"]


class Parts(NamedTuple):
    """What the home has of a release already, and what must be fetched."""

    runtime: ProvenRuntime | None
    components: Mapping[str, ProvenComponent]
    missing_components: Mapping[str, Component]
    changes_components: bool
    are_active: bool  # Whether all is there, and is what the active release uses.


class Guarded(NamedTuple):
    """A lock that the guards have let in."""

    admitted: AdmittedLock
    old: State | None
    publisher: Publisher  # As it is to be recorded.
    changes_pin: bool
    pins_first_use_key: bool
    warnings: list[str]


class Plan(NamedTuple):
    """What an install will do. Making one changes nothing, so a dry run stops here."""

    action: Action
    admitted: AdmittedLock
    switch: Switch
    choices: Mapping[str, str]
    archive: str | None  # The file that the user named for the core.
    parts: Parts
    pins_first_use_key: bool
    warnings: list[str]


class Outcome(NamedTuple):
    plan: Plan
    activated: Activated
    checks: list[str]
    warnings: list[str]


def install(
    home: str, offer: Offer, options: Options, reporter: Reporter, resolution: Resolution
) -> Outcome:
    # A lock is admitted before the app's folder is made, so that a refused one leaves nothing.
    admitted = admit(home, offer, options, reporter, resolution)
    app = App(home, admitted.lock.name)
    with ExitStack() as held:
        if offer.pythons and pythons.is_needed(admitted.lock):
            held.callback(bundled_pythons.remove_unused, home)
            held.enter_context(bundled_pythons.in_use(home))
        leftovers = held.enter_context(locking.app_lock(app, reporter))
        planned = plan(home, admitted, options, reporter, resolution)
        bring_python(planned.admitted, app, reporter)
        proven = obtain(planned, reporter)
        activated = activate(planned.switch, proven, reporter)
        with ErrorContext("The app is installed."):
            pinning.record_check(app, activated.state, options, resolution)
    checks = [*planned.admitted.checks, *proven.checks]
    warnings = [*leftovers, *planned.warnings, *proven.warnings, *activated.warnings]
    return Outcome(planned, activated, checks, warnings)


def admit(
    home: str, offer: Offer, options: Options, reporter: Reporter, resolution: Resolution
) -> AdmittedLock:
    """Check the lock's signature, requirements and addresses."""
    # Only the app's name tells whether a key is pinned, so the lock is read for that alone.
    app = App(home, options.updating or offer.unchecked_lock.name)
    trusted = pinning.keys_for_offer(app, options.state_of(app), offer, options, resolution).trust(
        offer, reporter
    )
    admitted = admission.admit(trusted, home, reporter)
    guards.require_same_app(options.updating, admitted.lock.name)
    return admitted


def apply_guards(
    home: str,
    admitted: AdmittedLock,
    options: Options,
    reporter: Reporter,
    resolution: Resolution,
) -> Guarded:
    """Compare a lock with the app's present state, and refuse what the user has not asked for."""
    app = App(home, admitted.lock.name)
    old = states.load(app)
    keys = pinning.keys_for_offer(app, old, admitted.offer, options, resolution)
    if admitted.key not in keys.acceptable():
        # A command that was ahead of this one has changed the pinned key.
        options = options._replace(updated=old if options.updated else None)
        admitted = admit(home, admitted.offer, options, reporter, resolution)
    guards.apply(app, old, keys.held, admitted, options, resolution)
    pin = keys.pin_after(admitted.key)
    return Guarded(
        admitted=admitted,
        old=old,
        publisher=resolution.publisher or pinning.publisher(old, admitted.offer, pin, options),
        pins_first_use_key=pin is not None and pin.is_first_use and pin != keys.held,
        changes_pin=pin != keys.held,
        warnings=[*resolution.warnings, *pinning.warnings(old, keys.held, pin, admitted)],
    )


def plan(
    home: str,
    admitted: AdmittedLock,
    options: Options,
    reporter: Reporter,
    resolution: Resolution,
) -> Plan:
    """Apply the guards, and find out what is in the home already."""
    guarded = apply_guards(home, admitted, options, reporter, resolution)
    admitted, old = guarded.admitted, guarded.old
    app, lock = App(home, admitted.lock.name), admitted.lock

    data_paths = _data_paths(old, options)
    if not options.is_repair and (
        old is None or (lock, data_paths) != (old.active.lock, old.data_paths)
    ):
        paths.require_allowed(app, lock, data_paths)
    command = commands.choose_path(app, lock, options.bin_dir, old.command if old else None)
    publisher = guarded.publisher
    if plain_copy := takeover.find(app, lock, command):
        publisher = takeover.require_allowed(plain_copy, admitted, publisher, options, resolution)
    following = resolution.following or _following(old, lock, resolution)
    warnings = [
        *guarded.warnings,
        *_hold_warnings(old, following, resolution),
        *_command_warnings(app, old, command),
    ]
    reporter.warn_all(warnings)

    chosen = choices.resolve(lock, options.choices, old.active.choices if old else {})
    parts = _find_parts(app, old, lock, chosen)
    switch = Switch(
        app=app,
        old=old,
        previous=_next_previous(app, old, lock),
        publisher=publisher,
        command=command,
        following=following,
        data_paths=data_paths,
        takes_snapshot=options.takes_snapshot,
    )
    changes_upstream = old is not None and old.active.provenance != admitted.offer.provenance
    action = _action(
        switch, lock, chosen, parts, changes_pin=guarded.changes_pin or changes_upstream
    )
    archive = admitted.offer.core or options.archive
    return Plan(
        action, admitted, switch, chosen, archive, parts, guarded.pins_first_use_key, warnings
    )


def bring_python(admitted: AdmittedLock, app: App, reporter: Reporter) -> None:
    """Fetch the release's bundled Python, if the core needs it."""
    if offered := pythons.to_fetch(admitted.lock, admitted.offer, app.home):
        python_download.fetch(offered, app.home, app.folder, reporter)
        if pythons.find(admitted.lock, app.home) is None:
            raise StrongroomError(
                "requirement_unmet",
                f"The Python that comes with {app.name} does not start on this machine.",
                hint=f"Install Python {offered.pin.version}, then run this again.",
            )


def obtain(planned: Plan, reporter: Reporter) -> ProvenRelease:
    """Fetch and check whatever the plan lacks. The caller holds the app's lock."""
    app, admitted = planned.switch.app, planned.admitted
    parts = planned.parts
    kept_files = []
    if _may_be_fixed(app, admitted.lock, parts):
        # Wrong modes and added files need no download, and the source may be gone.
        modes.fix_runtimes(app)
        for copy in _damaged_copies(planned):
            kept_files += added_files.repair(copy, app.recovery)
        parts = _find_parts(app, planned.switch.old, admitted.lock, planned.choices)
    if parts.runtime is None:
        # An earlier install may have left a runtime that it never activated.
        releases = planned.switch.old.releases if planned.switch.old else []
        kept_files += tree_store.runtimes_of(app).collect([each.runtime for each in releases])
    reporter.warn_all(kept_files)
    runtime = parts.runtime or _obtain_runtime(planned, reporter)
    if virtual_environment.has_lost_its_python(runtime.runtime):
        virtual_environment.create(runtime.runtime, runtime.lock, app.home)
    components = dict(parts.components)
    for name, component in parts.missing_components.items():
        components[name] = copies.obtain(app, admitted, name, component, reporter)
    self_tests = []
    if not planned.parts.are_active:
        self_tests = run_self_tests(app, runtime, planned.choices, components, reporter)
    signature = admitted.proof.signature if admitted.proof else None
    kept_lock = KeptLock.of(admitted.offer, signature)
    return ProvenRelease(
        runtime,
        components,
        planned.choices,
        kept_lock,
        admitted.signed_by,
        tuple(self_tests),
        tuple(kept_files),
    )


def _may_be_fixed(app: App, lock: Lock, parts: Parts) -> bool:
    has_damaged_runtime = parts.runtime is None and bool(reuse.copies_of(app, lock))
    return has_damaged_runtime or bool(parts.missing_components)


def _damaged_copies(planned: Plan) -> list[Runtime]:
    """List the copies that the home has of the parts which the plan found no intact copy of."""
    app, old, parts = planned.switch.app, planned.switch.old, planned.parts
    found = [] if parts.runtime else reuse.copies_of(app, planned.admitted.lock)
    in_use = old.active.components if old else {}
    components = [in_use[name] for name in parts.missing_components if name in in_use]
    return [*found, *map(app.component, components)]


def _obtain_runtime(planned: Plan, reporter: Reporter) -> ProvenRuntime:
    """Fetch, unpack and try the core. Each step takes only what the one before it returns."""
    app, old = planned.switch.app, planned.switch.old
    active = old.active.runtime if old else None
    if found := _fitting_patch(planned):
        with trees.scratch_folder(app.folder) as scratch:
            if staged := _stage_by_patch(planned, *found, scratch, reporter):
                return reuse.keep(app, probe(staged, reporter), active, reporter)
    with trees.scratch_folder(app.folder) as scratch:
        with fetch_core(planned.admitted, planned.archive, app.downloads, reporter) as archive:
            staged = stage(archive, scratch, app.home, reporter)
        return reuse.keep(app, probe(staged, reporter), active, reporter)


def _fitting_patch(planned: Plan) -> tuple[OfferedPatch, Runtime] | None:
    """Return a patch from a version that the home has, and that version's runtime."""
    app, old = planned.switch.app, planned.switch.old
    if old is None or planned.archive:
        return None
    for release in filter(None, (old.active, old.previous)):
        runtime = app.runtime(release.runtime)
        for patch in planned.admitted.offer.patches:
            if patch.pin.base == release.lock.archive.sha256 and os.path.isdir(runtime.folder):
                return patch, runtime
    return None


def _stage_by_patch(
    planned: Plan, patch: OfferedPatch, base: Runtime, scratch: str, reporter: Reporter
) -> StagedRuntime | None:
    """Return None after any failure, since the whole core may still do."""
    app = planned.switch.app
    # In a folder of its own, a patch leaves an unfinished download of the core to be resumed.
    try:
        with (
            trees.scratch_folder(app.folder) as own,
            fetch_patch(planned.admitted, patch, base, f"{own}/patch", reporter) as verified,
        ):
            return stage(verified, scratch, app.home, reporter)
    except (StrongroomError, OSError, ImportError) as error:  # A Python may lack bz2.
        reason = str(error).partition("\n")[0]
        version = patch.pin.base_version
        reporter.note(f"Taking the whole core, since the patch from {version} failed: {reason}")
        return None


def _following(old: State | None, lock: Lock, resolution: Resolution) -> Following:
    before = old.following if old else Following()
    is_held = resolution.holds or (before.held == lock.version and not resolution.channel)
    return Following(
        resolution.channel or before.channel,
        lock.version if is_held else None,
        tuple(version for version in before.rolled_back_from if version != lock.version),
    )


def _data_paths(old: State | None, options: Options) -> tuple[str, ...]:
    """Return the paths that the user has named, now or earlier."""
    before = old.data_paths if old else ()
    dropped = set(map(paths.spelling_of, options.dropped_data_paths))
    if unknown := sorted(dropped - set(before)):
        message = f"{unknown[0]} is not one of the data paths that you have named."
        raise StrongroomError("usage", message, hint="See them with `strongroom status`.")
    named = dict.fromkeys([*before, *map(paths.spelling_of, options.data_paths)])
    return tuple(each for each in named if each not in dropped)


def _hold_warnings(old: State | None, following: Following, resolution: Resolution) -> list[str]:
    if old and old.following.held and not following.held and not resolution.channel:
        return [f"It was held at {old.following.held}, and no longer is."]
    return []


def _command_warnings(app: App, old: State | None, command: str | None) -> list[str]:
    if command is None:
        return [
            f"The {app.name} command belongs to another Strongroom home, and was left as it is. "
            f"Use `{advice.command(app.home, 'run', app.name)}`, or install again with another "
            "--bin-dir."
        ]
    if old and old.command and launcher_files.is_ours(app, old.command):
        before, after = os.path.dirname(old.command), os.path.dirname(command)
        if before != after:
            return [f"Its commands move to {after}, and are no longer in {before}."]
    return []


def _find_parts(app: App, old: State | None, lock: Lock, chosen: Mapping[str, str]) -> Parts:
    active = old.active if old else None
    runtime = reuse.find_intact(app, lock, active.runtime if active else None)
    components = {}
    missing = {}
    for name, component in choices.needed_components(lock, chosen, app.home).items():
        in_use = active.components.get(name) if active else None
        if found := copies.find_intact(app, name, component, in_use):
            components[name] = found
        else:
            missing[name] = component
    identifiers = {name: found.copy.identifier for name, found in components.items()}
    changes_components = active is not None and (bool(missing) or identifiers != active.components)
    are_active = (
        active is not None
        and runtime is not None
        and not changes_components
        and not virtual_environment.has_lost_its_python(runtime.runtime)
        and runtime.runtime.identifier == active.runtime
        and chosen == active.choices
    )
    return Parts(runtime, components, missing, changes_components, are_active)


def _next_previous(app: App, old: State | None, lock: Lock) -> Release | None:
    """Return the release that a rollback will go back to."""
    if old is None:
        return None
    active = old.active.lock
    is_same_core = lock.version == active.version and lock.archive.sha256 == active.archive.sha256
    is_purged = not os.path.isdir(app.runtime(old.active.runtime).folder)
    return old.previous if is_same_core or is_purged else old.active


def _action(
    switch: Switch, lock: Lock, chosen: Mapping[str, str], parts: Parts, *, changes_pin: bool
) -> Action:
    app, old = switch.app, switch.old
    if old is None or not old.installed:
        return "install"
    if lock != old.active.lock or chosen != old.active.choices:
        return "update"
    if old.move or not parts.are_active or not store.is_whole(app.store):
        return "repair"
    settings = (switch.command, switch.following, switch.data_paths)
    if changes_pin or settings != (old.command, old.following, old.data_paths):
        return "update"
    is_current = placements.are_current(app, old) and not takeover.find(app, lock, old.command)
    return "none" if is_current else "repair"
