"""Make everything to upload: each platform's core, lock, bundle, checksum files and signatures.

Each bundle that can run here is then rehearsed in a throwaway home: install, run twice,
verify, back up, restore and purge, and update from the previous version.
If that fails, the output folder stays as it was.
Where the recipe's `url` is a whole address, the install scripts are written too.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from strongroom import api
from strongroom.commands import add_passphrase_file, amending, passphrase
from strongroom.commands.publisher import pack

if TYPE_CHECKING:
    from strongroom.release.release import Released


def configure(parser: ArgumentParser) -> None:
    pack.configure(parser)
    parser.add_argument(
        "--from",
        dest="parts",
        metavar="DIR",
        nargs="+",
        action="extend",
        default=[],
        help="in place of a recipe: the folders that `pack` wrote on several machines",
    )
    parser.add_argument(
        "--bundle-python", action="store_true", help="put the bundled Python into the bundles too"
    )
    parser.add_argument(
        "--sign",
        metavar="KEYFILE",
        help="sign the locks, bundles and scripts with this minisign key",
    )
    add_passphrase_file(parser)
    parser.add_argument(
        "--channel", metavar="NAME", help="default: stable, or beta for a pre-release"
    )
    amending.add_previous(parser)
    parser.add_argument(
        "--replace", action="store_true", help="give a version that was released other bytes"
    )
    parser.add_argument(
        "--unsigned", action="store_true", help="drop the signatures of a history that has them"
    )
    parser.add_argument(
        "--break-updates",
        action="store_true",
        help="release it although users of the previous version cannot update to it",
    )


def run(options: Namespace, reporter: api.Reporter) -> Released:
    return api.build_release(
        options.recipe,
        out=options.out,
        platforms=options.platform,
        version=options.version,
        parts=options.parts,
        bundle_python=options.bundle_python,
        channel=options.channel,
        previous=options.previous,
        replace=options.replace,
        unsigned=options.unsigned,
        break_updates=options.break_updates,
        sign=options.sign,
        passphrase=passphrase.for_key(options.sign, options.passphrase_file),
        dry_run=options.dry_run,
        reporter=reporter,
    )


def render(result: Released, _home: str) -> str:
    lines = [
        f"{'Would release' if result['dry_run'] else 'Released'} {result['name']} "
        f"{result['version']}:"
    ]
    for core in result["cores"]:
        lines += [
            core["platform"],
            *(
                f"  {path}"
                for path in (core["archive"], core["lock"], core["bundle"], *core["pythons"])
            ),
        ]
        if core["rehearsed"]:
            lines.append(f"  rehearsed: {', '.join(core['rehearsed'])}")
        if core["rehearsed_python"]:
            lines.append(f"  rehearsed only on Python {core['rehearsed_python']}")
        if core["not_rehearsed"]:
            lines.append(f"  not rehearsed: {core['not_rehearsed']}")
    if not result["dry_run"] and not any("run" in core["rehearsed"] for core in result["cores"]):
        lines.append(f"{result['name']} was NEVER STARTED, so nothing shows that it works.")
    if result["packages"]:
        lines += ["Packages:", *(f"  {path}" for path in result["packages"])]
    if result["marketplace"]:
        lines.append(f"Marketplace, to publish as a Git repository: {result['marketplace']}")
    if result["newest"] not in (None, result["version"]):
        lines.append(
            f"This version is in the {result['channel']} channel. "
            f"New installs get {result['newest']}."
        )
    if result["expires"]:
        lines.append(
            f"The signed metadata expires at {result['expires']}. Release or `renew` before then."
        )
    if result["lines"]:
        lines += [
            "Once it is uploaded, users run:",
            *(f"  {each}" for each in result["lines"].values()),
        ]
    if result["key"]:
        lines += [
            "Signed. Install scripts and plugins pin your public key. Publish it elsewhere too:",
            f"  --key {result['key']}",
        ]
    else:
        lines.append("Not signed.")
    return "\n".join(lines)
