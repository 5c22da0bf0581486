"""A project's `.strongroom/bin`. A repository can put anything there, so nothing is assumed."""

import os
import stat
from collections.abc import Iterable, Mapping

from strongroom.installer.installed import launcher_files
from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.system import scripts
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, litter
from strongroom.system.native import disk

_IGNORE_FILE = ".gitignore"
_IGNORE_ALL = b"# Made by `strongroom tools sync`.\n*\n"


def require_only_ours(project: Project) -> None:
    """Refuse a `.strongroom` folder that holds files which Strongroom did not create.

    Anyone can copy our mark, so `write` also replaces each command that is not exactly right.
    """
    for path in _entries_of(project, project.own_folder):
        is_ignore_file = os.path.basename(path) == _IGNORE_FILE and _holds(path, _IGNORE_ALL)
        if path != project.bin and not is_ignore_file:
            raise _not_ours(project, path)
    for path in _entries_of(project, project.bin):
        if not _is_file(path) or scripts.label_of(path) is None:
            raise _not_ours(project, path)


def scripts_of(
    tool_paths: ToolPaths, project: Project, commands: Iterable[str]
) -> dict[str, bytes]:
    project_id = project.identifier()
    return {
        scripts.path_in(project.bin, name): launcher_files.tool_script(tool_paths, project_id, name)
        for name in commands
    }


def is_current(project: Project, wanted: Mapping[str, bytes]) -> bool:
    return (
        os.path.lexists(os.path.join(project.own_folder, _IGNORE_FILE))
        and os.path.isdir(project.bin)
        and set(_entries_of(project, project.bin)) == wanted.keys()
        and all(scripts.is_current(path, script) for path, script in wanted.items())
    )


def write(project: Project, wanted: Mapping[str, bytes]) -> None:
    require_only_ours(project)
    ignore_file = os.path.join(project.own_folder, _IGNORE_FILE)
    if not os.path.lexists(ignore_file):
        files.ensure_private_folder(project.own_folder)
        files.write_atomic(ignore_file, _IGNORE_ALL)
    if not os.path.lexists(project.bin):
        files.ensure_private_folder(project.bin)
    for path in set(_entries_of(project, project.bin)) - wanted.keys():
        scripts.remove(path)
    for path, script in wanted.items():
        scripts.write(path, script)


def _entries_of(project: Project, folder: str) -> list[str]:
    """Leave out what a kill or a file manager may leave. No command has such a name."""
    if not os.path.lexists(folder):
        return []
    if not files.is_real_folder(folder) or disk.other_owner(folder, disk.lstat(folder)):
        raise _not_ours(project, folder)
    names = [name for name in os.listdir(folder) if not name.startswith(files.TEMPORARY_PREFIX)]
    return [
        os.path.join(folder, name)
        for name in sorted(names)
        if not litter.is_of_a_file_manager(name)
    ]


def _is_file(path: str) -> bool:
    return stat.S_ISREG(disk.lstat(path).st_mode)


def _holds(path: str, content: bytes) -> bool:
    return (
        _is_file(path)
        and os.path.getsize(path) == len(content)
        and files.read_unfollowed(path) == content
    )


def _not_ours(project: Project, path: str) -> StrongroomError:
    return StrongroomError(
        "path_taken",
        f"{path} is there, and your Strongroom did not make it.",
        expected=f"only its own files in {project.own_folder}",
        hint="Look at it without running it, and move it away. If it came with the repository, "
        "tell its owners.",
    )
