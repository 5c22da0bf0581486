"""Back up and update every app regularly, by one job in your own scheduler.

That is a systemd timer, launchd, Task Scheduler or cron. With no options, show the job.
The job itself holds no secret. A passphrase that is not in a file of its own, and restic's
variables, are kept in an owner-only file in Strongroom's home.

example:
  strongroom schedule --backup /mnt/disk/backups --keep 30 --update --passphrase-file ~/.passphrase
"""

from argparse import ArgumentParser, Namespace
from datetime import timedelta
from typing import cast

from strongroom import api
from strongroom.commands import add_dry_run, add_keep, add_passphrase_file, duration, passphrase
from strongroom.commands.schedule_wording import describe_schedule
from strongroom.installer.launch.home import resolve_home
from strongroom.lifecycle.scheduling import setting
from strongroom.lifecycle.scheduling.running import Ran
from strongroom.lifecycle.scheduling.setting import Scheduled


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--backup", metavar="REPO", help="back up into this restic repository")
    add_keep(parser)
    parser.add_argument("--update", action="store_true", help="update, after any backup")
    parser.add_argument(
        "--every", type=duration, metavar="TIME", help="such as 6h, 1d or 1w (default: 1d)"
    )
    add_passphrase_file(parser)
    parser.add_argument("--remove", action="store_true", help="remove the job")
    parser.add_argument("--run", action="store_true", help="run the job now")
    parser.add_argument("--if-due", action="store_true", help="with --run: only if it is due")
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> Scheduled | Ran:
    sets = options.update or any(
        each is not None for each in (options.backup, options.keep, options.every)
    )
    runs = options.run or options.if_due
    if sets + options.remove + runs > 1 or (runs and options.dry_run):
        message = "--run and --remove each go without the other options."
        raise api.StrongroomError("usage", message, hint="Leave the others out.")
    if runs:
        return api.run_schedule(if_due=options.if_due, home=options.home, reporter=reporter)
    if options.remove:
        return api.unschedule(dry_run=options.dry_run, home=options.home)
    if not sets:
        return setting.show(resolve_home(options.home))
    given = None
    if options.backup and options.passphrase_file is None:
        given = passphrase.for_repository(None, options.home, options.backup, may_create=True)
    return api.schedule(
        backup=options.backup,
        keep=options.keep,
        update=options.update,
        every=timedelta(days=1) if options.every is None else options.every,
        passphrase=given,
        passphrase_file=options.passphrase_file,
        dry_run=options.dry_run,
        home=options.home,
        reporter=reporter,
    )


def failure(result: Scheduled | Ran, _options: Namespace) -> api.StrongroomError | None:
    if not result.get("failures"):
        return None
    return api.StrongroomError("problems_found", "The job failed.", hint="See each failure.")


def render(result: Scheduled | Ran, _home: str) -> str:
    if "has_run" in result:
        ran = cast(Ran, result)
        return "\n".join(ran["failures"]) or (
            "The job has run." if ran["has_run"] else "It is not due."
        )
    if result["schedule"] is None and result["changed"]:
        return f"{'Would remove' if result['dry_run'] else 'Removed'} the job. The backups stay."
    if result["schedule"] is None:
        return "Nothing is scheduled."
    lines = describe_schedule(
        result["schedule"], "Would schedule" if result["dry_run"] else "Scheduled"
    )
    if result["changed"] and not result["dry_run"]:
        lines[1] = f"Its first run is in about a minute. Its settings are in {result['settings']}"
    return "\n".join(lines[:1] if result["dry_run"] else lines)
