"""The bundled Pythons in a home. Apps share them, and one is deleted with its last app."""

import filecmp
import json
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePath
from typing import NamedTuple

from strongroom.installer.installed import toolkit
from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.installed.runtimes.tree_store import TreeStore
from strongroom.installer.launch.home import BUNDLED_PYTHON, App, make_home
from strongroom.locks import versions
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, records, trees
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.native import locking
from strongroom.system.shell import scripts

POSIX_EXECUTABLE, WINDOWS_EXECUTABLE = "bin/python3", "python.exe"
ARCHIVE_TOP = "python"  # The one top folder of its archive.
_IDENTIFIER = r"3\.[0-9]+\.[0-9]+-[0-9a-f]{12}"


class Description(NamedTuple):
    identifier: str  # Its version, and a digest of its files.
    version: str
    platforms: list[str]
    is_whole: bool  # Otherwise it is pruned to what Strongroom itself needs.


class KeptPython(NamedTuple):
    folder: str
    description: Description

    @property
    def executable(self) -> str:
        name = WINDOWS_EXECUTABLE if sys.platform == "win32" else POSIX_EXECUTABLE
        return os.path.join(self.folder, name)


def dump_description(description: Description) -> bytes:
    return records.encode({"format": 1, **description._asdict()})


def read_description(data: bytes) -> Description | None:
    try:
        record = json.loads(data)
        description = Description(*(record[field] for field in Description._fields))
        return description if re.fullmatch(_IDENTIFIER, description.identifier) else None
    except (ValueError, LookupError, TypeError):
        return None


def at(folder: str) -> KeptPython | None:
    """Return the bundled Python in a folder, or None if it holds any other Python or none."""
    try:
        description = read_description(files.read_unfollowed(os.path.join(folder, BUNDLED_PYTHON)))
    except OSError:
        return None
    return KeptPython(folder, description) if description else None


def holding(executable: str) -> KeptPython | None:
    """Return the bundled Python that an interpreter belongs to, if it belongs to one."""
    folder = os.path.dirname(os.path.realpath(executable))
    return at(folder if sys.platform == "win32" else os.path.dirname(folder))


def running() -> KeptPython | None:
    return at(os.path.realpath(sys.base_prefix))


def all_in(home: str) -> list[KeptPython]:
    """List the home's bundled Pythons, from the lowest version up."""
    names = _store(home).names() if files.is_real_folder(_folder(home)) else []
    found = (at(os.path.join(_folder(home), name)) for name in names)
    return sorted(
        filter(None, found), key=lambda each: versions.release_numbers(each.description.version)
    )


@contextmanager
def in_use(home: str) -> Iterator[None]:
    """Keep every Python from being removed, for an install that has no record of its own yet."""
    make_home(home)
    lock = _lock(home)
    lock.acquire(shared=True)
    try:
        yield
    finally:
        lock.release()


def keep(home: str, python: KeptPython) -> KeptPython:
    """Copy a Python into the home, unless it is there. The caller holds `in_use`."""
    kept = python._replace(folder=os.path.join(_folder(home), python.description.identifier))
    files.ensure_private_folder(_folder(home))
    # One that is there already may be damaged, which would be why a script brought this one.
    if kept == python or _is_intact(kept, python.folder):
        return kept
    with trees.scratch_folder(_folder(home)) as scratch:
        copy = os.path.join(scratch, "python")
        # The times are copied too, so that the bytecode which was compiled so far stays valid.
        shutil.copytree(python.folder, copy)
        _make_bytecode_folders(copy)
        trees.make_private(copy)
        try:
            if not _is_intact(kept, copy):
                _store(home).put(copy, python.description.identifier)
        except OSError:
            if at(kept.folder) is None:  # Otherwise another install was quicker.
                raise
    return kept


def _make_bytecode_folders(root: str) -> None:
    """Create owner-only `__pycache__` folders, which Python would create with the umask's mode."""
    sources = [name for name, _found in trees.walk(root) if name.endswith(".py")]
    for folder in {os.path.dirname(name) for name in sources}:
        os.makedirs(os.path.join(root, folder, "__pycache__"), exist_ok=True)


