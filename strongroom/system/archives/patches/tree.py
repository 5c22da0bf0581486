"""A patch of a whole tree, read as the entries of the new one.

docs/reference/release-history.md has the format.
"""

import hashlib
import io
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, NamedTuple

from strongroom.system import limits
from strongroom.system.archives.entries import BadArchive, Entry
from strongroom.system.archives.patches import bsdiff
from strongroom.system.filesystem import digests, files

MARK = b"strongroom patch 1\n"
LENGTH_BYTES = 8


class Base(NamedTuple):
    """The tree that a patch starts from."""

    folder: str
    is_executable: Mapping[str, bool]  # By the name of each regular file.


class Change(NamedTuple):
    """A file of the new tree that the old one does not have in the same place, just as it is."""

    name: str
    is_executable: bool
    size: int
    base: str  # The old file that it is made from. It may be empty.
    patch_bytes: int  # With 0, it is a copy of that file.


class Manifest(NamedTuple):
    old_top: str  # Unchanged files move from this prefix of their names to the next.
    new_top: str
    dropped: list[str]  # The old files that do not carry over in that way.
    changes: list[Change]
    links: dict[str, str]
    folders: list[str]  # The empty ones.


class TreeDigest:
    """One SHA-256 over every name, type, mode and content, whatever their order."""

    def __init__(self) -> None:
        self._lines: list[str] = []

    def add(self, entry: Entry, sha256: str = "") -> None:
        line = [entry.name, entry.type, entry.is_executable, sha256 or entry.target]
        self._lines.append(json.dumps(line) + "\n")

    def hexdigest(self) -> str:
        return digests.sha256_of(line.encode() for line in sorted(self._lines))


def can_be_a_base(name: str) -> bool:
    """Return False for cached bytecode, which an install leaves out of some runtimes."""
    return "__pycache__" not in name.split("/")


def read_entries(patch: IO[bytes], base: Base, tree_sha256: str) -> Iterator[Entry]:
    """Yield the patched tree's entries. Raise BadArchive at the end if they are not as pinned."""
    tree = TreeDigest()
    for entry in _entries(patch, base):
        digest = hashlib.sha256()
        content = _hashed(entry.content, digest)
        yield entry._replace(content=content)
        for _piece in content:
            pass  # The reader has passed over this file, which counts all the same.
        tree.add(entry, digest.hexdigest() if entry.type == "file" else "")
    if tree.hexdigest() != tree_sha256:
        raise BadArchive("the patched files are not the tree that the index pins")


def _hashed(pieces: Iterable[bytes], digest: Any) -> Iterator[bytes]:
    for piece in pieces:
        digest.update(piece)
        yield piece


def _entries(patch: IO[bytes], base: Base) -> Iterator[Entry]:
    manifest, start = _read_manifest(patch)
    dropped = set(manifest.dropped)
    for name, is_executable in base.is_executable.items():
        if can_be_a_base(name) and name not in dropped:
            with _open(base, name) as old:
                new_name = manifest.new_top + name.removeprefix(manifest.old_top)
                yield _copy_of(old, new_name, is_executable)
    for change in manifest.changes:
        with _open(base, change.base) as old:
            if change.patch_bytes == 0:
                yield _copy_of(old, change.name, change.is_executable)
                continue
            end = start + change.patch_bytes
            content = bsdiff.apply(old, patch, start, end, change.size)
            yield Entry(change.name, "file", change.size, content, change.is_executable)
            start = end
    yield from (Entry(name, "folder") for name in manifest.folders)
    yield from (Entry(name, "link", target=target) for name, target in manifest.links.items())


def _open(base: Base, name: str) -> IO[bytes]:
    if not name:
        return io.BytesIO()
    if name not in base.is_executable:
        raise BadArchive(f"the patch starts from {name[:300]!r}, which the old version lacks")
    return open(files.open_unfollowed(f"{base.folder}/{name}"), "rb")


def _copy_of(old: IO[bytes], name: str, is_executable: bool) -> Entry:
    size = old.seek(0, io.SEEK_END)
    old.seek(0)
    return Entry(name, "file", size, digests.pieces_of(old), is_executable)


def _read_manifest(patch: IO[bytes]) -> tuple[Manifest, int]:
    """Return it, and where the files' patches start."""
    size = patch.seek(0, io.SEEK_END)
    patch.seek(0)
    if patch.read(len(MARK)) != MARK:
        raise BadArchive("it is no patch that this Strongroom reads")
    start = len(MARK) + LENGTH_BYTES
    end = start + int.from_bytes(bsdiff.read_exactly(patch, LENGTH_BYTES), "little")
    try:
        text = bsdiff.decompressed(patch, start, min(end, size)).read(limits.PATCH_MANIFEST_BYTES)
        manifest = Manifest(**json.loads(text))
        manifest = manifest._replace(changes=[Change(*each) for each in manifest.changes])
        is_sound = _has_its_types(manifest)
    except (EOFError, OSError, ValueError, TypeError, AttributeError, RecursionError):
        is_sound = False
    if not is_sound or end + sum(each.patch_bytes for each in manifest.changes) != size:
        raise BadArchive("the patch's list of files is damaged, or too long")
    return manifest, end


def _has_its_types(manifest: Manifest) -> bool:
    texts = [manifest.old_top, manifest.new_top, *manifest.dropped, *manifest.folders]
    texts += [*manifest.links.values(), *(each.name for each in manifest.changes)]
    texts += [each.base for each in manifest.changes]
    numbers = [number for each in manifest.changes for number in (each.size, each.patch_bytes)]
    are_numbers = all(isinstance(number, int) and number >= 0 for number in numbers)
    return are_numbers and all(isinstance(text, str) for text in texts)
