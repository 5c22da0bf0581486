"""The paths in a core that its program writes to. The launcher imports this module.

Their content lives in the store, and the runtime has a link to it. A program may put a new file or
folder in the link's place, as it does when it saves by renaming. That is then moved into the store.
Where there are no links, the runtime has a copy, and the newer of the two counts.
"""

import os
import sys

from strongroom.installer.launch.home import App, Runtime
from strongroom.system.filesystem import files, trees
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.native import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from strongroom.installer.launch.shapes import LaunchPlan

_DATABASES = (".db", ".db3", ".sqlite", ".sqlite3")
_COMPANIONS = ("-wal", "-shm", "-journal")  # SQLite keeps a part of a database in these.


def names_in(plan: "LaunchPlan") -> dict[str, str]:
    """Return each writable path by its full name in the runtime's files."""
    return {f"{plan['root']}/{path}".lstrip("/"): path for path in plan.get("writable", ())}


def is_draft_of(name: str, writable: str) -> bool:
    """Return True for a name such as `.config.json.tmp`, beside the writable `config.json`."""
    folder, _, own = name.rpartition("/")
    other_folder, _, other = writable.rpartition("/")
    return folder == other_folder and own.lstrip(".").startswith(other.lstrip("."))


def connect(app: App, runtime: Runtime, plan: "LaunchPlan", *, seeds: bool = True) -> None:
    """Bring what the program has saved into the store, and lead each writable path there.

    With `seeds`, a path that the store lacks gets the content that the core ships.
    """
    for name, path in names_in(plan).items():
        here, stored = runtime.path_of(name), _below(app.store.writable, path)
        if files.is_link(here) and os.path.exists(here):
            _save_journal_of_a_crash(here, stored)
            continue
        lock = FileLock(app.writable_lock)
        lock.acquire()
        try:
            if files.is_link(here):
                disk.unlink(here)  # The store was replaced, and lacks this path.
            elif os.path.lexists(here):
                _save(app, here, stored)
            seed = _below(runtime.seeds, path)
            if seeds and not os.path.lexists(stored) and os.path.lexists(seed):
                _copy(seed, stored, app.folder)
            # A database must start in the store, since it cannot be moved while it is open.
            if os.path.lexists(stored) or (disk.HAS_LINKS and path.endswith(_DATABASES)):
                files.make_folders(os.path.dirname(stored))
                _lead(here, stored, app.folder)
        finally:
            lock.release()


def lend_seeds(runtime: Runtime, plan: "LaunchPlan") -> list[str]:
    """Give a trial run its own writable paths. Return them, for the caller to delete."""
    lent = []
    for name, path in names_in(plan).items():
        here, seed = runtime.path_of(name), _below(runtime.seeds, path)
        if not os.path.lexists(here):
            lent.append(here)
            if os.path.lexists(seed):
                _copy(seed, here, runtime.folder)
    return lent


def _save(app: App, here: str, stored: str) -> None:
    is_newer = not os.path.lexists(stored) or _last_change(here) >= _last_change(stored)
    if not disk.HAS_LINKS:
        if is_newer and not _are_in_step(here, stored):
            _copy_with_companions(here, stored, app.folder)
    elif is_newer or os.path.isdir(here):
        files.make_folders(os.path.dirname(stored))
        _fill_renamed_links(here, stored, app.folder)
        if os.path.lexists(stored) and (os.path.isdir(stored) or os.path.isdir(here)):
            files.move(stored, f"{stored}.replaced-{files.unique_suffix()}")
        for ending in _COMPANIONS:
            # A writer deletes its journal by name. Elsewhere, it would undo that writer's commit.
            if os.path.isfile(here + ending) and not (ending == "-journal" and _is_locked(here)):
                files.move(here + ending, stored + ending)
        files.move(here, stored)
    else:  # Another version has saved since. This file goes to a recovery copy with its runtime.
        files.move(here, f"{here}.replaced-{files.unique_suffix()}")


def _save_journal_of_a_crash(here: str, stored: str) -> None:
    """Move a journal to its database, which needs it to undo a transaction that was cut off.

    A program that had the database open when it moved goes on writing its journal in the runtime.
    """
    journal = here + "-journal"
    if os.path.isfile(journal) and not _is_locked(stored):
        try:  # noqa: SIM105 - contextlib is slow to import
            files.move(journal, stored + "-journal")
        except FileNotFoundError:
            pass  # Another launch has just moved it.


def _is_locked(database: str) -> bool:
    """Return True if another process is in a transaction that writes to the file."""
    if sys.platform == "win32" or not os.path.isfile(database):
        return False
    import fcntl

    with open(database, "rb") as file:
        try:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError:
            return True
    return False


def _fill_renamed_links(here: str, stored: str, work_folder: str) -> None:
    """Give the old content to a link that the program has renamed, as to `config.json.bak`."""
    for name in os.listdir(os.path.dirname(here)) if os.path.isfile(stored) else ():
        path = os.path.join(os.path.dirname(here), name)
        if files.is_link(path) and os.path.realpath(path) == os.path.realpath(stored):
            disk.unlink(path)
            _copy(stored, path, work_folder)


def _copy_with_companions(source: str, target: str, work_folder: str) -> None:
    for ending in _COMPANIONS:
        if os.path.isfile(source + ending):
            _copy(source + ending, target + ending, work_folder)
        else:
            files.remove_file(target + ending)
    _copy(source, target, work_folder)


def _lead(here: str, stored: str, work_folder: str) -> None:
    if not disk.HAS_LINKS:
        if not _are_in_step(here, stored):
            _copy_with_companions(stored, here, work_folder)
        return
    try:  # noqa: SIM105 - contextlib is slow to import
        disk.make_link(os.path.relpath(stored, os.path.dirname(here)), here)
    except FileExistsError:
        pass  # The program has just saved again. The next launch or command collects that.


def _are_in_step(one: str, other: str) -> bool:
    return all(map(os.path.lexists, (one, other))) and _last_change(one) == _last_change(other)


def _last_change(path: str) -> int:
    inside = trees.walk(path) if files.is_real_folder(path) else ()
    own = [path, *filter(os.path.isfile, (path + ending for ending in _COMPANIONS))]
    return max(
        [
            *(disk.lstat(each).st_mtime_ns for each in own),
            *(found.st_mtime_ns for _name, found in inside),
        ]
    )


def _copy(source: str, target: str, work_folder: str) -> None:
    """Copy a file or a folder with its times, in place of any that is there."""
    import shutil

    with trees.scratch_folder(work_folder) as scratch:
        copy = os.path.join(scratch, "copy")
        if files.is_real_folder(source):
            shutil.copytree(source, copy, symlinks=True)
        else:
            shutil.copy2(source, copy, follow_symlinks=False)
        trees.sync(scratch)
        files.make_folders(os.path.dirname(target))
        if os.path.isdir(target) or os.path.isdir(copy):
            trees.discard(target, scratch)
        files.move(copy, target)


def _below(folder: str, path: str) -> str:
    return os.path.join(folder, *path.split("/"))
