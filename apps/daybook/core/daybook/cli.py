"""The command line: it parses the arguments, runs one command, and prints the result."""

import json
import os
import sys
from argparse import SUPPRESS, ArgumentParser, RawDescriptionHelpFormatter
from importlib import import_module
from typing import NoReturn

from daybook import VERSION
from daybook.clients.commands import printing
from daybook.clients.commands.command import Command, Result
from daybook.errors import EXIT_CODES, DaybookError
from daybook.system.places import Places

_DESCRIPTION = "Daybook: a local, lasting memory for Codex and Claude Code."
_INTERRUPTED = 130
# Each module has these in its `COMMANDS`. Importing them all would double a command's time.
_MODULES = {
    "clients.commands.notes": "note search read brief log",
    "clients.commands.decisions": "confirm retire revert forget",
    "clients.commands.review": "review",
    "clients.commands.files": "import share sync",
    "clients.commands.exports": "graph export",
    "clients.commands.checkpoints": "checkpoint hooks-install hooks-status hooks-remove",
    "clients.commands.store": "verify compact",
    "clients.commands.setup": "doctor redact projects",
    "clients.commands.processes": "version stop mcp hook",
    "maintenance.config": "config",
    "maintenance.custody": "custody-export custody-import",
    "maintenance.models": "self-test",
    "maintenance.store_format": "store-status migrate",
}
# These are the sections of `daybook --help`.
_GROUPS = {
    "every day": "search read note brief graph",
    "say what is true (each needs a terminal)": "review confirm retire revert forget",
    "notes and files": "import share sync export",
    "settings and privacy": "config redact projects",
    "checkpoints and Git": "checkpoint hooks-install hooks-status hooks-remove",
    "finding trouble": "doctor log verify compact store-status migrate self-test version stop",
    "called only by Strongroom and the hosts": "mcp hook custody-export custody-import",
}
# People try these names, which are not commands.
_GUESSES = {
    "add new write remember": "To write a note, run `daybook note --key KEY --title TITLE`.",
    "list ls": "To list the notes, run `daybook graph`.",
    "show get": "To show a note, run `daybook read KEY`.",
    "edit": "To change a note, run `daybook note --supersedes KEY --title TITLE`.",
    "delete remove rm": "`daybook retire KEY` ends a note, and `daybook forget KEY` erases it.",
    "backup restore update uninstall": "Strongroom does that. See `strongroom {name} --help`.",
}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise DaybookError("usage", message, f"See `{self.prog} --help`.")


def main() -> int:
    try:
        return _run(sys.argv[1:])
    except BrokenPipeError:
        os._exit(0)  # The reader has left, and a normal exit would complain of it.
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        message = f"{error.filename or 'Daybook'}: {error.strerror}."
        return _report_failure(DaybookError("system_refused", message))
    except DaybookError as error:
        return _report_failure(error)


def _run(arguments: list[str]) -> int:
    if arguments == ["broker"]:
        from daybook.broker import server

        return server.run(Places())
    name = arguments[0] if arguments else ""
    commands = _commands(name)
    if name and not name.startswith("-") and name not in commands:
        raise DaybookError("usage", f"{name} is not a command.", _advice_for(name, commands))
    parser = _build_parser(commands)
    options, extra = parser.parse_known_args(arguments)
    if extra:
        raise _unexpected(extra, getattr(options, "command", None))
    if "command" not in options:
        parser.print_help()
        return 0
    command: Command = options.command
    result = command.run(options)
    if result is None:  # The command wrote its own output.
        return 0
    error_code = command.error_code if result.get("problems") else None
    if options.json:
        print(json.dumps(_as_json(result, error_code)))
    else:
        printing.say("\n".join(command.render(result)))
    return EXIT_CODES[error_code] if error_code else 0


def _commands(name: str) -> dict[str, Command]:
    """Load the module of one command, or every module if there is no such command."""
    modules = [module for module, names in _MODULES.items() if name in names.split()] or _MODULES
    loaded = (import_module(f"daybook.{module}") for module in modules)
    return {command.name: command for module in loaded for command in module.COMMANDS}


def _advice_for(name: str, commands: dict[str, Command]) -> str:
    """Say what to run in place of a command that does not exist."""
    from difflib import get_close_matches

    for guesses, advice in _GUESSES.items():
        if name in guesses.split():
            return advice.format(name=name)
    close = get_close_matches(name, commands, n=1, cutoff=0.75)
    return f"Did you mean `daybook {close[0]}`?" if close else "See `daybook --help`."


def _unexpected(extra: list[str], command: Command | None) -> DaybookError:
    """Return the error for arguments that a command does not take."""
    if command and command.text_hint and not extra[0].startswith("-"):
        message = f"`daybook {command.name}` takes no text as an argument."
        return DaybookError("usage", message, command.text_hint)
    program = f"daybook {command.name}" if command else "daybook"
    message = f"unrecognized arguments: {' '.join(extra)}"
    return DaybookError("usage", message, f"See `{program} --help`.")


def _overview(commands: dict[str, Command]) -> str:
    lines = [_DESCRIPTION]
    for heading, names in _GROUPS.items():
        lines += ["", f"{heading}:"]
        lines += [
            f"    {name:16}{commands[name].help}" for name in names.split() if name in commands
        ]
    return "\n".join(lines)


def _build_parser(commands: dict[str, Command]) -> ArgumentParser:
    parser = _Parser(
        prog="daybook",
        description=_overview(commands),
        epilog="Each command has --help and --json.",
        formatter_class=RawDescriptionHelpFormatter,
        usage="daybook COMMAND ...",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"daybook {VERSION}")
    subparsers = parser.add_subparsers(metavar="COMMAND", prog="daybook", help=SUPPRESS)
    for name in filter(commands.__contains__, " ".join(_GROUPS.values()).split()):
        command = commands[name]
        subparser = subparsers.add_parser(name, description=command.help)
        for names, details in command.options:
            subparser.add_argument(*names, **details)
        subparser.add_argument("--json", action="store_true", help="print one JSON object")
        subparser.set_defaults(command=command)
    return parser


def _as_json(result: Result, error_code: str | None) -> Result:
    if error_code is None:
        return {"ok": True, **result}
    error = {"code": error_code, "message": " ".join(result["problems"])}
    return {"ok": False, **result, "error": error}


def _report_failure(error: DaybookError) -> int:
    if "--json" in sys.argv:  # The arguments may not have parsed.
        print(json.dumps({"ok": False, "error": error.as_json()}))
    else:
        printing.complain(error)
    return EXIT_CODES[error.code]
