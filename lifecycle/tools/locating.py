"""`tools run` and `tools where`: sync one tool alone, and say where it is."""

from collections.abc import Sequence
from typing import TypedDict

from strongroom.installer.launch.home import Runtime
from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.lifecycle.tools import obtaining, projects, sync
from strongroom.lifecycle.tools.obtaining import Fetching
from strongroom.locks.lock import Lock
from strongroom.locks.table import did_you_mean
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


class Located(TypedDict):
    name: str
    version: str
    folder: str


def runtime_of(
    tool_paths: ToolPaths, found: Sequence[Project], command: str, reporter: Reporter
) -> Runtime:
    """Sync the one tool that has a command, and return its runtime."""
    others = set[str]()
    for project in found:
        for tool in projects.read(project).tools.values():
            others |= {*tool.command_names} - {command}
            if command in tool.command_names and command in obtaining.lock_for_here(tool).commands:
                return _synced_alone(tool_paths, project, tool.name, reporter)[1]
    message = f"No tool in {found[0].file} has a command named {command} for this machine"
    raise StrongroomError(
        "not_installed",
        f"{message}{did_you_mean(command, sorted(others))}.",
        hint="See the commands with `strongroom tools list`. If the tool was removed, "
        "`strongroom tools sync` deletes its command.",
    )


def where(
    tool_paths: ToolPaths, found: Sequence[Project], name: str, reporter: Reporter
) -> Located:
    ((project, (name,)),) = projects.shared_out(found, [name])
    lock, runtime = _synced_alone(tool_paths, project, name, reporter)
    folder = runtime.path_of(obtaining.folder_in_archive(lock))
    return Located(name=name, version=lock.version, folder=folder)


def _synced_alone(
    tool_paths: ToolPaths, project: Project, name: str, reporter: Reporter
) -> tuple[Lock, Runtime]:
    with projects.held(tool_paths, project, reporter) as contents:
        (tool,) = contents.named([name])
        lock = obtaining.lock_for_here(tool)
        if obtaining.find_intact(tool_paths, lock) is None:
            reporter.note(
                f"strongroom: fetching {lock.name} {lock.version}, which this project pins"
            )
        sync.apply(tool_paths, project, contents, contents, [tool], Fetching(), reporter)
        runtime = obtaining.find_intact(tool_paths, lock)
        assert runtime is not None
        return lock, runtime
