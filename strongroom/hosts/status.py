"""Ask each host what it makes of an app's plugin. Nothing here changes the host or the app."""

import os
from typing import TypedDict

from strongroom.hosts import ledger, local_marketplace, manifests
from strongroom.hosts.host import Host, HostError, HostMissing, ListedPlugin
from strongroom.hosts.known.registry import HOSTS
from strongroom.hosts.ledger import Place
from strongroom.installer.installed import moves
from strongroom.installer.installed.moves import Move
from strongroom.installer.installed.state import State
from strongroom.installer.launch import advice
from strongroom.installer.launch.home import App
from strongroom.locks.plugin import Plugin
from strongroom.system.errors import StrongroomError


class HostStatus(TypedDict):
    host: str
    config_dir: str | None
    plugin: str | None  # The plugin's id there.
    registered: bool
    enabled: bool
    current: bool  # Whether the host has the active version's skills and hooks.
    hooks: str | None  # One of trusted, untrusted, modified and missing. None without hooks.
    handshake: bool | None  # None without a server, or where it was not tried.
    allow_rule: str | None  # What lets its tools run without approval. We never apply it.
    checked: bool  # False if the host is not on PATH, so that nothing above is known.
    changed: bool
    problem: str | None
    fix: str | None  # A command line that fixes the problem, where one is known.


def host_at(app: App, place: Place) -> Host:
    return HOSTS[place.host](place.config_dir, app.folder)


def blank_status(place: Place) -> HostStatus:
    return HostStatus(
        host=place.host,
        config_dir=place.config_dir,
        plugin=None,
        registered=False,
        enabled=False,
        current=False,
        hooks=None,
        handshake=None,
        allow_rule=None,
        checked=True,
        changed=False,
        problem=None,
        fix=None,
    )


def failed_status(place: Place, error: HostError) -> HostStatus:
    status = blank_status(place)
    status["checked"] = not isinstance(error, HostMissing)
    status["problem"] = str(error)
    status["fix"] = error.fix
    return status


def local_plugin_id(app: App) -> str:
    return f"{app.name}@{local_marketplace.name_of(app)}"


def has_our_marketplace(app: App, host: Host) -> bool:
    """Return True if the host has our marketplace. Another one under its name is an error."""
    name = local_marketplace.name_of(app)
    folder = host.marketplaces().get(name)
    if folder is not None and os.path.realpath(folder) != app.marketplace:
        remove = f"{host.name} plugin marketplace remove {name}"
        register = advice.command(app.home, "install", app.name, "--host", host.name)
        raise HostError(
            f"{host.title} has another marketplace named {name}, in {folder}. It was left as it "
            f"is. If you no longer need it, run `{remove}`.",
            fix=f"{remove} && {register}",
        )
    return folder is not None


def has_former_marketplace(app: App, host: Host) -> bool:
    """Say whether the host looks for our marketplace where this home was before a move."""
    folder = host.folder_of_marketplace(local_marketplace.name_of(app))
    if folder is None or os.path.realpath(folder) == app.marketplace:
        return False
    former = App(moves.home_of(os.path.dirname(folder)), app.name)
    if folder != former.marketplace:
        return False
    move = Move.between(former.home, app.home)
    return moves.is_ours(app.folder, former.folder, move, host.configuration_folder())


def our_plugins(app: App, host: Host) -> list[ListedPlugin]:
    """List the plugin that `install` registered, then any that installs the app itself."""
    names = (app.name, manifests.windows_name(app.name))
    local = []
    released = []
    for listed in host.plugins():
        if listed.id == local_plugin_id(app):
            if has_our_marketplace(app, host):
                local.append(listed)
        elif listed.id.partition("@")[0] in names and _is_marked(listed):
            released.append(listed)
    return local + released


def is_doubled(app: App, ours: list[ListedPlugin]) -> bool:
    """Say whether a marketplace's plugin is enabled beside the one that `install` registered."""
    enabled = [each.id for each in ours if each.enabled]
    return len(enabled) > 1 and local_plugin_id(app) in enabled


def _is_marked(listed: ListedPlugin) -> bool:
    if listed.folder is None:
        return False
    marks = (manifests.MARK, manifests.REPOSITORY_MARK)
    return any(os.path.isfile(os.path.join(listed.folder, mark)) for mark in marks)


def ask_host(app: App, host: Host, plugin: Plugin, version: str | None) -> HostStatus:
    """Ask a host for the plugin's status. `version` is the local marketplace's, if known."""
    status = blank_status(Place(host.name, host.config_dir))
    ours = our_plugins(app, host)
    if not ours:
        return status
    listed = ours[0]
    status["plugin"] = listed.id
    status["registered"] = True
    status["enabled"] = listed.enabled
    status["current"] = listed.id != local_plugin_id(app) or version in (None, listed.version)
    if plugin.mcp is not None:
        name = listed.id.partition("@")[0]
        status["allow_rule"] = host.allow_rule.format(id=listed.id, plugin=name, server=app.name)
    if is_doubled(app, ours):
        status["problem"] = f"{host.title} has the plugin twice, so each hook runs twice."
    if not listed.enabled:
        return status
    if plugin.hooks_of(host.name, host.events):
        status["hooks"] = host.hook_trust(listed.id)
    lacks_server = plugin.mcp is not None and not host.has_loaded_server(listed, app.name)
    not_loaded = None
    if listed.errors:
        not_loaded = listed.errors
    elif status["current"] and lacks_server:
        not_loaded = "its MCP server"
    elif status["current"] and status["hooks"] == "missing":
        not_loaded = "its hooks"
    if not_loaded:
        status["problem"] = f"{host.title} lists the plugin, but did not load it: {not_loaded}."
    return status


def survey(app: App, state: State) -> list[HostStatus]:
    """Try the plugin's server, and ask every host that has the plugin."""
    from strongroom.installer.chain import handshake

    lock = state.active.lock
    places = ledger.read(app)
    if lock.plugin is None or not places or not state.installed:
        return []
    version = None
    start_failure = None
    try:
        version, _files = local_marketplace.contents(app, state.active, lock.plugin)
        if lock.plugin.mcp is not None:
            handshake.require_pinned_tools(lock, app.runtime(state.active.runtime), None)
    except StrongroomError as error:
        start_failure = f"The plugin does not start: {error.found}."
    statuses = []
    for place in places:
        try:
            host = host_at(app, place)
            _require_in_place(app, host)
            status = ask_host(app, host, lock.plugin, version)
        except HostError as error:
            status = failed_status(place, error)
        if lock.plugin.mcp is not None:
            status["handshake"] = start_failure is None
        status["problem"] = status["problem"] or start_failure
        statuses.append(status)
    return statuses


def _require_in_place(app: App, host: Host) -> None:
    fix = advice.doctor_fix(app)
    if host.config_dir and not host.has_configuration():
        raise HostError(f"{host.config_dir}, which had the plugin, is gone.", fix=fix)
    host.require_usable()
    if has_former_marketplace(app, host):
        raise HostError(f"{host.title} looks for the plugin where this home was before.", fix=fix)
