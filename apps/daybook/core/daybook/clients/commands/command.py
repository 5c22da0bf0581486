"""How a command is declared, and what several of them need."""

import os
from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

from daybook.clients import calls
from daybook.clients.commands import printing
from daybook.clients.connection import Client
from daybook.errors import DaybookError
from daybook.system import native

Result = dict[str, Any]
Option = tuple[tuple[str, ...], dict[str, Any]]
_SET_BY_HOSTS = {
    "CODEX_THREAD_ID": "codex",
    "CODEX_SANDBOX": "codex",
    "CLAUDECODE": "claude",
    "GEMINI_CLI": "agent",
    "OPENCODE": "agent",
}


class Command(NamedTuple):
    """`run` returns the result, or None if it has written its own output."""

    name: str
    help: str
    run: Callable[[Namespace], Result | None]
    render: Callable[[Result], Iterable[str]] = lambda _result: ()  # the result as lines of text
    options: tuple[Option, ...] = ()
    error_code: str | None = None  # with which it fails if its result lists `problems`
    text_hint: str = ""  # how to give it a text, for a user who gives one as an argument


def option(*names: str, **details: Any) -> Option:
    return names, details


def flag(name: str, help_: str) -> Option:
    return option(name, action="store_true", help=help_)


@cache
def client() -> Client:
    """Return the one client. It remembers the working folder, which connecting changes."""
    return Client()


def ask(operation: str, **arguments: object) -> Result:
    result = calls.call(client(), operation, arguments, author=calling_agent() or "command line")
    for line in result.pop("news", []):
        printing.remark(line)
    return result


def calling_agent() -> str | None:
    """Return the host whose shell runs this command, if that can be told."""
    return next((host for name, host in _SET_BY_HOSTS.items() if os.environ.get(name)), None)


def require_terminal(action: str) -> None:
    if not native.has_terminal():
        message = f"Only the user may {action}, at a terminal. Nothing was changed."
        raise DaybookError("terminal_required", message, "Ask the user to run this command.")
