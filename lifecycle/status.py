"""`status`: what is installed, and what its lock does not pin. Nothing here writes."""

import os
from typing import TYPE_CHECKING, TypedDict, cast

from strongroom.installer.data import paths, snapshots
from strongroom.installer.data.snapshots import Snapshot
from strongroom.installer.installed import last_check, recovery, running
from strongroom.installer.installed import state as states
from strongroom.installer.installed.entry_points import commands
from strongroom.installer.installed.recovery import RecoveryCopy
from strongroom.installer.installed.running import Running
from strongroom.installer.installed.state import Release, State
from strongroom.installer.launch import advice, integrity, store
from strongroom.installer.launch.home import App
from strongroom.lifecycle.health import whereabouts
from strongroom.locks import versions
from strongroom.system.errors import StrongroomError

if TYPE_CHECKING:
    from strongroom.hosts.status import HostStatus


class Status(TypedDict):
    name: str
    version: str
    previous: str | None
    channel: str
    held: str | None
    rolled_back_from: list[str]  # The versions that `update` passes over.
    checked_at: str | None  # When its site's index was last read. The next two are from then.
    available: str | None
    withdrawn: str | None  # The publisher's reason.
    platform: str
    installed: bool
    intact: bool
    executable: str
    command: str | None  # The main one.
    commands: dict[str, str]  # Each one's path, by its name.
    data_dir: str
    custody_dir: str
    store_format: int | None
    interrupted_swap: bool
    source: str
    archive_sha256: str
    signed_by: str | None
    key: str | None  # The pinned public key.
    key_is_first_use: bool  # Whether it came with a release, and not from the user.
    vouched_by: list[str] | None  # None unless its lock was made here, of a release with none.
    wanted: str | None  # The range that such an app's updates stay in.
    not_pinned: list[str]
    options: dict[str, str]
    running: list[Running]
    recovery: list[RecoveryCopy]
    snapshots: list[Snapshot]
    data_paths: dict[str, str]  # Whether each is declared, named or guessed.
    hosts: "list[HostStatus]"
    warnings: list[str]
    problem: str | None  # Only an app that cannot be read has one.


def status(app: App) -> Status:
    state = states.require(app)
    active, lock = state.active, state.active.lock
    provenance = active.provenance
    check = last_check.load(app, state)
    withdrawn = check.withdrawals.get(lock.version) if check else None
    newest = check.newest if check else None
    is_offered = (
        newest
        and newest not in (lock.version, *state.following.rolled_back_from)
        and (withdrawn or not versions.is_surely_lower(newest, lock.version))
    )
    data_paths, _left_out = paths.of(app, state, guesses=True)
    return Status(
        name=app.name,
        version=lock.version,
        previous=state.previous.lock.version if state.previous else None,
        channel=state.following.channel,
        held=state.following.held,
        rolled_back_from=list(state.following.rolled_back_from),
        checked_at=check.at if check else None,
        available=newest if is_offered else None,
        withdrawn=withdrawn,
        platform=lock.platform,
        installed=state.installed,
        intact=_is_intact(app, active),
        executable=active.executable(app),
        command=state.command if state.installed else None,
        commands=commands.paths_of(lock, state.command) if state.installed else {},
        data_dir=app.store.data,
        custody_dir=app.store.custody,
        store_format=store.marked_format(app.store),
        interrupted_swap=store.swap_is_pending(app),
        source=state.shown_source,
        archive_sha256=lock.archive.sha256,
        signed_by=active.signed_by,
        key=check.metadata.key.text if check and check.metadata else state.publisher.key,
        key_is_first_use=state.publisher.key_is_first_use,
        vouched_by=list(provenance.by) if provenance else None,
        wanted=provenance.upstream.wanted if provenance else None,
        not_pinned=active.not_pinned,
        options=dict(active.choices),
        running=running.running_versions(app, active.runtime),
        recovery=recovery.copies(app),
        snapshots=snapshots.listed(app),
        data_paths={
            each.path: each.origin
            for each in data_paths
            if each.origin != "guessed" or os.path.lexists(each.path)
        },
        hosts=_host_statuses(app, state),
        warnings=whereabouts.warnings(app, state),
        problem=None,
    )


def of_unreadable(app: App, error: StrongroomError) -> Status:
    """List an app that cannot be read with every key, so that no reader of the list fails on it."""
    known = {
        "name": app.name,
        "installed": True,
        "intact": False,
        "interrupted_swap": False,
        "key_is_first_use": False,
        "data_dir": app.store.data,
        "custody_dir": app.store.custody,
        "problem": f"{error.summary} {advice.for_home(error.hint, app.home)}",
    }
    empty: dict[str, object] = {"commands": {}, "options": {}, "data_paths": {}}
    lists = (
        "rolled_back_from",
        "not_pinned",
        "running",
        "recovery",
        "snapshots",
        "hosts",
        "warnings",
    )
    empty |= {key: [] for key in lists}
    return cast(Status, dict.fromkeys(Status.__annotations__) | empty | known)


def _is_intact(app: App, release: Release) -> bool:
    try:
        integrity.require_intact(app.runtime(release.runtime))
        for identifier in release.components.values():
            integrity.require_intact(app.component(identifier))
    except StrongroomError:
        return False
    return True


def _host_statuses(app: App, state: State) -> "list[HostStatus]":
    if not os.path.lexists(app.hosts):
        return []
    from strongroom.hosts.status import survey

    return list(survey(app, state))
