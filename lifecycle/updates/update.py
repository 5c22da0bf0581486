"""`update`: install again from where the publisher puts new versions."""

import os
from contextlib import suppress
from typing import TypedDict

from strongroom.installer.installed import locking
from strongroom.installer.installed import state as states
from strongroom.installer.installed.state import State
from strongroom.installer.installed.toolkit import EMBEDDED_INSTALLER
from strongroom.installer.launch import advice, notices
from strongroom.installer.launch.home import App
from strongroom.installer.request import Options, Resolution
from strongroom.installer.resolve.newer_installer import NewerInstaller
from strongroom.installer.selection import Reason
from strongroom.installer.sources.known.registry import source_at
from strongroom.lifecycle import finding, install
from strongroom.lifecycle.finding import InstallRequest
from strongroom.lifecycle.install import Installed
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter

NOWHERE = "There is nowhere to look for updates"
_GUARD_CODES = ("downgrade_refused", "publisher_changed", "store_format")


class Checked(TypedDict):
    changed: bool
    name: str
    version: str
    update_available: bool
    available: str | None
    withdrawn: str | None  # The publisher's reason, if the installed version is withdrawn.
    notes: dict[str, str]  # The publisher's, by version.
    has_source: bool  # False where there is nowhere to look.
    warnings: list[str]


def update(app: App, options: Options, reporter: Reporter, *, dry_run: bool) -> Installed:
    # A new choice or key is not a search for a new version.
    is_search = not (
        options.choices
        or options.data_paths
        or options.dropped_data_paths
        or options.key
        or options.version
        or options.channel
        or options.is_for_upstream
    )
    state = states.require_installed(app)
    warnings = nowhere_to_look(state) if is_search else []
    result = install.install(request_for(app, state, options), reporter, dry_run=dry_run)
    if not result["changed"]:
        reporter.warn_all(warnings)
        result["warnings"] += warnings
    return result


def request_for(app: App, state: State, options: Options) -> InstallRequest:
    """Find what the app's source offers now."""
    options = options._replace(updated=state, may_hand_over=not options.is_plain_copy)
    if state.active.provenance:
        return finding.find_upstream(app.home, state.active.provenance.upstream.source, options)
    updates = state.active.lock.updates
    address = updates or state.publisher.source
    if state.publisher.is_recipe and not updates and not options.may_build:
        warning = (
            f"{app.name} came from a recipe, and --all builds nothing. To build it again, run: "
            f"{advice.command(app.home, 'update', app.name)}"
        )
        offer = state.offer_of(state.active)
        assert offer is not None  # A recipe's build has no key.
        return InstallRequest(
            app.home, options, offer, Resolution(Reason.HELD, warnings=(warning,))
        )
    if not source_at(address).is_local or os.path.exists(address):
        return finding.find_remembered(app, state, updates, options)
    # The installed lock pins the components too, so a new choice needs no source.
    is_adjusting = options.choices or options.data_paths or options.dropped_data_paths
    if is_adjusting and (offer := state.offer_of(state.active)):
        return InstallRequest(app.home, options, offer, Resolution(channel=options.channel))
    raise StrongroomError(
        "download_failed",
        f"{app.name} came from {address}, which is gone, and its lock names no place for updates.",
        hint="Get the new version, and install that. It keeps the data.",
    )


def nowhere_to_look(state: State) -> list[str]:
    """Warn if the only source is a bundle's or a plugin's own folder, which never changes."""
    source = source_at(state.publisher.source)
    if state.active.provenance and "{version}" in source.address:
        name = state.active.lock.name
        return [
            f"{NOWHERE}: {name} came from an address that lists no versions. "
            "Name one with --version."
        ]
    if state.active.lock.updates or not source.is_local:
        return []
    if not os.path.isfile(source.child(EMBEDDED_INSTALLER).address):
        return []
    return [
        f"{NOWHERE}: {state.active.lock.name} came from the files in "
        f"{source.shown}, and names no other place. Get a newer bundle or plugin from its "
        "publisher, and install that. It keeps the data."
    ]


def check(app: App, options: Options) -> Checked:
    """Plan an update. What a guard would refuse is no update, and a warning says why."""
    state = states.require_installed(app)
    version = state.active.lock.version
    available = None
    warnings = []
    resolution = Resolution()
    try:
        request = request_for(app, state, options)
        resolution = request.resolution
        install.remember_check(app.home, request.options, request.resolution)
        warnings = list(request.resolution.warnings)
        if unmade := install.unmade_lock(request):
            available = unmade.version if unmade.version != version else None
        else:
            planned = install.plan(request, Reporter())
            available = planned.admitted.lock.version if planned.action == "update" else None
            warnings = planned.warnings
    except NewerInstaller as newer:  # This one may be unable to read the lock.
        install.remember_check(app.home, options._replace(updated=state), newer.resolution)
        available, resolution = newer.version, newer.resolution
    except StrongroomError as error:
        if error.code not in _GUARD_CODES:
            raise
        warnings.append(f"{error.summary} {error.hint}")
    if state.active.lock.update_notice and options == Options(may_build=options.may_build):
        with suppress(OSError), locking.locked_state(app, Reporter()):  # It may be read-only.
            notices.record_check(app, version, available)
    nowhere = nowhere_to_look(state)
    if available is None:
        warnings = [*nowhere, *warnings]
    return Checked(
        changed=False,
        name=app.name,
        version=version,
        update_available=available is not None,
        available=available,
        withdrawn=resolution.check.withdrawals.get(version) if resolution.check else None,
        notes=install.notes_since(version, available or version, resolution),
        has_source=not nowhere,
        warnings=warnings,
    )
