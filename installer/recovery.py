"""Recovery copies: the stores that restore, reset and a raised format set aside."""

import os
from typing import TypedDict

from strongroom.installer import store
from strongroom.installer.home import App, Store
from strongroom.system import files, trees
from strongroom.system.errors import StrongroomError


class RecoveryCopy(TypedDict):
    path: str
    size: int
    store_format: int | None


def copies(app: App) -> list[RecoveryCopy]:
    """Oldest first."""
    names = sorted(os.listdir(app.recovery)) if os.path.isdir(app.recovery) else []
    paths = [os.path.join(app.recovery, name) for name in names]
    return [
        RecoveryCopy(path=path, size=trees.size_of(path), store_format=_format_of(path))
        for path in paths
    ]


def leave_copy(app: App, reason: str) -> str:
    """Copy the store, which the caller holds alone."""
    from strongroom.system import snapshot

    with trees.scratch_folder(app.folder) as scratch:
        snapshot.copy(app.store.folder, scratch)
        kept = store.new_recovery_folder(app, reason)
        files.move(scratch, kept)
    return kept


def _format_of(path: str) -> int | None:
    try:
        return store.marked_format(Store(path))
    except (StrongroomError, OSError):
        return None
