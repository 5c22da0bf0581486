"""A tarball as a stream of entries, read in one pass.

`tarfile` parses the headers. It trusts the sizes in them, and takes a damaged header for the
end, so it reads through a stream that bounds it and that remembers what it read last.
"""

import stat
from collections.abc import Iterator
from typing import IO, TYPE_CHECKING, cast

from strongroom.system import limits
from strongroom.system.archives import single
from strongroom.system.archives.compression import Compression
from strongroom.system.archives.entries import BadArchive, Entry, entry_name
from strongroom.system.filesystem import digests

if TYPE_CHECKING:
    from tarfile import TarFile, TarInfo

_BLOCK_BYTES = 512
_MOST_GLOBAL_KEYS = 16
_CUT_SHORT = "it is damaged: it is cut short"


def recognises(compression: Compression | None, file: IO[bytes]) -> bool:
    """Return True if the first header's checksum is right. The oldest tarballs have no magic."""
    import tarfile

    if not single.recognises(compression, file):
        return False
    block = _Stream(single.content_of(file, compression)).read(_BLOCK_BYTES)
    try:
        tarfile.TarInfo.frombuf(block, "utf-8", "surrogateescape")
    except (tarfile.HeaderError, ValueError):
        return False
    return True


def read_entries(compression: Compression | None, file: IO[bytes], _name: str) -> Iterator[Entry]:
    import tarfile

    stream = _Stream(single.content_of(file, compression))
    try:
        archive = tarfile.TarFile(fileobj=cast(IO[bytes], stream), encoding="utf-8")
        count = 0
        while member := archive.next():
            count += 1
            _check_limits(archive, member, count)
            archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.
            stream.header_budget = None
            yield _entry_of(archive, member, stream)
            stream.header_budget = limits.TAR_HEADER_BYTES
    except (tarfile.TarError, ValueError, IndexError, RecursionError) as error:
        raise BadArchive(f"it is damaged, or is no tarball ({error})") from None
    _check_end(stream)


def _check_limits(archive: "TarFile", member: "TarInfo", count: int) -> None:
    if count > limits.MEMBERS:
        raise BadArchive(f"its entries pass the limit of {limits.MEMBERS:,}")
    if member.size < 0 or len(archive.pax_headers) > _MOST_GLOBAL_KEYS:
        raise BadArchive(f"the header of {member.name[:300]!r} is damaged")


def _entry_of(archive: "TarFile", member: "TarInfo", stream: "_Stream") -> Entry:
    name = entry_name(member.name)
    if member.isdir():
        return Entry(name, "folder")
    if member.issym():
        return Entry(name, "link", target=member.linkname)
    if member.islnk():
        return Entry(name, "hard link", target=entry_name(member.linkname))
    if not member.isreg():
        return Entry(name, "special")
    content = _sparse_content(archive, member) if member.issparse() else stream.pieces(member.size)
    return Entry(name, "file", member.size, content, bool(member.mode & stat.S_IXUSR))


def _sparse_content(archive: "TarFile", member: "TarInfo") -> Iterator[bytes]:
    import tarfile

    try:
        yield from digests.pieces_of(cast(IO[bytes], archive.extractfile(member)))
    except (tarfile.TarError, ValueError, IndexError) as error:
        raise BadArchive(f"the sparse file {member.name[:300]!r} is damaged ({error})") from None


def _check_end(stream: "_Stream") -> None:
    """Check that only blocks of zeros follow the last member."""
    if len(stream.last_read) < _BLOCK_BYTES:
        raise BadArchive(_CUT_SHORT)
    if stream.last_read.strip(b"\0"):
        raise BadArchive("one of its headers is damaged")
    padding = 0
    while piece := stream.next_piece(limits.MIB):
        padding += len(piece)
        if piece.strip(b"\0"):
            raise BadArchive("it is damaged, or padded: something follows its end")
        if padding > limits.TAR_PADDING_BYTES:
            limit = limits.describe_size(limits.TAR_PADDING_BYTES)
            raise BadArchive(f"it is padded with more than the limit of {limit} of zeros")


class _Stream:
    """A file that can only be read forward."""

    def __init__(self, pieces: Iterator[bytes]) -> None:
        self._pieces = pieces
        self._piece = b""
        self._offset_in_piece = 0
        self._position = 0
        self.last_read = b""
        self.header_budget: int | None = limits.TAR_HEADER_BYTES  # None while content is read.

    def next_piece(self, most: int) -> bytes:
        """Return up to `most` bytes, and none only at the end."""
        if self._offset_in_piece == len(self._piece):
            self._piece = next(self._pieces, b"")
            self._offset_in_piece = 0
        taken = self._piece[self._offset_in_piece : self._offset_in_piece + most]
        self._offset_in_piece += len(taken)
        self._position += len(taken)
        return taken

    def pieces(self, size: int) -> Iterator[bytes]:
        """Yield exactly the next `size` bytes."""
        end = self._position + size
        while self._position < end:
            piece = self.next_piece(end - self._position)
            if not piece:
                raise BadArchive(_CUT_SHORT)
            yield piece

    def read(self, size: int) -> bytes:
        if self.header_budget is not None:
            self.header_budget -= size
            if self.header_budget < 0 or size < 0:
                limit = limits.describe_size(limits.TAR_HEADER_BYTES)
                raise BadArchive(f"one of its headers is damaged, or passes the limit of {limit}")
        data = b""
        while len(data) < size and (piece := self.next_piece(size - len(data))):
            data += piece
        self.last_read = data
        return data

    def seek(self, position: int) -> None:
        if position < self._position:
            raise BadArchive("it is damaged: its entries overlap")
        for _skipped in self.pieces(position - self._position):
            pass

    def tell(self) -> int:
        return self._position
