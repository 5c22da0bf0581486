"""Print a tool's folder, after fetching it if need be. For one pin, that folder never moves."""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_project
from strongroom.commands.tools import tools_of
from strongroom.lifecycle.tools.locating import Located
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="TOOL")
    add_project(parser)


def run(options: Namespace, reporter: Reporter) -> Located:
    return tools_of(options, reporter).where(options.name)


def render(result: Located, _home: str) -> str:
    return result["folder"]
