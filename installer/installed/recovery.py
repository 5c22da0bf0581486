"""Recovery copies: what restore, reset, a raised format and a repair set aside."""

import os
import re
from contextlib import suppress
from typing import TypedDict

from strongroom.installer.launch import store
from strongroom.installer.launch.home import App, Store
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees

SNAPSHOT = "snapshot"  # The reason in the name of a copy that may expire.
_MOMENT = "%Y%m%dT%H%M%S.%fZ"
_NAME = r"[0-9]{8}T[0-9]{6}\.[0-9]{6}Z-[a-z0-9-]+"


class RecoveryCopy(TypedDict):
    path: str
    size: int
    store_format: int | None


def paths(app: App) -> list[str]:
    """List every copy of the data: recovery copies, snapshots, and that of the last backup."""
    return [*_paths_in(app.recovery), *filter(files.is_real_folder, [app.last_backup])]


def snapshots(app: App) -> list[str]:
    return [path for path in _paths_in(app.recovery) if path.endswith(f"Z-{SNAPSHOT}")]


def _paths_in(folder: str) -> list[str]:
    """List the copies, oldest first. Whatever else someone put in that folder is not ours."""
    names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
    return [os.path.join(folder, name) for name in names if re.fullmatch(_NAME, name)]


def copies(app: App) -> list[RecoveryCopy]:
    return [
        RecoveryCopy(path=path, size=trees.size_of(path), store_format=_format_of(path))
        for path in _paths_in(app.recovery)
        if not path.endswith(f"Z-{SNAPSHOT}")
    ]


def new_path(folder: str, reason: str) -> str:
    """Return a free path that sorts after the earlier copies', even if the clock was set back."""
    from datetime import datetime, timedelta, timezone

    files.ensure_private_folder(folder)
    moment = datetime.now(timezone.utc).replace(tzinfo=None)
    for path in _paths_in(folder)[-1:]:
        with suppress(ValueError, OverflowError):  # Someone else gave it a name like ours.
            latest = datetime.strptime(os.path.basename(path).partition("-")[0], _MOMENT)
            moment = max(moment, latest + timedelta(microseconds=1))
    return os.path.join(folder, f"{moment:{_MOMENT}}-{reason}")


def leave_copy(app: App, reason: str) -> str:
    """Copy the store, and return the copy's path. The caller holds the store exclusively."""
    from strongroom.system.filesystem import snapshot

    with trees.scratch_folder(app.folder) as scratch:
        snapshot.copy(app.store.folder, scratch)
        kept = new_path(app.recovery, reason)
        files.move(scratch, kept)
    return kept


def _format_of(path: str) -> int | None:
    try:
        return store.marked_format(Store(path))
    except (StrongroomError, OSError):
        return None
