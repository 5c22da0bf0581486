"""Look for everything that is wrong, and say how to fix each. Only --fix changes anything.

Exits 3 if there is a problem, and 0 if there are only remarks.
"""

from argparse import ArgumentParser, Namespace

from strongroom import api
from strongroom.commands import add_dry_run, nothing_installed
from strongroom.commands.host_wording import describe_host, how_to_allow
from strongroom.lifecycle.doctor import Diagnosis


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the app (default: all)")
    parser.add_argument(
        "--fix",
        action="store_true",
        help="fix what can be fixed without downloading an app or touching its data",
    )
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> Diagnosis:
    return api.doctor(
        options.name, fix=options.fix, dry_run=options.dry_run, home=options.home, reporter=reporter
    )


def failure(result: Diagnosis, _options: Namespace) -> api.StrongroomError | None:
    if result["healthy"]:
        return None
    return api.StrongroomError(
        "problems_found",
        "There are problems.",
        hint="Run the fix that is shown under each problem.",
    )


def render(result: Diagnosis, home: str) -> str:
    lines = [
        line
        for app, hosts in result["hosts"].items()
        for each in hosts
        for line in (f"{app}: {describe_host(each)}", *how_to_allow(each))
    ]
    verb = "would fix" if result["dry_run"] else "fixed"
    lines += [f"{found['app']}: {verb}: {found['message']}" for found in result["fixed"]]
    lines += [
        f"{found['app']}: {'problem' if found['is_problem'] else 'remark'}: "
        f"{found['message']}\n  fix: {found['fix']}"
        for found in result["findings"]
        if found not in result["fixed"]
    ]
    if result["healthy"] and result["apps"]:
        lines.append(f"No problems with {', '.join(result['apps'])}.")
    elif result["healthy"]:
        lines.append(nothing_installed(home))
    return "\n".join(lines)
