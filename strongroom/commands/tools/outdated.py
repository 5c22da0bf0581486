"""Show each tool's newer releases: the one that `upgrade` would take, and the newest of all."""

from argparse import ArgumentParser, Namespace

from strongroom.api.advice import pin_again
from strongroom.commands import add_project
from strongroom.commands.tools import (
    add_min_age,
    as_table,
    describe_range,
    tools_of,
)
from strongroom.lifecycle.tools.pins.upgrading import Outdated
from strongroom.locks import versions
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    add_min_age(parser)
    add_project(parser)


def run(options: Namespace, reporter: Reporter) -> Outdated:
    return tools_of(options, reporter).outdated(min_age=options.min_age)


def failure(result: Outdated, _options: Namespace) -> StrongroomError | None:
    failed = {tool["name"]: tool["error"] for tool in result["tools"] if tool["error"]}
    if not failed:
        return None
    code = str(next(iter(failed.values()))["code"])
    return StrongroomError(
        code, f"It failed for {', '.join(failed)}.", hint="See each one's own error."
    )


def render(result: Outdated, _home: str) -> str:
    rows = [["TOOL", "PINNED", "RANGE", "UPGRADE", "NEWEST"]]
    remarks = []
    for tool in result["tools"]:
        name, newest, error = tool["name"], tool["newest"], tool["error"]
        is_behind = newest not in (None, tool["version"]) and not versions.is_surely_lower(
            newest or "", tool["version"]
        )
        if tool["upgrade"] or is_behind:
            wanted = describe_range(tool["wanted"], tool["held"])
            rows.append([name, tool["version"], wanted, tool["upgrade"] or "-", newest or "-"])
        if tool["withdrawn"]:
            remarks.append(
                f"Its publisher has withdrawn {name} {tool['version']}: {tool['withdrawn']}"
            )
        if error:
            hint = error["hint"]
            if error["code"] == "digest_mismatch":
                hint = f"Ask its publisher why. To pin the new file, run {pin_again(name)}."
            remarks.append(f"{name}: error ({error['code']}): {error['message']}\nNext: {hint}")
        elif newest is None:
            remarks.append(f"{name} comes from a place that lists no stable versions.")
    if rows[1:]:
        return "\n".join([as_table(rows), *remarks])
    return "\n".join(
        ["No newer release was found." if remarks else "Every tool is up to date.", *remarks]
    )
