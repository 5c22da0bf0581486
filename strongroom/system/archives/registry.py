"""The kinds of archive that Strongroom reads. To add one, write its reader and list it here."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, NamedTuple

from strongroom.system.archives import single, tar
from strongroom.system.archives.compression import BZIP2, GZIP, XZ, ZSTD, Compression
from strongroom.system.archives.entries import Entry
from strongroom.system.archives.zip import entries as zip_entries


class Kind(NamedTuple):
    """Both of its functions start at the file's beginning, and raise BadArchive."""

    name: str  # As a lock's `archive.kind` has it.
    endings: tuple[str, ...]  # Of its file names, in lower case.
    recognises: Callable[[IO[bytes]], bool]
    # The second argument is the name to give to content that has none.
    read_entries: Callable[[IO[bytes], str], Iterator[Entry]]
    is_one_file: bool = False


def _tarball(name: str, compression: Compression | None, *endings: str) -> Kind:
    recognises = partial(tar.recognises, compression)
    return Kind(name, endings, recognises, partial(tar.read_entries, compression))


def _one_file(name: str, compression: Compression | None, *endings: str) -> Kind:
    recognises = partial(single.recognises, compression)
    read_entries = partial(single.read_entries, compression)
    return Kind(name, endings, recognises, read_entries, is_one_file=True)


ZIP = Kind("zip", (".zip", ".whl"), zip_entries.recognises, zip_entries.read_entries)
BARE_FILE = _one_file("file", None)
# The first that fits a file gets it, so the more particular kinds come first.
_KNOWN = (
    ZIP,
    _tarball("tar", None, ".tar"),
    _tarball("tar.gz", GZIP, ".tar.gz", ".tgz"),
    _tarball("tar.xz", XZ, ".tar.xz", ".txz"),
    _tarball("tar.bz2", BZIP2, ".tar.bz2", ".tbz2", ".tbz"),
    _tarball("tar.zst", ZSTD, ".tar.zst", ".tzst"),
    _one_file("gz", GZIP, ".gz"),
    _one_file("xz", XZ, ".xz"),
    _one_file("bz2", BZIP2, ".bz2"),
    _one_file("zst", ZSTD, ".zst"),
    BARE_FILE,
)
KINDS = {kind.name: kind for kind in _KNOWN}


def of_file_name(name: str) -> Kind | None:
    return next((kind for kind in _KNOWN if name.lower().endswith(kind.endings)), None)


def of_content(file: IO[bytes]) -> Kind:
    """Tell the kind from the bytes, since a name may be missing or wrong."""
    return next(kind for kind in _KNOWN if kind.recognises(file))


def of_file(file: IO[bytes], name: str) -> Kind:
    """Go by the bytes. But what is named like an archive and is none is a damaged one."""
    found = of_content(file)
    named = of_file_name(name)
    if named and (found is BARE_FILE or (found.is_one_file and not named.is_one_file)):
        return named
    return found
