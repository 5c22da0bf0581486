"""Go back to the previous version. The data is not touched, and a second rollback undoes it.

`update` then passes over the version that you left, and takes any later one.
"""

from argparse import ArgumentParser, Namespace

from strongroom import api
from strongroom.commands import add_dry_run, add_name
from strongroom.commands.host_wording import next_steps
from strongroom.commands.process_wording import describe_outdated, describe_stopped
from strongroom.lifecycle.rollback import RolledBack


def configure(parser: ArgumentParser) -> None:
    add_name(parser)
    parser.add_argument(
        "--repair", action="store_true", help="fetch that version again if it is damaged"
    )
    parser.add_argument(
        "--allow-withdrawn",
        action="store_true",
        help="go back even to a version that was withdrawn",
    )
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> RolledBack:
    return api.rollback(
        options.name,
        repair=options.repair,
        allow_withdrawn=options.allow_withdrawn,
        dry_run=options.dry_run,
        home=options.home,
        reporter=reporter,
    )


def render(result: RolledBack, home: str) -> str:
    verb = "Would roll" if result["dry_run"] else "Rolled"
    copy = f"\nThe store's earlier state is in {result['recovery']}" if result["recovery"] else ""
    done = f"{verb} {result['name']} back from {result['previous']} to {result['version']}.{copy}"
    return "\n".join(
        [
            done,
            *describe_stopped(result),
            *describe_outdated(result),
            *next_steps(home, result["name"], result["hosts"]),
        ]
    )
