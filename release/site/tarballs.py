"""A native core as a `.tar.gz`, laid out as a plain copy: for the install script, and Homebrew."""

import os
from collections.abc import Iterator
from pathlib import Path

from strongroom.installer.chain import contents, layout, requirements, unpacking
from strongroom.installer.plain import receipts, tree
from strongroom.locks import platforms
from strongroom.locks.lock import Lock
from strongroom.release.site.install_scripts import profile_script
from strongroom.system import limits
from strongroom.system.archives import registry, tar_writer
from strongroom.system.archives.entries import Entry
from strongroom.system.archives.zip import entries as zip_entries
from strongroom.system.filesystem import trees
from strongroom.system.native import disk
from strongroom.system.subprocesses import process

_STORE_VARIABLES = (b"STRONGROOM_DATA_DIR", b"STRONGROOM_CUSTODY_DIR")


def top_of(lock: Lock) -> str:
    return lock.core_name.removesuffix(".zip")


def file_name(lock: Lock) -> str:
    return f"{top_of(lock)}.tar.gz"


def core_entries(core: Path) -> Iterator[Entry]:
    with core.open("rb") as file:
        yield from zip_entries.read_entries(file)


def obstacle(lock: Lock, core: Path) -> str | None:
    """Say why a core cannot do without its store, as the end of a sentence. None if it can."""
    if reason := tree.obstacle(lock):
        return reason
    paths = {program.path for program in lock.all_programs}
    for entry in core_entries(core):
        end = b""
        for piece in entry.content if entry.name in paths else ():
            if found := next((each for each in _STORE_VARIABLES if each in end + piece), None):
                return f"it reads {found.decode()}, which only Strongroom's launcher sets"
            end = piece[-32:]
    return None


def suits(lock: Lock) -> bool:
    return lock.suits_posix and tree.is_native(lock)


def write(folder: Path, lock: Lock) -> Path:
    """Write the tarball beside its core, and put it through checks 6 to 8."""
    path, top = folder / file_name(lock), top_of(lock)

    def copy() -> Iterator[Entry]:
        yield from tree.entries(lock, top, core_entries(folder / lock.core_name))
        yield tree.own_file("profile", profile_script.for_lock(lock, top), is_executable=True)

    entries = receipts.with_receipt(receipts.without_secrets(lock), copy())
    with path.open("xb") as file:
        tar_writer.write(file, (each._replace(name=f"{top}/{each.name}") for each in entries))
    rules = layout.Layout(allows_links=True, system=platforms.system_of(lock.platform))
    contents.require_pinned_digests(lock, unpacking.inspect(_entries_in(path), rules).sha256s)
    return path


def failure_of_profile(path: Path, lock: Lock) -> str | None:
    """Run the profile as the install script will, if this machine can. Return what went wrong."""
    if not disk.HAS_LINKS or lock.profile is None or requirements.first_unmet(lock, None):
        return None
    with trees.scratch_folder(str(path.parent)) as scratch:
        tree.write(scratch, _entries_in(path))
        script = os.path.join(scratch, top_of(lock), tree.OWN_FOLDER, "profile")
        try:
            done = process.run(
                ["/bin/sh", script, scratch],
                environment=process.bare_environment(scratch),
                seconds=limits.PROBE_SECONDS,
            )
        except process.OverLimit as error:
            return str(error)
    return done.output_tail() if done.exit_code else None


def _entries_in(path: Path) -> Iterator[Entry]:
    with path.open("rb") as file:
        yield from registry.KINDS["tar.gz"].read_entries(file, "")
