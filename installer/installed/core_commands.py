"""Run one of the core's `[data]` commands, such as `stop`, without the launcher's locks."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from strongroom.installer.installed import running
from strongroom.installer.installed.state import Release
from strongroom.installer.launch import environment, integrity, writable
from strongroom.installer.launch.environment import Workspace
from strongroom.installer.launch.home import App
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.subprocesses import process


def run(
    app: App,
    release: Release,
    arguments: Sequence[str],
    workspace: Workspace,
    seconds: float,
    more_variables: Mapping[str, str] | None = None,
) -> process.Finished:
    runtime = app.runtime(release.runtime)
    plan = integrity.require_intact_for_launch(runtime)
    if os.path.isdir(app.store.folder):
        writable.connect(app, runtime, plan)
    # These commands must be quick, so they get no components, as hooks get none.
    core = environment.for_core(runtime, plan, workspace, release.choices, {})
    with process.Child(
        [*core.line, *arguments],
        environment={**core.environment(os.environ), **(more_variables or {})},
        folder=app.folder,
        seconds=seconds,
        own_name=core.own_name(),
    ) as child:
        return child.finish()


def ask_to_stop(app: App, release: Release, *, is_purging: bool = False) -> None:
    """Run the core's `stop`, if it has one. What counts is whether its locks come free.

    In a purge, it may also take back what it has put outside its store.
    """
    if not release.lock.data.stop:
        return
    workspace = Workspace(app.store, app.store_lock, app.transient)
    told = {"STRONGROOM_PURGING": "1", "STRONGROOM_HOOK": app.hook_script} if is_purging else {}
    with suppress(StrongroomError, OSError, process.OverLimit):
        run(app, release, release.lock.data.stop, workspace, limits.PROBE_SECONDS, told)


def would_stop(app: App, release: Release) -> list[str]:
    """List the processes that the core's `stop` would end now."""
    return running.store_users(app) if release.lock.data.stop else []


def require_success(
    app: App, release: Release, arguments: Sequence[str], workspace: Workspace, seconds: float
) -> None:
    try:
        done = run(app, release, arguments, workspace, seconds)
    except process.OverLimit as error:
        failure = str(error)
    else:
        if done.exit_code == 0:
            return
        failure = f"exit code {done.exit_code}, and {done.output_tail()!r}"
    raise StrongroomError(
        "core_failed",
        f"{app.name}, run with {list(arguments)}, failed.",
        expected="exit code 0",
        found=failure,
        hint="Fix what it reports, then run the command again.",
    )
