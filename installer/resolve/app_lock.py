"""Find the lock to install for an app, at a site or in a file, before an install begins."""

from strongroom.installer import guards, pinning
from strongroom.installer.launch import advice
from strongroom.installer.launch.home import App
from strongroom.installer.request import Options, Resolution
from strongroom.installer.resolve import newer_installer
from strongroom.installer.resolve.site import SiteIndex
from strongroom.installer.resolve.subscriber import Subscriber
from strongroom.installer.selection import Candidate, Constraint, Reason, Selection, select
from strongroom.installer.sources import finding, history
from strongroom.installer.sources.source import NoLock, Offer, Source
from strongroom.installer.trust import signed_site
from strongroom.installer.trust.pins import Keys
from strongroom.locks import platforms, versions
from strongroom.locks.index import FILE_NAME, STABLE, Index
from strongroom.locks.metadata import NEXT
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests


def choose(
    home: str, source: Source, options: Options, script_lock: Offer | None = None
) -> tuple[Offer, Resolution]:
    """Return the lock to install. An install script brings `script_lock`, which is the default."""
    if not source.is_folder() or finding.is_archive(source):
        return _choose_named_lock(home, source, script_lock or finding.best_lock(source), options)
    # The app's name tells which key is pinned, so it is read unchecked for that alone.
    unsigned, plain = (
        (None, script_lock) if options.updating or script_lock else _index_or_lock(source)
    )
    name = options.updating or (unsigned.name if unsigned else plain and plain.unchecked_lock.name)
    assert name
    subscriber = Subscriber.of(App(home, name), options)
    is_users_choice = source.is_local and options.names_source
    keys = pinning.keys_for(subscriber.old, subscriber.seen, is_users_choice, options)
    if plain and not script_lock and keys.acceptable() == [None]:
        return _from_one_lock(subscriber, plain)  # It was asked for an index just now.
    site = _site_at(source, subscriber, keys, unsigned)
    if site is None:
        plain = plain or finding.best_lock(source)
        # An index under another name must not get a lock past what this app's site has said.
        guards.require_same_app(name, plain.unchecked_lock.name)
        return _from_one_lock(subscriber, plain)
    guards.require_same_app(name, site.own_name)
    return _from_index(subscriber, site, script_lock)


def _index_or_lock(source: Source) -> tuple[Index | None, Offer | None]:
    if unsigned := history.unsigned_index(source):
        return unsigned, None
    try:
        return None, finding.best_lock(source)
    except NoLock:
        # A forge lacks the index for a moment, while `publish` replaces it.
        if unsigned := history.unsigned_index(source, NEXT + FILE_NAME):
            return unsigned, None
        raise


def _choose_named_lock(
    home: str, source: Source, offer: Offer, options: Options
) -> tuple[Offer, Resolution]:
    """Take a lock by its own address, but check it against its site's index, if there is one."""
    subscriber = Subscriber.of(App(home, options.updating or offer.unchecked_lock.name), options)
    if source.is_local:
        return _from_one_lock(subscriber, offer)
    is_in_locks = source.relative("./").shown.endswith("/locks/")
    folder = source.relative("../" if is_in_locks else "./")
    has_seen_metadata = subscriber.seen is not None and subscriber.seen.metadata is not None
    try:
        site = _site_at(
            folder,
            subscriber,
            pinning.keys_for(subscriber.old, subscriber.seen, False, options),
            None,
        )
    except StrongroomError as error:
        if has_seen_metadata or error.code != "download_failed":
            raise
        site = None  # The user may have the right to that one file alone.
    is_listed = site is not None and digests.sha256_of([offer.data]) in site.index.lock_digests
    if site and is_listed and site.own_name == subscriber.app.name:
        return _from_one_lock(subscriber, offer, site)
    if site and site.metadata and has_seen_metadata:
        message = f"{source.shown} is not among the locks that its site has signed."
        raise StrongroomError("signature_invalid", message, hint=f"Install from {folder.shown}")
    return _from_one_lock(subscriber, offer)


def _site_at(
    source: Source, subscriber: Subscriber, keys: Keys, unsigned: Index | None
) -> SiteIndex | None:
    """Read a site's index. An unsigned one counts only if no key is required."""
    if metadata := pinning.signed_metadata(source, keys, subscriber.seen):
        index = signed_site.index_of(source, metadata)
    elif None in keys.acceptable() and (found := unsigned or history.unsigned_index(source)):
        index = found
    else:
        return None
    return SiteIndex(
        source, index.with_withdrawals(subscriber.withdrawals(index)), metadata, _runnable()
    )


def _from_one_lock(
    subscriber: Subscriber, offer: Offer, site: SiteIndex | None = None
) -> tuple[Offer, Resolution]:
    """Select at a source that has one version. If that is lower, the guards refuse it."""
    options, constraint, current = (
        subscriber.options,
        subscriber.constraint,
        subscriber.current(site),
    )
    version = offer.unchecked_lock.version
    if constraint.version == f"v{version}":
        constraint = constraint._replace(version=version)
    if not (options.updating or options.version):  # Naming a lock ends a hold.
        constraint = constraint._replace(version=None)
    selected = select([Candidate(version)], constraint, current)
    resolution = subscriber.resolution(selected.reason, site)
    if options.channel in (None, STABLE):
        if selected.reason is Reason.ROLLED_BACK and (options.updating or site):
            return subscriber.passing_over(version, resolution)
        if selected.release:
            return offer, resolution
        if (
            selected.reason is Reason.HELD
            and subscriber.old
            and (kept := subscriber.old.offer_of(subscriber.old.active))
        ):
            return kept, resolution
    raise StrongroomError(
        "no_such_version",
        f"{offer.location.shown} is all that this source offers. It has no index of versions, or "
        "none that the pinned key signed.",
        expected=constraint.version or f"the channel {options.channel}",
        found=version,
        hint="Leave --version and --channel out, or install that version from its own lock.",
    )


