"""Save an app's data and keys in a restic repository, or in one new owner-only file.

A repository is encrypted, and stores only what has changed. A file is an ordinary ZIP, or with
--encrypt that ZIP in the `age` format. The passphrase comes from the terminal, --passphrase-file
or STRONGROOM_PASSPHRASE, or from restic's own variables.

examples:
  strongroom backup demo --destination demo.zip
  strongroom backup --all --repository sftp:me@example.com:backups --keep 30
  strongroom backup --list --repository /mnt/disk/backups
"""

from argparse import ArgumentParser, Namespace
from typing import Any, cast

from strongroom import api
from strongroom.api.backups import Backups
from strongroom.commands import add_dry_run, add_keep, add_passphrase_file, all_apps, passphrase
from strongroom.commands.process_wording import describe_stopped
from strongroom.installer.launch import advice
from strongroom.lifecycle.all_apps import ForAll
from strongroom.lifecycle.data.backup import BackedUp
from strongroom.system.limits import describe_size

failure = all_apps.failure


def configure(parser: ArgumentParser) -> None:
    all_apps.add_name_or_all(parser)
    place = parser.add_mutually_exclusive_group(required=True)
    place.add_argument("--destination", metavar="FILE", help="the new file; with --all, a folder")
    place.add_argument(
        "--repository", metavar="REPO", help="a folder, or any address that restic takes"
    )
    add_keep(parser)
    parser.add_argument("--list", action="store_true", help="only show what the repository holds")
    parser.add_argument("--encrypt", action="store_true", help="protect the file with a passphrase")
    add_passphrase_file(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> BackedUp | ForAll | Backups:
    if options.list and options.repository is None:
        raise api.StrongroomError("usage", "--list goes with --repository.", hint="Name one.")
    if not options.list:
        all_apps.require_name_or_all(options)
    chosen = None
    if options.repository is not None:
        chosen = passphrase.for_repository(
            options.passphrase_file, options.home, options.repository, may_create=not options.list
        )
    # Whoever names a passphrase file does not expect a backup in the clear.
    elif options.encrypt or options.passphrase_file is not None:
        chosen = passphrase.obtain(options.passphrase_file, is_new=True)
    if options.list:
        return api.list_backups(
            options.repository, name=options.name, passphrase=chosen, home=options.home
        )
    settings: dict[str, Any] = {
        "destination": options.destination,
        "repository": options.repository,
        "keep": options.keep,
        "passphrase": chosen,
        "dry_run": options.dry_run,
        "home": options.home,
        "reporter": reporter,
    }
    return api.backup_all(**settings) if options.all else api.backup(options.name, **settings)


def render(result: BackedUp | ForAll | Backups, home: str) -> str:
    if "backups" in result:
        return _render_list(cast(Backups, result))
    return all_apps.render(result, _render_one, home)


def _render_list(result: Backups) -> str:
    lines = [
        f"{each['id']}  {each['created']}  {each['name']} {each['version']}  from {each['host']}"
        for each in result["backups"]
    ]
    return "\n".join(lines) or f"{result['repository']} has no such backup."


def _render_one(result: BackedUp, home: str) -> str:
    name, destination = result["name"], result["destination"]
    remarks = [f"  with {path}" for path in result["paths"]] + describe_stopped(result)
    if result["dry_run"]:
        remarks += result["warnings"]  # A real backup has reported them as it went.
    if result["snapshot"]:
        remarks.append(f"{name} is running and gives a snapshot of its data, so it is not stopped.")
    if not result["has_data"]:
        holds = "would hold" if result["dry_run"] else "holds"
        name_it = advice.command(home, "install", name, "--data-path")
        return "\n".join(
            [
                f"No data of {name} was found, so its backup in {destination} {holds} none.",
                *remarks,
                f"If it keeps data somewhere, name that place: {name_it} PATH",
            ]
        )
    if result["size"] is None:
        headline = f"Would back up {describe_size(result['store_size'])} of {name} to {destination}"
        return "\n".join([headline, *remarks])
    size = describe_size(result["size"])
    if result["id"]:
        return "\n".join(
            [f"Backed up {name} to {destination} as {result['id']} ({size} new).", *remarks]
        )
    lines = [f"Backed up {name} to {destination} ({size}).", *remarks]
    if result["encrypted"]:
        lines.append("Without its passphrase, nobody can restore it.")
    else:
        lines.append("It is not encrypted, and holds the app's keys.")
    restore = advice.command(home, "restore", name, "--backup", destination)
    lines.append(f"To restore it: {restore}")
    return "\n".join(lines)
