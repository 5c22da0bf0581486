"""Parse the command line, run one command, and print its result or its error."""

import argparse
import io
import json
import shlex
import signal
import sys
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import ModuleType
from typing import Any, NamedTuple

import strongroom
from strongroom.commands import add_project
from strongroom.commands.catalog import COMMANDS, SUMMARIES, TOOLS_COMMANDS, Parser, load
from strongroom.installer.launch import advice
from strongroom.installer.launch.home import resolve_home
from strongroom.system import libraries
from strongroom.system.errors import StrongroomError, from_os_error
from strongroom.terminal import Terminal, open_closed_streams, printable, remark, say

_EXIT_CODES = """\
exit codes:
  0 done, or nothing to do   3 verification refused   6 a guard refused
  1 the system refused       4 transfer failed        7 platform or requirement not met
  2 wrong usage or file      5 busy                   130 interrupted"""


class Exit(NamedTuple):
    exit_code: int
    has_run: bool  # Whether the command did its work. It may still report a failure.


def main(arguments: list[str]) -> int:
    """Run a command line. In the embedded installer, this may raise LibraryMissing."""
    ours = arguments[: arguments.index("--")] if "--" in arguments else arguments
    return run(lambda: parse(arguments), as_json="--json" in ours).exit_code


def run(parsed: Callable[[], tuple[ModuleType, argparse.Namespace]], *, as_json: bool) -> Exit:
    """Run the command that `parsed` returns, and print its result or its error."""
    open_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as for Ctrl-C.
    options = None
    has_run = False  # Afterwards only stdout can fail, so an error must go to stderr.
    try:
        command, options = parsed()
        terminal = Terminal(shows_checks=not as_json, is_quiet=options.quiet)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_place: terminal.note(f"warning: {message}")
            result: Mapping[str, Any] = command.run(options, terminal)
        has_run = True
        failure = command.failure(result, options) if hasattr(command, "failure") else None
        # Some failures are explained only by the result, such as the findings of `doctor`.
        if not as_json and (failure or not options.quiet):
            rendered = command.render(result, resolve_home(options.home))
            say(rendered if isinstance(rendered, bytes) else printable(rendered))
        elif as_json and not failure:
            say(json.dumps({"ok": True, "changed": False, **result}, indent=2))
        return Exit(fail(failure, as_json, result) if failure else 0, has_run)
    except KeyboardInterrupt:
        hint = "Run the command again. No change was left half done."
        problem = StrongroomError("interrupted", "Interrupted.", hint=hint)
    except OSError as error:
        problem = from_os_error(error)
    except MemoryError as error:
        message = f"There is not enough memory. {error}".strip()
        hint = "Free some memory or raise its limit (`ulimit -v`), then run the command again."
        problem = StrongroomError("system_refused", message, hint=hint)
    except StrongroomError as error:
        problem, as_json = error, as_json and not has_run
        error.hint = advice.for_home(error.hint, resolve_home(options.home if options else None))
    return Exit(fail(problem, as_json), has_run)


def parse(arguments: list[str]) -> tuple[ModuleType, argparse.Namespace]:
    """Parse in two steps, so that only the chosen command's module is imported."""
    options = argparse.Namespace()
    name, rest = _take_command(_top_parser(), SUMMARIES, arguments, options)
    if name == "tools":
        second, rest = _take_command(_tools_parser(), TOOLS_COMMANDS, rest, options)
        name = f"tools {second}"
        if second not in ("sync", "exec", "run", "where", "env", "list", "mirror", "clean"):
            libraries.require("tomlkit")
    command, parser = load(name)
    if parser.get_default("passed_on") is not None and "--" in rest:
        # These are split off here, since argparse would drop a second `--` too.
        separator = rest.index("--")
        options.passed_on = rest[separator + 1 :]
        rest = rest[:separator]
    elif name == "tools exec":
        _require_no_flag_after_command(rest)
    elif name == "tools run":
        _require_no_unknown_flag_after_command(parser, rest)
    return command, parser.parse_args(rest, options)


