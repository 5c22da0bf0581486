"""Small files, replaced whole or not at all, and lock files."""

import os

from daybook.system import native


def write_atomic(path: str, content: bytes, mode: int = 0o600) -> None:
    """Callers take turns, so one draft name serves, and a killed write leaves no litter."""
    draft = f"{path}.new"
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    native.replace_durably(draft, path)


def read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None


def is_unlocked(path: str, *, shared: bool = False) -> bool:
    descriptor = native.try_lock(path, shared=shared)
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is not None
