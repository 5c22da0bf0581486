"""What goes into a core: a folder, one file or an archive, as names and their files."""

import os
import posixpath
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from strongroom.locks import index as indexes
from strongroom.system import limits
from strongroom.system.archives import registry
from strongroom.system.archives.compression import ZeroPadding
from strongroom.system.archives.entries import BadArchive, Entry, entry_name
from strongroom.system.filesystem import digests, files, litter, names
from strongroom.system.filesystem.links import BadLink, Resolver
from strongroom.system.native import disk

_NEVER_PACKED = (".git", ".hg", ".svn", ".jj", ".bzr", "_darcs", ".pijul", ".sl", "__MACOSX")
# Says whether the recipe excludes a path. A folder's path ends in a slash.
Excluded = Callable[[str], bool]


class BadInput(Exception):
    """Says what is wrong with the input, as a sentence without its full stop."""


class LinkToFolder(BadInput):
    """A link that cannot become a copy."""


class Inputs:
    def __init__(self, scratch: Path, system: str = "any") -> None:
        self.files: dict[str, Path] = {}
        self.links: dict[str, str] = {}  # Each target is relative to its link's folder.
        self.tree = names.Tree(system)
        self._scratch = scratch
        self._size = 0

    @property
    def kept_links(self) -> dict[str, str]:
        """The links that have not become copies."""
        return {name: target for name, target in self.links.items() if name not in self.files}

    def add_folder(self, name: str) -> None:
        self._take(name, is_folder=True)

    def add_file(self, name: str, path: Path) -> None:
        self._take(name, is_folder=False)
        self._count(path.stat().st_size)
        self.files[name] = path

    def add_content(self, name: str, pieces: Iterable[bytes], size: int) -> None:
        self._take(name, is_folder=False)
        self._count(size)
        # The file is kept under a number, so that no name from an archive reaches the disk.
        self.files[name] = self._scratch / str(len(self.tree))
        digests.write_new_file(str(self.files[name]), pieces)

    def replace(self, name: str, data: bytes) -> None:
        """Give a file other content. The publisher's own file stays as it is."""
        self.files[name] = Path(files.scratch_name(str(self._scratch)))
        digests.write_new_file(str(self.files[name]), [data])

    def add_generated(self, name: str, data: bytes) -> str:
        """Add a file under that name or, if the input has taken it, in a folder of our own."""
        places = [name, *(f"strongroom-{number}/{name}" for number in range(1, 100))]
        place = next(filter(self.tree.is_free, places), name)
        self.add_content(place, [data], len(data))
        return place

    def add_link(self, name: str, target: str) -> None:
        self._take(name, is_folder=False)
        self.links[name] = target

    def resolver(self) -> Resolver:
        return Resolver(self.files, set(self.tree.folders), self.links)

    def check_links(self) -> dict[str, str]:
        """Return what each link leads to, which must lie within the input."""
        resolver = self.resolver()
        try:
            return {link: resolver.target_of(link) for link in self.links}
        except BadLink as problem:
            raise BadInput(str(problem)) from None

    def copy_links(self) -> None:
        """Turn each link into a copy of its file."""
        for link, target in self.check_links().items():
            if target not in self.files:
                raise LinkToFolder(
                    f"the link {link!r} leads to a folder, which is no file within it"
                )
            self._count(self.files[target].stat().st_size)
            self.files[link] = self.files[target]

    def without_top_folder(self) -> "Inputs":
        """Return what an archive holds below its one top folder, if it has just that."""
        tops = {name.partition("/")[0] for name in (*self.files, *self.links, *self.tree.folders)}
        if len(tops) != 1 or not self.tree.folders:
            return self
        inner = Inputs(self._scratch / "inner", self.tree.system)
        inner._scratch.mkdir()
        for folder in self.tree.folders[1:]:
            inner.add_folder(folder.partition("/")[2])
        for name, path in self.files.items():
            inner.add_file(name.partition("/")[2], path)
        for name, target in self.links.items():
            inner.add_link(name.partition("/")[2], target)
        return inner

    def _take(self, name: str, *, is_folder: bool) -> None:
        if problem := self.tree.add(name, is_folder=is_folder):
            raise BadInput(f"{name[:300]!r} {problem}")
        if len(self.tree) >= limits.MEMBERS:
            raise BadInput(f"it passes the limit of {limits.MEMBERS:,} files and folders")

    def _count(self, size: int) -> None:
        self._size += size
        if self._size > limits.UNPACKED_BYTES:
            limit = limits.describe_size(limits.UNPACKED_BYTES)
            raise BadInput(f"it passes the limit of {limit} unpacked")


def is_archive(source: Path) -> bool:
    """Say whether a file is named like an archive of several files."""
    kind = registry.of_file_name(source.name)
    return source.is_file() and kind is not None and not kind.is_one_file


