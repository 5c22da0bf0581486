"""`tools clean`: remove the runtimes that no known project pins."""

import os
from typing import Any, TypedDict

from strongroom.installer.installed import runtimes
from strongroom.installer.launch.home import Runtime
from strongroom.installer.launch.tools import Project, Shelf
from strongroom.lifecycle.affected import Affected, measure
from strongroom.lifecycle.tools import obtaining, projects
from strongroom.locks import tools_file
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.report import Reporter


class Cleaned(TypedDict):
    changed: bool
    dry_run: bool
    removed: list[Affected]
    in_use: list[str]  # Runtimes that stay only because they are running.
    projects: list[str]
    forgotten: list[str]  # Projects whose file is gone.


def clean(shelf: Shelf, reporter: Reporter) -> Cleaned:
    if not files.is_own_folder(shelf.folder):
        return {**preview(shelf), "dry_run": False}
    with projects.waiting_for(shelf.lock, reporter):
        result = preview(shelf)
        for project_id, plan in _plans(shelf).items():
            if plan["project"] in result["forgotten"]:
                trees.remove(shelf.quick_plans(project_id))
                files.remove_file(shelf.plan_path(project_id))
                files.remove_file(projects.lock_path(shelf, project_id))
        for each in list(result["removed"]):
            is_runtime = os.path.dirname(each["path"]) == shelf.runtimes
            if not is_runtime:
                trees.remove(each["path"])
                continue
            runtime = Runtime(each["path"])
            for warning in runtimes.remove_unless_in_use(runtime, shelf.work, shelf.recovery):
                reporter.warn(warning)
            if os.path.lexists(runtime.folder):
                result["removed"].remove(each)  # It was started just now.
                result["in_use"].append(each["path"])
        for name in _names_in(shelf.work):  # Only locks are left, which no one holds.
            files.remove_file(os.path.join(shelf.work, name))
    return {**result, "dry_run": False}


def preview(shelf: Shelf) -> Cleaned:
    known, forgotten = [], []
    needed: list[str] = []
    for plan in _plans(shelf).values():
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
        each for each in runtimes.all_in(shelf.runtimes) if not each.identifier.startswith(prefixes)
    ]
    in_use = [each.folder for each in unneeded if _is_in_use(each)]
    unfinished = [
        os.path.join(shelf.work, name)
        for name in _names_in(shelf.work)
        if not name.endswith(".lock")
    ]
    removed = measure(
        [*(each.folder for each in unneeded if each.folder not in in_use), *unfinished]
    )
    return Cleaned(
        changed=bool(removed or forgotten),
        dry_run=True,
        removed=removed,
        in_use=in_use,
        projects=sorted(known),
        forgotten=sorted(forgotten),
    )


def _plans(shelf: Shelf) -> dict[str, dict[str, Any]]:
    identifiers = [
        name.removesuffix(".json") for name in _names_in(shelf.projects) if name.endswith(".json")
    ]
    return {each: plan for each in identifiers if (plan := shelf.read_plan(each))}


def _names_in(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if files.is_own_folder(folder) else []


def _is_in_use(runtime: Runtime) -> bool:
    lock = FileLock(runtime.use_lock)
    if not os.path.isfile(runtime.use_lock) or lock.acquire(seconds=0):
        lock.release()
        return bool(runtimes.started_from(runtime))
    return True
