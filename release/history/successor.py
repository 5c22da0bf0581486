"""Check that a new version can follow the earlier ones: its users must be able to update."""

from collections.abc import Sequence

from strongroom.installer import guards
from strongroom.installer.sources.source import NotFound
from strongroom.locks import lock as locks
from strongroom.locks import versions
from strongroom.locks.index import STABLE, Index, IndexEntry
from strongroom.locks.lock import Lock
from strongroom.release.history.reading import History
from strongroom.system.errors import StrongroomError

TO_BREAK_UPDATES = "To release it anyway, add --break-updates."


def require_same_bytes(before: Index, released: IndexEntry) -> None:
    """Refuse other locks under a version that was released already."""
    earlier = before.entry(released.version)
    if earlier and not earlier.locks.items() <= released.locks.items():
        raise StrongroomError(
            "destination_refused",
            f"{before.name} {released.version} was released before, with other bytes. Users who "
            "have it could not update.",
            hint="Raise the version. If this one was never published, add --replace.",
        )


def previous_entry(index: Index, lock: Lock, channel: str) -> IndexEntry | None:
    """Return the version whose users will be offered this lock. It may have been withdrawn."""
    lower = tuple(
        entry._replace(withdrawn=None)
        for entry in index.entries
        if entry.channel in (channel, STABLE)
        and versions.is_surely_lower(entry.version, lock.version)
    )
    return index._replace(entries=lower).newest(channel, [lock.platform])


def previous_locks(history: History, released: Sequence[Lock], channel: str) -> dict[str, Lock]:
    """Return each platform's previous lock, where it can still be read."""
    assert history.index
    found = {}
    for lock in released:
        if entry := previous_entry(history.index, lock, channel):
            try:
                name = f"{lock.platform}.toml"
                data, location = history.read(entry, name, entry.locks[lock.platform])
            except NotFound:
                continue
            found[lock.platform] = locks.parse(data, location.shown)
    return found


def require_updatable(old: Lock, new: Lock) -> None:
    """Apply the installer's guards, as an update from `old` will."""
    try:
        guards.require_same_checks(old, new)
    except StrongroomError as error:
        raise _refused(old, new, f"it no longer has {error.expected}", "Put that back.") from None
    written = old.data.written_format
    if written not in new.data.readable_formats:
        cause = f"it cannot read their data, which has format {written}"
        raise _refused(old, new, cause, f"Add {written} to `reads` under [data], and migrate it.")


def _refused(old: Lock, new: Lock, cause: str, fix: str) -> StrongroomError:
    return StrongroomError(
        "rehearsal_failed",
        f"Users of {old.name} {old.version} could not update to {new.version}: {cause}.",
        hint=f"{fix} {TO_BREAK_UPDATES}",
    )
