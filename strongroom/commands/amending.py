"""What `withdraw`, `rotate` and `renew` have in common."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import TYPE_CHECKING

from strongroom.commands import add_dry_run, add_passphrase_file

if TYPE_CHECKING:
    from strongroom.release.amend import Amended


def configure(parser: ArgumentParser, key: str, *, needs_key: bool) -> None:
    parser.add_argument("folder", metavar="DIR", help="the folder that `release` wrote")
    parser.add_argument("--sign", metavar="KEYFILE", required=needs_key, help=key)
    add_passphrase_file(parser)
    add_previous(parser)
    add_dry_run(parser)


def add_previous(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--previous",
        metavar="URL",
        help="take the history from the published site, or from REPOSITORY_URL/releases",
    )


def render(result: Amended, headline: str, *more: str) -> str:
    lines = [f"Dry run: {headline}" if result["dry_run"] else headline, *more]
    if result["expires"]:
        lines.append(f"The signed metadata expires at {result['expires']}.")
    if not result["dry_run"]:
        lines.append(f"Users see this change after you upload or `publish` {result['folder']}")
    return "\n".join(lines)
