"""Move the files that Strongroom did not write out of a runtime, into a recovery copy."""

import os
import stat
from collections.abc import Iterator

from strongroom.installer.installed import recovery
from strongroom.installer.launch import integrity, writable
from strongroom.installer.launch.home import Runtime
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files, litter, trees
from strongroom.system.native import disk

REASON = "added-files"  # The name of such a recovery copy ends in this.
_SHOWN_NAMES = 3


def repair(runtime: Runtime, recovery_folder: str) -> list[str]:
    """Move added files away if they are all that is wrong with a runtime. Return any warning."""
    try:
        integrity.require_intact(runtime)
    except integrity.OnlyAdded:
        return _move(runtime, list(among_checked_files(runtime)), recovery_folder)
    except StrongroomError:
        pass  # It needs a download, and stays as it is until that has worked.
    return []


def keep_before_removal(runtime: Runtime, recovery_folder: str) -> list[str]:
    """Move every added or changed file away. Return a warning that says where, if there was any."""
    if not files.is_real_folder(runtime.folder):
        return []
    names = [*among_checked_files(runtime), *_beside_checked_files(runtime)]
    return _move(runtime, names, recovery_folder)


def in_virtual_environment(runtime: Runtime) -> list[str]:
    """List what was added to a Python core's environment, as by its own `pip install`."""
    if not files.is_real_folder(runtime.venv):
        return []
    ours = (runtime.python, runtime.venv_configuration, runtime.needs_its_python)
    return [
        f"venv/{name}"
        for name, found in trees.walk(runtime.venv)
        if not stat.S_ISDIR(found.st_mode)
        and os.path.normpath(os.path.join(runtime.venv, name)) not in map(os.path.normpath, ours)
        and not name.endswith(("/strongroom.pth", ".pyc"))
    ]


def among_checked_files(runtime: Runtime) -> Iterator[str]:
    """Yield what was added or changed, by its name in the runtime. A folder stands for its tree."""
    try:
        integrity.require_intact(runtime)
    except StrongroomError:
        integrity.fix_modes(runtime)  # Its folders must be readable.
    try:
        receipt = integrity.read_receipt(runtime)
    except StrongroomError:
        receipt = None
    if receipt is None or not files.is_real_folder(runtime.files):
        if os.path.lexists(runtime.files):
            yield "files"  # Nothing tells which of them are ours.
        return
    unchanged = integrity.unchanged_paths(runtime, receipt)
    folders = set(receipt["folders"])
    foreign_folders: set[str] = set()
    writable_paths = writable.names_in(receipt["launch"])
    for name, found in trees.walk(runtime.files, foreign_folders):
        if name in writable_paths:
            # The store has what the link leads to, or what the copy holds.
            is_ours = stat.S_ISLNK(found.st_mode) or not disk.HAS_LINKS
            foreign_folders.add(name)
        elif stat.S_ISDIR(found.st_mode):
            is_ours = name in folders
            if not is_ours:
                foreign_folders.add(name)
        elif stat.S_ISREG(found.st_mode) and name in receipt["files"]:
            is_ours = (
                f"files/{name}" in unchanged
                or digests.sha256_of_file(runtime.path_of(name)) == receipt["files"][name]["sha256"]
            )
        else:
            is_our_link = stat.S_ISLNK(found.st_mode) and name in receipt.get("links", ())
            is_ours = is_our_link or litter.is_of_a_file_manager(name)
        if not is_ours:
            yield f"files/{name}"


def _beside_checked_files(runtime: Runtime) -> list[str]:
    ours = (
        *(runtime.files, runtime.venv, runtime.bytecode, runtime.seeds),
        *(runtime.receipt, runtime.stamps, runtime.use_lock),
        *trees.scratch_in(runtime.folder),
    )
    names = sorted(set(os.listdir(runtime.folder)) - set(map(os.path.basename, ours)))
    names += in_virtual_environment(runtime)
    return [name for name in names if not litter.is_of_a_file_manager(name)]


def _move(runtime: Runtime, names: list[str], recovery_folder: str) -> list[str]:
    """Move files to a recovery copy, each in one rename, and return a warning that says where."""
    if not names:
        return []
    copy = recovery.new_path(recovery_folder, REASON)
    for name in names:
        source, target = (os.path.join(top, *name.split("/")) for top in (runtime.folder, copy))
        mode = disk.lstat(source).st_mode
        if stat.S_ISDIR(mode) and not mode & stat.S_IWUSR:  # Moving a folder writes to it.
            os.chmod(source, mode | stat.S_IWUSR)
        files.make_folders(os.path.dirname(target))
        files.move(source, target)
    shown = ", ".join(name.rpartition("/")[2] for name in names[:_SHOWN_NAMES])
    more = f" and {len(names) - _SHOWN_NAMES} more" if len(names) > _SHOWN_NAMES else ""
    return [
        f"Files were added or changed in the runtime {runtime.identifier}: {shown}{more}. "
        f"They are now in {copy}"
    ]
