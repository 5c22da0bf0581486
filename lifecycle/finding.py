"""Find what a SOURCE means: a lock, a recipe, someone's release, or an app's own lock."""

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from strongroom.installer import guards
from strongroom.installer.installed import source_owners
from strongroom.installer.installed import state as states
from strongroom.installer.installed.state import RECIPE_NAME, State
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import App
from strongroom.installer.request import Options, Resolution
from strongroom.installer.resolve import app_lock
from strongroom.installer.sources import finding
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import NoLock, Offer, Source
from strongroom.locks import platforms, urls
from strongroom.locks.index import STABLE
from strongroom.locks.sections import NAME
from strongroom.locks.table import Table
from strongroom.system import libraries
from strongroom.system.errors import StrongroomError
from strongroom.system.shell.scripts import shell

if TYPE_CHECKING:
    from strongroom.lifecycle.upstream.apps import UnpinnedRelease
    from strongroom.release.recipes.recipe import Recipe


class InstallRequest(NamedTuple):
    """One install: what to install, and how that was chosen."""

    home: str
    options: Options
    target: "Offer | Recipe | UnpinnedRelease"
    resolution: Resolution = Resolution()
    hosts: Sequence[str] | None = ()  # To register a plugin with. None means each that is found.
    binary: str | None = None  # With a recipe: the program to use in place of its build.


def find(home: str, address: str, options: Options, lock: str | None = None) -> InstallRequest:
    if lock:
        source = source_at(address)
        return _from_locks(home, source, options, finding.script_lock(source, LocalSource(lock)))
    if not NAME.fits(address) or not os.path.lexists(App(home, address).state):
        return find_at(home, address, options)
    # An installed app's name means that app, whatever the working folder holds under that name.
    app = App(home, address)
    state = states.require(app)
    if _is_or_holds(address, state.publisher.source):
        return find_remembered(app, state, None, options)
    options = options._replace(is_by_name=True)
    if state.active.provenance and (
        options.version or options.channel or options.key or options.is_for_upstream
    ):
        return find_upstream(
            home, state.publisher.source, options._replace(name=options.name or address)
        )
    if options.version or options.channel:
        return find_remembered(app, state, state.active.lock.updates, options)
    is_gone = not state.installed and not os.path.exists(app.runtime(state.active.runtime).folder)
    if is_gone and state.active.lock.updates and urls.is_url(state.publisher.source):
        # It must be downloaded anyway, and its version may have been withdrawn since.
        return find_remembered(app, state, state.active.lock.updates, options)
    offer = state.offer_of(state.active)
    if offer is None or _needs_building(app, state):
        return find_remembered(app, state, None, options)
    return InstallRequest(home, options, offer)


def _is_or_holds(path: str, source: str) -> bool:
    return os.path.realpath(path) in (source, os.path.dirname(source))


def _needs_building(app: App, state: State) -> bool:
    """Return True if a runtime is damaged, and only its recipe can make it again."""
    if not state.publisher.is_recipe or not os.path.exists(state.publisher.source):
        return False
    try:
        integrity.require_every_digest(app.runtime(state.active.runtime))
    except StrongroomError as error:
        return not isinstance(error, integrity.Fixable | integrity.OnlyAdded)
    return False


def find_remembered(
    app: App, state: State, updates: str | None, options: Options
) -> InstallRequest:
    """Find what is offered at `updates`, or else at the place that the app came from."""
    address = updates or state.publisher.source
    source = source_at(address)
    if source.is_local:
        source_owners.require_unchanged(app, state)
        if not state.publisher.is_recipe and is_recipe(source):
            raise StrongroomError(
                "publisher_changed",
                f"{app.name} came from a release at {address}, which holds a recipe now.",
                hint=f"If you trust it, run `strongroom install {shell.line(address)}`.",
            )
    return find_at(app.home, address, options, app.name)


