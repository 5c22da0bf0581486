"""What a plain copy remembers of its publisher, as the state that the guards read.

Every user can read a prefix, so no address is kept with its login or its query.
"""

import os
import shutil
from contextlib import suppress

from strongroom.installer.installed import last_check
from strongroom.installer.installed import state as states
from strongroom.installer.installed.last_check import LastCheck
from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App
from strongroom.installer.plain import prefix, receipts, tree
from strongroom.installer.plain.prefix import Copy
from strongroom.installer.sources.known.registry import source_at
from strongroom.locks import lock as locks
from strongroom.locks import urls
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, records

_FORMAT = 1
_PUBLISHER, *_OF_THE_LAST_CHECK = prefix.RECORDS


def load(copy: Copy) -> State | None:
    """Return the state of a copy. The install script without Python records only its key."""
    folder = copy.active_tree()
    if folder is None:
        return None
    path = os.path.join(copy.folder, _PUBLISHER)
    try:
        lock = receipts.lock_of(folder)
        saved = records.read(path, _FORMAT) or {}
        is_of_this_lock = saved.get("lock") == lock.identity()
        site = lock.updates or lock.archive.url
        record = {
            "source": site,
            "origin": source_at(site).origin,
            "key": None,
            "key_is_first_use": True,
            **saved,
            "active": {
                "signed_by": None,
                **(saved.get("active", {}) if is_of_this_lock else {}),
                "runtime": os.path.basename(folder),
                "lock": locks.to_table(lock),
            },
            "previous": None,
            "installed": True,
            "command": None,
        }
        return states.from_record(App(copy.prefix, copy.name), record)
    except StrongroomError as error:
        if error.code == "state_damaged":
            error.summary = f"The receipt of the plain copy in {copy.folder} is damaged."
            error.hint = "Uninstall it with --prefix, then install it again."
        raise


def last_check_of(copy: Copy, state: State) -> LastCheck | None:
    """Return what the copy's site has said."""
    app = App(copy.prefix, copy.name)
    app.last_check, app.last_index = (
        os.path.join(copy.folder, each) for each in _OF_THE_LAST_CHECK
    )
    return last_check.load(app, state)


def lend(copy: Copy, app: App) -> None:
    """Give a throwaway home the copy's state, so that an install there meets the same guards."""
    if (state := load(copy)) is None:
        return
    files.make_folders(app.folder)
    states.save(app, state)
    for name in _OF_THE_LAST_CHECK:
        with suppress(FileNotFoundError):
            shutil.copyfile(os.path.join(copy.folder, name), app.path(name))


def save(copy: Copy, app: App, state: State) -> None:
    """Record the publisher, and what the throwaway home has heard from the site."""
    lock = receipts.without_secrets(state.active.lock)
    kept = state.active.kept_lock if lock == state.active.lock else None
    if kept:
        kept = kept._replace(location=_shown(kept.location))
    active = states.release_record(state.active._replace(kept_lock=kept))
    record = {
        "format": _FORMAT,
        **state.publisher._asdict(),
        "source": _shown(state.publisher.source),
        "lock": lock.identity(),
        "active": {key: active[key] for key in ("kept_lock", "signed_by")},
    }
    tree.make_folders(copy.folder)
    _write(os.path.join(copy.folder, _PUBLISHER), records.encode(record))
    if check := records.read(app.last_check, _FORMAT):
        check["site"] = _shown(check["site"])
        records.write(app.last_check, check)
    for name in reversed(_OF_THE_LAST_CHECK):
        if os.path.isfile(app.path(name)):
            _write(os.path.join(copy.folder, name), files.read_unfollowed(app.path(name)))
        else:
            files.remove_file(os.path.join(copy.folder, name))


def _write(path: str, content: bytes) -> None:
    if not os.path.isfile(path) or files.read_unfollowed(path) != content:
        files.write_atomic(path, content, tree.PUBLIC_FILE)


def _shown(address: str) -> str:
    return urls.shown(address) if urls.is_url(address) else address
