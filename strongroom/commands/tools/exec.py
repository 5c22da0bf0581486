"""Sync if need be, then run any command with the project's tools first on PATH.

Its arguments, stdin, signals and exit code pass through.

example:
  strongroom tools exec -- make test
"""

import sys
from argparse import ArgumentParser, Namespace

from strongroom.commands import add_project
from strongroom.commands.tools import tools_of
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "words", metavar="COMMAND", nargs="*", default=[], help="with its arguments, after --"
    )
    add_project(parser)
    parser.set_defaults(passed_on=[])


def run(options: Namespace, reporter: Reporter) -> None:
    command = [*options.words, *options.passed_on]
    if not command:
        raise StrongroomError("usage", "COMMAND is required.", hint="Give it after --.")
    sys.exit(tools_of(options, reporter).exec(*command))