def find_at(home: str, address: str, options: Options, name: str | None = None) -> InstallRequest:
    """Find what an address offers. A recipe there must be for the app `name`, if that is given."""
    is_url = urls.is_url(address)
    is_template = is_url and "{version}" in address
    if address.startswith("github:") or is_template or urls.is_github_repository(address):
        return find_upstream(home, address, options)
    if is_url and not options.updating and urls.may_be_repository(address):
        return _from_site_or_repository(home, address, options)
    if re.fullmatch(r"\w[\w-]*/[\w-]+(@.+)?", address) and not os.path.lexists(
        address.partition("/")[0]
    ):
        hint = f"Check the path. For a repository on GitHub, write github:{address}"
        raise StrongroomError("invalid_lock", f"There is no file or folder {address}.", hint=hint)
    source = source_at(address)
    if not is_recipe(source):
        return _from_locks(home, source, options)
    if options.version or options.channel not in (None, STABLE):
        message = f"{source.shown} is a recipe, which builds only the version that it names."
        raise StrongroomError("usage", message, hint="Leave --version and --channel out.")
    _require_nothing_to_pick(source, options)
    libraries.require_for_publishing()
    from strongroom.release.recipes import recipe

    loaded = recipe.load(address)
    guards.require_may_build(App(home, loaded.name), loaded.version, options)
    guards.require_same_app(name, loaded.name)
    return InstallRequest(home, options, loaded, Resolution(channel=options.channel))


def find_upstream(home: str, address: str, options: Options) -> InstallRequest:
    from strongroom.lifecycle.upstream import apps

    target, resolution = apps.find(home, address, options)
    if isinstance(target, Offer) and not target.provenance:
        _require_nothing_to_pick(target.location, options)
    elif options.archive and not isinstance(target, Offer):
        message = "--archive goes with a lock, and this release has none."
        raise StrongroomError("usage", message, hint="Pin that file with `strongroom lock` first.")
    return InstallRequest(home, options, target, resolution)


def _from_site_or_repository(home: str, address: str, options: Options) -> InstallRequest:
    """Look for locks at an address. If there are none, try it as a repository on Gitea."""
    if options.is_for_upstream:
        return find_upstream(home, address, options)
    try:
        return _from_locks(home, source_at(address), options)
    except StrongroomError as error:
        if not isinstance(error, NoLock) and error.code != "invalid_lock":  # A sign-in page.
            raise
        as_site = error
    from strongroom.installer.resolve.forge import NoRepository

    try:
        return find_upstream(home, address, options)
    except NoRepository as error:
        as_site.hint += f" If it is a repository on a forge: {error.hint}"
        raise as_site from None


def _from_locks(
    home: str, source: Source, options: Options, script_lock: Offer | None = None
) -> InstallRequest:
    _require_nothing_to_pick(source, options)
    return InstallRequest(home, options, *app_lock.choose(home, source, options, script_lock))


def _require_nothing_to_pick(source: Source, options: Options) -> None:
    if options.is_for_upstream:
        message = f"What is at {source.shown} has a name, files and commands of its own."
        raise StrongroomError("usage", message, hint="Leave --name, --asset and --command out.")


def is_recipe(source: Source) -> bool:
    """Return True if a source is a recipe. Only a local file can be one, since it runs commands."""
    if not source.is_local or finding.is_archive(source):
        return False
    if source.is_folder():
        has_recipe = os.path.isfile(source.child(RECIPE_NAME).address)
        return has_recipe and next(source.find_locks(platforms.PLATFORMS), None) is None
    name = os.path.basename(source.address)
    if name == RECIPE_NAME:
        return True
    if name.removesuffix(".toml") in platforms.PLATFORMS:
        return False  # Whatever it holds, the user meant a lock.
    data, _location = source.read("invalid_lock")
    table = Table.parse(data, source.shown, "invalid_lock")
    return "platforms" in table and "archive" not in table
