"""The store's format marker and its swap. The launcher imports this module."""

import os

from strongroom.installer.launch.home import App, Store
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import files, records
from strongroom.system.filesystem.filelock import FileLock

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from strongroom.installer.launch.shapes import PathSwap

_MARKER_FORMAT = 1
_INTENT_FORMAT = 2  # It adds data paths and the state. Older launchers must not finish half of it.
_OLD_OR_NEW = (
    "The store is either the old one or the new one, and neither is lost. "
    "`strongroom status` shows a swap that the next launch or change will finish."
)


def make_parts(store: Store) -> None:
    files.ensure_private_folder(store.data)
    files.ensure_private_folder(store.custody)


def is_whole(store: Store) -> bool:
    return os.path.isdir(store.data) and os.path.isdir(store.custody)


def marked_format(store: Store) -> int | None:
    """Return the format of the data, or None for a fresh store, which any version may take."""
    try:
        marker = records.read(store.marker, _MARKER_FORMAT)
        if marker and not isinstance(marker.get("store_format"), int):
            raise records.damaged(store.marker)
    except StrongroomError as error:
        if error.code == "state_damaged":  # Deleting it would let any version at the data.
            error.hint = (
                'Restore a backup, or write {"format": 1, "store_format": N} there, where N is '
                "the format of the data."
            )
        raise
    return int(marker["store_format"]) if marker else None


def raise_marker(store: Store, writes: int) -> None:
    """Mark the store with a format, unless it has a higher one. This precedes any such write."""
    if (marked_format(store) or 0) < writes:
        records.write(store.marker, {"format": _MARKER_FORMAT, "store_format": writes})


def swap(
    app: App, synced_replacement: str, kept: str, paths: "Sequence[PathSwap]" = ()
) -> str | None:
    """Replace the store, which the caller holds exclusively. An old one moves to `kept`.

    The data paths, and a state that waits in `app.incoming_state`, change along with it.
    """
    files.move(synced_replacement, app.incoming_store.folder)
    intent = {"format": 1, "keep_as": os.path.basename(kept)}
    if paths or os.path.lexists(app.incoming_state):
        intent |= {"format": _INTENT_FORMAT, "paths": list(paths)}
    with ErrorContext(_OLD_OR_NEW):
        try:
            records.write(app.swap_intent, intent)  # From here on, anyone can finish the swap.
            _carry_out_swap(app)
        except KeyboardInterrupt:
            _carry_out_swap(app)
            raise
        except PermissionError:
            # On Windows, any program with an open file in the store keeps it from moving.
            if os.path.isdir(app.store.folder) and os.path.isdir(app.incoming_store.folder):
                files.remove_file(app.swap_intent)
            raise
    return kept if os.path.lexists(kept) else None


def swap_is_pending(app: App) -> bool:
    return os.path.lexists(app.swap_intent)


def finish_swap(app: App) -> None:
    """Finish a swap that a kill interrupted, if there is one."""
    lock = FileLock(app.store_lock)
    for _attempt in range(100):
        if not swap_is_pending(app):
            return None
        # Wait only briefly, since another process may finish it and then keep the lock.
        if lock.acquire(seconds=0.1):
            try:
                return _carry_out_swap(app)
            finally:
                lock.release()
    raise StrongroomError(
        "busy",
        f"The store of {app.name} is being replaced, and is held by "
        f"{', '.join(lock.holders()) or 'another process'}.",
        hint="Wait for that to end, then run the command again.",
    )


def _carry_out_swap(app: App) -> None:
    intent = records.read(app.swap_intent, _INTENT_FORMAT)
    if intent is None:
        return
    if not isinstance(intent.get("keep_as"), str):
        raise records.damaged(app.swap_intent)
    kept = os.path.join(app.recovery, os.path.basename(intent["keep_as"]))
    if files.is_own_folder(app.incoming_store.folder):
        if files.is_own_folder(app.store.folder):
            files.ensure_private_folder(app.recovery)
            files.move(app.store.folder, kept)
        files.move(app.incoming_store.folder, app.store.folder)
    if "paths" in intent:
        for each in intent["paths"]:
            _swap_path(app, each)
        if files.is_own_folder(app.outgoing_paths) and os.listdir(app.outgoing_paths):
            files.make_folders(kept)
            files.move(app.outgoing_paths, os.path.join(kept, "paths"))
        if os.path.lexists(app.incoming_state):
            files.move(app.incoming_state, app.state)
    files.sync_folder(app.folder)  # The first try may have stopped before this sync.
    files.remove_file(app.swap_intent)


def _swap_path(app: App, renames: "PathSwap") -> None:
    """Make whichever of the two renames an earlier try has not made."""
    path, incoming = renames["path"], renames["incoming"]
    outgoing = os.path.join(app.folder, renames["outgoing"])
    is_moved_out = os.path.lexists(outgoing) or not os.path.isdir(os.path.dirname(outgoing))
    if incoming is not None and not os.path.lexists(incoming):
        return
    if os.path.lexists(path) and not is_moved_out:
        files.move(path, outgoing)
    if incoming is not None:
        if os.path.lexists(path):  # Something has made it anew, since a kill between the renames.
            files.move(path, f"{path}.kept-{files.unique_suffix()}")
        files.move(incoming, path)
