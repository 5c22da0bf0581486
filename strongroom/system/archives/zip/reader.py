"""The one ZIP reader: members' bytes, in bounded pieces, checked against their headers."""

import os
import zlib
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from strongroom.system import machine
from strongroom.system.archives.zip import format as z
from strongroom.system.archives.zip.index import BadZip, Member, ReadAt, read_index
from strongroom.system.native import disk

if TYPE_CHECKING:
    from concurrent.futures import Future

_HEADERS_BYTES = 16 * 1024


def file_reader(descriptor: int) -> tuple[ReadAt, int]:
    """Return a function that reads the open file at any offset, and the file's size."""
    return partial(disk.read_at, descriptor), os.fstat(descriptor).st_size


class ZipReader:
    """Reads the members of an open ZIP, which the caller closes. Raises BadZip.

    Members may be read from several threads at once.
    """

    def __init__(self, read_at: ReadAt, size: int, *, most_members: int | None) -> None:
        self._read_at: ReadAt = lambda at, length: read_at(at, length) if at < size else b""
        self._zlib = z.fastest_zlib()
        self.members = read_index(_buffered(self._read_at), size, most_members)

    def read(self, member: Member) -> Iterator[bytes]:
        """Yield the content, at most `member.size` bytes. The CRC is checked at the end."""
        if member.method == z.STORED:
            pieces = self._packed(member)
        elif member.pieces:
            pieces = self._inflate_pieces(member)
        else:
            pieces = self._inflate(member)
        size = crc = 0
        try:
            for piece in pieces:
                size += len(piece)
                if size > member.size:
                    raise BadZip(f"{member.name!r} is larger than its header says")
                crc = self._zlib.crc32(piece, crc)
                yield piece
        except (self._zlib.error, zlib.error):
            raise _damaged(member) from None
        if (size, crc) != (member.size, member.crc):
            raise _damaged(member)

    def _packed(self, member: Member) -> Iterator[bytes]:
        end = member.offset + member.packed_size
        for offset in range(member.offset, end, z.PIECE_BYTES):
            yield self._read_at(offset, min(z.PIECE_BYTES, end - offset))

    def _inflate(self, member: Member) -> Iterator[bytes]:
        inflater = self._zlib.decompressobj(z.RAW_DEFLATE)
        for packed in self._packed(member):
            if inflater.eof:
                raise _damaged(member)
            rest = packed
            while not inflater.eof:
                piece = inflater.decompress(rest, z.PIECE_BYTES)
                rest = inflater.unconsumed_tail
                if not piece and not rest:
                    break
                yield piece
        if member.packed_size and (not inflater.eof or inflater.unused_data):
            raise _damaged(member)

    def _inflate_pieces(self, member: Member) -> Iterator[bytes]:
        """Inflate the independent pieces of a large member on several threads."""
        from concurrent.futures import ThreadPoolExecutor

        threads = machine.worker_threads()
        offset = member.offset
        running: deque[Future[bytes]] = deque()
        with ThreadPoolExecutor(threads) as pool:
            for length in member.pieces:
                running.append(pool.submit(self._inflate_piece, member, offset, length))
                offset += length
                if len(running) > 2 * threads:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        if self._read_at(offset, len(z.LAST_BLOCK)) != z.LAST_BLOCK:
            raise _damaged(member)

    def _inflate_piece(self, member: Member, offset: int, length: int) -> bytes:
        # Each piece must stop between two deflate blocks, or other tools would get different
        # bytes from the whole stream. It does if it ends only once a last block is appended.
        inflater = self._zlib.decompressobj(z.RAW_DEFLATE)
        packed = self._read_at(offset, length)
        piece: bytes = inflater.decompress(packed, z.PIECE_BYTES + 1)
        if inflater.eof or inflater.unconsumed_tail or not packed.endswith(z.PIECE_ENDING):
            raise _damaged(member)
        if inflater.decompress(z.LAST_BLOCK, 1) or not inflater.eof:
            raise _damaged(member)
        return piece


def _buffered(read_at: ReadAt) -> ReadAt:
    """Add a buffer to `read_at`, since headers are short and mostly follow each other."""
    start = 0
    buffer = b""

    def read(at: int, length: int) -> bytes:
        nonlocal start, buffer
        if at < start or at + length > start + len(buffer):
            buffer = read_at(at, max(length, _HEADERS_BYTES))
            start = at
        return buffer[at - start : at - start + length]

    return read


def _damaged(member: Member) -> BadZip:
    return BadZip(f"the data of {member.name!r} is damaged")
