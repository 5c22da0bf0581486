"""Whether what the user types works on this home's data, or on another home's."""

import os
from collections.abc import Iterator

from strongroom.installer.installed.entry_points import commands, launcher_files
from strongroom.installer.installed.state import State
from strongroom.installer.launch import advice
from strongroom.installer.launch.home import App, resolve_home
from strongroom.lifecycle.health.findings import Finding, problem, remark
from strongroom.system import machine
from strongroom.system.native import programs
from strongroom.system.report import Reporter
from strongroom.system.shell import scripts
from strongroom.system.shell.scripts import shell


def examine(app: App, state: State) -> Iterator[Finding]:
    if state.move:
        message = (
            f"This home was moved or copied from {state.move.former_home}. Its commands and "
            "plugins may still lead there, and so may Git hooks or scripts that name that path."
        )
        yield problem(app, "home_moved", message, advice.doctor_fix(app))
    if state.installed:
        yield from _command_of_another_home(app, state)


def warnings(app: App, state: State) -> list[str]:
    return [f"{found['message']} To fix it: {found['fix']}" for found in examine(app, state)]


def warn(app: App, state: State, reporter: Reporter) -> list[str]:
    """Warn if the user's commands work on another home's data, and return those warnings."""
    found = warnings(app, state)
    reporter.warn_all(found)
    return found


def _command_of_another_home(app: App, state: State) -> Iterator[Finding]:
    if state.command and launcher_files.is_ours(app, state.command):
        return
    name = state.active.lock.command_names[0]
    usual = scripts.path_in(machine.user_command_folder(), name)
    for path in filter(None, (state.command, programs.find(name), usual)):
        if other_home := commands.other_home_of(app, path):
            message = (
                f"{path} works on the data in {other_home}, not on this home's. That home keeps "
                "its data if you hand the command over."
            )
            # A second home without a command is fine, unless the user takes it for the first.
            is_expected_here = path == state.command or app.home == resolve_home(None)
            kind = problem if is_expected_here else remark
            fix = _hand_over(App(other_home, app.name), app, os.path.dirname(path))
            yield kind(app, "command_of_another_home", message, fix)
            return


def _hand_over(other: App, app: App, bin_dir: str) -> str:
    flags = ["--remove-marketplace"] if os.path.lexists(other.marketplace) else []
    uninstall = advice.command(other.home, "uninstall", app.name, *flags)
    install = advice.command(app.home, "install", app.name, "--bin-dir", bin_dir)
    return shell.one_after_another(uninstall, install)
