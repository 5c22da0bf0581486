"""Show every installed app, or one in full. Nothing is changed."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import TypedDict, cast

from strongroom import api
from strongroom.commands import describe_checks, describe_gaps, nothing_installed
from strongroom.commands.host_wording import describe_host
from strongroom.commands.schedule_wording import describe_schedule
from strongroom.installer.data.snapshots import Snapshot
from strongroom.installer.installed import state
from strongroom.installer.installed.running import Running
from strongroom.installer.launch.home import resolve_home
from strongroom.lifecycle.scheduling import job
from strongroom.lifecycle.scheduling.job import ScheduleStatus
from strongroom.lifecycle.status import Status, of_unreadable
from strongroom.system.limits import describe_size

_INTERRUPTED_SWAP = "a swap was interrupted; the next launch or change finishes it"


class Overview(TypedDict):
    home: str
    apps: list[Status]
    schedule: ScheduleStatus | None


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", nargs="?", help="the app (default: all)")


def run(options: Namespace, _reporter: api.Reporter) -> Status | Overview:
    if options.name:
        return api.status(options.name, home=options.home)
    overview = Overview(home=resolve_home(options.home), apps=[], schedule=None)
    with suppress(api.StrongroomError):  # `doctor` reports a damaged file.
        overview["schedule"] = job.status(overview["home"])
    for app in state.all_apps(overview["home"]):
        try:
            overview["apps"].append(api.status(app.name, home=app.home))
        except api.StrongroomError as error:  # One broken app must not hide the others.
            overview["apps"].append(of_unreadable(app, error))
    return overview


def render(result: Status | Overview, home: str) -> str:
    if "apps" not in result:
        return _describe(result)
    overview = cast(Overview, result)
    parts = list(map(_describe, overview["apps"])) or [nothing_installed(home)]
    if overview["schedule"]:
        parts.append("\n".join(describe_schedule(overview["schedule"])))
    return "\n\n".join(parts)


def _describe(app: Status) -> str:
    if app["problem"]:
        return f"{app['name']}\n  problem     {app['problem']}"
    condition = "" if app["intact"] else " (CHANGED, or a component is: see `doctor`)"
    learned = f"{app['available']} is available" if app["available"] else "nothing newer"
    pinned = "at first use" if app["key_is_first_use"] else "by you"
    rows = [
        ("executable", app["executable"] + condition if app["installed"] else None),
        *(("command", path) for path in app["commands"].values()),
        ("data", app["data_dir"]),
        *(("data", f"{path} ({origin})") for path, origin in app["data_paths"].items()),
        ("options", ", ".join(map("=".join, app["options"].items()))),
        *(("running", _describe_running(each)) for each in app["running"]),
        ("WITHDRAWN", app["withdrawn"]),
        ("channel", app["channel"] if app["checked_at"] else None),
        ("held at", app["held"]),
        ("passed over", ", ".join(app["rolled_back_from"])),
        ("last check", app["checked_at"] and f"{app['checked_at']}, {learned}"),
        ("previous", app["previous"]),
        ("source", app["source"]),
        ("range", app["wanted"]),
        ("checked by", app["vouched_by"] is not None and describe_checks(app["vouched_by"])),
        ("signed by", app["signed_by"]),
        ("key", app["key"] and f"{app['key']}, pinned {pinned}"),
        ("not pinned", describe_gaps(app["not_pinned"])),
        ("store", _INTERRUPTED_SWAP if app["interrupted_swap"] else None),
        *(("plugin", describe_host(each)) for each in app["hosts"]),
        *(("problem", each["problem"]) for each in app["hosts"] if each["checked"]),
        *(("warning", each) for each in app["warnings"]),
        *(
            ("recovery", f"{copy['path']} ({describe_size(copy['size'])})")
            for copy in app["recovery"]
        ),
        *(("snapshot", _describe_snapshot(each)) for each in app["snapshots"]),
    ]
    heading = f"{app['name']} {app['version']} ({app['platform']})"
    if not app["installed"]:
        heading += ", uninstalled"
    return "\n".join([heading, *(f"  {label:<11} {value}" for label, value in rows if value)])


def _describe_running(running: Running) -> str:
    text = f"{running['version']}: {', '.join(running['processes'])}"
    return text if running["is_active"] else f"{text} (NOT the active version; restart it)"


def _describe_snapshot(snapshot: Snapshot) -> str:
    doubt = "" if snapshot["is_consistent"] else ", while it ran"
    return f"{snapshot['path']} (as {snapshot['version']} left it{doubt})"
