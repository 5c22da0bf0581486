"""Apply a BSDIFF40 patch as a stream, in flat memory and with the standard library alone.

Such a patch is a header and three bzip2 streams. The first holds steps of three numbers: add so
many bytes of the second stream to the old file's, copy so many of the third, and move in the old.
"""

import io
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import IO, Any

from strongroom.system import limits
from strongroom.system.archives.entries import BadArchive

_MARK = b"BSDIFF40"
_THREE_NUMBERS = struct.Struct("<3Q")
_HEADER_BYTES = len(_MARK) + _THREE_NUMBERS.size
_SIGN = 1 << 63
_PIECE = 256 * limits.KIB


class _Part(io.RawIOBase):
    """A range of an open file. Several of them may be read in turns."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file = file
        self._at = start
        self._end = end

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self._at)
        piece = self._file.read(max(0, min(len(buffer), self._end - self._at)))
        buffer[: len(piece)] = piece
        self._at += len(piece)
        return len(piece)


def decompressed(file: IO[bytes], start: int, end: int) -> IO[bytes]:
    import bz2

    return bz2.BZ2File(_Part(file, start, end))


def read_exactly(stream: IO[bytes], count: int) -> bytes:
    try:
        data = stream.read(count)
    except (EOFError, OSError) as problem:
        raise BadArchive(f"a patch cannot be read: {problem}") from None
    if len(data) != count:
        raise BadArchive("a patch reads past the end of its data, or of the old file")
    return data


def apply(old: IO[bytes], patch: IO[bytes], start: int, end: int, size: int) -> Iterator[bytes]:
    """Yield the `size` bytes of the new file. The patch lies between `start` and `end`."""
    bases, changes = bytearray(), bytearray()
    for base, change in _pairs(old, patch, start, end, size):
        bases += base
        changes += change
        if len(bases) >= _PIECE:
            yield _sum(bases, changes)
            bases, changes = bytearray(), bytearray()
    if bases:
        yield _sum(bases, changes)


def _pairs(
    old: IO[bytes], patch: IO[bytes], start: int, end: int, size: int
) -> Iterator[tuple[bytes, bytes]]:
    """Yield pieces of the same length, whose sum is the next piece of the new file."""
    patch.seek(start)
    header = read_exactly(patch, _HEADER_BYTES)
    steps_bytes, changes_bytes, stated_size = _THREE_NUMBERS.unpack_from(header, len(_MARK))
    changes_at = start + _HEADER_BYTES + steps_bytes
    additions_at = changes_at + changes_bytes
    if not header.startswith(_MARK) or stated_size != size or additions_at > end:
        raise BadArchive("a patch has a wrong header")
    steps = decompressed(patch, start + _HEADER_BYTES, changes_at)
    changes = decompressed(patch, changes_at, additions_at)
    additions = decompressed(patch, additions_at, end)
    left, position = size, 0
    # A step may yield nothing, but bsdiff gets a byte further in the new file with each.
    for _step in range(size + 1):
        if left == 0:
            return
        changed, added, move = _THREE_NUMBERS.unpack(read_exactly(steps, _THREE_NUMBERS.size))
        if changed + added > left or not 0 <= position <= limits.UNPACKED_BYTES:
            raise BadArchive("a patch leaves its file")
        old.seek(position)
        for count in _in_pieces(changed):
            yield read_exactly(old, count), read_exactly(changes, count)
        for count in _in_pieces(added):
            yield read_exactly(additions, count), bytes(count)
        left -= changed + added
        position += changed + (_SIGN - move if move & _SIGN else move)
    if left:
        raise BadArchive("a patch has too many steps")


def _in_pieces(count: int) -> Iterator[int]:
    return (min(_PIECE, count - done) for done in range(0, count, _PIECE))


def _sum(first: bytearray, second: bytearray) -> bytes:
    """Add byte by byte, modulo 256. As two long numbers that takes one addition, and no loop.

    The top bit of each byte is kept out of it, so that nothing carries into the next byte.
    """
    top_bits = _top_bits()
    one, other = int.from_bytes(first, "little"), int.from_bytes(second, "little")
    one_top, other_top = one & top_bits, other & top_bits
    total = ((one ^ one_top) + (other ^ other_top)) ^ one_top ^ other_top
    return total.to_bytes(len(first), "little")


@lru_cache(maxsize=1)
def _top_bits() -> int:
    return int.from_bytes(b"\x80" * 2 * _PIECE, "little")
