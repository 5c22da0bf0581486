"""`rollback`: the previous version and the active one change places."""

from contextlib import ExitStack
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from strongroom.hosts import notify
from strongroom.installer import activation, guards
from strongroom.installer import install as installer
from strongroom.installer.activation import ProvenRelease, Switch
from strongroom.installer.chain import requirements, virtual_environment
from strongroom.installer.data import replacing, snapshots
from strongroom.installer.installed import last_check, locking, modes, running
from strongroom.installer.installed.entry_points import commands
from strongroom.installer.installed.running import Running
from strongroom.installer.installed.state import Following, Release, State
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import App, Store
from strongroom.installer.request import Options, Resolution
from strongroom.lifecycle import affected
from strongroom.lifecycle.affected import Affected
from strongroom.locks import versions
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import snapshot, trees
from strongroom.system.report import Reporter

if TYPE_CHECKING:
    from strongroom.hosts.status import HostStatus


_HOW_TO_REPAIR = "Run `strongroom rollback {name} --repair`, which fetches it again."


class Rollback(NamedTuple):
    """The command's options."""

    repair: bool  # Whether a damaged version is fetched again by its own lock.
    allow_withdrawn: bool
    with_data: bool
    takes_snapshot: bool
    dry_run: bool


class RolledBack(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    version: str
    previous: str
    recovery: str | None
    snapshot: str | None  # Of the data as the version that was left had it.
    replaced: list[Affected]  # With --with-data: what moves to the recovery copy.
    warnings: list[str]
    stopped: list[str]  # The processes that had to end, or would have to.
    running: list[Running]  # What goes on running afterwards.
    hosts: "list[HostStatus]"


def rollback(app: App, options: Rollback, reporter: Reporter) -> RolledBack:
    dry_run = options.dry_run
    with locking.locked_state(app, reporter, dry_run=dry_run) as old, ExitStack() as scratch:
        switch, wanted = _plan(app, old, options)
        replaced = []
        warnings: list[str] = []
        if options.with_data:
            source, warnings = _snapshot_of(app, wanted)
            staged = Store(source)
            if not dry_run:
                staged = Store(scratch.enter_context(trees.scratch_folder(app.folder)))
                snapshot.copy(source, staged.folder)
            planned, left_over = replacing.plan(app, old, staged, wanted.lock)
            switch = switch._replace(earlier_data=(staged, planned))
            replaced = affected.measure([app.store.folder, *(each.path for each in planned)])
            warnings += left_over
            reporter.warn_all(warnings)
        if not dry_run:
            modes.fix_runtimes(app)
        try:
            proven = activation.prove_again(app, wanted, _HOW_TO_REPAIR.format(name=app.name))
        except StrongroomError as error:
            if not options.repair and not (dry_run and isinstance(error, integrity.Fixable)):
                raise
            proven = None
        if dry_run:
            changes = old.active.components != wanted.components
            stopped = activation.would_stop(switch, wanted.lock, changes_components=changes)
            recovery_copy = taken = None
        else:
            proven = proven or _obtain_again(switch, wanted, reporter)
            if virtual_environment.has_lost_its_python(proven.runtime.runtime):
                virtual_environment.create(proven.runtime.runtime, wanted.lock, app.home)
            activated = activation.activate(switch, proven, reporter)
            wanted, stopped = activated.state.active, activated.stopped
            recovery_copy, taken = activated.recovery_copy, activated.snapshot
            warnings += activated.warnings
    return RolledBack(
        changed=True,
        dry_run=dry_run,
        name=app.name,
        version=wanted.lock.version,
        previous=old.active.lock.version,
        recovery=recovery_copy,
        snapshot=taken,
        replaced=replaced,
        warnings=warnings,
        stopped=stopped,
        running=running.running_versions(app, wanted.runtime, stopped),
        hosts=[] if dry_run else notify.tell_hosts(app, wanted.lock, (), reporter).statuses,
    )


def _snapshot_of(app: App, release: Release) -> tuple[str, list[str]]:
    """Return the path of the data as a release left it, and a warning if it was then running."""
    version = release.lock.version
    found = snapshots.left_by(app, release)
    if found is None:
        raise StrongroomError(
            "no_previous_version",
            f"There is no snapshot of the data as {app.name} {version} left it.",
            hint="Leave --with-data out, and restore a backup if you have one.",
        )
    path, about = found
    warning = f"{version} was running when this snapshot was taken, so check the data."
    return path, [] if about.is_consistent else [warning]


def _plan(app: App, old: State, options: Rollback) -> tuple[Switch, Release]:
    if not old.installed:
        raise app.not_installed()
    if old.previous is None:
        raise StrongroomError(
            "no_previous_version",
            f"{app.name} has no previous version to go back to.",
            hint=f"Run `strongroom update {app.name} --version V` for the one that you want, or "
            "install its own lock with --allow-downgrade.",
        )
    lock = old.previous.lock
    seen = last_check.load(app, old)
    reason = seen.withdrawals.get(lock.version) if seen else None
    if reason and not options.allow_withdrawn:
        hint = "To go back to it anyway, and hold it, add --allow-withdrawn."
        raise guards.withdrawn(app.name, lock.version, reason, hint)
    if not options.with_data:  # That version wrote the data that comes back.
        guards.require_readable_store(app, lock)
    requirements.require_met(lock, app.home)
    # That version may have another main command, which goes into the same folder.
    command = commands.paths_of(lock, old.command).get(lock.command_names[0])
    following = _following(old, lock.version, holds=bool(reason))
    switch = Switch(
        app,
        old,
        old.active,
        old.publisher,
        command,
        following,
        old.data_paths,
        options.takes_snapshot,
    )
    return switch, old.previous


def _following(old: State, version: str, *, holds: bool) -> Following:
    """Return what keeps the next update from undoing a rollback to this version."""
    before, left = old.following, old.active.lock.version
    passed_over = [each for each in before.rolled_back_from if each not in (version, left)]
    # A second rollback only undoes the first.
    is_back_up = version in before.rolled_back_from or versions.is_surely_lower(left, version)
    if left != version and not is_back_up:
        passed_over.append(left)
    return Following(before.channel, version if holds or before.held else None, tuple(passed_over))


def _obtain_again(switch: Switch, wanted: Release, reporter: Reporter) -> ProvenRelease:
    """Fetch a version again by its kept lock. It passes every check, but skips the guards."""
    assert switch.old
    app = switch.app
    options = Options(choices=wanted.choices, is_repair=True)
    offer = switch.old.offer_of(wanted)
    if offer is None:
        raise StrongroomError(
            "signature_invalid",
            f"No signature was kept for {app.name} {wanted.lock.version}, and a key is pinned.",
            hint="Install that version from its lock, with --allow-downgrade.",
        )
    admitted = installer.admit(app.home, offer, options, reporter, Resolution())
    # The plan's own switch is never made, so its warnings do not apply.
    return installer.obtain(
        installer.plan(app.home, admitted, options, Reporter(), Resolution()), reporter
    )