def gather(
    inputs: Inputs,
    source: Path,
    single_name: str | None,
    leave_out: Path | None,
    is_excluded: Excluded = lambda _path: False,
) -> None:
    """Add a source to `inputs`. A lone file gets `single_name`; `leave_out` is not packed."""
    if source.is_dir():
        _gather_folder(inputs, source.resolve(), leave_out, is_excluded)
    elif not source.is_file():
        advice = "; write paths with /" if "\\" in source.as_posix() else ""
        raise BadInput(f"there is no such file or folder{advice}")
    elif registry.of_file_name(source.name):
        _gather_archive(inputs, source, single_name or source.stem, is_excluded)
    else:
        inputs.add_file(single_name or source.name, source)


def _is_never_packed(name: str) -> bool:
    """Return True for what version control or a file manager wrote, and all below it."""
    parts = name.split("/")
    return any(part in _NEVER_PACKED or litter.is_of_a_file_manager(part) for part in parts)


def _gather_folder(
    inputs: Inputs, root: Path, leave_out: Path | None, is_excluded: Excluded
) -> None:
    pending = [root]
    while pending:
        for path in sorted(pending.pop().iterdir()):
            if _is_never_packed(path.name) or path.name == "__pycache__" or path == leave_out:
                continue
            name = path.relative_to(root).as_posix()
            mode = disk.lstat(str(path)).st_mode
            if is_excluded(f"{name}/" if stat.S_ISDIR(mode) else name):
                continue
            if stat.S_ISDIR(mode) and (path / "locks").is_dir() and indexes.is_in(path):
                continue  # An earlier release was written there.
            if stat.S_ISLNK(mode):
                inputs.add_link(name, _relative_target(path, name))
            elif stat.S_ISDIR(mode):
                inputs.add_folder(name)
                pending.append(path)
            elif stat.S_ISREG(mode):
                inputs.add_file(name, path)
            else:
                raise _special(name)


def _relative_target(link: Path, name: str) -> str:
    """Return a link's target, rewritten if it leaves the folder and comes back in."""
    written = os.readlink(link).replace(os.sep, "/")
    lexical = posixpath.normpath(posixpath.join(posixpath.dirname(name), written))
    if not os.path.isabs(written) and lexical.split("/")[0] != "..":
        return written
    real = Path(os.path.realpath(link))
    if real.drive != link.drive:
        return real.as_posix()
    return Path(os.path.relpath(real, link.parent)).as_posix()


def _gather_archive(inputs: Inputs, source: Path, single_name: str, is_excluded: Excluded) -> None:
    @cache
    def has_top_folder() -> bool:
        return len({each.name.partition("/")[0] for each in _entries(source, single_name)}) == 1

    try:
        for entry in _entries(source, single_name):
            path = f"{entry.name}/" if entry.type == "folder" else entry.name
            # The recipe's paths may include an archive's one top folder, or leave it out.
            below = path.partition("/")[2]
            if not (is_excluded(path) or (below and is_excluded(below) and has_top_folder())):
                _add_entry(inputs, entry)
    except ZeroPadding:
        pass  # It may come while the last file's content is read.
    except BadArchive as problem:
        raise BadInput(str(problem)) from None


def _entries(source: Path, single_name: str) -> Iterator[Entry]:
    """Yield an archive's entries, without those that are never packed."""
    # bsdtar pads what it writes to a pipe, and repacking drops that.
    with source.open("rb") as file, suppress(ZeroPadding):
        kind = registry.of_file(file, source.name)
        for written in kind.read_entries(file, single_name):
            entry = _with_slashes(written) if kind is registry.ZIP else written
            if not _is_never_packed(entry.name):
                yield entry


def _with_slashes(entry: Entry) -> Entry:
    """Turn the backslashes that Windows PowerShell writes in a ZIP's names into slashes."""
    written = entry.name.replace("\\", "/")
    if written.endswith("/"):
        return Entry(entry_name(written), "folder")
    return entry._replace(name=entry_name(written))


def _add_entry(inputs: Inputs, entry: Entry) -> None:
    if entry.type == "file":
        inputs.add_content(entry.name, entry.content, entry.size)
    elif entry.type == "link":
        inputs.add_link(entry.name, entry.target)
    elif entry.type == "hard link":
        if entry.target not in inputs.files:
            raise BadInput(f"{entry.name!r} is a hard link to no earlier file")
        inputs.add_file(entry.name, inputs.files[entry.target])
    elif entry.type == "special":
        raise _special(entry.name)
    elif entry.name:
        inputs.add_folder(entry.name)


def _special(name: str) -> BadInput:
    return BadInput(f"{name!r} is neither a regular file nor a folder")
