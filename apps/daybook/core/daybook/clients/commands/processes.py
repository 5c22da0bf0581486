"""The commands with which Strongroom and the hosts check, start and stop Daybook."""

import os
import sys
from argparse import Namespace

from daybook import PROTOCOL, STORE_FORMAT, VERSION
from daybook.clients import calls, hook, mcp
from daybook.clients.commands.command import Command, Result, client


def _stop(_options: Namespace) -> Result:
    stopped = calls.stop(client())
    if os.environ.get("STRONGROOM_PURGING"):
        from daybook.repository import hooked  # It is slow to import, and only a purge needs it.

        hooked.remove_hooks(client().places)
    return {"stopped": stopped}


def _version(_options: Namespace) -> Result:
    return {
        "daybook": VERSION,
        "build_profile": "local-mcp",
        "network_listeners": "disabled",
        "protocol_format": PROTOCOL,
        "store_format": STORE_FORMAT,
    }


SHOW_VERSION = Command(
    "version",
    "show the version and the build profile",
    _version,
    lambda result: (f"{name} {value}" for name, value in result.items()),
)
STOP = Command(
    "stop",
    "stop the broker, which starts again when it is needed",
    _stop,
    lambda result: ["Stopped." if result["stopped"] else "The broker was not running."],
)
MCP = Command("mcp", "be an MCP server on stdio", lambda _options: mcp.serve(client()))
HOOK = Command("hook", "handle a host's event from stdin", lambda _options: sys.exit(hook.main()))
COMMANDS = (SHOW_VERSION, STOP, MCP, HOOK)
