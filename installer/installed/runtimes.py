"""The folders that hold an app's runtimes and components: list, add and remove them."""

import os
import re
import sys
from collections.abc import Iterable

from strongroom.installer.installed import added_files
from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App, Runtime
from strongroom.system.filesystem import files, trees
from strongroom.system.filesystem.filelock import FileLock

_IDENTIFIER = r".+-[0-9a-f]{16}-[0-9a-f]{8}"


def identifiers_in(parent: str) -> list[str]:
    """List our folders in `parent`. Whatever else someone put there is not ours."""
    if not os.path.isdir(parent):
        return []
    return sorted(name for name in os.listdir(parent) if re.fullmatch(_IDENTIFIER, name))


def all_in(parent: str) -> list[Runtime]:
    return [Runtime(os.path.join(parent, identifier)) for identifier in identifiers_in(parent)]


def version_of(runtime: Runtime) -> str:
    return runtime.identifier.rsplit("-", 2)[0]


def starting_with(parent: str, prefix: str, preferred: str | None) -> list[str]:
    """List the copies of one content, with the preferred one first."""
    found = [identifier for identifier in identifiers_in(parent) if identifier.startswith(prefix)]
    if preferred in found:
        found.remove(preferred)
        found.insert(0, preferred)
    return found


def add(scratch: str, parent: str, prefix: str) -> str:
    """Sync a finished folder, move it into `parent`, and return its new path."""
    files.ensure_private_folder(parent)
    # The suffix is random, since a damaged copy of the same content may still be running.
    path = os.path.join(parent, prefix + files.unique_suffix())
    trees.sync(scratch)
    files.move(scratch, path)
    return path


def started_from(runtime: Runtime) -> list[str]:
    """Describe the processes that run a runtime's files. A worker may have lost its lock."""
    if sys.platform == "win32":
        return []  # There a running program keeps its folder from being moved.
    from strongroom.system.posix import processes

    return processes.running_from(runtime.folder)


def remove_unneeded_runtimes(app: App, state: State | None) -> list[str]:
    """Return a warning for each runtime from which files went to a recovery copy."""
    releases = state.releases if state else []
    return _remove_all_but(app, app.runtimes, [release.runtime for release in releases])


def remove_unneeded_components(app: App, state: State) -> list[str]:
    needed = [name for release in state.releases for name in release.components.values()]
    return _remove_all_but(app, app.components, needed)


def _remove_all_but(app: App, parent: str, needed: Iterable[str]) -> list[str]:
    warnings = []
    for identifier in sorted(set(identifiers_in(parent)) - set(needed)):
        runtime = Runtime(os.path.join(parent, identifier))
        warnings += remove_unless_in_use(runtime, app.folder, app.recovery)
    return warnings


def remove_unless_in_use(runtime: Runtime, bin_folder: str, recovery_folder: str) -> list[str]:
    """Delete a runtime that nothing runs, and keep what was added to it. Return any warning.

    A kill may leave some of it in `bin_folder`.
    """
    lock = FileLock(runtime.use_lock)
    if files.is_real_folder(runtime.folder) and not lock.acquire(seconds=0):
        return []
    try:
        if started_from(runtime):
            return []
        warnings = added_files.keep_before_removal(runtime, recovery_folder)
        lock.release_before_removal()
        trees.discard(runtime.folder, bin_folder)
    finally:
        lock.release()
    return warnings
