"""Show the project's tools. Nothing is fetched or changed."""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_project
from strongroom.commands.tools import (
    as_table,
    checks_of_all,
    describe_range,
    tools_of,
)
from strongroom.lifecycle.tools.listing import Listed
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    add_project(parser)


def run(options: Namespace, reporter: Reporter) -> Listed:
    return tools_of(options, reporter).list()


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
    inherited = [
        f"{tool['name']} is from {tool['file']}"
        for tool in result["tools"]
        if tool["file"] != result["file"]
    ]
    return "\n".join([as_table(rows), *inherited])
