"""Small files, replaced whole or not at all, and lock files."""

import os
import time

from daybook.system import native

_COARSEST_TICK_NS = 2_000_000_000


def write_atomic(path: str, content: bytes, mode: int = 0o600) -> None:
    """Replace a file. Callers never overlap, so a draft that is there is a killed one's."""
    draft = f"{path}.new"
    if os.path.lexists(draft):
        os.remove(draft)  # In a repository it may be a link.
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        native.flush(file.fileno())
    native.replace_durably(draft, path)


def read(path: str) -> bytes | None:
    """Return None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def stamp_of(found: os.stat_result) -> str:
    """Return what any later change of the file alters. It is empty while that is not yet sure."""
    if abs(time.time_ns() - max(found.st_ctime_ns, found.st_mtime_ns)) < _COARSEST_TICK_NS:
        return ""
    return f"{found.st_size}:{found.st_mtime_ns}:{found.st_ctime_ns}:{found.st_ino}"


def is_unlocked(path: str, *, shared: bool = False) -> bool:
    descriptor = native.try_lock(path, shared=shared)
    if descriptor is None:
        return False
    os.close(descriptor)
    return True
