"""Check the active runtime, mark it as in use, and become its core.

Every launch pays for this module's imports. It writes nothing on stdout.
"""

import os
import sys

from strongroom.installer.launch import environment, integrity, invocation, notices, store
from strongroom.installer.launch.home import App, Runtime, resolve_home
from strongroom.installer.launch.native_plan import Caller, NativePlan
from strongroom.system import limits
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import files, records
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.native import programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from strongroom.installer.launch.shapes import ActiveRelease, LaunchPlan, Program

REFUSED = 126


def main(
    command: str | None, home: str, name: str, *arguments: str, caller: Caller | None = None
) -> int:
    """Start one of an app's commands, or its executable. This returns only if that failed."""
    if command:
        _warn_of_another_home(home, name)
    app = App(home, name)
    try:
        with ErrorContext(f"{name} was not started, and its data is as it was."):
            if command and arguments and _self_word(_active_release(app), command) == arguments[0]:
                from strongroom.installer.launch import self_command

                return self_command.run(app, command, arguments[0], list(arguments[1:]))
        launch(app, command, list(arguments), caller=caller)
    except StrongroomError as error:
        say_refusal(error, home)
        return exit_code(error)
    except KeyboardInterrupt:
        return 130
    return REFUSED


def _self_word(active: "ActiveRelease", command: str | None) -> str | None:
    """Return the first argument that leads to Strongroom. Only the main command has one."""
    return active["self_command"] if command and command == active["command"] else None


def say_refusal(error: StrongroomError, home: str) -> None:
    try:
        from strongroom.installer.launch import advice

        hint = advice.for_home(error.hint, home)
    except OSError:  # The process may open no more files.
        hint = error.hint
    print(f"strongroom: {error.message}\nNext: {hint}", file=sys.stderr)


def _warn_of_another_home(home: str, name: str) -> None:
    """Warn if STRONGROOM_HOME has this app too, since a command always uses its own home."""
    if _has_chosen_another_home(home) and os.path.isfile(App(resolve_home(None), name).state):
        print(
            f"strongroom: this uses the data in {home}, not the data in STRONGROOM_HOME. "
            f"See `strongroom doctor {name}`.",
            file=sys.stderr,
        )


def hook(home: str, name: str, *arguments: str, caller: Caller | None = None) -> int:
    """Start an app as a hook, which must not disturb its caller or keep it waiting."""
    try:  # noqa: SIM105 - contextlib is slow to import
        launch(App(home, name), None, list(arguments), is_hook=True, caller=caller)
    except (StrongroomError, KeyboardInterrupt):
        pass
    return 0


def exit_code(error: StrongroomError) -> int:
    return error.exit_code if error.code in ("not_installed", "busy") else REFUSED


def launch(
    app: App,
    command: str | None,
    arguments: list[str],
    *,
    is_hook: bool = False,
    caller: Caller | None = None,
) -> None:
    with ErrorContext(f"{app.name} was not started, and its data is as it was."):
        active, runtime, plan = _lock_active_release(app, is_hook)
        program = _program_of(app, plan, command)
        _require_usable_store(app, plan)
        if "writable" in plan:
            from strongroom.installer.launch import writable

            writable.connect(app, runtime, plan)
        # A hook must start quickly, so it does without components and their checks.
        used = {} if is_hook else active["components"]
        components = _lock_components(app, used)
        workspace = environment.Workspace(app.store, app.store_lock, app.transient)
        folders = {name: each.files for name, each in components.items()}
        core = environment.for_core(runtime, plan, workspace, active["choices"], folders, program)
        core.variables |= {"STRONGROOM_RUN": app.run_script, "STRONGROOM_HOOK": app.hook_script}
        host = os.environ.get("STRONGROOM_HOST", "")
        if host or is_hook:
            arguments = [invocation.real_word(word) for word in arguments]
        if host.isalnum():
            _mark_conversation(app, host)
        is_users = command is not None and not host
        has_written = is_users and notices.tell(app, active)

        def add_conditions(native: NativePlan) -> bool:
            if has_written:
                return False  # Its stamps would have to settle first, which delays the launch.
            if host or len(components) < len(used) or _has_chosen_another_home(app.home):
                return False
            _add_conditions(native, app, plan, runtime, list(components.values()))
            if word := _self_word(active, command):
                native.require_other_first_argument(word)
            if is_users:
                notices.add_conditions(native, app, active)
            _require_usable_store(app, plan)
            if "writable" in plan:  # A save must not slip in between the links and their stamps.
                writable.connect(app, runtime, plan)
            return _active_release(app) == active

        # Through a link of another name, only a command acts by that name.
        core.run(
            arguments, None if caller and caller.alias and not command else caller, add_conditions
        )


