"""What a backup or a snapshot holds, and its description. Each has the layout of a store, plus:

about.json   the description
paths/KEY    each data path
linked/KEY   what a link in the data led to. KEY is the link's own name, quoted
core.tar     the core, if no address serves it
"""

import os
import stat
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from strongroom.installer.data import places
from strongroom.installer.data.paths import DataPath
from strongroom.installer.installed.state import Release
from strongroom.installer.launch import store
from strongroom.installer.launch.home import App
from strongroom.system.filesystem import files, records, roots
from strongroom.system.filesystem.roots import Root, Roots
from strongroom.system.native import disk

ABOUT, PATHS, LINKED, CORE = "about.json", "paths", "linked", "core.tar"
PARTS = ("data", "custody", "writable", PATHS, LINKED)  # The folders that hold data.
_FORMAT = 1


class About(NamedTuple):
    app: str
    version: str
    core: str  # The SHA-256 of that version's core.
    created: str
    store_format: int | None
    covered: list[str]  # The keys of the data paths that were looked at, and saved if they exist.
    is_consistent: bool = True  # False if the app may have been writing.
    custody_exported: bool = False
    entries: int | None = None  # How many paths a snapshot has, so that a missing one shows.
    install: Mapping[str, object] | None = None  # What `restore --install` needs.

    @classmethod
    def now(cls, app: App, active: Release, data_paths: Sequence[DataPath]) -> "About":
        return cls(
            app=app.name,
            version=active.lock.version,
            core=active.lock.archive.sha256,
            created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            store_format=store.marked_format(app.store),
            covered=[each.key for each in data_paths if not each.is_missing],
        )

    def write(self, folder: str) -> None:
        records.write(os.path.join(folder, ABOUT), {"format": _FORMAT, **self._asdict()})


def read_about(folder: str) -> About | None:
    """Return None for a folder that has no description: a recovery copy, or an older backup."""
    path = os.path.join(folder, ABOUT)
    if os.path.lexists(path) and not stat.S_ISREG(disk.lstat(path).st_mode):
        raise records.damaged(path)
    record = records.read(path, _FORMAT)
    if record is None:
        return None
    about = about_in(record)
    if about is None:
        raise records.damaged(path)
    return about


def about_in(record: Mapping[str, Any]) -> About | None:
    """Return the description in a record, or None if a field is missing or has the wrong type."""
    kinds = (str, str, str, str, int | None, list, bool, bool, int | None, dict | None)
    values: list[Any] = [
        record.get(name, About._field_defaults.get(name)) for name in About._fields
    ]
    return About(*values) if all(map(isinstance, values, kinds)) else None


def roots_of(app: App, active: Release, data_paths: Sequence[DataPath]) -> dict[str, Root]:
    """Return the parts of the store and the data paths that exist."""
    exclude = active.lock.data.exclude
    found = {
        "data": Root(app.store.data, exclude),
        "custody": Root(app.store.custody),
        "writable": Root(app.store.writable, exclude),
        **{f"{PATHS}/{each.key}": Root(each.real_path, exclude) for each in data_paths},
    }
    return {name: root for name, root in found.items() if os.path.lexists(root.path)}


def behind_links(app: App, saved: Roots) -> tuple[dict[str, Root], list[str]]:
    """Return the user's own data that links lead to, and a warning for each other link out."""
    linked, warnings = {}, []
    for name, path, found in roots.walk(saved, with_files=False):
        if (
            not stat.S_ISLNK(found.st_mode)
            or name.startswith("custody/")
            or not os.path.exists(path)
        ):
            continue
        target = os.path.realpath(path)
        if any(files.is_within(target, root.path) for root in saved.values()):
            continue
        if problem := objection_to_target(app, target):
            warnings.append(f"{path} is saved only as a link, since {target} {problem}.")
        else:
            key = quote(os.fsencode(name), safe="")
            linked[f"{LINKED}/{key}"] = Root(target, next(iter(saved.values())).exclude)
    return linked, warnings


def objection_to_target(app: App, target: str) -> str | None:
    """Say why a link's target is not the user's own data, as the end of a sentence."""
    found = disk.lstat(target)
    if places.holds_credentials(target):
        return "is a usual place for credentials"
    if places.is_of_the_system(target) or places.overlap(target, app.home):
        return "belongs to the system or to a runtime"
    if places.is_shared(target):
        return "is shared by many programs"
    if disk.other_owner(target, found):
        return "belongs to another user"
    if not (stat.S_ISDIR(found.st_mode) or stat.S_ISREG(found.st_mode)):
        return "is neither a file nor a folder"
    return None
