"""SHA-256 of files and streams, in flat memory."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from typing import IO

from strongroom.system import files, limits
from strongroom.system.native import disk

_WRITE_OUT_BYTES = 4 * limits.MIB


def pieces_of(file: IO[bytes]) -> Iterator[bytes]:
    while piece := file.read(limits.MIB):
        yield piece


def sha256_of(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def sha256_of_file(path: str) -> str:
    with open(files.open_unfollowed(path), "rb") as file:
        return sha256_of(pieces_of(file))


def write_new_file(path: str, pieces: Iterable[bytes], mode: int = files.PRIVATE_FILE) -> str:
    """Write a new inode, unsynced, and return the SHA-256 of what went into it."""
    digest = hashlib.sha256()
    descriptor = files.create_private(path, mode)
    try:
        written = written_out = 0
        for piece in pieces:
            digest.update(piece)
            rest = memoryview(piece)
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            written += len(piece)
            if written - written_out >= _WRITE_OUT_BYTES:
                disk.start_writing_out(descriptor, written_out, written - written_out)
                written_out = written
    finally:
        os.close(descriptor)
    return digest.hexdigest()