def _require_no_unknown_flag_after_command(parser: Parser, arguments: list[str]) -> None:
    """Refuse `tools run rg --count`, and show where the tool's own flags go."""
    after = _position_of_command(arguments) + 1
    unknown = parser.parse_known_args(arguments)[1]
    if unknown and unknown[0] in arguments[after:]:
        line = _with_separator(arguments, after)
        hint = f"Put -- before the command's arguments: strongroom tools run {line}"
        raise StrongroomError("usage", f"Strongroom does not take {unknown[0]}.", hint=hint)


def _require_no_flag_after_command(arguments: list[str]) -> None:
    """Refuse `tools exec npm ls --json`, where either program could take the flag."""
    position = _position_of_command(arguments)
    for word in arguments[position:]:
        if word.startswith("-") and word.partition("=")[0] not in ("-", "--home", "--project"):
            line = _with_separator(arguments, position)
            message = f"{word} could be meant for Strongroom or for {arguments[position]}."
            hint = f"Put -- before the command: strongroom tools exec {line}"
            raise StrongroomError("usage", message, hint=hint)


def _with_separator(arguments: list[str], position: int) -> str:
    """Return the arguments as a line for the shell, with `--` put in at this position."""
    return shlex.join([*arguments[:position], "--", *arguments[position:]])


def _take_command(
    parser: Parser, known: Mapping[str, str], arguments: list[str], options: argparse.Namespace
) -> tuple[str, list[str]]:
    """Parse the options before the command. Return its name, and what follows it."""
    position = _position_of_command(arguments)
    parser.parse_args(arguments[:position], options)
    if position == len(arguments):
        parser.error("a command is required")
    name = arguments[position]
    if name not in known:
        from strongroom.locks.table import did_you_mean

        meant = "sync" if name == "install" else name  # It is `install` in mise, asdf and aqua.
        guess = f" (did you mean tools {meant}?)" if meant in TOOLS_COMMANDS else ""
        parser.error(f"there is no command {name!r}{did_you_mean(name, known) or guess}")
    return name, arguments[position + 1 :]


def _position_of_command(arguments: list[str]) -> int:
    for position, word in enumerate(arguments):
        is_value = position > 0 and arguments[position - 1] in ("--home", "--project")
        if not word.startswith("-") and not is_value:
            return position
    return len(arguments)


def _top_parser() -> Parser:
    groups = [
        "\n".join([f"{title}:", *(f"  {name:<10} {summary}" for name, summary in group.items())])
        for title, group in COMMANDS.items()
    ]
    description = "\n\n".join(["Ship a program, and keep custody of it and of its data.", *groups])
    usage = "strongroom COMMAND [OPTIONS]    (each command has its own --help)"
    top = Parser("strongroom", description, usage=usage, epilog=_EXIT_CODES)
    top.add_argument("--version", action="version", version=f"strongroom {strongroom.__version__}")
    return top


def _tools_parser() -> Parser:
    lines = [f"  {name:<10} {summary}" for name, summary in TOOLS_COMMANDS.items()]
    heading = "Pin the programs that a project needs, in one committed file: strongroom-tools.toml."
    usage = "strongroom tools COMMAND [OPTIONS]    (each command has its own --help)"
    parser = Parser("strongroom tools", "\n".join([heading, "", *lines]), usage=usage)
    add_project(parser)
    return parser


def fail(error: StrongroomError, as_json: bool, result: Mapping[str, Any] | None = None) -> int:
    if as_json:
        report = {"ok": False, "changed": False, **(result or {}), "error": error.details()}
        with suppress(StrongroomError):  # Without a stdout, it goes to stderr.
            say(json.dumps(report, indent=2))
            return error.exit_code
    remark(f"error ({error.code}): {error.message}\nNext: {error.hint}")
    return error.exit_code
