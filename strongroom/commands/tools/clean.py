"""Remove the runtimes that no known project pins, and unfinished downloads.

A project is known once it was synced in this home, until its file is gone. What is running stays.
"""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_dry_run, listed
from strongroom.commands.tools import tools_of
from strongroom.lifecycle.tools.clean import GRACE_DAYS, Cleaned
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--forget-missing",
        action="store_true",
        help="do not wait for projects whose folder is gone",
    )
    add_dry_run(parser)


def run(options: Namespace, reporter: Reporter) -> Cleaned:
    return tools_of(options, reporter).clean(forget_missing=options.forget_missing)


def render(result: Cleaned, _home: str) -> str:
    lines = listed("Would remove" if result["dry_run"] else "Removed", result["removed"])
    lines += [f"{folder} has no tools file any more." for folder in result["forgotten"]]
    lines += [
        f"{folder} is missing. Its tools stay for {GRACE_DAYS} days, or until --forget-missing."
        for folder in result["missing"]
    ]
    lines += [f"{folder} stays while it is running." for folder in result["in_use"]]
    return "\n".join(lines) or "There is nothing to remove."
