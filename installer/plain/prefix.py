"""An app's plain copy in a prefix. One link names the active version, and one rename switches it.

bin/demo                        a link to lib/strongroom/demo/current/.strongroom/bin/demo
lib/strongroom/demo/current     a link to the active version's tree, beside it
"""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from strongroom.installer.plain import receipts, tree
from strongroom.locks.lock import Lock
from strongroom.locks.sections import NAME
from strongroom.system import machine
from strongroom.system.archives.entries import Entry
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.native import disk
from strongroom.system.report import Reporter
from strongroom.system.shell.scripts import label_of, path_taken

RECORDS = ("publisher.json", "last-check.json", "last-index.json")  # Beside the trees.
_TREE_NAME = re.compile(r"(?!kept-).+-[0-9a-f]{12}(-\w+)?")
_KEPT = "kept-"  # It starts the name of a folder with files that someone added or changed.


def copies_folder(prefix: str) -> str:
    return os.path.join(prefix, "lib", "strongroom")


class Copy:
    """The paths of one app in a prefix."""

    def __init__(self, prefix: str, name: str) -> None:
        self.prefix = prefix
        self.name = name
        self.folder = os.path.join(copies_folder(prefix), name)
        self.current = os.path.join(self.folder, "current")

    def active_tree(self) -> str | None:
        if not files.is_real_folder(self.folder) or not files.is_link(self.current):
            return None
        path = os.path.join(self.folder, os.path.basename(os.readlink(self.current)))
        return path if files.is_real_folder(path) else None

    def path_of(self, place: str) -> str:
        return os.path.join(self.prefix, place)

    def has_link_at(self, place: str) -> bool:
        """Return True if the file at this place is our link. It may lead nowhere."""
        path = self.path_of(place)
        ending = f"/{self.name}/current/{tree.OWN_FOLDER}/{place}"
        return files.is_link(path) and os.readlink(path).endswith(ending)

    def is_in_the_way(self, place: str) -> bool:
        return os.path.lexists(self.path_of(place)) and not self.has_link_at(place)


def of_the_user() -> str:
    """Return the prefix that the install script uses where there is no Python."""
    return os.path.dirname(machine.user_command_folder())


def all_in(prefix: str) -> list[Copy]:
    folder = copies_folder(prefix)
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [Copy(prefix, name) for name in names if NAME.fits(name)]


def copy_at(command: str, name: str) -> Copy | None:
    """Return the plain copy of this app, if the command is one of its links."""
    bin_dir, command_name = os.path.split(command)
    copy = Copy(os.path.dirname(bin_dir), name)
    is_its_link = os.path.basename(bin_dir) == "bin" and copy.has_link_at(f"bin/{command_name}")
    return copy if is_its_link else None


@contextmanager
def locked(prefix: str, reporter: Reporter) -> Iterator[str]:
    """Keep other commands out of the prefix, and yield a private folder on its filesystem."""
    folder = Path(copies_folder(prefix))
    _require_no_link(str(folder))
    missing = [each for each in folder.parents if not each.exists()]
    lock = FileLock(str(folder / ".lock"))
    while lock.descriptor < 0:
        with suppress(FileNotFoundError):  # The command ahead has removed the empty folder.
            tree.make_folders(str(folder))
            if not lock.acquire(seconds=1):
                reporter.note(f"Waiting for another command to finish with {prefix}")
                lock.acquire()
    try:
        for leftover in trees.scratch_in(str(folder)):
            trees.remove(leftover)
        with trees.scratch_folder(str(folder)) as scratch:
            yield scratch
    finally:
        files.remove_file(lock.path)
        lock.release()
        for each in (folder, *missing):
            with suppress(OSError):  # It holds something.
                each.rmdir()


def require_room(copy: Copy, lock: Lock) -> list[str]:
    """Refuse if another file has a command's path. Return a warning for any other place taken."""
    _require_no_link(copy.folder)
    taken = [place for place in tree.places(lock) if copy.is_in_the_way(place)]
    if os.path.lexists(copy.current) and not files.is_link(copy.current):
        message = f"{copy.current} is a folder, and must be a link. Was it copied with `cp -L`?"
        hint = f"Move {copy.folder} and its commands away, then run this again."
        raise StrongroomError("path_taken", message, hint=hint)
    for place in taken:
        if place.startswith("bin/") and (owner := label_of(copy.path_of(place))):
            app = os.path.basename(owner)
            message = f"{copy.path_of(place)} is from a full install of {app}."
            hint = f"Run `strongroom uninstall {app}` first, or choose another --prefix."
            raise StrongroomError("path_taken", message, hint=hint)
        if place.startswith("bin/"):
            raise path_taken(copy.path_of(place), "--prefix")
    return [
        f"{copy.path_of(place)} is another program's, and was left as it is." for place in taken
    ]


