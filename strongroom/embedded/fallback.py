"""Hand a command to the full toolkit when it needs a library that the embedded installer lacks."""

import os
import sys
from collections.abc import Callable

from strongroom import cli
from strongroom.commands.catalog import Parser
from strongroom.installer.launch.home import BUNDLED_PYTHON, resolve_home
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import files
from strongroom.system.libraries import LibraryMissing
from strongroom.system.native import programs
from strongroom.system.shell import scripts

_HANDED_OVER = "STRONGROOM_HANDED_OVER"


def run(arguments: list[str], main: Callable[[list[str]], int] = cli.main) -> int:
    """Run a command line with `main` or, if that lacks a library, in a full toolkit."""
    if home := _home_that_lacks_our_python(arguments):
        from strongroom.embedded import lasting_python

        try:
            with ErrorContext("Nothing was changed."):
                return lasting_python.on_a_lasting_python(home, lambda: main(arguments))
        except StrongroomError as refusal:
            return cli.fail(refusal, "--json" in arguments)
    try:
        return main(arguments)
    except LibraryMissing as missing:
        return hand_over(arguments, missing)


def hand_over(arguments: list[str], missing: LibraryMissing) -> int:
    """Become a full toolkit with this command line. This returns only if there is none."""
    options, _others = Parser("strongroom", None).parse_known_args(arguments)
    command = _full_toolkit(resolve_home(options.home))
    if command and _HANDED_OVER not in os.environ:
        programs.become([*command, *arguments], {**os.environ, _HANDED_OVER: "1"})
    error = StrongroomError(
        "toolkit_required",
        str(missing),
        expected="the full Strongroom toolkit",
        found="none",
        hint="Run install.sh or install.cmd in a clone of Strongroom, or install it with pip so "
        "that its command is on PATH. Then run this command again.",
    )
    error.untouched = "No check was skipped, and nothing was changed."
    return cli.fail(error, options.json)


def _home_that_lacks_our_python(arguments: list[str]) -> str | None:
    """Return the home, if this command would write commands that name a Python outside it.

    That bundled Python belongs to another home, which may delete it.
    """
    if not os.path.isfile(os.path.join(sys.base_prefix, BUNDLED_PYTHON)):
        return None
    try:
        command, options = cli.parse(arguments)
    except StrongroomError:
        return None
    name = command.__name__.rpartition(".")[2]
    writes_commands = name in ("install", "update", "rollback") or getattr(options, "fix", False)
    if (
        not writes_commands
        or getattr(options, "prefix", None)
        or options.dry_run
        or getattr(options, "check", False)
    ):
        return None
    home = resolve_home(options.home)
    return None if files.is_within(os.path.realpath(sys.base_prefix), home) else home


def _full_toolkit(home: str) -> list[str] | None:
    """Return the command of a full toolkit: this home's, or else the first on PATH."""
    if command := _full_toolkit_in(home):
        return command
    for folder in os.get_exec_path():
        path = programs.find("strongroom", [folder])
        if path is None:
            continue
        its_home = scripts.label_of(path)
        if its_home is None:
            return [path]  # pip or another installer made it.
        if command := _full_toolkit_in(its_home):
            return command
    return None


def _full_toolkit_in(home: str) -> list[str] | None:
    from strongroom.installer.installed import toolkit

    found = toolkit.current(home)
    return found.command() if found and found.is_full else None
