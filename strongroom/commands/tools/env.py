"""Sync if need be, and print the shell lines that set PATH and the tools' variables.

example:
  eval "$(strongroom tools env)"
"""

from argparse import ArgumentParser, Namespace

from strongroom.api.tools import Environment
from strongroom.commands import add_project
from strongroom.commands.tools import tools_of
from strongroom.system.report import Reporter
from strongroom.system.shell.scripts import shell


def configure(parser: ArgumentParser) -> None:
    add_project(parser)


def run(options: Namespace, reporter: Reporter) -> Environment:
    return tools_of(options, reporter).env()


def render(result: Environment, _home: str) -> str:
    return "\n".join(shell.to_set(name, value) for name, value in result["variables"].items())
