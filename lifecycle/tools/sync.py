"""`tools sync`: make a project's commands run exactly what its file pins."""

import os
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypedDict

from strongroom.installer.installed import launcher_files, toolkit
from strongroom.installer.launch import tools as launching
from strongroom.installer.launch.home import Runtime
from strongroom.installer.launch.shapes import SyncRecord
from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.lifecycle.tools import bin_folder, obtaining, projects
from strongroom.lifecycle.tools.projects import ToolsFile
from strongroom.locks import urls
from strongroom.locks.lock import Lock
from strongroom.locks.tools_file import Tool
from strongroom.system import parallel
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import files, records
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
    warnings: list[str]


class Fetching(NamedTuple):
    """Where files may be had, before their own addresses are asked."""

    mirror: str | None = None
    local_files: Mapping[str, str] = {}  # Paths, by SHA-256.


def sync(
    tool_paths: ToolPaths,
    project: Project,
    names: Sequence[str],
    mirror: str | None,
    reporter: Reporter,
) -> Synced:
    """Fetch the project's tools. With `names`, the others are fetched when they are first run."""
    with projects.held(tool_paths, project, reporter) as contents:
        needed = contents.named(names) if names else list(contents.tools.values())
        return apply(tool_paths, project, contents, contents, needed, Fetching(mirror), reporter)


def sync_runnable(tool_paths: ToolPaths, project: Project, reporter: Reporter) -> Synced:
    """Pass over the tools that cannot run here. Their commands say why, when they are run."""
    with projects.held(tool_paths, project, reporter) as contents:
        for tool in contents.tools.values():
            tool.require_version_as_pinned()
        needed = [contents.tools[name] for name in runnable_locks(contents)]
        return apply(tool_paths, project, contents, contents, needed, Fetching(), reporter)


def check(tool_paths: ToolPaths, project: Project, names: Sequence[str]) -> Synced:
    """Hash every file, and say what a sync would do. Nothing is written."""
    contents = projects.read(project)
    bin_folder.require_only_ours(project)
    needed = contents.named(names) if names else list(contents.tools.values())
    tools = [
        _describe(
            lock, was_there=obtaining.find_intact(tool_paths, lock, hashes_all=True) is not None
        )
        for lock in map(obtaining.lock_for_here, needed)
    ]
    wanted = bin_folder.scripts_of(
        tool_paths, project, _commands_of(contents, runnable_locks(contents))
    )
    is_current = all(tool["was_there"] for tool in tools) and bin_folder.is_current(project, wanted)
    is_current = (
        is_current
        and os.path.isfile(tool_paths.launcher)
        and tool_paths.read_plan(project.identifier()) is not None
    )
    return Synced(
        changed=not is_current,
        dry_run=True,
        file=project.file,
        bin=project.bin,
        tools=tools,
        warnings=[],
    )


def runtime_of(
    tool_paths: ToolPaths, project: Project, command: str, reporter: Reporter
) -> Runtime:
    """Sync the one tool that has a command, and return its runtime."""
    with projects.held(tool_paths, project, reporter) as contents:
        owner = next(
            (each for each in contents.tools.values() if command in each.command_names), None
        )
        lock = obtaining.lock_for_here(owner) if owner else None
        if owner is None or lock is None or command not in lock.commands:
            message = f"No tool in {project.file} has a command named {command} for this machine."
            raise StrongroomError("not_installed", message, hint=launching.SYNC_ADVICE)
        if obtaining.find_intact(tool_paths, lock) is None:
            reporter.note(
                f"strongroom: fetching {lock.name} {lock.version}, which this project pins"
            )
        apply(tool_paths, project, contents, contents, [owner], Fetching(), reporter)
        runtime = obtaining.find_intact(tool_paths, lock)
        assert runtime is not None
        return runtime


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
        mirror = _mirror(fetching.mirror)

        def obtain(lock: Lock, reporter: Reporter) -> tuple[Runtime, list[str]]:
            return obtaining.obtain(tool_paths, lock, mirror, fetching.local_files, reporter)

        obtained = parallel.each(
            obtain, missing, reporter, sum(lock.archive.size for lock in missing)
        )
        found |= {lock.name: runtime for lock, (runtime, _) in zip(missing, obtained, strict=True)}
        launcher_files.write_launcher(tool_paths.launcher)
        if new.data != old.data:
            _write_file(project, old, new)
    with ErrorContext("Each command runs what the file pins. Sync again to finish."):
        wanted = bin_folder.scripts_of(tool_paths, project, _commands_of(new, runnable))
        was_current = bin_folder.is_current(project, wanted)
        if not was_current:
            bin_folder.write(project, wanted)
        is_new_plan = _write_plan(tool_paths, project, new, runnable, found)
    warnings = [warning for _runtime, each in obtained for warning in each]
    reporter.warn_all(warnings)
    return Synced(
        changed=bool(missing) or not was_current or is_new_plan,
        dry_run=False,
        file=project.file,
        bin=project.bin,
        tools=[_describe(lock, was_there=lock not in missing) for lock in needed_locks],
        warnings=warnings,
    )


def _mirror(given: str | None) -> str | None:
    mirror = given or os.environ.get("STRONGROOM_MIRROR") or None
    if mirror and urls.is_url(mirror):
        urls.require_secure(mirror)
    elif mirror and not os.path.isdir(mirror):
        hint = "Correct --mirror or STRONGROOM_MIRROR."
        raise StrongroomError(
            "usage", f"The mirror {mirror} is neither a folder nor a URL.", hint=hint
        )
    return mirror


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
    files.write_atomic(project.file, new.data, mode)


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
    is_whole = all(found.values()) and all(map(_is_as_pinned, contents.tools.values()))
    plan: SyncRecord = {
        "format": launching.PLAN_FORMAT,
        "project": project.folder,
        "text": launching.as_text(contents.data),
        "toolkit": toolkit.own_command(),
        "commands": commands,
        "synced_by": launching.toolkit_identity(tool_paths) if is_whole else None,
        "scripts": scripts,
        "stamps": launching.stamps_of(tool_paths, project, scripts),
    }
    before = tool_paths.read_plan(project.identifier())
    if plan != before:
        records.write(tool_paths.plan_path(project.identifier()), plan, compact=True)
    return before is None or before["commands"] != commands


def _is_as_pinned(tool: Tool) -> bool:
    try:
        tool.require_version_as_pinned()
    except StrongroomError:
        return False
    return True


def _describe(lock: Lock, *, was_there: bool) -> SyncedTool:
    return SyncedTool(
        name=lock.name,
        version=lock.version,
        platform=lock.platform,
        commands=list(lock.commands),
        was_there=was_there,
    )
