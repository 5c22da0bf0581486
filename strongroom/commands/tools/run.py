"""Run one of the project's commands. If its pin is not in the home yet, fetch only that tool.

The commands in .strongroom/bin do this by themselves when the project's file has changed.

example:
  strongroom tools run rg -- --count TODO
"""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_project
from strongroom.commands.tools import tools_of
from strongroom.installer.launch import launcher
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="COMMAND")
    parser.add_argument(
        "arguments", metavar="ARGS", nargs="*", default=[], help="its arguments, after --"
    )
    add_project(parser)
    parser.set_defaults(passed_on=[])


def run(options: Namespace, reporter: Reporter) -> None:
    try:
        tools_of(options, reporter).run(options.name, *options.arguments, *options.passed_on)
    except StrongroomError as error:
        error.exit_code = launcher.REFUSED
        raise
