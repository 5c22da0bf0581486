"""Pin an archive or a single file as it was published. It must pass an install's checks.

It may be a ZIP, a tarball (plain, gzip, xz, bzip2, zstd), or one program, bare or compressed.

examples:
  strongroom lock https://example.com/demo-1.2.0.tar.gz --name demo --version 1.2.0 \\
      --command demo=demo-1.2.0/bin/demo --command demod=demo-1.2.0/bin/demod --out demo.toml
  strongroom lock https://example.com/demo-linux --name demo --version 1.2.0 --out demo.toml
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from strongroom import api
from strongroom.commands import add_dry_run, by_name, pair
from strongroom.installer.launch import advice
from strongroom.locks.programs import INTERPRETERS

if TYPE_CHECKING:
    from strongroom.lifecycle.upstream.lock_file import Locked


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("archive", metavar="FILE_OR_URL", help="the archive or the program")
    parser.add_argument(
        "--name", metavar="N", required=True, help="the app's name, and so its command's"
    )
    parser.add_argument("--version", metavar="V", required=True, help="the app's version")
    parser.add_argument(
        "--executable",
        metavar="PATH",
        help="the program's full name in the archive, or the name that a single file gets",
    )
    parser.add_argument(
        "--command",
        dest="commands",
        action="append",
        type=pair("NAME=PATH"),
        default=[],
        metavar="NAME=PATH",
        help="a command for the user's PATH; may be repeated (default: one, named like the app)",
    )
    parser.add_argument("--out", metavar="FILE", required=True, help="the lock to write")
    parser.add_argument("--platform", metavar="P", help="default: read from the executable")
    parser.add_argument("--url", help="where users will get the file (default: where it is now)")
    parser.add_argument(
        "--interpreter", choices=INTERPRETERS, help="for a core that is a Python or Node program"
    )
    add_dry_run(parser)


def run(options: Namespace, reporter: api.Reporter) -> Locked:
    return api.lock(
        options.archive,
        name=options.name,
        version=options.version,
        executable=options.executable,
        commands=by_name("--command", options.commands),
        out=options.out,
        platform=options.platform,
        url=options.url,
        interpreter=options.interpreter,
        dry_run=options.dry_run,
        reporter=reporter,
    )


def render(result: Locked, home: str) -> str:
    pinned = f"{result['name']} {result['version']} for {result['platform']}"
    if result["dry_run"]:
        return f"Would pin {pinned} in {result['lock']}."
    return f"Pinned {pinned}.\nRun: {advice.command(home, 'install', result['lock'])}"
