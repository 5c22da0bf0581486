"""Write a script and the embedded installer into the project, to commit. Run it again to upgrade.

A teammate who has only Python can then run `./strongroom tools exec -- make`.
"""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_dry_run, add_project
from strongroom.commands.tools import tools_of
from strongroom.lifecycle.tools.vendoring import Vendored
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    add_project(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: Reporter) -> Vendored:
    return tools_of(options, reporter).vendor()


def render(result: Vendored, _home: str) -> str:
    if not result["changed"]:
        return f"The project has Strongroom {result['version']} already."
    verb = "Would write" if result["dry_run"] else "Wrote"
    lines = [f"{verb} Strongroom {result['version']}:", *(f"  {each}" for each in result["files"])]
    return "\n".join([*lines, "Commit them. A clone then runs: ./strongroom tools exec -- COMMAND"])
