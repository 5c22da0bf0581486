"""The one writer of `.tar.gz` files. It streams, and gives the same bytes every time."""

import struct
import tarfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO

from strongroom.system import limits, machine
from strongroom.system.archives.entries import Entry

FIXED_TIME = 946_684_800  # GNU tar warns of a time of zero.
_TYPES = {"file": tarfile.REGTYPE, "folder": tarfile.DIRTYPE, "link": tarfile.SYMTYPE}
_GZIP_START = b"\x1f\x8b\x08" + bytes(6) + b"\xff"
_LAST_BLOCK = b"\x03\x00"
_PIECE_BYTES = limits.MIB


def write(file: IO[bytes], entries: Iterable[Entry], *, modes: int = 0o755) -> None:
    """Write the entries. `modes` is that of a program, and other files lose its execute bits."""
    crc = size = 0
    threads = machine.worker_threads()
    waiting: deque[Future[bytes]] = deque()
    file.write(_GZIP_START)
    # Each piece is deflated by itself, so that all cores can work. Together they are one stream.
    with ThreadPoolExecutor(threads) as pool:
        for piece in _in_even_pieces(_tar_blocks(entries, modes)):
            crc, size = zlib.crc32(piece, crc), size + len(piece)
            waiting.append(pool.submit(_deflated, piece))
            if len(waiting) > 2 * threads:
                file.write(waiting.popleft().result())
        file.writelines(each.result() for each in waiting)
    file.write(_LAST_BLOCK + struct.pack("<II", crc, size % 2**32))


def _tar_blocks(entries: Iterable[Entry], modes: int) -> Iterator[bytes]:
    for entry in entries:
        header = tarfile.TarInfo(entry.name)
        header.type, header.linkname, header.mtime = _TYPES[entry.type], entry.target, FIXED_TIME
        header.size = entry.size if entry.type == "file" else 0
        header.mode = modes if entry.is_executable or entry.type != "file" else modes & 0o666
        yield header.tobuf(tarfile.GNU_FORMAT, "utf-8")
        yield from entry.content
        yield bytes(-header.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _in_even_pieces(blocks: Iterable[bytes]) -> Iterator[bytes]:
    held = bytearray()
    for block in blocks:
        held += block
        while len(held) >= _PIECE_BYTES:
            yield bytes(held[:_PIECE_BYTES])
            del held[:_PIECE_BYTES]
    yield bytes(held)


def _deflated(piece: bytes) -> bytes:
    deflater = zlib.compressobj(6, wbits=-zlib.MAX_WBITS)
    return deflater.compress(piece) + deflater.flush(zlib.Z_SYNC_FLUSH)
