"""`install`: install from any SOURCE, building it first if it is a recipe, and tell the hosts."""

from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from strongroom.hosts import notify
from strongroom.installer import activation
from strongroom.installer import install as installer
from strongroom.installer.data import paths
from strongroom.installer.install import Plan
from strongroom.installer.installed import last_check, locking, running
from strongroom.installer.installed import state as states
from strongroom.installer.installed.entry_points import commands, help_files
from strongroom.installer.installed.running import Running
from strongroom.installer.launch.home import App, Runtime
from strongroom.installer.request import Options, Resolution
from strongroom.installer.sources.source import Offer
from strongroom.lifecycle.finding import InstallRequest
from strongroom.locks.index import STABLE
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter
from strongroom.system.shell import scripts

if TYPE_CHECKING:
    from strongroom.hosts.status import HostStatus


class Unmade(NamedTuple):
    name: str
    version: str
    note: str


class Installed(TypedDict):
    changed: bool
    dry_run: bool
    action: str  # One of install, update, repair and none.
    name: str
    version: str
    previous: str | None
    was: str | None  # The version that was active before. New options alone leave it as it is.
    channel: str
    held: str | None
    withdrawn: str | None  # The publisher's reason, if this version is withdrawn.
    was_withdrawn: bool  # Whether the version in `was` is withdrawn.
    executable: str | None
    prefix: str | None  # For a plain copy.
    data_dir: str | None  # A plain copy has none.
    data_paths: list[str]  # Those that are declared or named.
    command: str | None  # The main one.
    commands: dict[str, str]  # Each one's path, by its name.
    man_pages: list[str]
    completions: list[str]
    path_advice: str | None
    recovery: str | None
    snapshot: str | None  # Of the data, from before the version changed.
    stopped: list[str]  # The processes that had to end, or would have to.
    running: list[Running]  # What goes on running afterwards.
    checks: list[str]
    pinned_key: str | None  # The key that came with the release, if this install pins it.
    vouched_by: list[str] | None  # None unless its lock was made here, of a release with none.
    options: dict[str, str]
    offered: dict[str, list[str]]
    notes: dict[str, str]  # The publisher's, by version, for each that an update passes.
    self_command: str | None  # Such as "demo self".
    hosts: "list[HostStatus]"
    warnings: list[str]


def remember_check(home: str, options: Options, resolution: Resolution) -> None:
    """Keep what the site of an app that is here has said, whatever becomes of the install."""
    index, check = resolution.site_index, resolution.check
    if index is None or check is None:
        return
    app = App(home, index.name)
    state = options.state_of(app)
    if state is None:
        return
    # Another publisher's site has no say until the guards have let it in.
    if check.metadata:
        is_its_own = state.publisher.key in [key.text for key in check.metadata.keys]
    else:
        is_its_own = options.updating is not None and state.publisher.key is None
    if is_its_own:
        with (
            suppress(OSError),
            locking.locked_state(app, Reporter()) as state,
        ):  # It may be read-only.
            last_check.save_unless_older(app, state, check)


def install(request: InstallRequest, reporter: Reporter, *, dry_run: bool) -> Installed:
    if dry_run and (unmade := unmade_lock(request)):
        reporter.note(unmade.note)
        return describe_unmade(App(request.home, unmade.name), unmade.version)
    if dry_run:
        planned = plan(request, reporter)
        parts, stopped = planned.parts, []
        if planned.action != "none":
            stopped = activation.would_stop(
                planned.switch, planned.admitted.lock, changes_components=parts.changes_components
            )
        runtime = parts.runtime.runtime if parts.runtime else None
        return {**_describe(planned, request.resolution, runtime, stopped), "dry_run": True}

    remember_check(request.home, request.options, request.resolution)
    with offered(request, reporter) as (offer, build_warnings):
        outcome = installer.install(
            request.home, offer, request.options, reporter, request.resolution
        )
    app, activated = outcome.plan.switch.app, outcome.activated
    active = activated.state.active
    hosts = notify.tell_hosts(app, active.lock, request.hosts, reporter)
    result = _describe(
        outcome.plan, request.resolution, app.runtime(active.runtime), activated.stopped
    )
    result["changed"] = result["changed"] or any(host["changed"] for host in hosts.statuses)
    result["recovery"] = activated.recovery_copy
    result["snapshot"] = activated.snapshot
    result["checks"] = outcome.checks
    result["hosts"] = hosts.statuses
    result["warnings"] = [*build_warnings, *outcome.warnings, *hosts.warnings]
    return result


