"""Check 6: files, folders and inner links, with safe and distinct names, within the limits."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from strongroom.locks.lock import Lock
from strongroom.system import limits
from strongroom.system.archives.entries import BadArchive, Entry
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import names
from strongroom.system.filesystem.links import BadLink, Resolver


class Layout:
    """Holds the entries of one tree to the rules, as they go by."""

    def __init__(self, *, allows_links: bool = False, system: str = "any") -> None:
        self.tree = names.Tree(system)
        self.links: dict[str, str] = {}
        self._allows_links = allows_links
        self._file_sizes: dict[str, int] = {}
        self._unpacked_bytes = 0

    @classmethod
    def for_lock(cls, lock: Lock) -> "Layout":
        return cls(allows_links=lock.links == "keep", system=lock.system_for_names)

    def checked(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Yield each folder, file and hard link once it has passed, parents first.

        Links are only collected, since a later entry may be their target. Raises BadArchive.
        """
        for entry in entries:
            if entry.type == "folder" and not entry.name:
                continue  # Some tools write an entry for the top folder.
            known_folders = len(self.tree.folders)
            self._check(entry)
            for folder in self.tree.folders[known_folders:]:
                yield Entry(folder, "folder")
            if entry.type in ("file", "hard link"):
                yield entry

    def checked_links(self) -> Resolver:
        """Check that every link leads into the tree. Call this after the last entry."""
        resolver = Resolver(self._file_sizes, set(self.tree.folders), self.links)
        try:
            for link in self.links:
                resolver.target_of(link)
        except BadLink as problem:
            raise BadArchive(str(problem)) from None
        return resolver

    def count_copy_of(self, name: str) -> None:
        """Count a file's size once more, since a link to it becomes a copy."""
        self._count(self._file_sizes[name])

    def _check(self, entry: Entry) -> None:
        is_folder = entry.type == "folder"
        if problem := self._wrong_type(entry) or self.tree.add(entry.name, is_folder=is_folder):
            raise BadArchive(f"{entry.name[:300]!r} {problem}")
        if len(self.tree) > limits.MEMBERS:
            raise BadArchive(f"its files and folders pass the limit of {limits.MEMBERS:,}")
        if entry.type == "link":
            self.links[entry.name] = entry.target
        elif not is_folder:
            size = self._file_sizes[entry.target] if entry.type == "hard link" else entry.size
            self._file_sizes[entry.name] = size
            self._count(size)

    def _count(self, size: int) -> None:
        self._unpacked_bytes += size
        if self._unpacked_bytes > limits.UNPACKED_BYTES:
            limit = limits.describe_size(limits.UNPACKED_BYTES)
            raise BadArchive(f"it unpacks to more than the limit of {limit}")

    def _wrong_type(self, entry: Entry) -> str | None:
        if entry.type == "link" and not self._allows_links:
            return 'is a link, and the lock does not say links = "keep"'
        if entry.type == "link" and len(entry.target) > limits.MEMBER_NAME_BYTES:
            return f"is a link whose target passes the limit of {limits.MEMBER_NAME_BYTES} bytes"
        if entry.type == "hard link" and entry.target not in self._file_sizes:
            return f"is a hard link to {entry.target[:300]!r}, which is no earlier file"
        if entry.type == "special":
            return "is neither a regular file nor a folder, but a device or the like"
        if entry.type == "folder" and entry.size:
            return "is a folder with content of its own"
        return None


def describe(file_count: int) -> str:
    noun = "file" if file_count == 1 else "files"
    return f"{file_count:,} {noun}, safe to unpack"


@contextmanager
def refusing_bad_archives() -> Iterator[None]:
    """Turn a BadArchive into the refusal that users see."""
    try:
        yield
    except BadArchive as problem:
        raise StrongroomError(
            "unsafe_layout",
            "The archive is not safe to unpack.",
            expected="files, folders and inner links with portable, distinct names, under sound "
            "headers",
            found=str(problem),
            hint="If the archive is whole, its publisher must pin or pack it again. `strongroom "
            "pack` repacks one that a recipe names in `from`, and fixes backslashes and padding.",
        ) from None
