"""The one unpacker, for cores and components. Every entry passes check 6 on its way."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from strongroom.installer.chain.layout import Layout, refusing_bad_archives
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import Runtime
from strongroom.installer.launch.shapes import ListedFile
from strongroom.system.archives.entries import BadArchive, Entry
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files, records
from strongroom.system.filesystem.links import Resolver
from strongroom.system.native import disk


class Contents(NamedTuple):
    """What an archive turned out to hold."""

    sha256s: dict[str, str]  # Of each regular file.
    resolver: Resolver


class Unpacker:
    """Copies entries to new owner-only inodes in an empty folder, and writes their receipt."""

    def __init__(self, runtime: Runtime, layout: Layout) -> None:
        self._runtime = runtime
        self._layout = layout
        self._files: dict[str, ListedFile] = {}
        self._links: dict[str, str] = {}
        self._folders: list[str] | None = None  # If they differ from the archive's.
        files.make_private_folder(runtime.files)

    def add(self, entries: Iterable[Entry]) -> None:
        # Each folder and file is made anew below a fresh private one, and links are made last.
        # So nothing is ever written through a link.
        with refusing_bad_archives():
            for entry in self._layout.checked(entries):
                try:
                    self._make(entry)
                except FileExistsError:
                    raise _folds_case(entry.name) from None

    def add_links(self) -> Contents:
        """Make the links, once every entry has been added."""
        with refusing_bad_archives():
            resolver = self._layout.checked_links()
            for name, target in self._layout.links.items():
                try:
                    if disk.HAS_LINKS:
                        self.add_own_link(name, target)
                    else:
                        self._copy_target(name, resolver.target_of(name))
                except FileExistsError:
                    raise _folds_case(name) from None
        sha256s = {name: listed["sha256"] for name, listed in self._files.items()}
        return Contents(sha256s, resolver)

    def add_own_link(self, name: str, target: str) -> None:
        """Make and record a link, whose target is the caller's to judge."""
        disk.make_link(target, self._path(name))
        self._links[name] = target

    def set_aside_as_seeds(self, writable: Mapping[str, str]) -> None:
        """Move what the core ships at its writable paths out of the checked files."""
        folders = dict.fromkeys(self._layout.tree.folders)
        files.make_private_folder(self._runtime.seeds)
        for name, path in writable.items():
            for parent in reversed([each.as_posix() for each in PurePosixPath(name).parents[:-1]]):
                if parent in self._files or parent in self._links:
                    with refusing_bad_archives():
                        raise BadArchive(f"the writable path {path} lies below a file or a link")
                if parent not in folders:
                    files.make_private_folder(self._path(parent))
                    folders[parent] = None
            if any(f"{link}/".startswith(f"{name}/") for link in self._links):
                with refusing_bad_archives():
                    raise BadArchive(f"the writable path {path} holds a link")
            if os.path.lexists(self._path(name)):
                seed = os.path.join(self._runtime.seeds, *path.split("/"))
                files.make_folders(os.path.dirname(seed))
                disk.replace(self._path(name), seed)
        starts = tuple(f"{name}/" for name in writable)
        self._folders = [each for each in folders if not f"{each}/".startswith(starts)]
        for name in [each for each in self._files if f"{each}/".startswith(starts)]:
            del self._files[name]

    def write_receipt(self, about: Mapping[str, object]) -> None:
        runtime = self._runtime
        receipt: Any = {
            "format": integrity.RECEIPT_FORMAT,
            **about,
            "folders": self._layout.tree.folders if self._folders is None else self._folders,
            "files": self._files,
            "links": self._links,
        }
        digests.write_new_file(runtime.receipt, [records.encode(receipt, compact=True)])
        stamps = integrity.stamps_record(runtime, receipt)
        digests.write_new_file(runtime.stamps, [records.encode(stamps, compact=True)])
        digests.write_new_file(runtime.use_lock, [])

    def _make(self, entry: Entry) -> None:
        if entry.type == "folder":
            files.make_private_folder(self._path(entry.name))
        elif entry.type == "hard link":
            is_executable = entry.is_executable or self._files[entry.target]["executable"]
            self._copy(entry.name, entry.target, is_executable)
        else:
            self._write(entry.name, entry.content, entry.is_executable)

    def _write(self, name: str, content: Iterable[bytes], is_executable: bool) -> None:
        mode = files.PRIVATE_PROGRAM if is_executable else files.PRIVATE_FILE
        sha256 = digests.write_new_file(self._path(name), content, mode)
        self._files[name] = {"sha256": sha256, "executable": is_executable}

    def _copy(self, name: str, original: str, is_executable: bool) -> None:
        with open(files.open_unfollowed(self._path(original)), "rb") as file:
            self._write(name, digests.pieces_of(file), is_executable)

    def _copy_target(self, link: str, target: str) -> None:
        if target not in self._files:
            raise StrongroomError(
                "unsupported_platform",
                f"The core's {link} is a link to a folder, which this system cannot hold.",
                hint="Ask the publisher for a release for this platform.",
            )
        self._layout.count_copy_of(target)
        self._copy(link, target, self._files[target]["executable"])

    def _path(self, name: str) -> str:
        return f"{self._runtime.files}/{name}"


def _folds_case(name: str) -> StrongroomError:
    return StrongroomError(
        "unsupported_platform",
        f"This filesystem takes {name} for another of the core's names.",
        expected="a filesystem that tells upper case from lower",
        found="one that does not",
        hint="Choose a home on another filesystem, with --home or STRONGROOM_HOME.",
    )


def inspect(entries: Iterable[Entry], layout: Layout) -> Contents:
    """Check and read every entry as an install would, but write none."""
    sha256s: dict[str, str] = {}
    with refusing_bad_archives():
        for entry in layout.checked(entries):
            if entry.type == "file":
                sha256s[entry.name] = digests.sha256_of(entry.content)
            elif entry.type == "hard link":
                sha256s[entry.name] = sha256s[entry.target]
        return Contents(sha256s, layout.checked_links())


def read_files(entries: Iterable[Entry], is_wanted: Callable[[Entry], bool]) -> dict[str, bytes]:
    """Return the content of the wanted files, which must be few and small."""
    with refusing_bad_archives():
        return {
            entry.name: b"".join(entry.content)
            for entry in entries
            if entry.type == "file" and is_wanted(entry)
        }
