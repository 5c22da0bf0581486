"""One file, bare or compressed, as an archive with one entry."""

import os
from collections.abc import Iterator
from typing import IO

from strongroom.system.archives.compression import Compression, decompressed
from strongroom.system.archives.entries import Entry
from strongroom.system.filesystem import digests


def content_of(file: IO[bytes], compression: Compression | None) -> Iterator[bytes]:
    if compression:
        return decompressed(file, compression)
    file.seek(0)
    return digests.pieces_of(file)


def read_entries(compression: Compression | None, file: IO[bytes], name: str) -> Iterator[Entry]:
    # A compressed file states no size. Its decompression stops at the limit by itself.
    size = 0 if compression else os.fstat(file.fileno()).st_size
    yield Entry(name, "file", size, content_of(file, compression))


def recognises(compression: Compression | None, file: IO[bytes]) -> bool:
    file.seek(0)
    return compression is None or file.read(16).startswith(compression.magics)
