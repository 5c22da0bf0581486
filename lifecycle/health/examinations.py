"""Look at an app from every side. Nothing here writes."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from strongroom.hosts import status as host_status
from strongroom.hosts.known.registry import HOSTS
from strongroom.hosts.status import HostStatus
from strongroom.installer import guards
from strongroom.installer.chain import fetch, pythons, requirements, reuse, virtual_environment
from strongroom.installer.installed import last_check, modes, recovery
from strongroom.installer.installed import state as states
from strongroom.installer.installed.entry_points import commands, help_files, launcher_files
from strongroom.installer.installed.state import State
from strongroom.installer.launch import advice, integrity, store
from strongroom.installer.launch.home import App
from strongroom.installer.sources.known.registry import source_at
from strongroom.lifecycle.health import whereabouts
from strongroom.lifecycle.health.findings import Finding, problem, remark
from strongroom.lifecycle.updates import update
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.limits import describe_size
from strongroom.system.shell import scripts


def examine(app: App) -> tuple[list[Finding], list[HostStatus]]:
    findings: list[Finding] = []
    state = None
    with _as_finding(app, findings):
        state = states.require(app)
    if state is None:
        return findings, []
    examinations: list[Callable[[App, State], Iterator[Finding]]] = [whereabouts.examine]
    if state.installed:
        examinations += [_runtimes, _components, _requirements, _commands]
        examinations += [_virtual_environment, _help_files, _withdrawal]
    examinations += [_modes, _store, _recovery, _leftovers]
    for examination in examinations:
        with _as_finding(app, findings):
            findings.extend(examination(app, state))
    hosts = []
    with _as_finding(app, findings):
        hosts = host_status.survey(app, state)
    findings.extend(_hosts(app, hosts))
    return findings, hosts


@contextmanager
def _as_finding(app: App, findings: list[Finding]) -> Iterator[None]:
    """Record an examination's failure, so that one fault does not hide the others."""
    try:
        yield
    except StrongroomError as error:
        if error.code == "not_installed":
            raise
        hint = advice.for_home(error.hint, app.home)
        findings.append(problem(app, error.code, error.summary, hint))
    except PermissionError as error:
        message = f"{error.filename} cannot be read."
        findings.append(problem(app, "unreadable", message, advice.doctor_fix(app)))


def _changed_runtime(app: App, state: State, error: StrongroomError) -> Finding:
    """Say how to get a damaged runtime back, which depends on what is still within reach."""
    lock = state.active.lock
    message = f"{lock.version} has changed: {error.found}."
    offer = state.offer_of(state.active)
    source = source_at(state.publisher.source)
    has_source = not source.is_local or os.path.exists(source.address)
    has_core = offer is not None and (
        isinstance(error, integrity.OnlyAdded)
        or bool(fetch.sources_of(lock.archive, offer.location))
    )
    if isinstance(error, integrity.Fixable):
        fix = advice.doctor_fix(app)
    elif has_core or (has_source and state.publisher.is_recipe):
        fix = advice.command(app.home, "install", app.name)
    elif lock.updates or (has_source and not update.nowhere_to_look(state)):
        message += " The fix installs the version that is offered now."
        fix = advice.command(app.home, "update", app.name)
    else:
        fix = f"Get {app.name} again and install it, since {source.shown} no longer has it."
    return problem(app, "runtime_changed", message, fix)


def _runtimes(app: App, state: State) -> Iterator[Finding]:
    for release in state.releases:
        version = release.lock.version
        try:
            reuse.prove_again(app.runtime(release.runtime), release.lock)
        except StrongroomError as error:
            if release is state.active:
                yield _changed_runtime(app, state, error)
                continue
            message = f"{version}, which a rollback would bring back, has changed: {error.found}."
            fix = advice.doctor_fix(app)
            if not isinstance(error, integrity.Fixable):
                message += " Run the fix only if you need to go back."
                fix = advice.command(app.home, "rollback", app.name, "--repair")
            yield remark(app, "previous_changed", message, fix)


def _components(app: App, state: State) -> Iterator[Finding]:
    for name, identifier in state.active.components.items():
        try:
            integrity.require_every_digest(app.component(identifier))
        except StrongroomError as error:
            message = f"The component {name} is withheld from the app: {error.found}."
            fix = advice.command(app.home, "install", app.name)
            if isinstance(error, integrity.Fixable):
                fix = advice.doctor_fix(app)
            yield problem(app, "component_changed", message, fix)


def _requirements(app: App, state: State) -> Iterator[Finding]:
    for error in requirements.unmet(state.active.lock, app.home):
        message = f"It needs {error.expected}; found: {error.found}."
        yield problem(app, error.code, message, error.hint)


