"""What a backup records so that `restore --install` can install its app on another machine."""

import os
import posixpath
import tarfile
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from strongroom.installer.data import contents
from strongroom.installer.installed import last_check
from strongroom.installer.installed import state as states
from strongroom.installer.installed.state import State
from strongroom.installer.launch import integrity, writable
from strongroom.installer.launch.home import App, Runtime
from strongroom.installer.sources.known.registry import source_at
from strongroom.lifecycle.backups.manifest import BadBackup
from strongroom.locks import urls
from strongroom.locks.lock import Archive, Sha256
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files


class InstallRecord(NamedTuple):
    state: State
    withdrawals: Mapping[str, str]  # The reason, by version.
    has_hosts: bool  # Whether its plugin was registered with a host.
    core: Archive | None  # The core in the backup, if no address serves it.


def make(app: App, state: State, folder: str) -> tuple[dict[str, object], list[str]]:
    """Return the record, and any warning. If the backup needs the core, write it into `folder`."""
    seen = last_check.load(app, state)
    record: dict[str, object] = {
        "state": states.to_record(app, state._replace(previous=None)),
        "withdrawals": seen.withdrawals if seen else {},
        "has_hosts": os.path.lexists(app.hosts),
        "core": None,
    }
    warnings = []
    if not _is_served(state):
        try:
            record["core"] = _save_core(app, state, folder)
        except StrongroomError as error:
            warnings.append(f"The backup has the data, but not the program. {error.summary}")
    if record["core"] is None:
        files.remove_file(os.path.join(folder, contents.CORE))
    return record, warnings


def read(app: App, record: Mapping[str, Any], folder: str) -> InstallRecord:
    """Read a record. `folder` holds the backup's core."""
    try:
        core = None
        if pin := record["core"]:
            path = os.path.join(folder, contents.CORE)
            core = Archive(path, int(pin["size"]), Sha256(pin["sha256"]), kind="tar")
        state = states.from_record(app, record["state"])
        return InstallRecord(state, dict(record["withdrawals"]), record["has_hosts"], core)
    except (KeyError, TypeError, ValueError, StrongroomError):
        raise BadBackup("its record of the install is damaged") from None


def _is_served(state: State) -> bool:
    """Return True if another machine can download the active core."""
    archive, kept = state.active.lock.archive, state.active.kept_lock
    if state.publisher.is_recipe:
        return False  # Its address only says where a release will be.
    location = source_at(kept.location if kept else state.publisher.source)
    return urls.is_url(archive.url) or bool(archive.mirrors) or not location.is_local


def _save_core(app: App, state: State, folder: str) -> object:
    """Write the core, unless the folder has it from the last backup. Return its size and digest."""
    path = os.path.join(folder, contents.CORE)
    with suppress(StrongroomError):
        earlier = contents.read_about(folder)
        is_same = earlier is not None and earlier.core == state.active.lock.archive.sha256
        if (
            is_same
            and earlier
            and earlier.install
            and earlier.install["core"]
            and os.path.isfile(path)
        ):
            return earlier.install["core"]
    # The description goes first, so that it never stands beside another core than its own.
    for name in (contents.ABOUT, contents.CORE):
        files.remove_file(os.path.join(folder, name))
    runtime = app.runtime(state.active.runtime)
    integrity.require_intact(runtime)
    with (
        open(files.create_private(path), "wb") as file,
        tarfile.open(fileobj=file, mode="w") as tar,
    ):
        _add_runtime(tar, runtime)
    return {"size": os.path.getsize(path), "sha256": digests.sha256_of_file(path)}


def _add_runtime(tar: tarfile.TarFile, runtime: Runtime) -> None:
    """Add the files that came from the core, with the first content of its writable paths."""
    receipt = integrity.read_receipt(runtime)
    for name in (*receipt["folders"], *receipt["files"], *receipt.get("links", ())):
        # An install puts its own link or file in place of each cache.
        if posixpath.basename(name) != "__pycache__" or name in receipt["folders"]:
            tar.add(runtime.path_of(name), name, recursive=False)
    for top, path in writable.names_in(receipt["launch"]).items():
        if os.path.lexists(seed := os.path.join(runtime.seeds, path)):
            tar.add(seed, top)
