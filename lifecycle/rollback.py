"""`rollback`: the previous version and the active one change places."""

from collections.abc import Mapping
from typing import Any, TypedDict

from strongroom.hosts import notify
from strongroom.installer import activation, guards
from strongroom.installer import install as installer
from strongroom.installer.activation import ProvenRelease, Switch
from strongroom.installer.chain import requirements, virtual_environment
from strongroom.installer.installed import commands, last_check, locking, modes, running
from strongroom.installer.installed import state as states
from strongroom.installer.installed.running import Running
from strongroom.installer.installed.state import Following, Release, State
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import App
from strongroom.installer.request import Options
from strongroom.locks import versions
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


class RolledBack(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    version: str
    previous: str
    recovery: str | None
    stopped: list[str]  # The processes that had to end, or would have to.
    running: list[Running]  # What goes on running afterwards.
    hosts: list[Mapping[str, Any]]


def rollback(app: App, reporter: Reporter, *, repair: bool, allow_withdrawn: bool) -> RolledBack:
    """With `repair`, a previous version that is damaged is fetched again by its own lock."""
    with locking.locked_state(app, reporter):
        switch, wanted = _plan(app, allow_withdrawn)
        modes.mend_runtimes(app)
        try:
            proven = _prove(app, wanted)
        except StrongroomError:
            if not repair:
                raise
            proven = _obtain_again(switch, wanted, reporter)
        if virtual_environment.has_lost_its_python(proven.runtime.runtime):
            virtual_environment.create(proven.runtime.runtime, proven.runtime.lock, app.home)
        activated = activation.activate(switch, proven, reporter)
    result = _describe(switch, activated.state.active, activated.stopped)
    result["recovery"] = activated.recovery_copy
    result["hosts"] = list(notify.tell_hosts(app, (), reporter).statuses)
    return result


def preview(app: App, *, repair: bool, allow_withdrawn: bool) -> RolledBack:
    switch, wanted = _plan(app, allow_withdrawn)
    assert switch.old
    try:
        _prove(app, wanted)
    except StrongroomError as error:
        if not repair and not isinstance(error, integrity.Mendable):
            raise
    changes_components = switch.old.active.components != wanted.components
    stopped = activation.would_stop(switch, wanted.lock, changes_components=changes_components)
    result = _describe(switch, wanted, stopped)
    result["dry_run"] = True
    return result


def _plan(app: App, allow_withdrawn: bool) -> tuple[Switch, Release]:
    old = states.require_installed(app)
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
    if reason and not allow_withdrawn:
        error = guards.withdrawn(app.name, lock.version, reason)
        error.hint = "To go back to it anyway, and hold it, add --allow-withdrawn."
        raise error
    guards.require_readable_store(app, lock)
    requirements.require_met(lock, app.home)
    # That version may have another main command, which goes into the same folder.
    command = commands.paths_of(lock, old.command).get(lock.command_names[0])
    following = _following(old, lock.version, holds=bool(reason))
    return Switch(app, old, old.active, old.publisher, command, following), old.previous


def _following(old: State, version: str, *, holds: bool) -> Following:
    """Return what keeps the next update from undoing a rollback to this version."""
    before, left = old.following, old.active.lock.version
    passed_over = [each for each in before.rolled_back_from if each not in (version, left)]
    # A second rollback only undoes the first.
    is_back_up = version in before.rolled_back_from or versions.is_surely_lower(left, version)
    if left != version and not is_back_up:
        passed_over.append(left)
    return Following(before.channel, version if holds or before.held else None, tuple(passed_over))


def _prove(app: App, wanted: Release) -> ProvenRelease:
    try:
        return activation.prove_again(app, wanted)
    except StrongroomError as error:
        error.hint = f"Run `strongroom rollback {app.name} --repair`, which fetches it again."
        raise


def _obtain_again(switch: Switch, wanted: Release, reporter: Reporter) -> ProvenRelease:
    """The lock was accepted once, so it passes the whole chain again, but not the guards."""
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
    admitted = installer.admit(app.home, offer, options, reporter)
    # The plan's own switch is never made, so its warnings do not apply.
    return installer.obtain(installer.plan(app.home, admitted, options, Reporter()), reporter)


def _describe(switch: Switch, release: Release, stopped: list[str]) -> RolledBack:
    assert switch.previous
    return RolledBack(
        changed=True,
        dry_run=False,
        name=switch.app.name,
        version=release.lock.version,
        previous=switch.previous.lock.version,
        recovery=None,
        stopped=stopped,
        running=running.running_versions(switch.app, release.runtime, stopped),
        hosts=[],
    )
