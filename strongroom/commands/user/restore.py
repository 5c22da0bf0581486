"""Replace an app's data by a backup or a recovery copy, once all of it has been checked.

The data that it replaces is kept as a recovery copy. A dry run checks the whole backup.

examples:
  strongroom restore demo --backup demo.zip
  strongroom restore --all --install --repository sftp:me@example.com:backups
"""

import os
from argparse import ArgumentParser, Namespace
from typing import Any

from strongroom import api
from strongroom.commands import add_dry_run, add_passphrase_file, all_apps, listed, passphrase
from strongroom.commands.user import install
from strongroom.lifecycle.all_apps import ForAll
from strongroom.lifecycle.backups import reading, to_file
from strongroom.lifecycle.data.restore import Restored

failure = all_apps.failure


def configure(parser: ArgumentParser) -> None:
    all_apps.add_name_or_all(parser)
    place = parser.add_mutually_exclusive_group(required=True)
    place.add_argument(
        "--backup",
        metavar="FILE",
        help="a backup, or a copy that `status` lists; with --all, a folder of backups",
    )
    place.add_argument("--repository", metavar="REPO", help="a restic repository")
    parser.add_argument(
        "--snapshot", metavar="ID", help="one that `backup --list` shows (default: the latest)"
    )
    parser.add_argument(
        "--install", action="store_true", help="first install a missing app, as it was then"
    )
    add_passphrase_file(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> Restored | ForAll:
    all_apps.require_name_or_all(options)
    if options.all and options.snapshot:
        raise api.StrongroomError("usage", "--snapshot is of one app.", hint="Name that app.")
    settings: dict[str, Any] = {
        "backup": options.backup,
        "repository": options.repository,
        "install": options.install,
        "passphrase": _passphrase(options),
        "dry_run": options.dry_run,
        "home": options.home,
        "reporter": reporter,
    }
    if options.all:
        return api.restore_all(**settings)
    return api.restore(options.name, snapshot=options.snapshot, **settings)


def _passphrase(options: Namespace) -> str | None:
    file = options.passphrase_file
    if options.repository is not None:
        return passphrase.for_repository(file, options.home, options.repository, may_create=False)
    paths = [options.backup]
    if options.all and os.path.isdir(options.backup):
        paths = list(to_file.latest_in(options.backup).values())
    return passphrase.obtain(file, is_new=False) if any(map(reading.is_encrypted, paths)) else None


def render(result: Restored | ForAll, home: str) -> str:
    return all_apps.render(result, _render_one, home)


def _render_one(result: Restored, home: str) -> str:
    lines = [install.render(result["installed"], home)] if result["installed"] else []
    paths = [f"  with {path}" for path in result["paths"]]
    paths += [f"  without {path}, which did not exist then" for path in result["emptied"]]
    if result["dry_run"]:
        lines += [f"{result['backup']} is sound.", *paths]
        return "\n".join(lines + listed("Would move to a recovery copy", result["replaced"]))
    lines += [f"Restored {result['name']} from {result['backup']}", *paths]
    if result["recovery"]:
        lines.append(f"The data that it replaced is in {result['recovery']}")
    return "\n".join(lines)
