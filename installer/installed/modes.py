"""Who may read an app's folder: find what is open to other users, and close it."""

import os
import re
import stat
from collections.abc import Iterator

from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import App
from strongroom.system.filesystem import files, litter, trees
from strongroom.system.native import disk

_SHIELDING = re.compile(
    r"store(\.incoming)?/(data|custody|writable)|transient|recovery/[^/]+|paths\.outgoing"
    r"|runtimes/[^/]+/bytecode"
    rf"|{re.escape(files.TEMPORARY_PREFIX)}[^/]+"
)


class _ShieldingFolders:
    """Inside these, the modes are the app's or Python's, and the closed folder shields them."""

    def __contains__(self, name: object) -> bool:
        return _SHIELDING.fullmatch(str(name)) is not None


def open_to_others(app: App) -> list[str]:
    return [
        path
        for path, found in _our_paths(app)
        if disk.is_open_to_others(path, found) and os.path.basename(path) != "bytecode"
    ]


def closed_to_owner(app: App) -> list[str]:
    closed = []
    for path, found in _our_paths(app) if disk.HAS_MODES else ():
        needed = files.PRIVATE_FOLDER if stat.S_ISDIR(found.st_mode) else files.PRIVATE_FILE
        if found.st_mode & needed != needed:
            closed.append(path)
    return closed


def fix(app: App) -> None:
    """Make all of ours owner-only, and open to its owner. No mode in the app's data changes."""
    for path, found in _our_paths(app):
        if stat.S_ISDIR(found.st_mode) or not disk.HAS_MODES:
            disk.make_owner_only(path)
            continue
        mode = files.PRIVATE_PROGRAM if found.st_mode & stat.S_IXUSR else files.PRIVATE_FILE
        if stat.S_IMODE(found.st_mode) != mode:
            os.chmod(path, mode)
    fix_runtimes(app)


def fix_runtimes(app: App) -> None:
    for runtime in tree_store.all_of(app):
        integrity.fix_modes(runtime)


def _our_paths(app: App) -> Iterator[tuple[str, os.stat_result]]:
    """Yield each folder before it is opened, so that the caller may make it readable."""
    for folder in (os.path.dirname(app.folder), app.folder):
        if not files.is_own_folder(folder):
            return
        yield folder, disk.lstat(folder)
    for name, found in trees.walk(app.folder, _ShieldingFolders()):
        is_litter = stat.S_ISREG(found.st_mode) and litter.is_litter(name)
        if not stat.S_ISLNK(found.st_mode) and not is_litter:
            yield os.path.join(app.folder, *name.split("/")), found
