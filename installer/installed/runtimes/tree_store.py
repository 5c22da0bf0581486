"""A folder of installed trees: the runtimes of an app or of tools, components, or Pythons."""

import os
import re
import sys
from collections.abc import Callable, Container
from contextlib import ExitStack, suppress

from strongroom.installer.installed.runtimes import added_files
from strongroom.installer.launch.home import App, Runtime
from strongroom.installer.launch.tools import ToolPaths
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.filesystem.filelock import FileLock

_RUNTIME_NAME = r".+-[0-9a-f]{16}-[0-9a-f]{8}"
_FIRST_COPY = "00000000"


class TreeStore:
    """Each tree appears and disappears in one rename. Other files in the folder are left alone."""

    def __init__(self, folder: str, name_pattern: str, work_folder: str) -> None:
        """A kill may leave part of a deleted tree in `work_folder`."""
        self.folder = folder
        self._name_pattern = name_pattern
        self._work_folder = work_folder

    def names(self) -> list[str]:
        names = os.listdir(self.folder) if os.path.isdir(self.folder) else []
        return sorted(name for name in names if re.fullmatch(self._name_pattern, name))

    def put(self, finished: str, name: str) -> None:
        """Sync a finished tree and move it in, in place of any tree of that name."""
        displaced = files.scratch_name(self._work_folder)
        self._move_in(finished, name, displaced)
        with suppress(OSError):  # The next command clears the work folder.
            trees.remove(displaced)

    def _move_in(self, finished: str, name: str, displaced: str) -> None:
        """Move a tree in. One that had the name goes to `displaced`, or stays after a failure."""
        path = os.path.join(self.folder, name)
        files.ensure_private_folder(self.folder)
        trees.sync(finished)
        with ExitStack() as undo:
            if os.path.lexists(path):
                files.move(path, displaced)
                undo.callback(files.move, displaced, path)
            files.move(finished, path)
            undo.pop_all()

    def delete(self, name: str) -> None:
        trees.discard(os.path.join(self.folder, name), self._work_folder)


class RuntimeStore(TreeStore):
    """Trees that have a receipt and a lease. Files that others added go to a recovery copy.

    A tree's name starts with a prefix that says what is pinned in it.
    """

    def __init__(
        self, folder: str, work_folder: str, recovery: str, runtime_at: Callable[[str], Runtime]
    ) -> None:
        """`runtime_at` takes a tree's name."""
        super().__init__(folder, _RUNTIME_NAME, work_folder)
        self._recovery = recovery
        self._runtime = runtime_at

    def all(self) -> list[Runtime]:
        return [self._runtime(name) for name in self.names()]

    def copies(self, prefix: str, preferred: str | None = None) -> list[Runtime]:
        """List the trees of one pin, intact or not, starting with the preferred one."""
        found = [each for each in self.all() if each.identifier.startswith(prefix)]
        return sorted(found, key=lambda each: each.identifier != preferred)

    def find(
        self, prefix: str, check: Callable[[Runtime], object], preferred: str | None = None
    ) -> Runtime | None:
        """Return a tree of one pin for which `check` raises no error."""
        for runtime in self.copies(prefix, preferred):
            with suppress(StrongroomError):
                check(runtime)
                return runtime
        return None

    def add(
        self, finished: str, prefix: str, preferred: str | None = None
    ) -> tuple[Runtime, list[str]]:
        """Move a new tree in. It replaces a damaged one of the same pin, so that its path stays.

        Return it, and a warning if files of the damaged one went to a recovery copy.
        """
        damaged = next(iter(self.copies(prefix, preferred)), None)
        if damaged is None:
            self.put(finished, prefix + _FIRST_COPY)
            return self._runtime(prefix + _FIRST_COPY), []
        other = self._runtime(prefix + files.unique_suffix())
        if sys.platform == "win32" and is_in_use(damaged):  # Windows cannot move a running program.
            self.put(finished, other.identifier)
            return other, []
        _hand_over_leases(damaged, Runtime(finished))
        self._move_in(finished, damaged.identifier, other.folder)
        try:
            return damaged, self.remove_unless_in_use(other)
        except OSError as error:
            return damaged, [f"The damaged copy stays in {other.folder}: {error.strerror}."]

    def collect(self, needed: Container[str]) -> list[str]:
        """Delete each tree that is neither needed nor running. Return warnings of kept files."""
        unneeded = [each for each in self.all() if each.identifier not in needed]
        return [warning for each in unneeded for warning in self.remove_unless_in_use(each)]

    def remove_unless_in_use(self, runtime: Runtime) -> list[str]:
        lock = FileLock(runtime.use_lock)
        if files.is_real_folder(runtime.folder) and not lock.acquire(seconds=0):
            return []
        try:
            if started_from(runtime):
                return []
            warnings = added_files.keep_before_removal(runtime, self._recovery)
            lock.release_before_removal()
            self.delete(runtime.identifier)
        finally:
            lock.release()
        return warnings


def runtimes_of(app: App) -> RuntimeStore:
    return RuntimeStore(app.runtimes, app.folder, app.recovery, app.runtime)


def components_of(app: App) -> RuntimeStore:
    return RuntimeStore(app.components, app.folder, app.recovery, app.component)


def tools_in(tool_paths: ToolPaths, work_folder: str | None = None) -> RuntimeStore:
    return RuntimeStore(
        tool_paths.runtimes, work_folder or tool_paths.work, tool_paths.recovery, tool_paths.runtime
    )


def all_of(app: App) -> list[Runtime]:
    return runtimes_of(app).all() + components_of(app).all()


def is_in_use(runtime: Runtime) -> bool:
    lock = FileLock(runtime.use_lock)
    if os.path.isfile(runtime.use_lock) and not lock.acquire(seconds=0):
        return True
    lock.release()
    return bool(started_from(runtime))


def started_from(runtime: Runtime) -> list[str]:
    """Describe the processes that run a runtime's files. A worker may have lost its lock."""
    if sys.platform == "win32":
        return []  # There a running program keeps its folder from being moved.
    from strongroom.system.posix import processes

    return processes.running_from(runtime.folder)


def _hand_over_leases(old: Runtime, new: Runtime) -> None:
    """Give the new tree the old one's lock file, since running programs will now use its files."""
    if files.is_real_folder(old.folder) and not files.is_link(old.use_lock) and is_in_use(old):
        spare = files.scratch_name(new.folder)
        with suppress(OSError):  # The filesystem has no hard links, or the lock is gone.
            os.link(old.use_lock, spare)
            os.replace(spare, new.use_lock)
