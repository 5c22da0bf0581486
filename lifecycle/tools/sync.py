"""`tools sync`: make a project's commands run exactly what its file pins."""

import os
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TypedDict

from strongroom.installer.installed import toolkit
from strongroom.installer.installed.entry_points import launcher_files
from strongroom.installer.installed.runtimes import added_files
from strongroom.installer.launch import synced
from strongroom.installer.launch import tools as launching
from strongroom.installer.launch.home import Runtime
from strongroom.installer.launch.shapes import SyncRecord
from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.lifecycle.tools import bin_folder, obtaining, projects
from strongroom.lifecycle.tools.obtaining import Fetching
from strongroom.lifecycle.tools.projects import ToolsFile
from strongroom.locks.lock import Lock
from strongroom.locks.tools_file import Tool
from strongroom.system import parallel
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import records
from strongroom.system.report import Reporter

_NEW_FILE_MODE = 0o644  # It is the project's, and is committed.


class SyncedTool(TypedDict):
    name: str
    version: str
    platform: str
    commands: list[str]
    was_there: bool  # Whether the home had its runtime already.


class Synced(TypedDict):
    changed: bool
    dry_run: bool
    file: str
    bin: str
    tools: list[SyncedTool]
    added: list[str]  # What others have put into the tools' folders. Only a check looks for it.
    warnings: list[str]


def sync(
    tool_paths: ToolPaths,
    found: Sequence[Project],
    names: Sequence[str],
    fetching: Fetching,
    reporter: Reporter,
) -> Synced:
    """Fetch a project's tools, and those that it inherits. With `names`, only those."""
    fetching.checked_mirror()
    results = []
    for project, own_names in projects.shared_out(found, names):
        with projects.held(tool_paths, project, reporter) as contents:
            needed = obtaining.needed(contents, own_names)
            results.append(
                apply(tool_paths, project, contents, contents, needed, fetching, reporter)
            )
    return _joined(results)


def _joined(results: list[Synced]) -> Synced:
    first, *others = results
    for other in others:
        nearer = {tool["name"] for tool in first["tools"]}
        first["tools"] += [tool for tool in other["tools"] if tool["name"] not in nearer]
        first["changed"] |= other["changed"]
        first["added"] += other["added"]
        first["warnings"] += other["warnings"]
    return first


def sync_runnable(tool_paths: ToolPaths, project: Project, reporter: Reporter) -> Synced:
    """Pass over the tools that cannot run here. Their commands say why, when they are run."""
    with projects.held(tool_paths, project, reporter) as contents:
        for tool in contents.tools.values():
            tool.require_version_as_pinned()
        needed = [contents.tools[name] for name in runnable_locks(contents)]
        return apply(tool_paths, project, contents, contents, needed, Fetching(), reporter)


def check(tool_paths: ToolPaths, found: Sequence[Project], names: Sequence[str]) -> Synced:
    """Hash every file, and say what a sync would do. Nothing is written."""
    return _joined([_check(tool_paths, *share) for share in projects.shared_out(found, names)])


def _check(tool_paths: ToolPaths, project: Project, names: Sequence[str]) -> Synced:
    contents = projects.read(project)
    bin_folder.require_only_ours(project)
    tools, added = [], []
    for lock in map(obtaining.lock_for_here, obtaining.needed(contents, names)):
        runtime = obtaining.find_intact(tool_paths, lock, hashes_all=True)
        tools.append(describe(lock, was_there=runtime is not None))
        if runtime:
            added += [
                os.path.join(runtime.folder, *each.split("/"))
                for each in added_files.among_checked_files(runtime)
            ]
    runnable = runnable_locks(contents)
    wanted = bin_folder.scripts_of(tool_paths, project, _commands_of(contents, runnable))
    runtimes = [obtaining.find_intact(tool_paths, lock) for lock in runnable.values()]
    is_current = (
        all(tool["was_there"] for tool in tools)
        and bin_folder.is_current(project, wanted, list(filter(None, runtimes)))
        and os.path.isfile(tool_paths.launcher)
        and tool_paths.read_plan(project.identifier()) is not None
    )
    return Synced(
        changed=not is_current,
        dry_run=True,
        file=project.file,
        bin=project.bin,
        tools=tools,
        added=added,
        warnings=[],
    )


