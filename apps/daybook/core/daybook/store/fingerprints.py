"""What a note's files held when it was written, to tell later whether they changed."""

import hashlib
import os

from daybook import limits


def of(root: str, path: str) -> str | None:
    """None for what is no file within the checkout."""
    whole = os.path.realpath(os.path.join(root, path))
    if not (whole.startswith(os.path.join(root, "")) and os.path.isfile(whole)):
        return None
    try:
        found = os.stat(whole)
        if found.st_size > limits.HASHED_FILE_BYTES:
            return f"{found.st_size}@{found.st_mtime_ns}"
        with open(whole, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()[:32]
    except OSError:
        return None


def changes(root: str, recorded: dict[str, str]) -> list[dict[str, str]]:
    now = {path: of(root, path) for path in recorded}
    return [
        {"path": path, "change": "modified" if now[path] else "missing"}
        for path in recorded
        if now[path] != recorded[path]
    ]
