"""What the public functions do with the arguments that many of them take."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from strongroom.system.errors import ErrorContext

if TYPE_CHECKING:
    from strongroom.locks.minisign import PublicKey

PathLike = str | os.PathLike[str]
READ_ONLY = "Nothing was changed."


def public_key(key: PathLike | None) -> PublicKey | None:
    from strongroom.locks import minisign

    with ErrorContext(READ_ONLY):
        return None if key is None else minisign.load_public_key(os.fspath(key))


def as_text(path: PathLike | None) -> str | None:
    return None if path is None else os.fspath(path)


def absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(path))


def as_texts(paths: PathLike | Sequence[PathLike]) -> tuple[str, ...]:
    """Return one path, or several, as a tuple."""
    if isinstance(paths, str | os.PathLike):
        return (os.fspath(paths),)
    return tuple(os.fspath(path) for path in paths)
