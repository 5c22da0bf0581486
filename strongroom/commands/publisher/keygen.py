"""Make a minisign key pair for signing releases: PATH.key and PATH.pub.

Its passphrase comes from --passphrase-file, STRONGROOM_PASSPHRASE or the terminal.
With none of them, the key has no passphrase.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from strongroom import api
from strongroom.commands import add_dry_run, add_passphrase_file, passphrase
from strongroom.system.shell.scripts import shell

if TYPE_CHECKING:
    from strongroom.release.site.keys import Generated


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out", metavar="PATH", required=True, help="the two files' path, without an ending"
    )
    add_passphrase_file(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> Generated:
    # A dry run comes first, so that a taken name is refused before a passphrase is asked for.
    planned = api.keygen(out=options.out, dry_run=True)
    if options.dry_run:
        return planned
    chosen = passphrase.given_or_asked(options.passphrase_file, is_new=True)
    if not chosen:
        reporter.warn("The key has no passphrase. Whoever can read the file can sign as you.")
    return api.keygen(out=options.out, passphrase=chosen)


def render(result: Generated, _home: str) -> str:
    if result["dry_run"]:
        return f"Would write {result['secret_key']} and {result['public_key']}"
    return (
        f"Wrote {result['secret_key']}, to keep secret and to back up, and "
        f"{result['public_key']}, to publish.\n"
        f"Sign with: strongroom release --out dist --sign {shell.line(result['secret_key'])}\n"
        f"Users pin: strongroom install SOURCE --key {result['key']}"
    )
