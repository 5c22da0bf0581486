"""Install and update a program whose releases have no locks, by making its lock here."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.chain import requirements
from strongroom.installer.installed import state as states
from strongroom.installer.installed.state import Following, State
from strongroom.installer.launch.home import App
from strongroom.installer.request import Options, Resolution
from strongroom.installer.resolve import addresses, app_lock
from strongroom.installer.resolve.addresses import AnyIndex
from strongroom.installer.resolve.forge import ForgeIndex
from strongroom.installer.resolve.subscriber import Subscriber
from strongroom.installer.selection import Candidate, Constraint, Current, Reason, Selection
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import Offer
from strongroom.lifecycle.upstream import guards, pinning
from strongroom.locks import lock as locks
from strongroom.locks import platforms
from strongroom.locks.index import BETA, STABLE
from strongroom.locks.sections import NAME
from strongroom.locks.upstream import PinRequest, PlatformPin, Provenance, Upstream
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter


class UnpinnedRelease(NamedTuple):
    """The release to install. None of its files has been downloaded yet."""

    releases: AnyIndex
    release: Candidate
    request: PinRequest
    assets: dict[str, str]  # The files that may run here, by platform, starting with the best.


def find(home: str, address: str, options: Options) -> tuple[Offer | UnpinnedRelease, Resolution]:
    """Select a release. Return a lock if there is one already, and otherwise what to pin."""
    typed = addresses.parse(address.removesuffix("/"))
    old = options.updated or _installed_from(home, typed.source, options.name)
    provenance = old.active.provenance if old else None
    upstream = provenance.upstream if provenance else Upstream(typed.source)
    if options.channel not in (None, STABLE, BETA):
        message = f"{typed.source} has no channel named {options.channel}."
        raise StrongroomError(
            "no_such_version", message, expected="stable or beta", hint="Correct --channel."
        )
    if options.channel:
        upstream = upstream._replace(wanted=None)
    index = addresses.index_of(upstream, typed.asked or options.version, options.name)
    upstream, constraint = addresses.constraint_of(index, upstream, typed.asked, options.version)
    is_typed = bool(typed.asked or options.version)
    selected = _select(index, constraint, old, options, is_typed=is_typed)
    release = selected.release
    assert release is not None
    if isinstance(index, ForgeIndex) and (site := index.site_of(release)):
        if constraint.range or (is_typed and constraint.version):
            options = options._replace(version=release.version)
        return app_lock.choose(home, source_at(site), options)

    name = old.active.lock.name if old else addresses.name_for(index, release, options.name)
    if old is None and _installed_from(home, typed.source, name):
        return find(home, address, options._replace(name=name))
    # A range or `@latest` ends a hold, as a channel does.
    channel = options.channel or (old.following.channel if old and typed.asked else None)
    resolution = Resolution(selected.reason, constraint.version is not None, channel)
    if selected.reason is Reason.ROLLED_BACK:
        return Subscriber(App(home, name), old, None, options).passing_over(
            release.version, resolution
        )

    upstream = addresses.with_patterns(upstream, options.assets, options.commands, release.version)
    key = options.key.text if options.key else upstream.key
    if upstream.key and key != upstream.key and not options.replace_publisher:
        raise guards.other_key(name, upstream.key, key)
    request = PinRequest(
        name=name,
        upstream=upstream._replace(tag=release.tag, key=key, held=False),
        before={old.active.lock.platform: PlatformPin(old.active.lock, provenance.by)}
        if old and provenance
        else {},
        is_named=options.name is not None and old is None,
        key_is_given=options.key is not None,
        replace_publisher=options.replace_publisher,
    )
    if old and (kept := _kept_offer(old, index, release, request)):
        return kept, resolution
    return UnpinnedRelease(
        index, release, request, _assets_for_here(index, release, request)
    ), resolution


def _installed_from(home: str, source: str, name: str | None) -> State | None:
    """Return the app of that name, if an earlier install of this source made it."""
    state = states.load(states.named_app(home, name)) if name and NAME.fits(name) else None
    provenance = state.active.provenance if state else None
    return state if provenance and provenance.upstream.source.lower() == source.lower() else None


def _select(
    index: AnyIndex, constraint: Constraint, old: State | None, options: Options, *, is_typed: bool
) -> Selection:
    """Select for an app. If it is held or ahead, the result has the installed release."""
    following = old.following if old else Following()
    if not is_typed:
        constraint = constraint._replace(
            channel=options.channel or following.channel, allow_downgrade=options.allow_downgrade
        )
    if old is None or not old.installed or old.active.provenance is None:
        return index.require(constraint)
    installed = Candidate(old.active.lock.version, old.active.provenance.upstream.tag)
    if not is_typed and ((following.held and not options.channel) or not index.can_list):
        return Selection(index.find(installed.tag or installed.version) or installed, Reason.HELD)
    current = Current(installed.version, rolled_back_from=following.rolled_back_from)
    selected = index.require(constraint, current)
    # A typed range that is lower goes on to the guard, which says how to go down.
    stays = selected.release is None or (selected.reason is Reason.AHEAD and not is_typed)
    return selected._replace(release=installed) if stays else selected


def _kept_offer(
    old: State, index: AnyIndex, release: Candidate, request: PinRequest
) -> Offer | None:
    offer, provenance = old.offer_of(old.active), old.active.provenance
    if offer is None or provenance is None or old.active.lock.version != release.version:
        return None
    is_same_request = (
        request.upstream._replace(wanted=provenance.upstream.wanted) == provenance.upstream
    )
    if request.replace_publisher or not is_same_request:
        return None
    guards.require_still_as_pinned(index, release, request)
    return offer._replace(provenance=provenance._replace(upstream=request.upstream))


def _assets_for_here(index: AnyIndex, release: Candidate, request: PinRequest) -> dict[str, str]:
    picks = index.pick(release, request)
    runnable = platforms.runnable_on(machine.this_machine())
    for platform in runnable:
        if platform in picks.assets:
            return {each: picks.assets[each] for each in runnable if each in picks.assets}
        if platform in picks.doubts:
            raise guards.in_doubt(request.name, release, platform, picks.doubts[platform])
    raise guards.no_file_for(runnable[0], index, release, request)


@contextmanager
def pinned(
    unpinned: UnpinnedRelease, home: str, reporter: Reporter
) -> Iterator[tuple[Offer, list[str]]]:
    """Download the release's file, and yield its lock and any warnings."""
    index, release, request, assets = unpinned
    refusals: list[StrongroomError] = []
    # A static musl build may run where the machine's glibc is too old for the usual one.
    for platform, asset in assets.items():
        reporter.note(f"Pinning {asset}")
        with trees.scratch_folder() as scratch:
            made = pinning.pin(index, release, request, {platform: asset}, Path(scratch), reporter)
            refusals += made.left_out.values()
            for lock, vouched_by in made.pins.values():
                if unmet := requirements.first_unmet(lock, home):
                    refusals.append(unmet)
                    continue
                guards.require_same_publisher(request, made.pins)
                warnings = made.warnings + guards.lost_checks(request, made.pins)
                reporter.warn_all(warnings)
                if vouched_by:
                    reporter.passed("vouched", f"by {', '.join(vouched_by)}")
                upstream = request.upstream._replace(key=made.key)
                offer = Offer(locks.dump(lock), source_at(lock.archive.url), upstream.source)
                core = str(made.files[lock.archive.sha256])
                yield (
                    offer._replace(provenance=Provenance(upstream, vouched_by), core=core),
                    warnings,
                )
                return
        if refusals[-1].code == "selection_required":
            break  # The next asset would raise the same question.
    raise refusals[0]
