"""Make the patches that take users from earlier versions in the folder to a new one."""

import bz2
import json
import re
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.chain.layout import Layout
from strongroom.locks import index as indexes
from strongroom.locks import lock as locks
from strongroom.locks import versions
from strongroom.locks.index import Index, Patch
from strongroom.locks.lock import Lock
from strongroom.release import extras
from strongroom.system import limits
from strongroom.system.archives.entries import Entry
from strongroom.system.archives.patches import tree
from strongroom.system.archives.patches.tree import Change, Manifest, TreeDigest
from strongroom.system.archives.zip import entries as zip_entries
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, trees
from strongroom.system.report import Reporter
from strongroom.system.subprocesses import process

_WORTHWHILE = 0.75  # of the core's size. Applying a patch is slower than unpacking.

_DIFF = "import sys, bsdiff4; bsdiff4.file_diff(*sys.argv[1:])"


class _NoPatch(Exception):
    """Says why, as the end of a sentence."""


class _File(NamedTuple):
    copy: Path
    sha256: str
    is_executable: bool


class _Tree(NamedTuple):
    top: str  # The folder that holds all else, with its slash.
    files: dict[str, _File]
    links: dict[str, str]
    empty_folders: list[str]
    sha256: str


def require_library() -> None:
    if find_spec("bsdiff4") is None:
        raise StrongroomError(
            "requirement_unmet",
            "The recipe has `patches`, which need Strongroom's patches extra.",
            hint=f"Run `{extras.command_to_add('patches')}`, and release again.",
        )


def add(
    index: Index, released: Sequence[Lock], count: int, folder: Path, out: Path, reporter: Reporter
) -> tuple[Index, list[str]]:
    """Write patches into `folder` for the index's last version, and list them. Return warnings."""
    entry = index.entries[-1]
    platforms = [lock.platform for lock in released]
    patches = [each for each in entry.patches if each.platform not in platforms]
    warnings = []
    for lock in released:
        for base in _bases(index, lock.platform, count):
            try:
                base_lock = _lock_at(out / index.file_name(base, f"{lock.platform}.toml"))
                reporter.note(f"Making a patch from {base.version} for {lock.platform}")
                path = folder / index.patch_name(entry, lock.platform, base.version)
                patches.append(_write(path, base_lock, lock, out))
            except _NoPatch as reason:
                warnings.append(f"{lock.platform} has no patch from {base.version}: {reason}.")
    return index.with_entry(entry._replace(patches=tuple(patches))), warnings


def _bases(index: Index, platform: str, count: int) -> list[indexes.IndexEntry]:
    """Take the last versions that this channel's users had, and the very last of any channel."""
    *others, entry = index.entries
    earlier = [
        each
        for each in others
        if platform in each.locks and not versions.is_surely_lower(entry.version, each.version)
    ]
    followed = [each for each in earlier if each.channel in (indexes.STABLE, entry.channel)]
    return [each for each in earlier if each in followed[-count:] or each is earlier[-1]]


def _lock_at(path: Path) -> Lock:
    if not path.is_file():
        raise _NoPatch(f"{path} is not there")
    return locks.parse(path.read_bytes(), str(path))


def _write(path: Path, base: Lock, lock: Lock, out: Path) -> Patch:
    old_core = out / base.core_name
    if not old_core.is_file() or digests.sha256_of_file(str(old_core)) != base.archive.sha256:
        raise _NoPatch(f"{old_core} is not there as it was released")
    with trees.scratch_folder(str(path.parent)) as scratch:
        old = _unpack(old_core, base, Path(scratch, "old"))
        new = _unpack(path.parent / lock.core_name, lock, Path(scratch, "new"))
        _write_difference(path, old, new, Path(scratch, "patches"))
    size = path.stat().st_size
    if size > _WORTHWHILE * lock.archive.size:
        path.unlink()
        raise _NoPatch("it would be nearly as large as the core")
    sha256 = digests.sha256_of_file(str(path))
    return Patch(lock.platform, base.version, base.archive.sha256, size, sha256, new.sha256)


