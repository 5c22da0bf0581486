"""The one ZIP writer: it streams, uses several cores, and gives the same bytes every time."""

import hashlib
import itertools
import stat
import struct
import zlib
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from strongroom.system import limits, machine
from strongroom.system.archives.zip import format as z

_MOST_WAITING = 64
_WORTH_A_THREAD = 16 * limits.KIB
_SAMPLE_BYTES = 4 * limits.KIB
_MOST_LISTED_PIECES = 16_000  # what fits in an extra field
_FIRST_DAY = 0x0021  # 1980-01-01, the earliest date that a ZIP can hold
# The version of the ZIP specification that a reader needs.
_PLAIN_VERSION = 20
_ZIP64_VERSION = 45
_MADE_ON_UNIX = 3 << 8 | _ZIP64_VERSION
_ZIP64_FROM_BYTES = 0xF0000000  # leaves room for data that grows when deflated


class _Entry:
    def __init__(self, name: str, mode: int) -> None:
        self.name = name.encode()
        self.mode = mode
        self.method = z.DEFLATED
        self.flags = z.UTF8_FLAG
        self.crc = self.size = self.packed_size = self.offset = 0
        self.pieces: list[int] = []


class ZipWriter:
    """Writes through `write` and never seeks. The archive is whole once the `with` block ends.

    With `quick` it is faster, but the archive is larger and may differ between machines.
    """

    def __init__(self, write: Callable[[bytes], object], *, quick: bool = False) -> None:
        self._write = write
        self._zlib: Any = z.fastest_zlib() if quick else zlib
        self._level = 1 if quick else 6
        threads = machine.worker_threads()
        self._pool = ThreadPoolExecutor(threads)
        self._most_waiting_bytes = 3 * threads * z.PIECE_BYTES
        self._waiting: deque[tuple[Callable[[], None], int]] = deque()
        self._waiting_bytes = 0
        self._directory = bytearray()
        self._count = 0
        self.size = 0

    def __enter__(self) -> "ZipWriter":
        return self

    def __exit__(self, failure: object, *_details: object) -> None:
        with self._pool:
            if failure is None:
                for step, _size in self._waiting:
                    step()
                self._write_directory()

    def add_folder(self, name: str) -> None:
        self._add_whole(_Entry(f"{name}/", stat.S_IFDIR | 0o755), b"")

    def add_link(self, name: str, target: str) -> None:
        self._add_whole(_Entry(name, stat.S_IFLNK | 0o777), target.encode())

    def add_bytes(self, name: str, data: bytes, mode: int = 0o644) -> str:
        starts = range(0, len(data), z.PIECE_BYTES)
        return self.add(name, (data[at : at + z.PIECE_BYTES] for at in starts), len(data), mode)

    def add(self, name: str, pieces: Iterable[bytes], size: int, mode: int = 0o644) -> str:
        """Add a file of about `size` bytes, in pieces of PIECE_BYTES. Return its SHA-256."""
        entry = _Entry(name, stat.S_IFREG | mode)
        rest = iter(pieces)
        first, second = next(rest, b""), next(rest, b"")
        if not second:
            self._add_whole(entry, first)
            return hashlib.sha256(first).hexdigest()
        entry.flags |= z.DESCRIPTOR_FLAG
        is_zip64 = size >= _ZIP64_FROM_BYTES
        self._enqueue(partial(self._write_header, entry, is_zip64), 0)
        digest = hashlib.sha256()
        for piece in itertools.chain((first, second), rest):
            digest.update(piece)
            entry.crc = self._zlib.crc32(piece, entry.crc)
            entry.size += len(piece)
            packing = self._pool.submit(self._deflate, piece, zlib.Z_FULL_FLUSH)
            self._enqueue(partial(self._write_piece, entry, packing), len(piece))
        self._enqueue(partial(self._write_descriptor, entry, is_zip64), 0)
        return digest.hexdigest()

    def _add_whole(self, entry: _Entry, data: bytes) -> None:
        """Add a member of one piece. It is stored as it is, unless deflating makes it smaller."""
        entry.size = len(data)
        entry.crc = self._zlib.crc32(data)
        deflate: Callable[[], bytes] = partial(self._deflate, data, zlib.Z_FINISH)
        if len(data) >= _WORTH_A_THREAD:
            deflate = self._pool.submit(deflate).result

        def write() -> None:
            packed = deflate() if data else data
            if len(packed) >= len(data):
                entry.method = z.STORED
                packed = data
            entry.packed_size = len(packed)
            self._write_header(entry, is_zip64=False)
            self._emit(packed)
            self._add_to_directory(entry)

        self._enqueue(write, len(data))

    def _enqueue(self, step: Callable[[], None], size: int) -> None:
        """Queue a step that writes `size` bytes. While the queue is full, run its oldest step.

        This keeps the output in order, and bounds the memory that waits for the threads.
        """
        self._waiting.append((step, size))
        self._waiting_bytes += size
        while self._waiting_bytes > self._most_waiting_bytes or len(self._waiting) > _MOST_WAITING:
            oldest, oldest_size = self._waiting.popleft()
            self._waiting_bytes -= oldest_size
            oldest()

    def _deflate(self, data: bytes, flush: int) -> bytes:
        if self._may_shrink(data):
            deflater = self._zlib.compressobj(self._level, zlib.DEFLATED, z.RAW_DEFLATE)
        else:
            deflater = zlib.compressobj(zlib.Z_NO_COMPRESSION, zlib.DEFLATED, z.RAW_DEFLATE)
        return bytes(deflater.compress(data) + deflater.flush(flush))

    def _may_shrink(self, data: bytes) -> bool:
        """Guess from a few samples whether the data is worth compressing."""
        if len(data) < 16 * _SAMPLE_BYTES:
            return True
        starts = range(0, len(data), len(data) // 4)
        sample = b"".join(data[start : start + _SAMPLE_BYTES] for start in starts)
        return len(self._zlib.compress(sample, 1)) < 0.98 * len(sample)

    def _emit(self, data: bytes) -> None:
        self._write(data)
        self.size += len(data)

    def _write_header(self, entry: _Entry, is_zip64: bool) -> None:
        entry.offset = self.size
        totals = (entry.crc, entry.packed_size, entry.size)
        extra = b""
        if is_zip64:
            totals = (0, z.SEE_ZIP64, z.SEE_ZIP64)
            extra = _field(z.ZIP64_FIELD, "Q", [0, 0])
        elif entry.flags & z.DESCRIPTOR_FLAG:
            totals = (0, 0, 0)
        version = _ZIP64_VERSION if is_zip64 else _PLAIN_VERSION
        start = (z.LOCAL_MARK, version, entry.flags, entry.method, 0, _FIRST_DAY)
        self._emit(z.LOCAL.pack(*start, *totals, len(entry.name), len(extra)) + entry.name + extra)

    def _write_piece(self, entry: _Entry, packing: Future[bytes]) -> None:
        entry.pieces.append(len(packing.result()))
        self._emit(packing.result())

    def _write_descriptor(self, entry: _Entry, is_zip64: bool) -> None:
        entry.packed_size = sum(entry.pieces) + len(z.LAST_BLOCK)
        layout = "<IQQ" if is_zip64 else "<III"
        totals = struct.pack(layout, entry.crc, entry.packed_size, entry.size)
        self._emit(z.LAST_BLOCK + z.DESCRIPTOR_MARK + totals)
        self._add_to_directory(entry)

    def _add_to_directory(self, entry: _Entry) -> None:
        values = (entry.size, entry.packed_size, entry.offset)
        wide = [value for value in values if value >= z.SEE_ZIP64]
        size, packed_size, offset = (min(value, z.SEE_ZIP64) for value in values)
        extra = _field(z.ZIP64_FIELD, "Q", wide)
        if len(entry.pieces) <= _MOST_LISTED_PIECES:
            extra += _field(z.PIECES_FIELD, "I", entry.pieces)
        version = _ZIP64_VERSION if wide else _PLAIN_VERSION
        start = (z.CENTRAL_MARK, _MADE_ON_UNIX, version, entry.flags, entry.method)
        middle = (0, _FIRST_DAY, entry.crc, packed_size, size, len(entry.name), len(extra))
        self._directory += z.CENTRAL.pack(*start, *middle, 0, 0, 0, entry.mode << 16, offset)
        self._directory += entry.name + extra
        self._count += 1

    def _write_directory(self) -> None:
        start = self.size
        length = len(self._directory)
        count = self._count
        self._emit(bytes(self._directory))
        if count >= 0xFFFF or start + length >= z.SEE_ZIP64:
            head = (z.END64_MARK, z.END64.size - 12, _MADE_ON_UNIX, _ZIP64_VERSION, 0, 0)
            self._emit(z.END64.pack(*head, count, count, length, start))
            self._emit(z.END64_LOCATOR.pack(z.END64_LOCATOR_MARK, 0, start + length, 1))
        count = min(count, 0xFFFF)
        start = min(start, z.SEE_ZIP64)
        self._emit(z.END.pack(z.END_MARK, 0, 0, count, count, length, start, 0))


def _field(kind: int, code: str, values: list[int]) -> bytes:
    """Pack an extra field of numbers in the `struct` format `code`. An empty one is left out."""
    if not values:
        return b""
    data = struct.pack(f"<{len(values)}{code}", *values)
    return z.FIELD.pack(kind, len(data)) + data
