"""Tell quickly whether a project's tools are in sync, and start any command among them."""

import os
import sys

from strongroom.installer.launch import integrity
from strongroom.installer.launch.tools import FOLDER_NAME, REFUSED, Project, ToolPaths
from strongroom.system import handover
from strongroom.system.errors import StrongroomError
from strongroom.system.native import disk, programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_NOT_FOUND = 127


def synced_tools(tool_paths: ToolPaths, project: Project, *, needs_all: bool) -> int | None:
    """Return the number of tools if a sync by this Strongroom has nothing to do.

    Without `needs_all`, a tool that cannot run on this machine does not count.
    """
    plan = tool_paths.read_plan(project.identifier())
    try:
        if (
            plan is None
            or not project.fits(plan)
            or plan["synced_by"] != toolkit_identity(tool_paths)
        ):
            return None
        if stamps_of(tool_paths, project, plan["scripts"]) != plan["stamps"] or not all(
            plan["stamps"]
        ):
            return None
        if needs_all and len(plan["scripts"]) != len(plan["commands"]):
            return None
        runtimes = [tool_paths.runtime(identifier) for identifier in set(plan["commands"].values())]
        for runtime in runtimes:
            integrity.require_intact(runtime)
            if os.path.isdir(runtime.venv) and not os.path.isfile(runtime.python):
                return None
    except (StrongroomError, OSError, KeyError):
        return None
    return len(runtimes)


def toolkit_identity(tool_paths: ToolPaths) -> "list[object]":
    """Return a value that changes when Strongroom is installed anew, or its home moves."""
    code = getattr(sys.modules[__name__].__loader__, "archive", __file__)  # It may be in a ZIP.
    return [tool_paths.home, sys.executable, __file__, os.stat(code).st_mtime_ns]


def stamps_of(tool_paths: ToolPaths, project: Project, commands: list[str]) -> list[int]:
    """Return stamps that change when a command or the launcher is changed, or a file is added."""
    inside = ["", "/.gitignore", "/bin", *(f"/bin/{name}{programs.SUFFIX}" for name in commands)]
    holder = os.path.dirname(project.own_folder)
    own = disk.stamps_to_keep(holder, [FOLDER_NAME + path for path in inside])
    return own + disk.stamps_to_keep(tool_paths.folder, [os.path.basename(tool_paths.launcher)])


def in_sync_line(count: int) -> str:
    return "1 tool is in sync." if count == 1 else f"{count} tools are in sync."


def variables_of(tool_paths: ToolPaths, projects: "Sequence[Project]") -> dict[str, str]:
    """Return PATH and the tools' variables. What was added to a tool comes last on PATH."""
    variables: dict[str, str] = {}
    last = []
    for project in projects:
        plan = tool_paths.read_plan(project.identifier())
        if plan:
            variables = plan.get("variables", {}) | variables
            last += plan.get("own_bins", [])
    if unfit := [project.bin for project in projects if os.pathsep in project.bin]:
        message = f"PATH cannot hold {unfit[0]}, which has a {os.pathsep} in it."
        raise StrongroomError("path_taken", message, hint="Rename that folder.")
    last = [each for each in last if os.pathsep not in each]
    # An earlier `env` may have left the folders of versions that are no longer pinned.
    inherited = [each for each in os.get_exec_path() if not each.startswith(tool_paths.runtimes)]
    folders = [*(project.bin for project in projects), *inherited, *last]
    return variables | {"PATH": os.pathsep.join(dict.fromkeys(folders))}


def execute(tool_paths: ToolPaths, projects: "Sequence[Project]", command: list[str]) -> int:
    """Become a command, with the project's tools first on PATH. This returns only on failure."""
    variables = handover.without_our_secrets(handover.callers_environment())
    try:
        variables |= variables_of(tool_paths, projects)
    except StrongroomError as error:
        print(f"strongroom: {error.summary}", file=sys.stderr)
        return REFUSED
    path = programs.find(command[0], variables["PATH"].split(os.pathsep))
    if path is None:
        problem, exit_code = f"there is no command {command[0]}", _NOT_FOUND
    else:
        try:
            programs.become(
                [path, *command[1:]], variables, command[0] if os.name != "nt" else None
            )
        except OSError as error:
            problem, exit_code = f"{path} cannot be started: {error.strerror}", REFUSED
    print(f"strongroom: {problem}.", file=sys.stderr)
    return exit_code