def apply(
    tool_paths: ToolPaths,
    project: Project,
    old: ToolsFile,
    new: ToolsFile,
    needed: Sequence[Tool],
    fetching: Fetching,
    reporter: Reporter,
) -> Synced:
    """Fetch what is needed, and only then change the project. The caller holds it."""
    with ErrorContext(projects.UNTOUCHED):
        bin_folder.require_only_ours(project)
        needed_locks = [obtaining.lock_for_here(tool) for tool in needed]
        runnable = runnable_locks(new)
        found = {name: obtaining.find_intact(tool_paths, lock) for name, lock in runnable.items()}
        missing = [lock for lock in needed_locks if found[lock.name] is None]

        def obtain(lock: Lock, reporter: Reporter) -> tuple[Runtime, list[str]]:
            return obtaining.obtain(tool_paths, lock, fetching, reporter)

        obtained = parallel.each(
            obtain, missing, reporter, sum(lock.archive.size for lock in missing)
        )
        found |= {lock.name: runtime for lock, (runtime, _) in zip(missing, obtained, strict=True)}
        launcher_files.write_launcher(tool_paths.launcher)
        if new.data != old.data:
            _write_file(project, old, new)
    with ErrorContext("Each command runs what the file pins. Sync again to finish."):
        wanted = bin_folder.scripts_of(tool_paths, project, _commands_of(new, runnable))
        runtimes = list(filter(None, found.values()))
        was_current = bin_folder.is_current(project, wanted, runtimes)
        warnings = [] if was_current else bin_folder.write(tool_paths, project, wanted, runtimes)
        is_new_plan = _write_plan(tool_paths, project, new, runnable, found)
    warnings += [warning for _runtime, each in obtained for warning in each]
    reporter.warn_all(warnings)
    return Synced(
        changed=bool(missing) or not was_current or is_new_plan,
        dry_run=False,
        file=project.file,
        bin=project.bin,
        tools=[describe(lock, was_there=lock not in missing) for lock in needed_locks],
        added=[],
        warnings=warnings,
    )


def runnable_locks(contents: ToolsFile) -> dict[str, Lock]:
    runnable = {}
    for name, tool in contents.tools.items():
        with suppress(StrongroomError):  # It is raised where that tool is needed.
            runnable[name] = obtaining.lock_for_here(tool)
    return runnable


def _commands_of(contents: ToolsFile, runnable: Mapping[str, Lock]) -> list[str]:
    """List all commands. Those that cannot run here count too, so that PATH supplies no other."""
    return [
        command
        for name, tool in contents.tools.items()
        for command in (runnable[name].commands if name in runnable else tool.command_names)
    ]


def _write_file(project: Project, old: ToolsFile, new: ToolsFile) -> None:
    exists = os.path.lexists(project.file)
    if (project.read() if exists else b"") != old.data:
        message = f"{project.file} was changed while this command ran."
        raise StrongroomError("busy", message, hint="Run the command again.")
    mode = stat.S_IMODE(os.lstat(project.file).st_mode) if exists else _NEW_FILE_MODE
    projects.write_into(project, project.file, new.data, mode)


def _write_plan(
    tool_paths: ToolPaths,
    project: Project,
    contents: ToolsFile,
    runnable: Mapping[str, Lock],
    found: Mapping[str, Runtime | None],
) -> bool:
    """Return whether the commands now run other runtimes than before."""
    commands = {
        command: runtime.identifier
        for name, runtime in found.items()
        if runtime
        for command in runnable[name].commands
    }
    scripts = _commands_of(contents, runnable)
    is_whole = all(found.values()) and all(tool.is_as_pinned for tool in contents.tools.values())
    folders = {
        name: runtime.path_of(obtaining.folder_in_archive(runnable[name]))
        for name, runtime in found.items()
        if runtime
    }
    plan: SyncRecord = {
        "format": launching.PLAN_FORMAT,
        "project": project.folder,
        "text": launching.as_text(contents.data),
        "toolkit": toolkit.own_command(),
        "commands": commands,
        "synced_by": synced.toolkit_identity(tool_paths) if is_whole else None,
        "scripts": scripts,
        "stamps": synced.stamps_of(tool_paths, project, scripts),
        "variables": {
            variable: os.path.normpath(os.path.join(folder, path))
            for name, folder in folders.items()
            for variable, path in contents.tools[name].upstream.exports.items()
        },
        "own_bins": [
            os.path.join(folder, "bin")
            for name, folder in folders.items()
            # Whoever has named a tool's commands wants no others.
            if not contents.tools[name].upstream.commands and os.path.isdir(f"{folder}/bin")
        ],
    }
    before = tool_paths.read_plan(project.identifier())
    if plan != before:
        records.write(tool_paths.plan_path(project.identifier()), plan, compact=True)
    return before is None or before["commands"] != commands


def describe(lock: Lock, *, was_there: bool) -> SyncedTool:
    return SyncedTool(
        name=lock.name,
        version=lock.version,
        platform=lock.platform,
        commands=list(lock.commands),
        was_there=was_there,
    )
