"""Select one release from a list. This is the only place that decides, and it does no I/O."""

from collections.abc import Collection, Sequence
from enum import Enum
from typing import NamedTuple

from strongroom.locks import versions
from strongroom.locks.index import STABLE


class Candidate(NamedTuple):
    """A release that a source offers."""

    version: str
    tag: str | None = None
    channel: str = STABLE
    withdrawn: str | None = None  # The publisher's reason.
    published_at: float | None = None  # In seconds since 1970, if the source says.


class Constraint(NamedTuple):
    """Which releases the user accepts."""

    version: str | None = None  # Exactly this one. The other fields then do not count.
    range: str | None = None  # The start of a version, such as "1.2".
    channel: str = STABLE
    published_before: float | None = None
    allow_downgrade: bool = False


class Current(NamedTuple):
    """The version that the user has now."""

    version: str
    is_withdrawn: bool = False
    is_disowned: bool = False  # A retired key signed it, and the publisher does not list it.
    rolled_back_from: Collection[str] = ()


class Reason(Enum):
    NEWEST = "it is the newest that fits"
    NAMED = "the user named it"
    LEAVES_WITHDRAWN = "the current version is withdrawn"
    LEAVES_DISOWNED = "the current version may be a thief's"
    HELD = "the user named the current version"
    AHEAD = "the current version is newer"
    ROLLED_BACK = "the user rolled back from it"
    NONE_FITS = "no release fits"

    @property
    def allows_downgrade(self) -> bool:
        return self in (Reason.NAMED, Reason.LEAVES_WITHDRAWN, Reason.LEAVES_DISOWNED)


class Selection(NamedTuple):
    """The best release on offer. With AHEAD or ROLLED_BACK, the user should not move to it."""

    release: Candidate | None  # None with NONE_FITS, or if a held version is no longer offered.
    reason: Reason

    @property
    def release_to_take(self) -> Candidate | None:
        return None if self.reason in (Reason.AHEAD, Reason.ROLLED_BACK) else self.release


def select(
    releases: Sequence[Candidate], constraint: Constraint, installed: Current | None = None
) -> Selection:
    """Select the release to install. `releases` start with the one that was published last.

    A named version is returned even if it is withdrawn, so that the caller can say why not.
    """
    if constraint.version is not None:
        named = next((each for each in releases if each.version == constraint.version), None)
        if installed and installed.version == constraint.version:
            return Selection(named, Reason.HELD)
        return Selection(named, Reason.NAMED if named else Reason.NONE_FITS)

    newest = _newest(releases, constraint)
    if newest is None:
        return Selection(None, Reason.NONE_FITS)
    if installed is None:
        return Selection(newest, Reason.NEWEST)
    if installed.is_disowned or installed.is_withdrawn:
        others = [each for each in releases if each.version not in installed.rolled_back_from]
        if way_out := _newest(others, constraint):
            reason = Reason.LEAVES_DISOWNED if installed.is_disowned else Reason.LEAVES_WITHDRAWN
            return Selection(way_out, reason)
        return Selection(newest, Reason.ROLLED_BACK)
    is_lower = versions.is_surely_lower(newest.version, installed.version)
    if is_lower and not constraint.allow_downgrade:
        return Selection(newest, Reason.AHEAD)
    if newest.version in installed.rolled_back_from:
        return Selection(newest, Reason.ROLLED_BACK)
    return Selection(newest, Reason.NEWEST)


def _newest(releases: Sequence[Candidate], constraint: Constraint) -> Candidate | None:
    """Return the highest release that fits. If the channel is empty, all channels count."""
    offered = [each for each in releases if not each.withdrawn]
    offered = [each for each in offered if each.channel in (constraint.channel, STABLE)] or offered
    if start := constraint.range:
        offered = [each for each in offered if versions.starts_with(each.version, start)]
    if before := constraint.published_before:
        offered = [each for each in offered if each.published_at and each.published_at <= before]
    version = versions.highest(each.version for each in reversed(offered))
    return next((each for each in offered if each.version == version), None)
