"""One module for each `tools` command, and the options and wording that they share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from strongroom.api.tools import Tools
from strongroom.commands import describe_pin, duration
from strongroom.locks.platforms import ANY, PLATFORMS
from strongroom.system.report import Reporter

if TYPE_CHECKING:
    from strongroom.lifecycle.tools.pins.pinning import PinnedTool


def tools_of(options: Namespace, reporter: Reporter) -> Tools:
    dry_run = getattr(options, "dry_run", False) or getattr(options, "check", False)
    return Tools(
        getattr(options, "project", None), home=options.home, reporter=reporter, dry_run=dry_run
    )


def add_platforms(parser: ArgumentParser, meaning: str, *more_choices: str) -> None:
    parser.add_argument(
        "--platform",
        dest="platforms",
        action="append",
        choices=[*(each for each in PLATFORMS if each != ANY), *more_choices],
        default=[],
        metavar="P",
        help=f"pin only this platform, such as linux-x86_64; may be repeated; {meaning}",
    )


def add_replace_publisher(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--replace-publisher",
        action="store_true",
        help="accept another source or key, lost provenance, or a file that was uploaded again",
    )


def add_min_age(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--min-age",
        type=duration,
        metavar="AGE",
        help="pass over releases younger than this, such as 7d",
    )


def describe_pins(tool: PinnedTool) -> list[str]:
    lines = [f"  {platform:<18} {asset}" for platform, asset in tool["assets"].items()]
    lines += [
        f"  {platform:<18} LEFT OUT. {reason}" for platform, reason in tool["left_out"].items()
    ]
    if tool["vouched_by"]:
        lines.append(describe_pin(checks_of_all(tool["vouched_by"])))
    return lines


def checks_of_all(by_platform: dict[str, list[str]]) -> list[str]:
    first, *others = by_platform.values()
    return [check for check in first if all(check in other for other in others)]


def describe_range(wanted: str | None, held: bool) -> str:
    if held:
        return "held"
    return f"{wanted}.x" if wanted else "any"


def as_table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n".join(lines)
