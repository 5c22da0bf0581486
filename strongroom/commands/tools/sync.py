"""Fetch exactly the bytes that the project pins, and put their commands in .strongroom/bin.

It asks no forge's API for a public file, runs none of the tools, and needs no network once
everything is there.
"""

import os
from argparse import ArgumentParser, Namespace

from strongroom.commands import add_dry_run, add_project
from strongroom.commands.tools import tools_of
from strongroom.installer.launch import advice
from strongroom.installer.launch import tools as launching
from strongroom.lifecycle.tools.sync import Synced
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter
from strongroom.system.scripts import shell


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="TOOL", nargs="*", help="fetch only these (default: all)")
    parser.add_argument(
        "--check",
        action="store_true",
        help="hash every file, change nothing, and fail if a sync is needed",
    )
    parser.add_argument(
        "--mirror", metavar="URL_OR_DIR", help="look here first (default: STRONGROOM_MIRROR)"
    )
    add_project(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: Reporter) -> Synced:
    return tools_of(options, reporter).sync(options.names, options.mirror)


def failure(result: Synced, options: Namespace) -> StrongroomError | None:
    if not (options.check and result["changed"]):
        return None
    return StrongroomError(
        "problems_found", "The project's tools are not in sync.", hint=launching.SYNC_ADVICE
    )


def render(result: Synced, home: str) -> str:
    if not result["changed"]:
        return launching.in_sync_line(len(result["tools"]))
    verb = "Would fetch" if result["dry_run"] else "Fetched"
    lines = [
        f"{verb} {tool['name']} {tool['version']}: {', '.join(tool['commands'])}"
        for tool in result["tools"]
        if not tool["was_there"]
    ]
    if result["dry_run"]:
        return "\n".join(lines) or f"Would write the commands in {result['bin']}"
    lines.append(launching.in_sync_line(len(result["tools"])))
    if result["bin"] not in os.get_exec_path():
        lines += [
            f"To run one: {advice.command(home, 'tools', 'exec')} -- COMMAND",
            f"Or, for this shell: {shell.to_extend_path(result['bin'])}",
        ]
    return "\n".join(lines)
