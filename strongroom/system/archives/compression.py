"""Decompress a whole file piece by piece, in flat memory and within the limit on its size."""

import importlib
import sys
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, Any, NamedTuple

from strongroom.system import libraries, limits
from strongroom.system.archives.entries import BadArchive
from strongroom.system.archives.zip import format as zip_format
from strongroom.system.native import disk

_READ_BYTES = 256 * limits.KIB
_PIECE_BYTES = limits.MIB
_PIECES_AHEAD = 4
_LONGEST_MAGIC = 6
_GZIP_WINDOW = 31  # This makes zlib read and check gzip's header and trailer.
_ZSTD_MODULE = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"


class ZeroPadding(BadArchive):
    """Zeros follow the last stream. This is raised only after all of the content."""


class Compression(NamedTuple):
    name: str
    magics: tuple[bytes, ...]  # What a stream may start with.
    # It returns a decompressor like `lzma`'s, and the errors which that raises for bad data.
    start: Callable[[], tuple[Any, type[Exception]]]


def decompressed(file: IO[bytes], compression: Compression) -> Iterator[bytes]:
    """Yield the content of every stream in the file, which must hold nothing else.

    Past its start, a second thread decompresses ahead while the caller hashes and writes.
    """
    pieces = _decompress(_Reader(file), compression)
    yield from islice(pieces, 1)
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as thread:
        ahead = deque(thread.submit(next, pieces, b"") for _ in range(_PIECES_AHEAD))
        while piece := ahead.popleft().result():
            ahead.append(thread.submit(next, pieces, b""))
            yield piece


class _Reader:
    """Reads a file from its start without moving its position, which another pass may use."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._position = 0

    def read(self, size: int) -> bytes:
        data = disk.read_at(self._file.fileno(), self._position, size)
        self._position += len(data)
        return data


def _decompress(file: _Reader, compression: Compression) -> Iterator[bytes]:
    unread = file.read(_READ_BYTES)
    if not unread.startswith(compression.magics):
        raise BadArchive(f"it does not start as {compression.name} data does")
    total = 0
    for _stream in range(limits.MEMBERS):
        decompressor, data_error = compression.start()
        while not decompressor.eof:
            packed = b""
            if decompressor.needs_input:
                packed = unread or file.read(_READ_BYTES)
                unread = b""
                if not packed:
                    raise BadArchive(f"it is damaged: its {compression.name} stream is cut short")
            try:
                piece = decompressor.decompress(packed, _PIECE_BYTES)
            except data_error as error:
                raise BadArchive(f"its {compression.name} stream is damaged ({error})") from None
            total += len(piece)
            if total > limits.UNPACKED_BYTES:
                limit = limits.describe_size(limits.UNPACKED_BYTES)
                raise BadArchive(f"it unpacks to more than the limit of {limit}")
            if piece:
                yield piece
        unread = decompressor.unused_data + file.read(_LONGEST_MAGIC)
        if not unread:
            return
        if not unread.startswith(compression.magics):
            raise _trailing_bytes(unread + file.read(limits.TAR_PADDING_BYTES), compression)
    raise BadArchive(f"it passes the limit of {limits.MEMBERS:,} {compression.name} streams")


def _trailing_bytes(rest: bytes, compression: Compression) -> BadArchive:
    if len(rest) <= limits.TAR_PADDING_BYTES and not rest.strip(b"\0"):
        return ZeroPadding(f"it is padded with zeros after its {compression.name} stream")
    return BadArchive(f"it is padded with stray bytes after its {compression.name} stream")


class _GzipDecompressor:
    """Gives zlib's decompressor the interface of the others."""

    def __init__(self, library: Any) -> None:
        self._inflater = library.decompressobj(_GZIP_WINDOW)
        self.needs_input = True
        self.eof = False
        self.unused_data = b""

    def decompress(self, packed: bytes, most: int) -> bytes:
        inflater = self._inflater
        piece: bytes = inflater.decompress(inflater.unconsumed_tail + packed, most)
        self.needs_input = not inflater.unconsumed_tail and len(piece) < most
        self.eof = inflater.eof
        self.unused_data = inflater.unused_data
        return piece


def _start_gzip() -> tuple[Any, type[Exception]]:
    library = zip_format.fastest_zlib()
    return _GzipDecompressor(library), library.error


def _start_bzip2() -> tuple[Any, type[Exception]]:
    import bz2

    return bz2.BZ2Decompressor(), OSError


def _start_xz() -> tuple[Any, type[Exception]]:
    import lzma

    return lzma.LZMADecompressor(lzma.FORMAT_XZ, limits.DECOMPRESSOR_BYTES), lzma.LZMAError


def _start_zstd() -> tuple[Any, type[Exception]]:
    require_zstd()
    zstd = importlib.import_module(_ZSTD_MODULE)
    largest_window = limits.DECOMPRESSOR_BYTES.bit_length() - 1
    options = {zstd.DecompressionParameter.window_log_max: largest_window}
    return zstd.ZstdDecompressor(options=options), zstd.ZstdError


def require_zstd() -> None:
    libraries.require(_ZSTD_MODULE)


GZIP = Compression("gzip", (b"\x1f\x8b",), _start_gzip)
BZIP2 = Compression("bzip2", (b"BZh",), _start_bzip2)
XZ = Compression("xz", (b"\xfd7zXZ\0",), _start_xz)
# The second is a skippable frame, with which pzstd starts each of its own.
ZSTD = Compression("zstd", (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"), _start_zstd)
