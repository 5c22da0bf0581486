"""Pin a published program for every platform that it has, and sync it.

A tool that is there already may be named in place of SOURCE. It keeps its version unless you ask
for another.

examples:
  strongroom tools add node@22 go terraform             several, by their short names
  strongroom tools add github:BurntSushi/ripgrep        the newest release
  strongroom tools add github:cli/cli@2                 the newest 2.x, and upgrades stay in it
  strongroom tools add https://codeberg.org/OWNER/REPO@v1.2.3    this tag, which is then held
  strongroom tools add 'https://example.com/{version}/demo-{os}-{arch}.zip@1.2.3'
  strongroom tools add https://example.com/demo/        a release made with Strongroom
"""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_dry_run, add_key, add_picking, add_project, by_name
from strongroom.commands.tools import (
    add_platforms,
    add_replace_publisher,
    describe_pins,
    tools_of,
)
from strongroom.installer.launch import advice
from strongroom.lifecycle.tools.pins import editing
from strongroom.lifecycle.tools.pins.editing import Added
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources", metavar="SOURCE", nargs="+", help="where it is released, and any @VERSION"
    )
    parser.add_argument("--name", help="what to call it (default: as its repository)")
    parser.add_argument("--version", metavar="V", help="take this version, and hold it")
    add_platforms(parser, "it is remembered until you give `all`", editing.ALL)
    add_picking(parser)
    add_key(parser, "each file, or its checksum file, must be signed by it")
    add_replace_publisher(parser)
    add_project(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: Reporter) -> Added:
    return tools_of(options, reporter).add(
        *options.sources,
        name=options.name,
        version=options.version,
        platforms=options.platforms,
        assets=by_name("--asset", options.assets),
        commands=by_name("--command", options.commands),
        key=options.key,
        replace_publisher=options.replace_publisher,
    )


def render(result: Added, home: str) -> str:
    if not result["changed"]:
        names = ", ".join(f"{tool['name']} {tool['version']}" for tool in result["tools"])
        return f"{names} {'are' if result['tools'][1:] else 'is'} pinned already; nothing changed."
    verb = "Would pin" if result["dry_run"] else "Pinned"
    lines = []
    for tool in result["tools"]:
        lines += [
            f"{verb} {tool['name']} {tool['version']} in {result['file']}",
            *describe_pins(tool),
        ]
        if tool["held"]:
            lines.append("It is held at this version.")
    if commands := [name for tool in result["tools"] for name in tool["commands"]]:
        line = advice.command(home, "tools", "exec", "--", commands[0])
        whose = "Their" if result["tools"][1:] else "Its"
        lines.append(f"{whose} commands: {', '.join(commands)}. Commit that file, and run: {line}")
    return "\n".join(lines)
