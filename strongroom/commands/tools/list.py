"""Show the project's tools. Nothing is fetched or changed."""

from argparse import ArgumentParser, Namespace
from typing import TypedDict

from strongroom.commands import add_project
from strongroom.commands.tools import (
    as_table,
    checks_of_all,
    describe_range,
    tools_of,
)
from strongroom.lifecycle.tools import projects
from strongroom.locks import urls
from strongroom.system.report import Reporter


class ListedTool(TypedDict):
    name: str
    version: str
    source: str
    wanted: str | None
    held: bool
    commands: list[str]
    vouched_by: dict[str, list[str]]  # For each pinned platform.


class Listed(TypedDict):
    file: str
    bin: str
    tools: list[ListedTool]


def configure(parser: ArgumentParser) -> None:
    add_project(parser)


def run(options: Namespace, reporter: Reporter) -> Listed:
    project = tools_of(options, reporter).project
    tools = [
        ListedTool(
            name=tool.name,
            version=tool.version,
            source=urls.shown(tool.upstream.source),
            wanted=tool.upstream.wanted,
            held=tool.upstream.held,
            commands=tool.command_names,
            vouched_by={platform: list(pin.vouched_by) for platform, pin in tool.pins.items()},
        )
        for tool in projects.read(project).tools.values()
    ]
    return Listed(file=project.file, bin=project.bin, tools=tools)


def render(result: Listed, _home: str) -> str:
    if not result["tools"]:
        return f"{result['file']} pins no tools."
    rows = [["TOOL", "VERSION", "RANGE", "COMMANDS", "CHECKED AGAINST", "SOURCE"]]
    for tool in result["tools"]:
        checks = ", ".join(checks_of_all(tool["vouched_by"])) or "-"
        rows.append(
            [
                tool["name"],
                tool["version"],
                describe_range(tool["wanted"], tool["held"]),
                ", ".join(tool["commands"]),
                checks,
                tool["source"],
            ]
        )
    return as_table(rows)