def _is_intact(kept: KeptPython, model: str) -> bool:
    if not os.access(kept.executable, os.X_OK):
        return False
    names = [name for name, _found in trees.walk(model) if "__pycache__" not in name]
    names = [name for name in names if os.path.isfile(os.path.join(model, name))]
    _same, different, missing = filecmp.cmpfiles(model, kept.folder, names, shallow=False)
    return not different and not missing


def unused(home: str, bin_dirs: Iterable[str], leaving: App | None = None) -> list[str]:
    """List the Pythons that no app uses, and before them a toolkit that would be left on one."""
    pythons = all_in(home)
    if not pythons:
        return []
    apps = [app for app in _apps(home) if leaving is None or app.name != leaving.name]
    if any(app for app in apps if not os.path.lexists(app.state) and _is_at_work(app)):
        return []
    # Paths are compared by the folder's name, since the home may have moved since they were saved.
    executables = [path for app in apps for path in _pythons_of(app)]
    current = toolkit.current(home)
    has_apps = any(os.path.lexists(app.state) for app in apps)
    if current and (has_apps or current.is_full):
        executables.append(current.python)
    used = {name for path in executables for name in PurePath(path).parts}
    folders = [python.folder for python in pythons if python.description.identifier not in used]
    if current and any(files.is_within(current.python, folder) for folder in folders):
        return [*toolkit.commands_of(home, bin_dirs), toolkit.folder(home), *folders]
    return folders


def cannot_remove(paths: Iterable[str]) -> bool:
    """Return True if the paths include the running Python, which Windows cannot delete."""
    own = running()
    return locking.BLOCKS_REMOVAL and own is not None and own.folder in paths


@contextmanager
def alone(home: str) -> Iterator[bool]:
    """Yield whether Pythons may be removed, which they may not while a script installs."""
    lock = _lock(home)
    has_any = os.path.isdir(_folder(home)) or os.path.lexists(lock.path)
    if not has_any or not lock.acquire(seconds=0):
        yield False
        return
    try:
        yield True
        for leftover in trees.scratch_in(_folder(home)):
            trees.remove(leftover)
        with suppress(OSError):  # It holds a Python still.
            os.rmdir(_folder(home))
        if not os.path.isdir(_folder(home)):
            files.remove_file(lock.path)
    finally:
        lock.release()


def remove(home: str, paths: Iterable[str]) -> None:
    """Remove what `unused` listed. The caller is `alone`."""
    for path in paths:
        if os.path.isdir(path):
            trees.discard(path, _folder(home))
        else:
            scripts.remove(path)


def remove_unused(home: str) -> None:
    """Delete the bundled Pythons that a failed install or an update has left unused."""
    with suppress(OSError, StrongroomError), alone(home) as may_remove:
        paths = unused(home, []) if may_remove else []
        if not cannot_remove(paths):
            remove(home, paths)


def _apps(home: str) -> list[App]:
    folder = os.path.join(home, "apps")
    names = os.listdir(folder) if os.path.isdir(folder) else []
    return [App(home, name) for name in names]


def _is_at_work(app: App) -> bool:
    if not os.path.lexists(app.app_lock):
        return False
    lock = FileLock(app.app_lock)
    is_free = lock.acquire(seconds=0)
    lock.release()
    return not is_free


def _pythons_of(app: App) -> Iterator[str]:
    if scripts.label_of(app.run_script):
        yield scripts.python_of(app.run_script)
    for runtime in tree_store.runtimes_of(app).all():
        if python := runtime.base_python():
            yield python


def _store(home: str) -> TreeStore:
    return TreeStore(_folder(home), _IDENTIFIER, _folder(home))


def _folder(home: str) -> str:
    return os.path.join(home, "pythons")


def _lock(home: str) -> FileLock:
    return FileLock(os.path.join(home, "pythons.lock"))