def _require_no_link(folder: str) -> None:
    if files.is_link(folder):
        message = f"{folder} is a link, and Strongroom writes through none."
        raise StrongroomError("path_taken", message, hint="Move it, or choose another --prefix.")


def is_whole(copy: Copy, lock: Lock) -> bool:
    """Return True if the copy is of this lock, with all its files and links as they were."""
    active = copy.active_tree()
    if active is None or not os.path.basename(active).startswith(receipts.folder_name(lock)):
        return False
    return not receipts.differences(active) and not missing_links(copy, active)


def missing_links(copy: Copy, folder: str) -> list[str]:
    places = receipts.places_of(folder)
    return [place for place in places if not os.path.exists(copy.path_of(place))]


def switch_to(copy: Copy, lock: Lock, entries: Iterable[Entry], scratch: str) -> None:
    """Write a new tree, link to it, and make it the active one. The caller holds the lock."""
    draft, link = files.scratch_name(scratch), files.scratch_name(scratch)
    tree.write(draft, receipts.with_receipt(lock, entries))
    trees.sync(draft)
    tree.make_folders(copy.folder)
    name = receipts.folder_name(lock)
    if os.path.lexists(os.path.join(copy.folder, name)):
        name += f"-{files.unique_suffix()}"
    files.move(draft, os.path.join(copy.folder, name))
    # A new link leads nowhere until the switch. Its tree's receipt lists it by now.
    for place in tree.places(lock):
        _link(copy, place)
    disk.make_link(name, link)
    files.move(link, copy.current)


def _link(copy: Copy, place: str) -> None:
    path = copy.path_of(place)
    if copy.is_in_the_way(place):
        return
    folder = os.path.dirname(path)
    tree.make_folders(folder)
    target = os.path.join(os.path.realpath(copy.folder), "current", tree.OWN_FOLDER, place)
    target = os.path.relpath(target, os.path.realpath(folder))
    if files.is_link(path) and os.readlink(path) != target and not os.path.exists(path):
        disk.unlink(path)
    if not os.path.lexists(path):
        disk.make_link(target, path)
        files.sync_folder(folder)


def remove_unused(copy: Copy) -> list[str]:
    """Delete each tree but the active one, and its links. Return a warning for what is kept."""
    active = copy.active_tree()
    wanted = set(receipts.places_of(active)) if active else set()
    warnings = []
    for leftover in trees.scratch_in(copy.folder):
        trees.remove(leftover)
    for folder in _trees(copy):
        if folder == active:
            continue
        for place in set(receipts.places_of(folder)) - wanted:
            if copy.has_link_at(place):
                files.remove_file(copy.path_of(place))
        if active and _is_running(folder):
            continue  # The next install deletes it.
        if not receipts.delete_what_is_listed(folder):
            kept = os.path.join(copy.folder, _KEPT + files.unique_suffix())
            files.move(folder, kept)
            warnings.append(f"Files that were added to {copy.name}, or changed, are kept in {kept}")
    return warnings


def remove(copy: Copy) -> list[str]:
    """Remove the whole copy. Return a warning for what is kept. The caller holds the lock."""
    _require_no_link(copy.folder)
    if files.is_link(copy.current):
        files.remove_file(copy.current)
    warnings = remove_unused(copy)
    for name in RECORDS:
        files.remove_file(os.path.join(copy.folder, name))
    with suppress(OSError):  # It holds what was kept.
        os.rmdir(copy.folder)
    return warnings


def removable(copy: Copy) -> list[str]:
    """List the links and the trees that `remove` would delete."""
    places = {place for folder in _trees(copy) for place in receipts.places_of(folder)}
    return [*map(copy.path_of, sorted(filter(copy.has_link_at, places))), *_trees(copy)]


def _trees(copy: Copy) -> list[str]:
    names = sorted(os.listdir(copy.folder)) if files.is_real_folder(copy.folder) else []
    paths = (os.path.join(copy.folder, name) for name in names if _TREE_NAME.fullmatch(name))
    return list(filter(files.is_real_folder, paths))


def _is_running(folder: str) -> bool:
    if sys.platform == "win32":
        return False  # It has no plain copies.
    from strongroom.system.posix import processes

    return bool(processes.running_from(os.path.realpath(folder)))
