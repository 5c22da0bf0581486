"""Fetch exactly the bytes that the project pins, and put their commands in .strongroom/bin.

It asks no forge's API for a public file, runs none of the tools, and needs no network once
everything is there.
"""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, cast

from strongroom.commands import add_dry_run, add_prefix, add_project
from strongroom.commands.tools import tools_of
from strongroom.installer.launch import advice, synced
from strongroom.installer.launch import tools as launching
from strongroom.lifecycle.tools.sync import Synced
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter
from strongroom.system.shell.scripts import shell

if TYPE_CHECKING:
    from strongroom.lifecycle.tools.images import Copied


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
    parser.add_argument("--mirror-only", action="store_true", help="ask no other address")
    add_prefix(parser, "write a plain copy of each tool there, for every user, as in an image")
    add_project(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: Reporter) -> Synced | Copied:
    tools = tools_of(options, reporter)
    mirror = {"mirror": options.mirror, "mirror_only": options.mirror_only}
    if options.prefix is not None:
        return tools.copy_to(options.prefix, *options.names, **mirror)
    return tools.sync(*options.names, **mirror)


def failure(result: Synced | Copied, options: Namespace) -> StrongroomError | None:
    if options.check and result["changed"]:
        message = "The project's tools are not in sync."
        hint = "Run this without --check." if options.prefix else launching.SYNC_ADVICE
        return StrongroomError("problems_found", message, hint=hint)
    if options.check and result.get("added"):
        hint = "They still run. If you did not add those files, delete them."
        return StrongroomError("problems_found", "Files were added to the tools.", hint=hint)
    return None


def render(result: Synced | Copied, home: str) -> str:
    if "prefix" in result:
        return _render_copied(cast("Copied", result))
    added = [f"Added: {path}" for path in result["added"]]
    return "\n".join([*added, _render(result, home)] if result["changed"] or not added else added)


def _render_copied(result: Copied) -> str:
    verb = "Would copy" if result["dry_run"] else "Copied"
    lines = [
        f"{verb} {tool['name']} {tool['version']}: {', '.join(tool['commands'])}"
        for tool in result["tools"]
        if not tool["was_there"]
    ]
    if not result["changed"]:
        lines.append(synced.in_sync_line(len(result["tools"])))
    are = "would be" if result["dry_run"] and result["changed"] else "are"
    lines.append(f"The commands {are} in {os.path.join(result['prefix'], 'bin')}")
    lines += [f"Set {name}={value}" for name, value in result["variables"].items()]
    return "\n".join(lines)


def _render(result: Synced, home: str) -> str:
    if not result["changed"]:
        return synced.in_sync_line(len(result["tools"]))
    verb = "Would fetch" if result["dry_run"] else "Fetched"
    lines = [
        f"{verb} {tool['name']} {tool['version']}: {', '.join(tool['commands'])}"
        for tool in result["tools"]
        if not tool["was_there"]
    ]
    if result["dry_run"]:
        return "\n".join(lines) or f"Would write the commands in {result['bin']}"
    lines.append(synced.in_sync_line(len(result["tools"])))
    if result["bin"] not in os.get_exec_path():
        lines += [
            f"To run one: {advice.command(home, 'tools', 'exec')} -- COMMAND",
            f"Or, for this shell: {shell.to_extend_path(result['bin'])}",
        ]
    return "\n".join(lines)