def _commands(app: App, state: State) -> Iterator[Finding]:
    if not launcher_files.are_usable(app):
        message = f"The launcher in {app.folder} is gone or broken."
        yield problem(app, "command_missing", message, advice.doctor_fix(app))
        return
    if scripts.could_be_native(app.run_script):
        message = "Its commands are shell scripts, which start more slowly than native ones."
        yield remark(app, "command_outdated", message, advice.doctor_fix(app))
    if state.command is None or commands.other_home_of(app, state.command):
        return
    for path in commands.paths_of(state.active.lock, state.command).values():
        if not commands.is_free(app, path):
            elsewhere = os.path.join(app.home, "bin")
            message = (
                f"{path} is now another program. The fix puts the app's commands elsewhere. Or "
                "move that file away, and leave --bin-dir out."
            )
            fix = advice.command(app.home, "install", app.name, "--bin-dir", elsewhere)
            yield problem(app, "command_missing", message, fix)
            return
        if not launcher_files.is_ours(app, path) or not scripts.is_runnable(path):
            message = f"{path} is gone or broken."
            yield problem(app, "command_missing", message, advice.doctor_fix(app))
            return
    python = scripts.python_of(state.command)
    if not os.access(python, os.X_OK):
        message = f"Its command's Python, {python}, is gone."
        yield problem(app, "interpreter_missing", message, advice.doctor_fix(app))
    if trouble := scripts.path_trouble(state.command):
        yield remark(app, "not_on_path", f"{trouble}.", scripts.path_fix(state.command))


def _virtual_environment(app: App, state: State) -> Iterator[Finding]:
    # Without any Python that fits, the requirements have said so.
    has_lost = virtual_environment.has_lost_its_python(app.runtime(state.active.runtime))
    if has_lost and pythons.find(state.active.lock, app.home):
        message = "The Python that it was installed with is gone."
        yield problem(app, "interpreter_missing", message, advice.doctor_fix(app))


def _help_files(app: App, state: State) -> Iterator[Finding]:
    missing = [
        path
        for path, target in help_files.wanted_links(app, state.active, state.command).items()
        if help_files.is_free(app, path) and not help_files.is_current(path, target)
    ]
    if missing:
        message = f"{missing[0]} is missing or out of date."
        yield remark(app, "help_missing", message, advice.doctor_fix(app))


def _withdrawal(app: App, state: State) -> Iterator[Finding]:
    check = last_check.load(app, state)
    version = state.active.lock.version
    if check and version in check.withdrawals:
        message = f"Its publisher has withdrawn {version}: {check.withdrawals[version]}"
        fix = advice.command(app.home, "update", app.name, "--channel", state.following.channel)
        yield remark(app, "withdrawn", message, fix)


def _hosts(app: App, statuses: list[HostStatus]) -> Iterator[Finding]:
    for each in statuses:
        host = HOSTS[each["host"]]
        register = advice.command(app.home, "install", app.name, "--host", host.name)
        if not each["checked"]:
            message = f"{host.title} was not checked, since `{host.name}` is not on PATH."
            yield remark(app, "host_not_checked", message, "Run this where it is on PATH.")
        elif each["problem"]:
            yield problem(app, "host_failed", each["problem"], each["fix"] or register)
        elif not each["registered"]:
            yield remark(app, "not_registered", f"{host.title} lacks the plugin.", register)
        elif not each["enabled"]:
            message = f"The plugin is disabled in {host.title}."
            yield remark(app, "plugin_disabled", message, f"Enable {each['plugin']} there.")
        elif not each["current"]:
            message = (
                f"{host.title} has another version's skills and hooks. Close its conversations "
                "before you run the fix."
            )
            yield remark(app, "plugin_outdated", message, register)
        elif each["hooks"] in ("untrusted", "modified"):
            message = f"{host.title} skips the plugin's hooks, which are {each['hooks']}."
            fix = f"In {host.title}, {host.how_to_review_hooks}."
            yield remark(app, f"hooks_{each['hooks']}", message, fix)


def _modes(app: App, _state: State) -> Iterator[Finding]:
    if loose := modes.open_to_others(app):
        more = f" and {len(loose) - 1} more" if len(loose) > 1 else ""
        message = f"Other users have rights to {loose[0]}{more}."
        yield problem(app, "loose_modes", message, advice.doctor_fix(app))
    if closed := modes.closed_to_owner(app):
        message = f"Its owner may not read and write {closed[0]}."
        yield problem(app, "unreadable", message, advice.doctor_fix(app))


def _store(app: App, state: State) -> Iterator[Finding]:
    if store.swap_is_pending(app):
        message = "A restore or reset was interrupted. The next launch or change finishes it."
        yield problem(app, "interrupted_swap", message, advice.doctor_fix(app))
    elif state.installed and not store.is_whole(app.store):
        message = (
            f"{app.store.folder} is missing a folder. The fix makes an empty one, so restore any "
            "backup afterwards."
        )
        yield problem(app, "store_missing", message, advice.command(app.home, "install", app.name))
    elif state.installed:
        guards.require_readable_store(app, state.active.lock)


def _leftovers(app: App, _state: State) -> Iterator[Finding]:
    for path in trees.scratch_in(app.folder):
        message = "A command is running, or left this behind. It may hold another user's files."
        yield remark(app, "leftover", f"{path}: {message}", advice.doctor_fix(app))


def _recovery(app: App, _state: State) -> Iterator[Finding]:
    if copies := recovery.copies(app):
        size = describe_size(sum(copy["size"] for copy in copies))
        message = (
            f"{len(copies)} recovery {'copy takes' if len(copies) == 1 else 'copies take'} "
            f"{size} in {app.recovery}."
        )
        token = f"DELETE-{app.name.upper()}"
        fix = advice.command(app.home, "prune", app.name, "--confirm", token)
        yield remark(app, "recovery_copies", message, fix)
