"""A project's `.strongroom/bin`. A repository can put anything there, so nothing is assumed."""

import os
import shutil
import stat
from collections.abc import Iterable, Mapping, Sequence

from strongroom.installer.installed import recovery
from strongroom.installer.installed.entry_points import launcher_files
from strongroom.installer.installed.runtimes import added_files
from strongroom.installer.launch.home import Runtime
from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, litter
from strongroom.system.native import disk
from strongroom.system.shell import scripts

_IGNORE_FILE = ".gitignore"
_IGNORE_ALL = b"# Made by `strongroom tools sync`.\n*\n"


def require_only_ours(project: Project) -> None:
    """Refuse a `.strongroom` folder that holds anything but commands and our own files.

    Anyone can copy our mark, so `write` replaces or removes each command that is not exactly right.
    """
    for path in _entries_of(project, project.own_folder):
        is_ignore_file = os.path.basename(path) == _IGNORE_FILE and _holds(path, _IGNORE_ALL)
        if path != project.bin and not is_ignore_file:
            raise _not_ours(project, path)
    for path in filter(files.is_real_folder, _entries_of(project, project.bin)):
        raise _not_ours(project, path)


def scripts_of(
    tool_paths: ToolPaths, project: Project, commands: Iterable[str]
) -> dict[str, bytes]:
    project_id = project.identifier()
    return {
        scripts.path_in(project.bin, name): launcher_files.tool_script(tool_paths, project_id, name)
        for name in commands
    }


def is_current(project: Project, wanted: Mapping[str, bytes], runtimes: Sequence[Runtime]) -> bool:
    return (
        os.path.lexists(os.path.join(project.own_folder, _IGNORE_FILE))
        and os.path.isdir(project.bin)
        and not _unwanted(project, wanted, runtimes)
        and all(scripts.is_current(path, script) for path, script in wanted.items())
    )


def write(
    tool_paths: ToolPaths,
    project: Project,
    wanted: Mapping[str, bytes],
    runtimes: Sequence[Runtime],
) -> list[str]:
    """Write the commands. Move away files that Strongroom did not create, and warn of them."""
    require_only_ours(project)
    ignore_file = os.path.join(project.own_folder, _IGNORE_FILE)
    if not os.path.lexists(ignore_file):
        files.make_folders(os.path.dirname(project.own_folder))
        files.ensure_private_folder(project.own_folder)
        files.write_atomic(ignore_file, _IGNORE_ALL)
    if not os.path.lexists(project.bin):
        files.ensure_private_folder(project.bin)
    not_ours = []
    for path in _unwanted(project, wanted, runtimes):
        if _is_ours(path):
            scripts.remove(path)
        else:
            not_ours.append(path)
    warnings = _move_away(not_ours, tool_paths.recovery) if not_ours else []
    for path, script in wanted.items():
        scripts.write(path, script)
    return warnings


def _unwanted(
    project: Project, wanted: Mapping[str, bytes], runtimes: Sequence[Runtime]
) -> list[str]:
    """List what must go. A link into a pinned tool may stay, as `corepack enable` makes it."""

    def may_stay(path: str) -> bool:
        if path in wanted:
            return _is_ours(path)
        # Its text is read, since a link on the way could be changed later.
        target = os.readlink(path) if files.is_link(path) else ""
        target = os.path.normpath(os.path.join(project.bin, target))
        return os.path.realpath(path) == target and any(
            files.is_within(target, os.path.realpath(each.files)) for each in runtimes
        )

    return [path for path in _entries_of(project, project.bin) if not may_stay(path)]


def _is_ours(path: str) -> bool:
    return _is_file(path) and scripts.label_of(path) is not None


def _move_away(paths: list[str], recovery_folder: str) -> list[str]:
    copy = recovery.new_path(recovery_folder, added_files.REASON)
    files.make_folders(copy)
    for path in paths:
        shutil.move(path, os.path.join(copy, os.path.basename(path)))  # Perhaps to another disk.
    names = ", ".join(map(os.path.basename, paths))
    return [f"{os.path.dirname(paths[0])} held {names}, which the project does not pin. See {copy}"]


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