def _unpack(core: Path, lock: Lock, folder: Path) -> _Tree:
    """Unpack a core into numbered files, since another platform's names may not be valid here."""
    folder.mkdir()
    layout, digest, found = Layout.for_lock(lock), TreeDigest(), {}
    programs = {program.path for program in lock.all_programs}
    with core.open("rb") as file:
        for number, entry in enumerate(layout.checked(zip_entries.read_entries(file))):
            if entry.type == "file":
                # An install lets each program run, whatever its mode in the archive.
                entry = entry._replace(is_executable=entry.is_executable or entry.name in programs)
                copy = folder / str(number)
                sha256 = digests.write_new_file(str(copy), entry.content)
                found[entry.name] = _File(copy, sha256, entry.is_executable)
                digest.add(entry, sha256)
    names = [*found, *layout.links, *layout.tree.folders]
    empty_folders = sorted(set(layout.tree.folders) - {name.rpartition("/")[0] for name in names})
    for name in empty_folders:
        digest.add(Entry(name, "folder"))
    for name, target in layout.links.items():
        digest.add(Entry(name, "link", target=target))
    top = lock.executable.path.partition("/")[0] + "/"
    top = top if all(name.startswith(top) for name in found) else ""
    return _Tree(top, found, layout.links, empty_folders, digest.hexdigest())


def _write_difference(path: Path, old: _Tree, new: _Tree, spare: Path) -> None:
    bases = {name: file for name, file in old.files.items() if tree.can_be_a_base(name)}
    by_content = {file.sha256: name for name, file in bases.items()}
    by_shape = {_shape_of(name.removeprefix(old.top)): name for name in bases}
    kept, changes = set(), []
    with spare.open("w+b") as patches:
        for name, file in new.files.items():
            inner_name = name.removeprefix(new.top)
            base = old.top + inner_name
            same_place = bases.get(base)
            if same_place and same_place._replace(copy=file.copy) == file:
                kept.add(base)
                continue
            if file.sha256 in by_content:
                base, patch = by_content[file.sha256], b""
            else:
                base = base if same_place else by_shape.get(_shape_of(inner_name), "")
                patch = _patch_between(bases.get(base), file, name)
            patches.write(patch)
            size = file.copy.stat().st_size
            changes.append(Change(name, file.is_executable, size, base, len(patch)))
        dropped = sorted(bases.keys() - kept)
        manifest = Manifest(old.top, new.top, dropped, changes, new.links, new.empty_folders)
        text = json.dumps(manifest._asdict()).encode()
        if len(text) > limits.PATCH_MANIFEST_BYTES:
            raise _NoPatch("too many of its files have changed")
        listing = bz2.compress(text)
        with path.open("wb") as whole:
            whole.write(tree.MARK + len(listing).to_bytes(tree.LENGTH_BYTES, "little") + listing)
            patches.seek(0)
            whole.writelines(digests.pieces_of(patches))


def _shape_of(name: str) -> str:
    """Return a name without its version, so that `libz.so.1.3` matches the next release's."""
    return re.sub(r"[0-9][0-9.]*", "0", name)


def _patch_between(old: _File | None, new: _File, name: str) -> bytes:
    import bsdiff4

    size = max(file.copy.stat().st_size for file in (old or new, new))
    if size > limits.PATCHED_FILE_BYTES:
        limit = limits.describe_size(limits.PATCHED_FILE_BYTES)
        raise _NoPatch(f"{name} has changed, and is larger than {limit}")
    patch = _compared(old.copy, new.copy, size) if old else None
    return patch or bytes(bsdiff4.diff(b"", new.copy.read_bytes()))


def _compared(old: Path, new: Path, size: int) -> bytes | None:
    """Return None if that takes too long or too much memory, as it may for repetitive files."""
    patch = new.with_suffix(".patch")
    seconds = limits.DIFF_SECONDS * (1 + size / limits.MIB)
    command = [sys.executable, "-c", _DIFF, str(old), str(new), str(patch)]
    try:
        with process.Child(command, folder=str(new.parent), seconds=seconds) as child:
            return patch.read_bytes() if child.finish().exit_code == 0 else None
    except process.OverLimit:
        return None
