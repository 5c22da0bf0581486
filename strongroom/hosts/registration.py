"""Bring the hosts in line with what is installed. Trust and approval settings are never touched."""

import os
from collections.abc import Sequence
from contextlib import suppress

from strongroom.hosts import ledger, local_marketplace
from strongroom.hosts.host import Host, HostError, ListedPlugin
from strongroom.hosts.known.registry import HOSTS
from strongroom.hosts.ledger import Place
from strongroom.hosts.status import (
    HostStatus,
    ask_host,
    blank_status,
    failed_status,
    has_former_marketplace,
    has_our_marketplace,
    host_at,
    is_doubled,
    local_plugin_id,
    our_plugins,
)
from strongroom.installer.installed import locking
from strongroom.installer.installed import state as states
from strongroom.installer.launch.home import App
from strongroom.system.errors import ErrorContext
from strongroom.system.filesystem import trees
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.native import programs
from strongroom.system.report import Reporter

_USABLE = "The app itself is installed, and its data is as it was."


def register(app: App, joining: Sequence[str] | None, reporter: Reporter) -> list[HostStatus]:
    """Add the plugin to the `joining` hosts, and refresh it in those that have it.

    If `joining` is None, every host on PATH joins.
    """
    if joining is None:
        joining = [name for name in HOSTS if programs.find(name)]
        if not joining:
            reporter.note(f"Neither {' nor '.join(HOSTS)} is on PATH. Once one is, run this again.")
    with ErrorContext(_USABLE), locking.app_lock(app, reporter):
        active = states.require_installed(app).active
        plugin = active.lock.plugin
        if plugin is None:
            return unregister(app, with_marketplace=True)
        known = ledger.read(app)
        joined = [ledger.place_of(name) for name in joining]
        places = list(dict.fromkeys([*joined, *known]))
        if not places:
            return []
        version, contents = local_marketplace.contents(app, active, plugin)
        is_rewritten = local_marketplace.write(app, contents)
        statuses = []
        for place in places:
            host = host_at(app, place)
            try:
                host.require_usable()
                if place not in known:
                    # This comes first, so that `uninstall` finds what a kill left.
                    ledger.add(app, place)
                has_followed = _follow_move(app, host)
                is_updated = _add_or_update(app, host, version, is_joining=place in joined)
                changed = has_followed or is_updated
                status = ask_host(app, host, plugin, version)
                status["changed"] = changed or (is_rewritten and status["registered"])
                if place in joined and not status["registered"]:
                    status["problem"] = (
                        f"{host.title} reported success, but does not list the plugin."
                    )
            except HostError as error:
                status = failed_status(place, error)
            statuses.append(status)
        return statuses


def make_way_for_marketplace(app: App, place: Place) -> None:
    """Remove the plugin that `install` registered, now that the user has added a marketplace's."""
    host = host_at(app, place)
    with suppress(HostError):  # `doctor` then says that it is there twice.
        host.require_usable()
        if is_doubled(app, our_plugins(app, host)):
            host.remove_plugin(local_plugin_id(app))


def tidy_ledger(app: App) -> None:
    """Follow a move, and forget the set-ups that were deleted. The caller holds the app's lock."""
    ledger.catch_up(app)
    for place in ledger.read(app):
        if place.config_dir and not os.path.isdir(place.config_dir):
            ledger.remove(app, place)


def _follow_move(app: App, host: Host) -> bool:
    """Say whether the host had to be told of the marketplace's new place."""
    if not has_former_marketplace(app, host):
        return False
    host.move_marketplace(local_marketplace.name_of(app), app.marketplace)
    return True


def _add_or_update(app: App, host: Host, version: str, *, is_joining: bool) -> bool:
    """Say whether anything changed."""
    ours = our_plugins(app, host)
    if is_doubled(app, ours):
        host.remove_plugin(local_plugin_id(app))
        return True
    if ours:
        return _update(app, host, ours[0], version)
    if not is_joining:
        return False
    if not has_our_marketplace(app, host):
        host.add_marketplace(app.marketplace)
    host.add_plugin(local_plugin_id(app))
    ledger.add(app, Place(host.name, host.config_dir))  # No marketplace's plugin is there now.
    return True


def _update(app: App, host: Host, listed: ListedPlugin, version: str) -> bool:
    # Beside a plugin from a release's marketplace, a second would run every hook twice.
    if listed.id != local_plugin_id(app) or listed.version == version:
        return False
    if not host.may_update(listed, _has_conversation(app, host)):
        return False
    host.update_plugin(listed.id)
    return True


def _has_conversation(app: App, host: Host) -> bool:
    lock = FileLock(app.conversation_lock(host.name))
    is_free = lock.acquire(seconds=0)
    lock.release()
    return not is_free


def unregister(app: App, *, with_marketplace: bool) -> list[HostStatus]:
    """Remove the plugin from every host that has it. The caller holds the app's lock."""
    statuses = []
    for place in ledger.read(app):
        status = blank_status(place)
        try:
            status["changed"] = _unregister_from(app, place, with_marketplace)
        except HostError as error:
            status = failed_status(place, error)
        statuses.append(status)
    # A host that lists a marketplace whose folder is gone may fail to list any plugin at all.
    if not ledger.read(app):
        trees.discard(app.marketplace, app.folder)
        trees.discard(app.hosts, app.folder)
    return statuses


def _unregister_from(app: App, place: Place, with_marketplace: bool) -> bool:
    """Say whether anything changed. A host that keeps our marketplace stays in the ledger."""
    host = host_at(app, place)
    if not host.has_configuration():
        ledger.remove(app, place)
        return False
    host.require_usable()
    _follow_move(app, host)
    local_name = local_marketplace.name_of(app)
    folder = host.marketplaces().get(local_name)
    has_local = folder is not None and os.path.realpath(folder) == app.marketplace
    is_anothers = folder is not None and not has_local

    # The plugin goes before its marketplace, or a host would keep running it or delete its data.
    ours = [] if is_anothers else our_plugins(app, host)
    for listed in ours:
        host.remove_plugin(listed.id)
    if ours and our_plugins(app, host):
        raise HostError(f"{host.title} reported success, but still lists the plugin.")

    marketplaces = []
    if with_marketplace:
        # A marketplace of another name is somebody's collection, which lists other plugins too.
        if any(listed.id.partition("@")[2] == app.name for listed in ours):
            marketplaces.append(app.name)
        if has_local:
            marketplaces.append(local_name)
    for name in marketplaces:
        host.remove_marketplace(name)
    if with_marketplace or not has_local:
        ledger.remove(app, place)
    return bool(ours or marketplaces)
