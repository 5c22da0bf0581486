"""The command that an install script runs: `install`, then PATH, then a short ending."""

import os
from argparse import ArgumentParser, Namespace

from strongroom import api
from strongroom.commands.user import install
from strongroom.installer.launch import advice
from strongroom.installer.launch.home import resolve_home
from strongroom.installer.plain import prefix, tree
from strongroom.lifecycle.install import Installed
from strongroom.system import machine
from strongroom.system.shell import scripts, user_path
from strongroom.system.shell.scripts import shell

failure = install.failure


def add_options(parser: ArgumentParser) -> None:
    install.add_options(parser)
    parser.add_argument(
        "--no-modify-path",
        action="store_true",
        help="leave PATH and your shell's start-up files as they are",
    )


def add_to_path(options: Namespace, reporter: api.Reporter) -> None:
    """Put the usual folder of commands on PATH for new shells, unless the options rule that out."""
    has_chosen_a_place = options.prefix or options.bin_dir or options.home
    if has_chosen_a_place or options.no_modify_path or options.dry_run:
        return
    try:
        added = user_path.add()
    except OSError as error:
        reporter.warn(f"PATH could not be changed: {error.strerror}.")
        return
    if added:
        reporter.note(f"Added {machine.user_command_folder()} to PATH in {', '.join(added)}")


def run(options: Namespace, reporter: api.Reporter) -> Installed:
    result = install.run(options, reporter)
    command = result["command"]
    if command and os.path.dirname(command) == machine.user_command_folder():
        add_to_path(options, reporter)
        result["path_advice"] = scripts.path_advice(command)
    return result


def render(result: Installed, home: str) -> str:
    text, name = install.render(result, home), result["name"]
    if result["dry_run"]:
        return text
    if result["prefix"]:
        script = f"{prefix.Copy(result['prefix'], name).current}/{tree.OWN_FOLDER}/uninstall"
        return f"{text}\nRemove: {shell.line('sh', script)}"
    if result["self_command"] and result["command"]:
        update, remove = (f"{result['self_command']} {verb}" for verb in ("update", "uninstall"))
    else:
        update, remove = (advice.command(home, verb, name) for verb in ("update", "uninstall"))
    lines = [text, f"Update: {update}", f"Remove: {remove}"]
    if home != resolve_home(None):
        lines.append("Name this home in each `strongroom` command, or in STRONGROOM_HOME.")
    return "\n".join(lines)
