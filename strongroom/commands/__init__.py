"""One module for each command. Its docstring is its help, and it has three functions:

`configure` adds its options, `run` returns its result, and `render` words that for a person.
`render` is given the home, for the commands that it suggests.
A fourth, `failure`, may find in the result a reason to exit with an error.
"""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Iterable
from datetime import timedelta
from typing import TYPE_CHECKING

from strongroom.installer.launch.home import sudo_remark
from strongroom.system.errors import StrongroomError
from strongroom.system.limits import describe_size

if TYPE_CHECKING:
    from strongroom.lifecycle.affected import Affected

_GAPS = {"sbom": "no SBOM", "profile": "no build profile", "signature": "signature not checked"}
_CHECKS = {
    "api-digest": "the forge's digest",
    "checksums": "a checksum file",
    "minisign": "a minisign signature",
    "attestation": "a GitHub attestation",
    "cosign": "a cosign bundle",
}


def add_name(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the app")


def add_project(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--project", metavar="DIR", help="the project (default: the one around this folder)"
    )


def add_confirm(parser: ArgumentParser, verb: str) -> None:
    parser.add_argument(
        "--confirm", metavar=f"{verb}-NAME", help="the token, with the app's name in upper case"
    )


def add_passphrase_file(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--passphrase-file", metavar="FILE", help="a file whose first line is the passphrase"
    )


def add_key(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument(
        "--key", metavar="PUBKEY", help=f"a minisign public key, as a file or its line: {meaning}"
    )


def add_picking(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--asset",
        dest="assets",
        action="append",
        type=pair("PLATFORM=PATTERN"),
        default=[],
        metavar="PLATFORM=PATTERN",
        help="for a release without locks: take this file (* is any text); later updates too",
    )
    parser.add_argument(
        "--command",
        dest="commands",
        action="append",
        type=_command,
        default=[],
        metavar="NAME[=PATH]",
        help="for such a release: make this file in the archive a command; may be repeated",
    )


def _command(text: str) -> tuple[str, str]:
    return pair("NAME=PATH")(text) if "=" in text else (text, text)


def describe_checks(vouched_by: Iterable[str]) -> str:
    return ", ".join(_CHECKS.get(each, each) for each in vouched_by) or "nothing"


def describe_pin(vouched_by: list[str]) -> str:
    if vouched_by:
        return f"The download was checked against {describe_checks(vouched_by)}."
    return "The publisher provides no checksum, so this pin trusts the first download."


def listed(heading: str, paths: "Iterable[Affected]") -> list[str]:
    lines = [f"  {describe_size(each['size']):>10}  {each['path']}" for each in paths]
    return [f"{heading}:", *lines] if lines else []


def add_dry_run(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would change, and change nothing"
    )


def describe_gaps(not_pinned: list[str]) -> str:
    return ", ".join(_GAPS[gap] for gap in not_pinned)


def pair(form: str) -> Callable[[str], tuple[str, str]]:
    """Return the type of an option whose value has a form such as NAME=PATH."""

    def read(text: str) -> tuple[str, str]:
        left, _, right = text.partition("=")
        if not left or not right:
            raise ArgumentTypeError(f"expected {form}, found {text!r}")
        return left.strip(), right.strip()

    return read


def by_name(flag: str, pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Gather the NAME=VALUE pairs of a repeated option, of which none may contradict another."""
    values: dict[str, str] = {}
    for name, value in pairs:
        if values.setdefault(name, value) != value:
            message = f"Option {flag} gives {name} two values."
            raise StrongroomError("usage", message, hint="Leave one out.")
    return values


def nothing_installed(home: str) -> str:
    return f"Nothing is installed in {home}.{sudo_remark()}"


def duration(text: str) -> timedelta:
    found = re.fullmatch(r"([0-9]{1,4})([hdw])", text.strip().lower())
    if found is None:
        raise ArgumentTypeError(f"expected hours, days or weeks, such as 7d, found {text!r}")
    return timedelta(hours=int(found[1]) * {"h": 1, "d": 24, "w": 168}[found[2]])


def add_no_snapshot(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-snapshot",
        dest="snapshot",
        action="store_false",
        help="do not copy the data before the version changes",
    )


def add_keep(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--keep",
        type=int,
        metavar="N",
        help="in the repository, keep only this home's latest N backups of each app",
    )


def add_prefix(parser: ArgumentParser, meaning: str) -> None:
    parser.add_argument("--prefix", metavar="DIR", help=meaning)
