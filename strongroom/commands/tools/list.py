"""Show the project's tools. Nothing is fetched or changed."""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_project
from strongroom.commands.tools import (
    as_table,
    checks_of_all,
    describe_range,
    tools_of,
)
from strongroom.installer.launch import advice
from strongroom.lifecycle.tools.listing import Listed
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    add_project(parser)


def run(options: Namespace, reporter: Reporter) -> Listed:
    return tools_of(options, reporter).list()


def render(result: Listed, home: str) -> str:
    if not result["tools"]:
        return f"{result['file']} pins no tools."
    rows = [["TOOL", "VERSION", "RANGE", "COMMANDS", "CHECKED AGAINST", "SOURCE"]]
    for tool in result["tools"]:
        checks = ", ".join(checks_of_all(tool["vouched_by"])) or "-"
        rows.append(
            [
                tool["name"],
                tool["version"] + (" (not locked)" if tool["needs_lock"] else ""),
                describe_range(tool["wanted"], tool["held"]),
                ", ".join(tool["commands"]),
                checks,
                tool["source"],
            ]
        )
    notes = [
        f"{tool['name']} is from {tool['file']}"
        for tool in result["tools"]
        if tool["file"] != result["file"]
    ]
    if any(tool["needs_lock"] for tool in result["tools"]):
        lock = advice.command(home, "tools", "lock")
        notes.append(f"A tool whose version was edited does not run until you run: {lock}")
    return "\n".join([as_table(rows), *notes])
