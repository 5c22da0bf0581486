"""Remove Strongroom itself: its toolkit, its command, and its line in your start-up files.

It refuses while apps are installed. The data of apps that you have uninstalled stays.
"""

from argparse import ArgumentParser, Namespace

from strongroom import api
from strongroom.commands import add_dry_run, listed
from strongroom.lifecycle.toolkit.self_uninstall import SelfUninstalled


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("action", choices=["uninstall"])
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> SelfUninstalled:
    return api.self_uninstall(dry_run=options.dry_run, home=options.home, reporter=reporter)


def render(result: SelfUninstalled, home: str) -> str:
    if not result["changed"]:
        return f"There is no toolkit in {home}; nothing changed."
    dry_run = result["dry_run"]
    lines = [
        "Would remove Strongroom." if dry_run else "Removed Strongroom.",
        *listed("Would delete" if dry_run else "Deleted", result["removed"]),
        *listed("Would keep" if dry_run else "Kept, for you to delete", result["kept"]),
    ]
    if result["path_lines"]:
        took = "Would take" if dry_run else "Took"
        lines.append(f"{took} its entry for PATH out of {', '.join(result['path_lines'])}.")
    return "\n".join(lines)
