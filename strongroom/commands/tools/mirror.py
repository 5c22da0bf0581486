"""Fill a folder with the pinned files of every platform, for `sync --mirror`."""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_dry_run, add_project
from strongroom.commands.tools import tools_of
from strongroom.lifecycle.tools.mirroring import Mirrored
from strongroom.system.report import Reporter
from strongroom.system.shell.scripts import shell


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR")
    add_project(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: Reporter) -> Mirrored:
    return tools_of(options, reporter).mirror(options.folder)


def render(result: Mirrored, _home: str) -> str:
    verb = "Would add" if result["dry_run"] else "Added"
    return (
        f"{verb} {len(result['added'])} files, and {len(result['were_there'])} were there.\n"
        f"To use it: strongroom tools sync --mirror-only --mirror {shell.line(result['folder'])}"
    )
