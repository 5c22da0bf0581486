"""What an app's site said when it was last asked, so that it cannot take that back.

It lies beside the state and not in it, since a check changes nothing that a launch reads, and an
older Strongroom in the same home must still read the state.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App
from strongroom.locks import minisign
from strongroom.locks.metadata import Metadata
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files, records

_FORMAT = 1
_TEXTS = ("root", "timestamp", "snapshot", "targets")


class LastCheck(NamedTuple):
    at: str  # In UTC, as ISO 8601.
    site: str
    newest: str | None  # In the user's channel, for this machine.
    withdrawals: Mapping[str, str]  # The reason, by version.
    metadata: Metadata | None


def load(app: App, state: State | None) -> LastCheck | None:
    """Read the last check. Its metadata is dropped unless it includes the pinned key."""
    try:
        record = records.read(app.last_check, _FORMAT) if state else None
        if state is None or record is None:
            return None
        metadata = _read_metadata(app, record["metadata"]) if record["metadata"] else None
        if metadata and state.publisher.key not in [key.text for key in metadata.keys]:
            metadata = None
        withdrawals = {version: str(reason) for version, reason in record["withdrawals"].items()}
        newest = record["newest"] and str(record["newest"])
        return LastCheck(str(record["at"]), str(record["site"]), newest, withdrawals, metadata)
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError):
        raise _damaged(app) from None
    except StrongroomError as error:
        raise error if error.code == "newer_format" else _damaged(app) from None


def save_unless_older(app: App, state: State, check: LastCheck) -> None:
    """Save a check, unless the home has later signed metadata. Hold the app's lock for this.

    A withdrawal that was seen once is kept, whatever the site says later.
    """
    before = load(app, state)
    if (
        before
        and before.metadata
        and (not check.metadata or check.metadata.age < before.metadata.age)
    ):
        return
    record = check._asdict()
    if before:
        record["withdrawals"] = {**before.withdrawals, **check.withdrawals}
    if metadata := check.metadata:
        if _cached_index(app) != metadata.index:
            files.write_atomic(app.last_index, metadata.index)
        texts = {name: getattr(metadata, name) for name in _TEXTS}
        record["metadata"] = {
            "keys": [key.text for key in metadata.keys],
            "age": metadata.age,
            **texts,
        }
    records.write(app.last_check, {"format": _FORMAT, **record})


def forget(app: App) -> None:
    files.remove_file(app.last_check)
    files.remove_file(app.last_index)


def _read_metadata(app: App, record: dict[str, Any]) -> Metadata:
    root, timestamp, snapshot, targets = (str(record[name]) for name in _TEXTS)
    keys = tuple(map(minisign.public_key_of, record["keys"]))
    root_version, timestamp_version = map(int, record["age"])
    age = root_version, timestamp_version
    for text in (root, timestamp, snapshot, targets):
        json.loads(text.encode())
    # A kill may have come between the two files.
    index = _cached_index(app)
    is_signed = digests.sha256_of([index]) in targets
    return Metadata(keys, root, timestamp, snapshot, targets, age, index if is_signed else b"")


def _cached_index(app: App) -> bytes:
    with suppress(FileNotFoundError):
        return files.read_unfollowed(app.last_index)
    return b""


def _damaged(app: App) -> StrongroomError:
    error = records.damaged(app.last_check)
    error.hint = "Delete that file. The next update starts again from the pinned key."
    return error