def _from_index(
    subscriber: Subscriber, site: SiteIndex, script_lock: Offer | None
) -> tuple[Offer, Resolution]:
    options, constraint, current = (
        subscriber.options,
        subscriber.constraint,
        subscriber.current(site),
    )
    if options.channel and options.channel not in site.index.channels:
        raise StrongroomError(
            "no_such_version",
            f"{site.own_name} has no channel named {options.channel}.",
            expected=f"one of {', '.join(site.index.channels)}",
            hint="Correct --channel.",
        )
    # Only a user who has a version from this site stays on it. For others, the guards decide.
    installed = subscriber.installed.active.lock.version if subscriber.installed else None
    may_stay = installed is not None and site.find(installed) is not None
    selected = site.select(constraint, current)
    follows_stable = constraint.channel == STABLE and constraint.version is None
    if script_lock and follows_stable and selected.reason is not Reason.LEAVES_DISOWNED:
        version = script_lock.unchecked_lock.version
        own = select([Candidate(version)], constraint, current)
        # The script of a beta follows that channel.
        entry = site.find(version)
        resolution = subscriber.resolution(own.reason, site, entry.channel if entry else None)
        if own.reason is Reason.ROLLED_BACK:
            return subscriber.passing_over(version, resolution)
        if not (own.reason is Reason.AHEAD and may_stay):
            return script_lock, resolution

    resolution = subscriber.resolution(selected.reason, site)
    resolution = resolution._replace(warnings=_warnings(subscriber, site, selected))
    if selected.release and selected.reason is Reason.ROLLED_BACK:
        return subscriber.passing_over(selected.release.version, resolution)
    if selected.reason is Reason.AHEAD and may_stay:
        release = site.find(installed or "")
    elif selected.release or constraint.version:
        release = selected.release
    elif installed in site.index.withdrawals:
        release = site.find(installed or "")
    else:  # The last release shows why there is nothing: a withdrawal, or its platforms.
        release = next(iter(site.candidates(constraint) or site.recent()), None)
    kept = subscriber.old.offer_of(subscriber.old.active) if subscriber.old else None
    if release:
        return _offer_of(subscriber, site, release.version, kept), resolution
    if kept and subscriber.installed and selected.reason is Reason.HELD:
        return kept, resolution
    raise site.no_such_version(constraint)


def _offer_of(subscriber: Subscriber, site: SiteIndex, version: str, kept: Offer | None) -> Offer:
    """Return a version's lock for this machine. If that is the kept one, nothing is fetched."""
    digests_by_platform = site.entry_of(version).locks
    platform = next((each for each in _runnable() if each in digests_by_platform), None)
    if platform is None:
        raise StrongroomError(
            "unsupported_platform",
            f"{site.own_name} {version} has no lock for this machine.",
            expected=_runnable()[0],
            found=", ".join(digests_by_platform),
            hint="Ask the publisher for this platform.",
        )
    newer_installer.raise_if_due(subscriber, site, version, platform)
    is_from_here = kept is not None and kept.source == site.source
    if kept and is_from_here and digests.sha256_of([kept.data]) == digests_by_platform[platform]:
        return kept
    return site.offer_of(version, platform)


def _warnings(subscriber: Subscriber, site: SiteIndex, selected: Selection) -> tuple[str, ...]:
    """Explain why the user leaves their version, or why they stay although there is another."""
    if subscriber.old is None:
        return ()
    app, constraint, installed = (
        subscriber.app,
        subscriber.constraint,
        subscriber.old.active.lock.version,
    )
    if selected.reason is Reason.LEAVES_DISOWNED:
        return (
            f"The installed {app.name} {installed} was signed by a key that its publisher has "
            "retired, and they do not list it. If that key was stolen, it may be the thief's.",
        )
    if not subscriber.installed:
        return ()
    end_hold = advice.command(app.home, "update", app.name, "--channel", constraint.channel)
    if why := site.index.withdrawals.get(installed):
        told = f"Its publisher has withdrawn {app.name} {installed}: {why}"
        if selected.reason is Reason.HELD and subscriber.options.is_plain_copy:
            return (f"{told}\nTo leave it, run this again without --version.",)
        if selected.reason is Reason.HELD:
            return (f"{told}\nYou hold that version. To leave it, run: {end_hold}",)
        return (
            told if selected.release_to_take else f"{told}\nThere is no other version to move to.",
        )
    newest = site.select(Constraint(channel=constraint.channel)).release
    if newest is None or subscriber.options.version:
        return ()
    if selected.reason is Reason.HELD and versions.is_surely_lower(installed, newest.version):
        return (f"It is held at {installed}, and there is {newest.version}. To follow: {end_hold}",)
    if selected.reason is Reason.AHEAD and subscriber.options.channel:
        return (
            f"The newest in {constraint.channel} is {newest.version}, so {installed} stays until "
            "a newer one is out. To go back now, add --allow-downgrade.",
        )
    return ()


def _runnable() -> list[str]:
    return platforms.runnable_on(machine.this_machine())
