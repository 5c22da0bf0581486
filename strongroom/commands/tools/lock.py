"""Pin again each tool whose `version` was edited in the project's file, by a person or a bot."""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_dry_run, add_project
from strongroom.commands.tools import describe_pins, tools_of
from strongroom.lifecycle.tools.pins.upgrading import Upgraded
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    add_project(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: Reporter) -> Upgraded:
    return tools_of(options, reporter).lock()


def render(result: Upgraded, _home: str) -> str:
    verb = "Would pin" if result["dry_run"] else "Pinned"
    lines = []
    for tool in result["upgraded"]:
        lines += [f"{verb} {tool['name']} {tool['version']}", *describe_pins(tool)]
    if lines and not result["dry_run"]:
        lines.append(f"Commit {result['file']}")
    return "\n".join(lines) or "Every tool is pinned at the version that the file names."