def plan(request: InstallRequest, reporter: Reporter) -> Plan:
    with offered(request, reporter) as (offer, build_warnings):
        admitted = installer.admit(
            request.home, offer, request.options, reporter, request.resolution
        )
        planned = installer.plan(
            request.home, admitted, request.options, reporter, request.resolution
        )
    return planned._replace(warnings=[*build_warnings, *planned.warnings])


def unmade_lock(request: InstallRequest) -> Unmade | None:
    """Describe a lock that only a build or a download could show, since a plan does neither."""
    target = request.target
    if isinstance(target, Offer):
        return None
    from strongroom.lifecycle.upstream.apps import UnpinnedRelease

    if isinstance(target, UnpinnedRelease):
        asset = next(iter(target.assets.values()))
        note = f"A dry run does not download {asset}, so it was not checked."
        return Unmade(target.request.name, target.release.version, note)
    from strongroom.release import pack

    for_here = pack.target_for_here(target)
    if request.binary or not (for_here.build or for_here.project):
        return None
    note = "A dry run does not run the recipe's build, so the core was not checked."
    return Unmade(target.name, target.version, note)


def offered(
    request: InstallRequest, reporter: Reporter
) -> AbstractContextManager[tuple[Offer, list[str]]]:
    """Make the lock if need be. The result yields it, with the warnings from making it."""
    target = request.target
    if not isinstance(target, Offer):
        from strongroom.lifecycle.upstream import apps

        if not isinstance(target, apps.UnpinnedRelease):
            from strongroom.release import pack

            return pack.built_for_here(target, request.binary, reporter)
        if not request.binary:
            return apps.pinned(target, request.home, reporter)
    elif not request.binary:
        return nullcontext((target, []))
    raise StrongroomError("usage", "--binary goes with a recipe.", hint="Name one as SOURCE.")


def _describe(
    planned: Plan, resolution: Resolution, runtime: Runtime | None, stopped: list[str]
) -> Installed:
    lock = planned.admitted.lock
    switch = planned.switch
    provenance = planned.admitted.offer.provenance
    was = switch.old.active.lock.version if switch.old else None
    withdrawals = resolution.check.withdrawals if resolution.check else {}
    return Installed(
        changed=planned.action != "none",
        dry_run=False,
        action=planned.action,
        name=lock.name,
        version=lock.version,
        previous=switch.previous.lock.version if switch.previous else None,
        was=was,
        channel=switch.following.channel,
        held=switch.following.held,
        withdrawn=withdrawals.get(lock.version),
        was_withdrawn=was in withdrawals,
        executable=runtime.path_of(lock.executable.path) if runtime else None,
        prefix=None,
        data_dir=switch.app.store.data,
        data_paths=paths.declared_and_named(lock, switch.data_paths),
        command=switch.command,
        commands=commands.paths_of(lock, switch.command),
        man_pages=list(help_files.man_pages(lock, switch.command)),
        completions=list(help_files.completions(lock, switch.command)),
        path_advice=scripts.path_advice(switch.command) if switch.command else None,
        recovery=None,
        snapshot=None,
        stopped=stopped,
        running=running.running_versions(
            switch.app, runtime.identifier if runtime else None, stopped
        ),
        checks=list(planned.admitted.checks),
        pinned_key=switch.publisher.key if planned.pins_first_use_key else None,
        vouched_by=list(provenance.by) if provenance else None,
        options=dict(planned.choices),
        offered={name: list(option.choices) for name, option in lock.options.items()},
        notes=notes_since(switch.old.active.lock.version, lock.version, resolution)
        if switch.old
        else {},
        self_command=lock.self_command and f"{lock.command_names[0]} {lock.self_command}",
        hosts=[],
        warnings=planned.warnings,
    )


def notes_since(old: str, new: str, resolution: Resolution) -> dict[str, str]:
    return resolution.site_index.notes_since(old, new) if resolution.site_index else {}


def describe_unmade(app: App, version: str) -> Installed:
    old = states.load(app)
    return Installed(
        changed=True,
        dry_run=True,
        action="update" if old and old.installed else "install",
        name=app.name,
        version=version,
        previous=old.active.lock.version if old else None,
        was=old.active.lock.version if old else None,
        channel=old.following.channel if old else STABLE,
        held=None,
        withdrawn=None,
        was_withdrawn=False,
        executable=None,
        prefix=None,
        data_dir=app.store.data,
        data_paths=[],
        command=None,
        commands={},
        man_pages=[],
        completions=[],
        path_advice=None,
        recovery=None,
        snapshot=None,
        stopped=[],
        running=running.running_versions(app, None),
        checks=[],
        pinned_key=None,
        vouched_by=None,
        options={},
        offered={},
        notes={},
        self_command=None,
        hosts=[],
        warnings=[],
    )
