"""Take a version back. Nobody can install it any more, and `update` moves its users off it.

Users who hold that version keep it, and are told your reason.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from strongroom import api
from strongroom.commands import amending, passphrase

if TYPE_CHECKING:
    from strongroom.release.amend import Amended


def configure(parser: ArgumentParser) -> None:
    amending.configure(parser, "the site's key, if it is signed", needs_key=False)
    parser.add_argument("--version", metavar="V", required=True, help="the version to withdraw")
    parser.add_argument("--reason", metavar="TEXT", required=True, help="what its users are told")


def run(options: Namespace, reporter: api.Reporter) -> Amended:
    return api.withdraw(
        options.folder,
        version=options.version,
        reason=options.reason,
        sign=options.sign,
        passphrase=passphrase.for_key(options.sign, options.passphrase_file),
        previous=options.previous,
        dry_run=options.dry_run,
        reporter=reporter,
    )


def render(result: Amended, _home: str) -> str:
    gets = f"{result['name']} {result['newest']}" if result["newest"] else "nothing"
    lines = [amending.render(result, f"The version is withdrawn. New installs get {gets}.")]
    if result["take_back"]:
        lines.append("Package managers do not see this withdrawal. Withdraw the packages too:")
    lines += [f"  {kind}: {step}" for kind, steps in result["take_back"].items() for step in steps]
    return "\n".join(lines)
