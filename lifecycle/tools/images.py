"""`tools sync --prefix`: a plain copy of every tool, as for a container's image."""

import os
import posixpath
from collections.abc import Sequence
from typing import TypedDict

from strongroom.installer import copying
from strongroom.installer.chain import reuse
from strongroom.installer.launch.tools import ToolPaths
from strongroom.installer.plain import prefix, receipts
from strongroom.lifecycle import plain_copy
from strongroom.lifecycle.tools import obtaining, sync
from strongroom.lifecycle.tools.obtaining import Fetching
from strongroom.lifecycle.tools.sync import SyncedTool
from strongroom.locks.lock import Lock
from strongroom.locks.tools_file import Tool
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import files
from strongroom.system.report import Reporter


class Copied(TypedDict):
    changed: bool
    dry_run: bool
    prefix: str
    tools: list[SyncedTool]
    variables: dict[str, str]  # For the image to set.
    warnings: list[str]


def copy_all(
    tool_paths: ToolPaths,
    tools: Sequence[Tool],
    folder: str,
    fetching: Fetching,
    reporter: Reporter,
    *,
    dry_run: bool,
) -> Copied:
    """Nothing is written to the project or the home. What the home has already is not fetched."""
    locks = [obtaining.lock_for_here(tool) for tool in tools]
    result = Copied(
        changed=False, dry_run=dry_run, prefix=folder, tools=[], variables={}, warnings=[]
    )
    for lock in locks:
        plain_copy.require_possible(lock)
        result["warnings"] += _require_room(prefix.Copy(folder, lock.name), lock)
    for tool, lock in zip(tools, locks, strict=True):
        copy = prefix.Copy(folder, lock.name)
        is_whole = prefix.is_whole(copy, receipts.without_secrets(lock))
        if not (is_whole or dry_run):
            with ErrorContext("Each tool there is whole, in its old version or its new one."):
                result["warnings"] += _copy(tool_paths, copy, lock, fetching, reporter)
        result["changed"] |= not is_whole
        result["tools"].append(sync.describe(lock, was_there=is_whole))
        top = obtaining.folder_in_archive(lock)
        if top and not os.path.isdir(os.path.join(copy.current, top)):
            top = top.partition("/")[2]  # A copy has no top folder.
        for name, path in tool.upstream.exports.items():
            result["variables"][name] = posixpath.normpath(os.path.join(copy.current, top, path))
    reporter.warn_all(result["warnings"])
    return result


def _require_room(copy: prefix.Copy, lock: Lock) -> list[str]:
    if any(os.path.lexists(os.path.join(copy.folder, name)) for name in prefix.RECORDS):
        message = f"{copy.prefix} has an app named {copy.name}, which `install` has put there."
        hint = f"Run `strongroom uninstall {copy.name}` with that --prefix, or choose another."
        raise StrongroomError("path_taken", message, hint=hint)
    return prefix.require_room(copy, lock)


def _copy(
    tool_paths: ToolPaths, copy: prefix.Copy, lock: Lock, fetching: Fetching, reporter: Reporter
) -> list[str]:
    with prefix.locked(copy.prefix, reporter) as scratch:
        runtime, warnings = obtaining.find_intact(tool_paths, lock), list[str]()
        if runtime is None:
            throwaway = ToolPaths(scratch)
            files.make_folders(throwaway.work)
            runtime, warnings = obtaining.obtain(throwaway, lock, fetching, reporter)
        entries = copying.entries_of(reuse.prove_again(runtime, lock), scratch)
        prefix.switch_to(copy, receipts.without_secrets(lock), entries, scratch)
        return warnings + prefix.remove_unused(copy)
