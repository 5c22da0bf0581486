"""Pin the tools of a mise.toml, mise.lock, .tool-versions or aqua.yaml. Nothing in it is run.

What cannot be pinned is listed, with the reason. For a name that Strongroom does not know, it asks
`mise registry`, if mise is installed.
"""

from argparse import ArgumentParser, Namespace

from strongroom.commands import add_dry_run, add_project
from strongroom.commands.tools import add_platforms, describe_pins, tools_of
from strongroom.lifecycle.tools.pins.importing import Imported
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", nargs="?", help="(default: the project's own)")
    add_platforms(parser, "it is remembered")
    add_project(parser)
    add_dry_run(parser)


def run(options: Namespace, reporter: Reporter) -> Imported:
    return tools_of(options, reporter).import_list(options.file, platforms=options.platforms)


def failure(result: Imported, _options: Namespace) -> StrongroomError | None:
    if result["left_out"] and not result["pinned"]:
        hint = "Fix the causes that are listed, or pin each tool with `strongroom tools add`."
        return StrongroomError("problems_found", "Every tool was left out.", hint=hint)
    return None


def render(result: Imported, _home: str) -> str:
    verb = "Would pin" if result["dry_run"] else "Pinned"
    lines = []
    for tool in result["pinned"]:
        lines += [f"{verb} {tool['name']} {tool['version']}", *describe_pins(tool)]
    for each in result["left_out"]:
        lines += [f"LEFT OUT: {each['name']} {each['version']}", f"  {each['reason']}"]
    total = len(result["pinned"]) + len(result["left_out"])
    lines.append(f"{verb} {len(result['pinned'])} of the {total} in {result['read']}.")
    if result["changed"] and not result["dry_run"]:
        lines.append(f"Commit {result['file']}")
    return "\n".join(lines)
