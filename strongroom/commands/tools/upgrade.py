"""Pin the newest release in each tool's range. If one tool fails, the file stays as it was.

To leave a range or a held version, use `strongroom tools add NAME@RANGE`, or NAME@latest.
"""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_dry_run, add_picking, add_project, by_name
from strongroom.commands.tools import (
    add_min_age,
    add_platforms,
    add_replace_publisher,
    describe_pins,
    tools_of,
)
from strongroom.lifecycle.tools.pins.upgrading import Upgraded
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="TOOL", nargs="*", help="only these (default: all)")
    add_min_age(parser)
    add_platforms(parser, "for this release alone")
    add_picking(parser)
    add_replace_publisher(parser)
    add_project(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: Reporter) -> Upgraded:
    return tools_of(options, reporter).upgrade(
        *options.names,
        min_age=options.min_age,
        replace_publisher=options.replace_publisher,
        platforms=options.platforms,
        assets=by_name("--asset", options.assets),
        commands=by_name("--command", options.commands),
    )


def render(result: Upgraded, _home: str) -> str:
    verb = "Would upgrade" if result["dry_run"] else "Upgraded"
    lines = []
    for tool in result["upgraded"]:
        lines += [
            f"{verb} {tool['name']} from {tool['previous']} to {tool['version']}",
            *describe_pins(tool),
        ]
    if lines and not result["dry_run"]:
        lines.append(f"Commit {result['file']}")
    nothing = "Nothing was upgraded." if result["warnings"] else "There is nothing to upgrade."
    return "\n".join(lines) or nothing
