"""Replace the store and the data paths together. Whatever they held becomes one recovery copy."""

import errno
import filecmp
import os
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import unquote

from strongroom.installer.data import contents, copying, paths, places
from strongroom.installer.data.paths import DataPath
from strongroom.installer.installed import locking, mounts, recovery
from strongroom.installer.installed import state as states
from strongroom.installer.installed.runtimes import writable_paths
from strongroom.installer.installed.state import State
from strongroom.installer.launch import advice, store
from strongroom.installer.launch.home import App, Store, resolve_home
from strongroom.installer.launch.shapes import PathSwap
from strongroom.locks.lock import Lock
from strongroom.system.filesystem import files, records, snapshot, trees
from strongroom.system.filesystem.roots import Root
from strongroom.system.report import Reporter


class Replacement(NamedTuple):
    """What takes the place of one data path."""

    key: str
    path: str
    staged: str | None  # None leaves nothing there.


def plan(
    app: App, state: State, staged: Store, other_lock: Lock | None = None
) -> tuple[list[Replacement], list[str]]:
    """Match the data paths in a staged copy with the app's own, and warn of those left over.

    Only the app's paths are ever written. The copy only says what goes into each.
    """
    about = contents.read_about(staged.folder)
    folder = os.path.join(staged.folder, contents.PATHS)
    present = set(os.listdir(folder)) if files.is_real_folder(folder) else set()
    # Another home is mostly for a trial, which must not touch what the usual one uses.
    guesses = app.home == resolve_home(None)
    own, warnings = paths.of(app, state, guesses=guesses, other_lock=other_lock)
    planned = []
    for each in own:
        was_missing = about is not None and each.key in about.covered and each.origin != "guessed"
        if each.key in present:
            planned.append(Replacement(each.key, each.real_path, os.path.join(folder, each.key)))
        elif was_missing and os.path.lexists(each.real_path):
            planned.append(Replacement(each.key, each.real_path, None))
    for key in sorted(present - {each.key for each in planned}):
        saved = DataPath(unquote(key, errors="surrogateescape"), "named")
        path = saved.real_path if "\0" not in saved.spelling else ""
        is_own = os.path.isabs(path) and any(files.is_within(path, each.real_path) for each in own)
        if is_own and not any(places.overlap(path, each.path) for each in planned):
            planned.append(Replacement(key, path, os.path.join(folder, key)))
        else:
            name_it = advice.command(app.home, "install", app.name, "--data-path", path)
            warnings.append(
                f"{path} is not restored, since it is not a data path of {app.name} here. To make "
                f"it one, run this and restore again: {name_it}"
            )
    warnings += [
        f"{each.path} is not in this copy, and stays as it is."
        for each in own
        if os.path.lexists(each.real_path)
        and not any(places.overlap(each.real_path, other.path) for other in planned)
    ]
    mounts.require_none_in(each.path for each in planned)
    return planned, warnings


def emptying(data_paths: Sequence[DataPath]) -> list[Replacement]:
    """Plan to leave nothing at these paths. Of a link, only the link goes."""
    mounts.require_none_in(each.path for each in data_paths)
    return [Replacement(each.key, each.path, None) for each in data_paths]


def replace(
    app: App,
    state: State,
    staged: Store,
    planned: Sequence[Replacement],
    reason: str,
    reporter: Reporter,
    new_state: State | None = None,
) -> str | None:
    """Swap a synced copy in, with any `new_state`, and return where the old data went."""
    mounts.require_none_in([app.store.folder])
    _settle_links(app, staged, planned)
    try:
        incoming = {each.key: _stage_beside(app, each) for each in planned}
        for name in (
            contents.ABOUT,
            contents.PATHS,
            contents.LINKED,
            contents.CORE,
            copying.STAMPS,
        ):
            trees.remove(os.path.join(staged.folder, name))
        trees.sync(staged.folder)
        folders = [each.path for each in planned]
        with locking.exclusive_store(app, state.active, reporter, data_paths=folders):
            readable = (new_state or state).active.lock.data.readable_formats
            for written in locking.require_running_cores_read(app, store.marked_format(staged)):
                if new_state and written not in readable:
                    raise locking.busy(app, [])
                store.raise_marker(staged, written)
            renames = [_renames_for(app, each, *incoming[each.key]) for each in planned]
            writable_paths.drop_copies(app)
            if new_state:
                states.save(app, new_state, app.incoming_state)
            return store.swap(app, staged.folder, recovery.new_path(app.recovery, reason), renames)
    finally:
        if not store.swap_is_pending(app):
            locking.clear_unused_swap(app)


