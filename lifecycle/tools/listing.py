"""`tools list`."""

from collections.abc import Sequence
from typing import TypedDict

from strongroom.installer.launch.tools import Project
from strongroom.lifecycle.tools import projects
from strongroom.locks import urls


class ListedTool(TypedDict):
    name: str
    version: str
    source: str
    file: str  # The project's, or one that it inherits from.
    wanted: str | None
    held: bool
    needs_lock: bool  # Whether `version` was edited after the files were pinned.
    commands: list[str]
    vouched_by: dict[str, list[str]]  # For each pinned platform.


class Listed(TypedDict):
    file: str
    bin: str
    tools: list[ListedTool]


def list_tools(found: Sequence[Project]) -> Listed:
    tools: dict[str, ListedTool] = {}
    for project in found:
        for tool in projects.read(project).tools.values():
            row = ListedTool(
                name=tool.name,
                version=tool.version,
                source=urls.shown(tool.upstream.source),
                file=project.file,
                wanted=tool.upstream.wanted,
                held=tool.upstream.held,
                needs_lock=not tool.is_as_pinned,
                commands=tool.command_names,
                vouched_by={platform: list(pin.vouched_by) for platform, pin in tool.pins.items()},
            )
            tools.setdefault(tool.name, row)
    return Listed(file=found[0].file, bin=found[0].bin, tools=list(tools.values()))
