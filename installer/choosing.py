"""Choose the lock that a user means among a site's versions, before an install begins."""

import time
from typing import NamedTuple

from strongroom.installer import guards, pinning
from strongroom.installer.installed import last_check
from strongroom.installer.installed import state as states
from strongroom.installer.installed.last_check import LastCheck
from strongroom.installer.installed.state import Following, State
from strongroom.installer.launch import advice
from strongroom.installer.launch.home import App
from strongroom.installer.request import Listing, Options
from strongroom.installer.sources import finding, history
from strongroom.installer.sources.source import Offer, Source
from strongroom.installer.trust import signed_site
from strongroom.installer.trust.pins import Keys
from strongroom.locks import lock as locks
from strongroom.locks import platforms, versions
from strongroom.locks.index import STABLE, Entry, Index
from strongroom.locks.metadata import Metadata
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests

_SHOWN_VERSIONS = 12
_DISOWNED = (
    "The installed {name} {version} was signed by a key that its publisher has given up, and they "
    "do not list it. If that key was stolen, it may be the thief's."
)


class Chosen(NamedTuple):
    offer: Offer
    listing: Listing | None  # None for a source without an index.


class _Site(NamedTuple):
    source: Source
    index: Index  # type: ignore[assignment]
    metadata: Metadata | None


def choose(home: str, source: Source, options: Options, at_hand: Offer | None = None) -> Chosen:
    """`at_hand` is a lock that a script brought, which is meant unless the user wants another."""
    if not source.is_folder() or finding.is_archive(source):
        return _choose_named_lock(home, source, at_hand or finding.best_lock(source), options)
    # The app's name tells which key is pinned, so it is taken on trust for that alone.
    unsigned = None if options.updating or at_hand else history.unsigned_index(source)
    plain = at_hand if options.updating or unsigned else at_hand or finding.best_lock(source)
    name = options.updating or (unsigned.name if unsigned else _name_in(plain))
    app = App(home, name)
    old = states.load(app)
    seen = last_check.load(app, old)
    keys = pinning.keys_for(old, seen, source.is_local and options.names_source, options)
    if plain and not at_hand and keys.acceptable() == [None]:
        return _without_index(old, plain, options)  # It was asked for an index just now.
    site = _site_at(source, keys, seen, unsigned)
    if site is None:
        plain = plain or finding.best_lock(source)
        # An index under another name must not get a lock past what this app's site has said.
        guards.require_same_app(name, _name_in(plain))
        return _without_index(old, plain, options)
    guards.require_same_app(name, site.index.name)
    if seen and not options.replace_publisher:
        site = site._replace(index=site.index.with_withdrawals(seen.withdrawals))
    return _from_index(app, old, site, at_hand, options)


def _name_in(offer: Offer | None) -> str:
    assert offer
    return locks.parse(offer.data, offer.location.shown).name


def _choose_named_lock(home: str, source: Source, offer: Offer, options: Options) -> Chosen:
    """A lock's own address is no way around what its site says of it."""
    app = App(home, options.updating or _name_in(offer))
    old = states.load(app)
    seen = last_check.load(app, old)
    chosen = _without_index(old, offer, options)
    if source.is_local:
        return chosen
    is_in_locks = source.relative("./").shown.endswith("/locks/")
    folder = source.relative("../" if is_in_locks else "./")
    has_seen_metadata = seen is not None and seen.metadata is not None
    try:
        site = _site_at(folder, pinning.keys_for(old, seen, False, options), seen, None)
    except StrongroomError as error:
        if has_seen_metadata or error.code != "download_failed":
            raise
        return chosen  # The user may have the right to that one file alone.
    if (
        site
        and site.index.name == app.name
        and digests.sha256_of([offer.data]) in site.index.lock_digests
    ):
        return Chosen(chosen.offer, _listing(site, _wanted(old, options), []))
    if site and site.metadata and has_seen_metadata:
        message = f"{source.shown} is not among the locks that its site vouches for."
        raise StrongroomError("signature_invalid", message, hint=f"Install from {folder.shown}")
    return chosen


