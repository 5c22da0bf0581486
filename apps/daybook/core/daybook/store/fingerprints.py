"""What a note's files held when it was written, to tell later whether they changed."""

import hashlib
import os
from collections.abc import Iterable
from functools import lru_cache

from daybook import limits
from daybook.system import files

NOT_HERE = "missing"  # for a file that a shared note names, and this checkout lacked


def of_files(root: str, paths: Iterable[str]) -> dict[str, str]:
    """Return a fingerprint for each of the paths that is a file within the checkout."""
    found = {path: _fingerprint(root, path) for path in paths}
    return {path: fingerprint for path, fingerprint in found.items() if fingerprint}


def _fingerprint(root: str, path: str) -> str | None:
    resolved = os.path.realpath(os.path.join(root, path))
    if not (resolved.startswith(os.path.join(root, "")) and os.path.isfile(resolved)):
        return None
    try:
        found = os.stat(resolved)
        if found.st_size > limits.HASHED_FILE_BYTES:
            return f"{found.st_size}@{found.st_mtime_ns}"
        stamp = files.stamp_of(found)
        return _digest_at(resolved, stamp) if stamp else _digest_of(resolved)
    except OSError:
        return None


@lru_cache(maxsize=4096)
def _digest_at(path: str, _stamp: str) -> str:
    """Hash a file. The result is cached until its stamp changes, since every brief asks."""
    return _digest_of(path)


def _digest_of(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.sha256(file.read()).hexdigest()[:32]


def changes(root: str, recorded: dict[str, str]) -> list[dict[str, str]]:
    now = of_files(root, recorded)
    return [
        {"path": path, "change": "modified" if path in now else "missing"}
        for path in recorded
        if now.get(path) != recorded[path] and not (recorded[path] == NOT_HERE and path in now)
    ]
