"""Change a site's keys. Its users follow with no flag, and then refuse the old key.

examples:
  strongroom rotate dist --sign old.key --to new.key
  strongroom rotate dist --sign now.key --recovery offline.key       once; then only it can rotate
  strongroom rotate dist --sign offline.key --to new.key             after a loss or a theft
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from strongroom import api
from strongroom.commands import amending, passphrase

if TYPE_CHECKING:
    from strongroom.release.amend import Amended


def configure(parser: ArgumentParser) -> None:
    amending.configure(
        parser, "the present key or, once there is one, the recovery key", needs_key=True
    )
    parser.add_argument("--to", metavar="KEYFILE", help="the new key for releases")
    parser.add_argument(
        "--recovery", metavar="KEYFILE", help="the key that alone may rotate from now on"
    )
    parser.add_argument(
        "--disown",
        action="store_true",
        help="after a theft: drop whatever the published site lists and this folder lacks",
    )
    for key in ("to", "recovery"):
        parser.add_argument(
            f"--{key}-passphrase-file",
            metavar="FILE",
            help=f"the passphrase for --{key}, if it is another",
        )


def run(options: Namespace, reporter: api.Reporter) -> Amended:
    file = options.passphrase_file
    return api.rotate(
        options.folder,
        sign=options.sign,
        to=options.to,
        recovery=options.recovery,
        passphrase=passphrase.for_key(options.sign, file),
        to_passphrase=passphrase.for_key(options.to, options.to_passphrase_file or file),
        recovery_passphrase=passphrase.for_key(
            options.recovery, options.recovery_passphrase_file or file
        ),
        previous=options.previous,
        disown=options.disown,
        dry_run=options.dry_run,
        reporter=reporter,
    )


def render(result: Amended, _home: str) -> str:
    more = []
    if result["recovery_key"]:
        more.append(f"Only the recovery key {result['recovery_key']} can change the signing key.")
        more.append("Keep the recovery key's .key file offline.")
    return amending.render(result, f"{result['name']} is signed by {result['key']}.", *more)
