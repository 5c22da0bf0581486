"""`install`: install from any SOURCE, building it first if it is a recipe, and tell the hosts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, TypedDict

from strongroom.hosts import notify
from strongroom.installer import activation
from strongroom.installer import install as installer
from strongroom.installer.install import Plan
from strongroom.installer.installed import commands, help_files, last_check, locking, running
from strongroom.installer.installed import state as states
from strongroom.installer.installed.running import Running
from strongroom.installer.launch.home import App
from strongroom.installer.request import Listing, Options
from strongroom.installer.sources.source import Offer
from strongroom.lifecycle.finding import Request
from strongroom.locks.index import STABLE
from strongroom.system import scripts
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter

UNTOUCHED = "Whatever was installed is still active, and its data is as it was."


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
    executable: str | None
    data_dir: str
    command: str | None  # The main one.
    commands: dict[str, str]  # Each one's path, by its name.
    man_pages: list[str]
    completions: list[str]
    path_advice: str | None
    recovery: str | None
    stopped: list[str]  # The processes that had to end, or would have to.
    running: list[Running]  # What goes on running afterwards.
    checks: list[str]
    pinned_key: str | None  # The key that came with the release, if this install pins it.
    vouched_by: list[str] | None  # None unless its lock was made here, of a release with none.
    options: dict[str, str]
    offered: dict[str, list[str]]
    hosts: list[Mapping[str, Any]]
    warnings: list[str]


def remember_check(request: Request) -> None:
    """Keep what the site of an app that is here has said, whatever becomes of the install."""
    if request.listing is None:
        return
    app, check = App(request.home, request.listing.index.name), request.listing.check
    state = states.load(app)
    if state is None:
        return
    # Another publisher's site has no say until the guards have let it in.
    if check.metadata:
        is_its_own = state.publisher.key in [key.text for key in check.metadata.keys]
    else:
        is_its_own = request.options.updating is not None and state.publisher.key is None
    if is_its_own:
        with (
            suppress(OSError),
            locking.locked_state(app, Reporter()) as state,
        ):  # It may be read-only.
            last_check.save_unless_older(app, state, check)


def install(request: Request, reporter: Reporter) -> Installed:
    remember_check(request)
    with _offered(request, reporter) as (offer, options, build_warnings):
        outcome = installer.install(request.home, offer, options, reporter, request.listing)
    app = outcome.plan.switch.app
    hosts = notify.tell_hosts(app, request.hosts, reporter)
    result = _describe(outcome.plan, request.listing)
    result["changed"] = result["changed"] or any(host["changed"] for host in hosts.statuses)
    result["executable"] = outcome.activated.state.active.executable(app)
    result["recovery"] = outcome.activated.recovery_copy
    result["stopped"] = outcome.activated.stopped
    result["running"] = running.running_versions(
        app, outcome.activated.state.active.runtime, result["stopped"]
    )
    result["checks"] = outcome.checks
    result["hosts"] = list(hosts.statuses)
    result["warnings"] = [*build_warnings, *outcome.warnings, *hosts.warnings]
    return result


def preview(request: Request, reporter: Reporter) -> Installed:
    """Describe the plan of an install, for a dry run."""
    if unmade := unmade_lock(request):
        reporter.note(unmade.note)
        return _describe_unmade(App(request.home, unmade.name), unmade.version)
    planned = plan(request, reporter)
    parts = planned.parts
    result = _describe(planned, request.listing)
    result["dry_run"] = True
    if planned.action != "none":
        result["stopped"] = activation.would_stop(
            planned.switch, planned.admitted.lock, changes_components=parts.changes_components
        )
    next_runtime = parts.runtime.runtime.identifier if parts.runtime else None
    result["running"] = running.running_versions(
        planned.switch.app, next_runtime, result["stopped"]
    )
    return result


def plan(request: Request, reporter: Reporter) -> Plan:
    with _offered(request, reporter) as (offer, options, build_warnings):
        admitted = installer.admit(request.home, offer, options, reporter, request.listing)
        planned = installer.plan(request.home, admitted, options, reporter, request.listing)
    return planned._replace(warnings=[*build_warnings, *planned.warnings])


def unmade_lock(request: Request) -> Unmade | None:
    """Describe a lock that only a build or a download could show, since a plan does neither."""
    if request.upstream and not request.upstream.kept:
        asset = next(iter(request.upstream.assets.values()))
        note = f"A dry run does not download {asset}, so it was not checked."
        return Unmade(request.upstream.name, request.upstream.version, note)
    if request.recipe is None or request.binary:
        return None
    from strongroom.release import pack

    if not pack.target_for_here(request.recipe).build:
        return None
    note = "A dry run does not run the recipe's build, so the core was not checked."
    return Unmade(request.recipe.name, request.recipe.version, note)


@contextmanager
def _offered(request: Request, reporter: Reporter) -> Iterator[tuple[Offer, Options, list[str]]]:
    """Yield the lock to install, the options for it, and the warnings from making that lock."""
    if request.recipe:
        from strongroom.release import pack

        with pack.built_for_here(request.recipe, request.binary, reporter) as built:
            yield built.offer, request.options._replace(archive=built.core), built.warnings
    elif request.binary:
        raise StrongroomError("usage", "--binary goes with a recipe.", hint="Name one as SOURCE.")
    elif request.upstream:
        from strongroom.lifecycle import upstream

        with upstream.pinned(request.upstream, request.home, reporter) as offered:
            yield offered
    else:
        assert request.offer
        for warning in request.warnings:
            reporter.warn(warning)
        yield request.offer, request.options, list(request.warnings)


def _describe(planned: Plan, listing: Listing | None) -> Installed:
    lock = planned.admitted.lock
    switch = planned.switch
    vouched = planned.admitted.offer.vouched
    executable = None
    if planned.parts.runtime:
        executable = planned.parts.runtime.runtime.path_of(lock.executable.path)
    return Installed(
        changed=planned.action != "none",
        dry_run=False,
        action=planned.action,
        name=lock.name,
        version=lock.version,
        previous=switch.previous.lock.version if switch.previous else None,
        was=switch.old.active.lock.version if switch.old else None,
        channel=switch.following.channel,
        held=switch.following.held,
        withdrawn=listing.check.withdrawals.get(lock.version) if listing else None,
        executable=executable,
        data_dir=switch.app.store.data,
        command=switch.command,
        commands=commands.paths_of(lock, switch.command),
        man_pages=list(help_files.man_pages(lock, switch.command)),
        completions=list(help_files.completions(lock, switch.command)),
        path_advice=scripts.path_advice(switch.command) if switch.command else None,
        recovery=None,
        stopped=[],
        running=[],
        checks=list(planned.admitted.checks),
        pinned_key=switch.publisher.key if planned.pins_first_use_key else None,
        vouched_by=list(vouched.by) if vouched else None,
        options=dict(planned.choices),
        offered={name: list(option.choices) for name, option in lock.options.items()},
        hosts=[],
        warnings=planned.warnings,
    )


def _describe_unmade(app: App, version: str) -> Installed:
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
        executable=None,
        data_dir=app.store.data,
        command=None,
        commands={},
        man_pages=[],
        completions=[],
        path_advice=None,
        recovery=None,
        stopped=[],
        running=running.running_versions(app, None),
        checks=[],
        pinned_key=None,
        vouched_by=None,
        options={},
        offered={},
        hosts=[],
        warnings=[],
    )
