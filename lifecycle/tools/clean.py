"""`tools clean`: remove the runtimes that no known project pins."""

import os
import time
from typing import TypedDict

from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.launch.shapes import SyncRecord
from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.lifecycle.affected import Affected, measure
from strongroom.lifecycle.tools import obtaining, projects
from strongroom.locks import tools_file
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.report import Reporter

GRACE_DAYS = 30


class Cleaned(TypedDict):
    changed: bool
    dry_run: bool
    removed: list[Affected]
    in_use: list[str]  # Runtimes that stay only because they are running.
    projects: list[str]
    forgotten: list[str]  # Projects whose file is gone.
    missing: list[str]  # Projects whose folder is gone, and whose tools stay for now.


def clean(
    tool_paths: ToolPaths, reporter: Reporter, *, forget_missing: bool, dry_run: bool
) -> Cleaned:
    if dry_run or not files.is_own_folder(tool_paths.folder):
        return _plan(tool_paths, forget_missing, dry_run=dry_run)
    store = tree_store.tools_in(tool_paths)
    with projects.waiting_for(tool_paths.lock, reporter):
        result = _plan(tool_paths, forget_missing, dry_run=False)
        for project_id, plan in _plans(tool_paths).items():
            mark = _mark_of_missing(tool_paths, project_id)
            if plan["project"] not in result["missing"]:
                files.remove_file(mark)
            elif not os.path.lexists(mark):
                files.write_atomic(mark, b"")
            if plan["project"] in result["forgotten"]:
                trees.remove(tool_paths.commands_folder(project_id))
                trees.remove(tool_paths.native_plans(project_id))
                files.remove_file(tool_paths.plan_path(project_id))
                files.remove_file(projects.lock_path(tool_paths, project_id))
        unneeded = {os.path.basename(each["path"]) for each in result["removed"]}
        reporter.warn_all(store.collect(set(store.names()) - unneeded))
        for name in _names_in(
            tool_paths.work
        ):  # Unfinished downloads, and locks that no one holds.
            trees.remove(os.path.join(tool_paths.work, name))
    started_meanwhile = [each for each in result["removed"] if os.path.lexists(each["path"])]
    result["in_use"] += [each["path"] for each in started_meanwhile]
    result["removed"] = [each for each in result["removed"] if each not in started_meanwhile]
    return result


def _mark_of_missing(tool_paths: ToolPaths, project_id: str) -> str:
    """Return the file whose time says when a project's folder was first missed."""
    return os.path.join(tool_paths.projects, f"{project_id}.missing")


def _may_return(tool_paths: ToolPaths, project: Project) -> bool:
    """Say whether a project may be on a disk that is not mounted, and was not missed long ago."""
    if os.path.isdir(project.folder) and os.listdir(project.folder):
        return False
    mark = _mark_of_missing(tool_paths, project.identifier())
    plan = tool_paths.plan_path(project.identifier())
    # A sync since then shows that it had come back.
    since = max(map(os.path.getmtime, (mark, plan))) if os.path.lexists(mark) else time.time()
    return time.time() - since < GRACE_DAYS * 86400


def _plan(tool_paths: ToolPaths, forget_missing: bool, *, dry_run: bool) -> Cleaned:
    known, forgotten, missing = [], [], []
    needed: list[str] = []
    for plan in _plans(tool_paths).values():
        project = Project(plan["project"])
        try:
            tools = tools_file.parse(project.read(), project.file).values()
            needed += [
                obtaining.prefix_of(pin.lock) for tool in tools for pin in tool.pins.values()
            ]
        except (FileNotFoundError, NotADirectoryError):
            if not forget_missing and _may_return(tool_paths, project):
                missing.append(project.folder)
                needed += plan["commands"].values()
            else:
                forgotten.append(project.folder)
            continue
        except (StrongroomError, OSError):
            needed += plan["commands"].values()  # It may be in the middle of a merge.
        known.append(project.folder)
    prefixes = tuple(needed)
    unneeded = [
        each
        for each in tree_store.tools_in(tool_paths).all()
        if not each.identifier.startswith(prefixes)
    ]
    in_use = [each.folder for each in unneeded if tree_store.is_in_use(each)]
    unfinished = [
        os.path.join(tool_paths.work, name)
        for name in _names_in(tool_paths.work)
        if not name.endswith(".lock")
    ]
    removed = measure(
        [*(each.folder for each in unneeded if each.folder not in in_use), *unfinished]
    )
    return Cleaned(
        changed=bool(removed or forgotten),
        dry_run=dry_run,
        removed=removed,
        in_use=in_use,
        projects=sorted(known),
        forgotten=sorted(forgotten),
        missing=sorted(missing),
    )


def _plans(tool_paths: ToolPaths) -> dict[str, SyncRecord]:
    identifiers = [
        name.removesuffix(".json")
        for name in _names_in(tool_paths.projects)
        if name.endswith(".json")
    ]
    return {each: plan for each in identifiers if (plan := tool_paths.read_plan(each))}


def _names_in(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if files.is_own_folder(folder) else []
