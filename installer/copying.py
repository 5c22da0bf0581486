"""Make a plain copy's entries from a runtime that has passed every check."""

import os
import stat
from collections.abc import Iterator

from strongroom.installer.chain import pythons, virtual_environment
from strongroom.installer.chain.probe import ProvenRuntime
from strongroom.installer.installed.runtimes import bundled_pythons
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import Runtime
from strongroom.installer.plain import tree
from strongroom.locks.lock import Lock
from strongroom.system.archives.entries import Entry
from strongroom.system.filesystem import digests, files, records, trees
from strongroom.system.native import programs


def entries_of(proven: ProvenRuntime, home: str) -> Iterator[Entry]:
    """Yield what the runtime's receipt lists, so that files which were added are left out."""
    receipt = records.read(proven.runtime.receipt, integrity.RECEIPT_FORMAT)
    root = receipt["launch"]["root"]
    core = _listed(proven.runtime, receipt["folders"], [*receipt["files"], *receipt["links"]])
    return tree.entries(proven.lock, root, core, _python_for(proven.lock, home))


def _listed(runtime: Runtime, folders: list[str], names: list[str]) -> Iterator[Entry]:
    yield from (Entry(name, "folder") for name in folders)
    for name in names:
        path = runtime.path_of(name)
        if not files.is_link(path):
            yield from _file(name, path)
        elif os.path.basename(name) != "__pycache__":  # That link leads out of the files.
            yield Entry(name, "link", target=os.readlink(path))


def _file(name: str, path: str) -> Iterator[Entry]:
    with open(files.open_unfollowed(path), "rb") as file:
        found = os.fstat(file.fileno())
        is_executable = bool(found.st_mode & stat.S_IXUSR)
        yield Entry(name, "file", found.st_size, digests.pieces_of(file), is_executable)


def _python_for(lock: Lock, home: str) -> "str | tree.BundledPython":
    """Return the bundled Python that a Python core runs on, or else the name of the system's."""
    python = pythons.find(lock, home) if pythons.is_needed(lock) else None
    if python is None:
        return "python3"
    if bundled := bundled_pythons.holding(python.executable):
        return tree.BundledPython(python.version, _python_files(bundled.folder))
    versioned = f"python{python.version.rpartition('.')[0]}"
    name = "python3" if virtual_environment.suits_every_python(lock) else versioned
    return name if programs.find(name) else python.executable


def _python_files(folder: str) -> Iterator[Entry]:
    for name, found in trees.walk(folder):
        if stat.S_ISREG(found.st_mode) and "__pycache__" not in name:
            yield from _file(name, os.path.join(folder, name))
