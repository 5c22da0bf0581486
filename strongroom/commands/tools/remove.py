"""Take tools out of the project's file, and their commands out of .strongroom/bin."""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_dry_run, add_project
from strongroom.commands.tools import tools_of
from strongroom.lifecycle.tools.pins.editing import Removed
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", metavar="TOOL", nargs="+")
    add_project(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: Reporter) -> Removed:
    return tools_of(options, reporter).remove(*options.names)


def render(result: Removed, _home: str) -> str:
    verb = "Would remove" if result["dry_run"] else "Removed"
    return f"{verb} {', '.join(result['removed'])} from {result['file']}"
