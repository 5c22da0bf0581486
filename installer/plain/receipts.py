"""The receipt inside a plain copy: its lock, a list of its contents, and a script to remove it.

The list is plain lines, since that script must read it where there is no Python.
"""

import hashlib
import os
import posixpath
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from strongroom.installer.plain import shell_scripts, tree
from strongroom.installer.plain.tree import OWN_FOLDER
from strongroom.locks import lock as locks
from strongroom.locks import urls, versions
from strongroom.locks.lock import Lock
from strongroom.locks.table import Table
from strongroom.system.archives.entries import Entry
from strongroom.system.filesystem import digests, files, litter, records, trees

_FORMAT = 1
_CONTENTS = "contents.txt"
_RECEIPT = "receipt.json"
# A line's kind: a file, a program, a link, a folder, or a place in the prefix.
_FILE, _PROGRAM, _LINK, _FOLDER, _PLACE = "fxldp"
_NO_DIGEST = "-"


class Listed(NamedTuple):
    kind: str
    sha256: str  # Of a file's content, or of a link's target.
    name: str


def without_secrets(lock: Lock) -> Lock:
    """Return the lock without logins and queries in its addresses, since all can read a copy."""
    archive = lock.archive._replace(
        url=urls.shown(lock.archive.url), mirrors=tuple(map(urls.shown, lock.archive.mirrors))
    )
    return lock._replace(archive=archive, updates=lock.updates and urls.shown(lock.updates))


def folder_name(lock: Lock) -> str:
    return f"{lock.version}-{lock.identity()[:12]}"


def with_receipt(lock: Lock, entries: Iterable[Entry]) -> Iterator[Entry]:
    """Yield the entries, and then the receipt's. Read each file before asking for the next."""
    record = {"format": _FORMAT, "lock": locks.to_table(lock)}
    own = [
        tree.own_file(_RECEIPT, records.encode(record)),
        tree.own_file("order", f"{versions.sort_text(lock.version)}\n".encode()),
        tree.own_file("uninstall", shell_scripts.UNINSTALL.encode(), is_executable=True),
    ]
    listed = []
    folders = set()
    for group in (entries, own):
        for entry in group:
            folder = entry.name if entry.type == "folder" else posixpath.dirname(entry.name)
            while folder and folder not in folders:
                folders.add(folder)
                folder = posixpath.dirname(folder)
            digest = hashlib.sha256(entry.target.encode())
            yield entry._replace(content=_hashed(entry.content, digest))
            if entry.type != "folder":
                kind = _LINK if entry.type == "link" else _PROGRAM if entry.is_executable else _FILE
                listed.append(Listed(kind, digest.hexdigest(), entry.name))
    # They come in the order in which they can be deleted.
    lines = [
        *(Listed(_PLACE, _NO_DIGEST, place) for place in tree.places(lock)),
        *listed,
        *(Listed(_FOLDER, _NO_DIGEST, name) for name in sorted(folders, reverse=True)),
    ]
    yield tree.own_file(_CONTENTS, "".join(" ".join(line) + "\n" for line in lines).encode())


def _hashed(pieces: Iterable[bytes], digest: "hashlib._Hash") -> Iterator[bytes]:
    for piece in pieces:
        digest.update(piece)
        yield piece


def lock_of(folder: str) -> Lock:
    path = os.path.join(folder, OWN_FOLDER, _RECEIPT)
    record = records.read(path, _FORMAT)
    if record is None or not isinstance(record.get("lock"), dict):
        raise records.damaged(path)
    return locks.from_table(Table(record["lock"], path, "state_damaged"))


def places_of(folder: str) -> list[str]:
    return [each.name for each in _contents(folder) if each.kind == _PLACE]


def _contents(folder: str) -> list[Listed]:
    """Read the list. A missing one is empty, and a line that leads out of the tree is skipped."""
    try:
        text = files.read_unfollowed(os.path.join(folder, OWN_FOLDER, _CONTENTS))
    except (FileNotFoundError, NotADirectoryError):
        return []
    lines = (line.split(" ", 2) for line in text.decode(errors="replace").split("\n"))
    listed = (Listed(*line) for line in lines if len(line) == len(Listed._fields))
    return [each for each in listed if not {"", ".."} & set(each.name.split("/"))]


def differences(folder: str) -> dict[str, str]:
    """Say how each path differs from the receipt: it is missing, changed or added."""
    listed = {each.name: each for each in _contents(folder) if each.kind != _PLACE}
    found = {}
    for name, info in trees.walk(folder):
        line = listed.pop(name, None)
        if line is None:
            if name != f"{OWN_FOLDER}/{_CONTENTS}" and not _is_litter(name):
                found[name] = "added"
        elif not _is_as_listed(os.path.join(folder, name), info, line):
            found[name] = "changed"
    return dict.fromkeys(listed, "missing") | found


def _is_as_listed(path: str, info: os.stat_result, line: Listed) -> bool:
    if line.kind == _FOLDER:
        return stat.S_ISDIR(info.st_mode)
    if line.kind == _LINK:
        is_link = stat.S_ISLNK(info.st_mode)
        return is_link and digests.sha256_of([os.fsencode(os.readlink(path))]) == line.sha256
    has_its_mode = bool(info.st_mode & stat.S_IXUSR) == (line.kind == _PROGRAM)
    is_file = stat.S_ISREG(info.st_mode)
    return is_file and has_its_mode and digests.sha256_of_file(path) == line.sha256


def _is_litter(name: str) -> bool:
    return litter.is_of_a_file_manager(name) or "__pycache__" in name.split("/")


def delete_what_is_listed(folder: str) -> bool:
    """Delete a tree, apart from files that were added or changed. Return True if it is gone."""
    if mounts := trees.mounts_in(folder):
        raise OSError(None, "Another filesystem is mounted here", mounts[0])
    others = differences(folder)
    listing = f"{OWN_FOLDER}/{_CONTENTS}"
    # The list goes last, so that the next command can finish this after a kill.
    for name, info in reversed(list(trees.walk(folder))):
        if stat.S_ISDIR(info.st_mode):
            with suppress(OSError):  # It holds someone's file, or the list.
                os.rmdir(os.path.join(folder, name))
        elif name not in others and name != listing:
            os.unlink(os.path.join(folder, name))
    if files.is_real_folder(os.path.join(folder, OWN_FOLDER)):
        files.remove_file(os.path.join(folder, listing))
        with suppress(OSError):
            os.rmdir(os.path.join(folder, OWN_FOLDER))
    if os.listdir(folder):
        return False
    os.rmdir(folder)
    return True
