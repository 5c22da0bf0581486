"""`tools clean`: remove the runtimes that no known project pins."""

import os
from typing import TypedDict

from strongroom.installer.installed import tree_store
from strongroom.installer.launch.shapes import SyncRecord
from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.lifecycle.affected import Affected, measure
from strongroom.lifecycle.tools import obtaining, projects
from strongroom.locks import tools_file
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.report import Reporter


class Cleaned(TypedDict):
    changed: bool
    dry_run: bool
    removed: list[Affected]
    in_use: list[str]  # Runtimes that stay only because they are running.
    projects: list[str]
    forgotten: list[str]  # Projects whose file is gone.


def clean(tool_paths: ToolPaths, reporter: Reporter, *, dry_run: bool) -> Cleaned:
    if dry_run or not files.is_own_folder(tool_paths.folder):
        return _plan(tool_paths, dry_run=dry_run)
    store = tree_store.tools_in(tool_paths)
    with projects.waiting_for(tool_paths.lock, reporter):
        result = _plan(tool_paths, dry_run=False)
        for project_id, plan in _plans(tool_paths).items():
            if plan["project"] in result["forgotten"]:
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


def _plan(tool_paths: ToolPaths, *, dry_run: bool) -> Cleaned:
    known, forgotten = [], []
    needed: list[str] = []
    for plan in _plans(tool_paths).values():
        project = Project(plan["project"])
        try:
            tools = tools_file.parse(project.read(), project.file).values()
            needed += [
                obtaining.prefix_of(pin.lock) for tool in tools for pin in tool.pins.values()
            ]
        except (FileNotFoundError, NotADirectoryError):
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
