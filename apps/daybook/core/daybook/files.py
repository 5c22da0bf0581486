"""Small files, replaced whole or not at all."""

import os


def write_atomic(path: str, content: bytes, mode: int = 0o600) -> None:
    """Callers take turns, so one draft name serves, and a killed write leaves no litter."""
    draft = f"{path}.new"
    with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    os.replace(draft, path)
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def read(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