def _add_conditions(
    native: NativePlan, app: App, plan: "LaunchPlan", runtime: Runtime, components: list[Runtime]
) -> None:
    """Record the locks that this launch took, and everything that its decisions relied on."""
    native.require_unset_or("STRONGROOM_HOME", os.environ.get("STRONGROOM_HOME") or app.home)
    native.require_unset_or("STRONGROOM_HOST", "")
    native.require_no_argument_with(invocation.HEX_PREFIX)
    for component in components:
        native.share_lock(component.use_lock)
    if plan["locking"] != "core":
        native.pass_gate(app.store_gate)
        native.share_lock(app.store_lock)
    native.require_missing(app.swap_intent)
    # A folder's stamp also shows that a link has taken the place of something in it.
    native.require_as_now(app.folder, app.state, app.launcher, app.store.folder, app.store.marker)
    own_folders = (os.path.dirname(app.folder), app.runtimes, app.recovery)
    for folder in filter(os.path.lexists, (*own_folders, app.store.data, app.store.custody)):
        native.require_own_folder(folder)
    for each in (runtime, *components):
        native.require_intact(each)


def _has_chosen_another_home(home: str) -> bool:
    return bool(os.environ.get("STRONGROOM_HOME")) and resolve_home(None) != os.path.realpath(home)


def _program_of(app: App, plan: "LaunchPlan", command: str | None) -> "Program":
    commands = plan.get("commands", {})
    if command is not None and command in commands:
        return commands[command]
    if command is None or command == app.name:
        return plan
    raise StrongroomError(
        "not_installed",
        f"The active version of {app.name} has no command named {command}.",
        hint=f"See its commands with `strongroom status {app.name}`.",
    )


def _lock_active_release(app: App, is_hook: bool) -> "tuple[ActiveRelease, Runtime, LaunchPlan]":
    """Lock the active runtime and the store, starting again if a command moved them meanwhile."""
    while True:
        active = _active_release(app)
        store.finish_swap(app)
        runtime = app.runtime(active["runtime"])
        locks = []
        try:
            if files.is_real_folder(runtime.folder):
                locks.append(runtime.lease())
            plan = integrity.require_intact_for_launch(runtime)
        except (StrongroomError, FileNotFoundError):
            if _active_release(app) == active:
                raise
            for lock in locks:
                lock.release()
            continue
        if plan["locking"] != "core":
            locks.append(_share_store(app, is_hook))
        if _active_release(app) == active and not store.swap_is_pending(app):
            for lock in locks:
                lock.keep_for_core()
            return active, runtime, plan
        for lock in locks:
            lock.release()


def _lock_components(app: App, used: dict[str, str]) -> dict[str, Runtime]:
    """Lease and check the components. A changed one is left out, as the core can do without."""
    intact = {}
    for name, identifier in used.items():
        component, lease = app.component(identifier), None
        try:
            lease = component.lease()
            integrity.require_intact_for_launch(component)
        except (StrongroomError, OSError):
            if lease:
                lease.release()
        else:
            lease.keep_for_core()
            intact[name] = component
    return intact


def _mark_conversation(app: App, host: str) -> None:
    """Let an update see that this host has a conversation open, which it could disturb."""
    lock = FileLock(app.conversation_lock(host))
    lock.acquire(shared=True)
    lock.keep_for_core()


def _active_release(app: App) -> "ActiveRelease":
    state = app.read_state()
    try:
        if state is None or not state["installed"]:
            raise app.not_installed()
        active = state["active"]
        return {
            "runtime": str(active["runtime"]),
            "choices": active.get("choices", {}),
            "components": active.get("components", {}),
            "version": active["lock"]["version"],
            "command": os.path.basename(state["command"] or "").removesuffix(programs.SUFFIX)
            or None,
            "self_command": active["lock"].get("self_command"),
            "update_notice": "update_notice" in active["lock"],
        }
    except (KeyError, TypeError, AttributeError):
        raise records.damaged(app.state) from None


def _share_store(app: App, is_hook: bool) -> FileLock:
    """Take the store's lock through its gate, which a command that needs it alone closes."""
    gate = FileLock(app.store_gate)
    if not gate.acquire(shared=True, seconds=limits.HOOK_WAIT_SECONDS):
        if is_hook:
            raise StrongroomError("busy", f"{app.name} is in use.", hint="Try again.")
        if os.isatty(2):
            print(f"strongroom: waiting for work on the store of {app.name}", file=sys.stderr)
        gate.acquire(shared=True)
    lock = FileLock(app.store_lock)
    lock.acquire(shared=True)
    gate.release()
    return lock


def _require_usable_store(app: App, plan: "LaunchPlan") -> None:
    if not store.is_whole(app.store):
        raise StrongroomError(
            "state_damaged",
            f"The store of {app.name} is missing from {app.store.folder}.",
            hint=f"Run `strongroom restore {app.name} --backup FILE`, or "
            f"`strongroom install {app.name}` for an empty store.",
        )
    marked = store.marked_format(app.store)
    if marked is not None and marked not in plan["reads"]:
        raise StrongroomError(
            "store_format",
            f"This version of {app.name} cannot read its store.",
            expected=f"a format among {plan['reads']}",
            found=f"format {marked}",
            hint="Install a version that reads that format.",
        )
    if marked is None or marked < plan["writes"]:
        store.raise_marker(app.store, plan["writes"])