def _stage_beside(app: App, replacement: Replacement) -> tuple[str, bool]:
    """Put a path's new content beside it, where one rename can swap it in.

    Return the folder that holds it, and whether that is on the home's filesystem.
    """
    parent = os.path.dirname(replacement.path)
    files.make_folders(parent)
    beside = files.scratch_name(parent)
    recorded = records.read(app.left_outside, 1) or {"format": 1, "paths": []}
    records.write(app.left_outside, {**recorded, "paths": [*recorded["paths"], beside]})
    with trees.scratch_folder(app.folder) as probe:
        try:
            files.move(probe, beside)
            is_same_filesystem = True
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            files.ensure_private_folder(beside)
            is_same_filesystem = False
    if replacement.staged and is_same_filesystem:
        files.move(replacement.staged, os.path.join(beside, "new"))
    elif replacement.staged:
        snapshot.copy(replacement.staged, beside, "new")
    return beside, is_same_filesystem


def _renames_for(
    app: App, replacement: Replacement, beside: str, is_same_filesystem: bool
) -> PathSwap:
    """Describe the swap of one path. Old content on another filesystem is copied home first."""
    key, path, staged = replacement
    files.ensure_private_folder(app.outgoing_paths)
    if is_same_filesystem:
        outgoing = os.path.join(os.path.basename(app.outgoing_paths), key)
    elif os.path.lexists(path):
        snapshot.copy(path, app.outgoing_paths, key)
        outgoing = os.path.join(beside, "old")
    else:  # If something appears there meanwhile, there is no copy of it, so it must stay.
        outgoing = f"{path}.kept-{files.unique_suffix()}"
    incoming = os.path.join(beside, "new") if staged else None
    return PathSwap(path=path, incoming=incoming, outgoing=outgoing)


def _settle_links(app: App, staged: Store, planned: Sequence[Replacement]) -> None:
    """Replace each link by the saved content, unless its target still has that content."""
    folder = os.path.join(staged.folder, contents.LINKED)
    live_roots = {"data": app.store.data, "writable": app.store.writable}
    live_roots |= {f"{contents.PATHS}/{each.key}": each.path for each in planned}
    for key in os.listdir(folder) if files.is_real_folder(folder) else ():
        name = unquote(key, errors="surrogateescape")
        top = next((each for each in live_roots if name.startswith(f"{each}/")), None)
        link = os.path.join(os.path.realpath(staged.folder), *name.split("/"))
        is_inside = os.path.realpath(os.path.dirname(link)) == os.path.dirname(link)
        if top is None or not is_inside or not files.is_link(link):
            continue
        live_link = os.path.join(live_roots[top], *name.removeprefix(f"{top}/").split("/"))
        target = os.path.realpath(
            os.path.normpath(os.path.join(os.path.dirname(live_link), os.readlink(link)))
        )
        is_usable = os.path.lexists(target) and contents.objection_to_target(app, target) is None
        if not (is_usable and _holds_all_of(target, os.path.join(folder, key))):
            files.remove_file(link)
            files.move(os.path.join(folder, key), link)


def _holds_all_of(target: str, saved: str) -> bool:
    """Return True if the target has every saved file unchanged. It may have further ones."""
    for entry, path, _found in snapshot.scan_together({"top": Root(saved)}):
        live = os.path.join(target, *entry.path.split("/")[1:])
        if entry.kind in ("file", "hardlink"):
            if (
                files.is_link(live)
                or not os.path.isfile(live)
                or not filecmp.cmp(path, live, False)
            ):
                return False
        elif not os.path.lexists(live):
            return False
    return True