def _site_at(
    source: Source, keys: Keys, seen: LastCheck | None, unsigned: Index | None
) -> _Site | None:
    """An unsigned index counts only where no key must sign. `unsigned` spares a request."""
    if metadata := pinning.signed_metadata(source, keys, seen):
        return _Site(source, signed_site.index_of(source, metadata), metadata)
    if None not in keys.acceptable():
        return None
    index = unsigned or history.unsigned_index(source)
    return _Site(source, index, None) if index else None


def _wanted(old: State | None, options: Options) -> Following:
    before = old.following if old else Following()
    held = options.version or (None if options.channel else before.held)
    return before._replace(channel=options.channel or before.channel, held=held)


def _without_index(old: State | None, offer: Offer, options: Options) -> Chosen:
    held = _wanted(old, options).held
    if (
        options.version is None
        and not (held and options.updating)
        and options.channel in (None, STABLE)
    ):
        return Chosen(offer, None)
    version = locks.parse(offer.data, offer.location.shown).version
    if options.channel in (None, STABLE) and _is_spelled_as(held, version):
        return Chosen(offer, None)
    if old and held == old.active.lock.version and (kept := old.offer_of(old.active)):
        return Chosen(kept, None)
    raise StrongroomError(
        "no_such_version",
        f"{offer.location.shown} is all that this source offers. It has no index of versions, or "
        "none that the pinned key signed.",
        expected=held or f"the channel {options.channel}",
        found=version,
        hint="Leave --version and --channel out, or install that version from its own lock.",
    )


def _is_spelled_as(typed: str | None, version: str) -> bool:
    """People copy a version from its tag."""
    return typed in (version, f"v{version}")


def _from_index(
    app: App, old: State | None, site: _Site, at_hand: Offer | None, options: Options
) -> Chosen:
    index, wanted = site.index, _wanted(old, options)
    if options.channel and options.channel not in index.channels:
        raise StrongroomError(
            "no_such_version",
            f"{index.name} has no channel named {options.channel}.",
            expected=f"one of {', '.join(index.channels)}",
            hint="Correct --channel.",
        )
    if (
        old
        and _is_disowned(old, site)
        and (entry := index.newest(wanted.channel, _runnable()))
        and not wanted.held
    ):
        listing = _listing(
            site, wanted, [_DISOWNED.format(name=app.name, version=old.active.lock.version)]
        )
        return Chosen(_offer_of(old, site, entry), listing._replace(disowns_installed=True))
    follows_stable = wanted.channel == STABLE and not wanted.held
    if at_hand and follows_stable and not _is_superseded(old, at_hand, index, options):
        # Whoever runs a beta's script expects the next beta.
        own = index.entry(locks.parse(at_hand.data, at_hand.location.shown).version)
        channel = own.channel if own and not options.channel else wanted.channel
        listing = _listing(site, wanted._replace(channel=channel), [])
        return Chosen(at_hand, listing._replace(channel=channel))
    entry = _entry_for(old, index, wanted, options)
    warnings = _warnings(app, old, index, wanted, entry, options)
    return Chosen(_offer_of(old, site, entry), _listing(site, wanted, warnings))


def _is_disowned(old: State, site: _Site) -> bool:
    """So it is with whatever a thief released, once the publisher has changed the key."""
    former = [key.id for key in site.metadata.keys[:-1]] if site.metadata else []
    kept = old.active.kept_lock
    if kept is None or old.active.signed_by not in former:
        return False
    return digests.sha256_of([kept.text.encode()]) not in site.index.lock_digests


def _is_superseded(old: State | None, at_hand: Offer, index: Index, options: Options) -> bool:
    """The line, run again, must not fail for a user who is ahead of it."""
    version = locks.parse(at_hand.data, at_hand.location.shown).version
    return _stays_ahead(old, version, index, options)


def _stays_ahead(old: State | None, version: str, index: Index, options: Options) -> bool:
    """Whoever has a later version from this site keeps it until their channel catches up."""
    entry = index.entry(old.active.lock.version) if old and old.installed else None
    if entry is None or entry.withdrawn or options.allow_downgrade:
        return False
    return versions.is_surely_lower(version, entry.version)


