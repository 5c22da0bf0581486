"""Go back to the previous version. A second rollback undoes it.

The data stays as it is, unless you add --with-data.
`update` then passes over the version that you left, and takes any later one.
"""

from argparse import ArgumentParser, Namespace

from strongroom import api
from strongroom.commands import add_dry_run, add_name, add_no_snapshot, listed
from strongroom.commands.host_wording import next_steps
from strongroom.commands.process_wording import describe_outdated, describe_stopped
from strongroom.lifecycle.updates.rollback import RolledBack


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
    parser.add_argument(
        "--with-data",
        action="store_true",
        help="bring back the data as that version left it, and keep the present data aside",
    )
    add_no_snapshot(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> RolledBack:
    return api.rollback(
        options.name,
        repair=options.repair,
        allow_withdrawn=options.allow_withdrawn,
        with_data=options.with_data,
        snapshot=options.snapshot,
        dry_run=options.dry_run,
        home=options.home,
        reporter=reporter,
    )


def render(result: RolledBack, home: str) -> str:
    verb = "Would roll" if result["dry_run"] else "Rolled"
    copy = f"\nThe data that it replaced is in {result['recovery']}" if result["recovery"] else ""
    versions = f"from {result['previous']} to {result['version']}"
    data = ", with its data" if result["replaced"] else ""
    done = f"{verb} {result['name']} back {versions}{data}.{copy}"
    return "\n".join(
        [
            done,
            *listed(
                "Would move to a recovery copy", result["replaced"] if result["dry_run"] else ()
            ),
            *describe_stopped(result),
            *describe_outdated(result),
            *next_steps(home, result["name"], result["hosts"]),
        ]
    )
