"""SHA-256 of files and streams, in flat memory."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import IO

from strongroom.system import limits
from strongroom.system.filesystem import files
from strongroom.system.native import disk

_WRITE_OUT_BYTES = 4 * limits.MIB
_PIECES_BEFORE_A_THREAD = 3
_EMPTY_BLOCK = bytes(4 * limits.KIB)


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
    """Create the file, without syncing it, and return the SHA-256 of its content."""
    digest = hashlib.sha256()
    descriptor = files.create_private(path, mode)
    try:
        rest = iter(pieces)
        for piece in islice(rest, _PIECES_BEFORE_A_THREAD):
            digest.update(piece)
            _write(descriptor, piece)
        following = next(rest, None)
        if following is not None:
            _write_in_thread(descriptor, chain([following], rest), digest.update)
    finally:
        os.close(descriptor)
    return digest.hexdigest()


def write_new_sparse_file(path: str, pieces: Iterable[bytes], mode: int) -> str:
    """Do as `write_new_file` does, but leave a hole for each block of zeros."""
    digest = hashlib.sha256()
    with open(files.create_private(path, mode), "wb") as file:
        for piece in pieces:
            digest.update(piece)
            for start in range(0, len(piece), len(_EMPTY_BLOCK)):
                block = piece[start : start + len(_EMPTY_BLOCK)]
                if _EMPTY_BLOCK.startswith(block):
                    file.seek(len(block), os.SEEK_CUR)
                else:
                    file.write(block)
        file.truncate()  # This gives the file its length, if it ends in a hole.
    return digest.hexdigest()


def _write_in_thread(
    descriptor: int, pieces: Iterable[bytes], update_digest: Callable[[bytes], None]
) -> None:
    """Write the pieces on another thread, while this one passes each to `update_digest`."""
    from concurrent.futures import ThreadPoolExecutor

    written_out = 0

    def write(piece: bytes) -> None:
        nonlocal written_out
        _write(descriptor, piece)
        end = os.lseek(descriptor, 0, os.SEEK_CUR)
        if end - written_out >= _WRITE_OUT_BYTES:
            disk.start_writing_out(descriptor, written_out, end - written_out)
            written_out = end

    with ThreadPoolExecutor(1) as writer:
        waiting = []
        for piece in pieces:
            waiting.append(writer.submit(write, piece))
            update_digest(piece)
            if len(waiting) > _PIECES_BEFORE_A_THREAD:
                waiting.pop(0).result()
        for each in waiting:
            each.result()


def _write(descriptor: int, piece: bytes) -> None:
    rest = memoryview(piece)
    while rest:
        rest = rest[os.write(descriptor, rest) :]