def _entry_for(
    old: State | None, index: Index, wanted: Following, options: Options
) -> Entry | None:
    """Return None to stay with the installed version."""
    installed = old.active.lock.version if old and old.installed else None
    if wanted.held:
        entry = next(
            (each for each in index.entries if _is_spelled_as(wanted.held, each.version)), None
        )
        if entry is None and not (installed and _is_spelled_as(wanted.held, installed)):
            raise _no_such_version(index, wanted.held)
        return entry
    offered = index
    if installed in index.withdrawals:  # The way out must not lead to a rolled-back version.
        offered = index.with_withdrawals(dict.fromkeys(wanted.rolled_back_from, "Rolled back."))
    entry = offered.newest(wanted.channel, _runnable())
    if entry and not _stays_ahead(old, entry.version, index, options):
        return entry
    if installed and (entry or installed in index.withdrawals):
        return index.entry(installed)
    # What is left says best why there is nothing: a withdrawal, or else the platforms.
    for_here = [each for each in index.entries if each.locks.keys() & _runnable()]
    if not index.entries:
        raise _no_such_version(index, "at all")
    return (for_here or index.entries)[-1]


def _offer_of(old: State | None, site: _Site, entry: Entry | None) -> Offer:
    kept = old.offer_of(old.active) if old else None
    if entry is None:
        if kept is None:
            raise _no_such_version(site.index, "that is installed")
        return kept
    platform = next((each for each in _runnable() if each in entry.locks), None)
    if platform is None:
        raise StrongroomError(
            "unsupported_platform",
            f"{site.index.name} {entry.version} has no lock for this machine.",
            expected=_runnable()[0],
            found=", ".join(entry.locks),
            hint="Ask the publisher for this platform.",
        )
    if (
        kept
        and kept.source == site.source.address
        and digests.sha256_of([kept.data]) == entry.locks[platform]
    ):
        return kept  # This spares a request.
    return history.offer_of(site.source, site.index, entry, platform)


def _warnings(
    app: App,
    old: State | None,
    index: Index,
    wanted: Following,
    entry: Entry | None,
    options: Options,
) -> list[str]:
    if old is None or not old.installed:
        return []
    installed = old.active.lock.version
    stays = entry is None or entry.version == installed
    newest = index.newest(wanted.channel, _runnable())
    end_hold = advice.command(app.home, "update", app.name, "--channel", wanted.channel)
    if reason := index.withdrawals.get(installed):
        told = f"Its publisher has withdrawn {app.name} {installed}: {reason}"
        if stays and wanted.held:
            return [f"{told}\nYou hold that version. To leave it, run: {end_hold}"]
        return [f"{told}\nThere is no other version to move to." if stays else told]
    if not stays or newest is None or newest.version == installed or options.version:
        return []
    if wanted.held and versions.is_surely_lower(installed, newest.version):
        return [f"It is held at {installed}, and there is {newest.version}. To follow: {end_hold}"]
    if options.channel:
        return [
            f"The newest in {wanted.channel} is {newest.version}, so {installed} stays until that "
            "catches up. To go back now, add --allow-downgrade."
        ]
    return []


def _listing(site: _Site, wanted: Following, warnings: list[str]) -> Listing:
    newest = site.index.newest(wanted.channel, _runnable())
    check = LastCheck(
        at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        site=site.source.address,
        newest=newest.version if newest else None,
        withdrawals=site.index.withdrawals,
        metadata=site.metadata,
    )
    return Listing(site.index, check, warnings=tuple(warnings))


def _runnable() -> list[str]:
    return platforms.runnable_on(machine.this_machine())


def _no_such_version(index: Index, version: str) -> StrongroomError:
    offered = [entry.version for entry in reversed(index.entries) if not entry.withdrawn]
    more = ", ..." if offered[_SHOWN_VERSIONS:] else ""
    return StrongroomError(
        "no_such_version",
        f"{index.name} has no version {version} at this site.",
        expected=f"one of {', '.join(offered[:_SHOWN_VERSIONS])}{more}" if offered else None,
        hint="Name another with --version, or follow the newest with --channel stable.",
    )
