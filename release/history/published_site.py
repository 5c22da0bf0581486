"""Compare a folder's history with what the app's `updates` address serves now."""

import re

from strongroom.installer.sources.known.registry import source_at
from strongroom.locks import lock as locks
from strongroom.release.history import reading
from strongroom.release.history.reading import History
from strongroom.system.errors import StrongroomError

_ON_A_FORGE = re.compile(r"(?<=/releases)/(latest/download|download/[^/]+)/$")


def updates_of(history: History) -> str | None:
    """Return the `updates` address of the version that was released last, if its lock is there."""
    if history.index is None or not history.index.entries:
        return None
    entry = history.index.entries[-1]
    for platform, sha256 in entry.locks.items():
        try:
            data, location = history.read(entry, f"{platform}.toml", sha256)
        except StrongroomError:
            continue
        return locks.parse(data, location.shown).updates
    return None


def require_nothing_lost(
    updates: str | None,
    name: str,
    ours: History,
    *,
    may_change_signer: bool = False,
    disown: bool = False,
) -> tuple[History, list[str]]:
    """Return the history, numbered to come after the published one, and any warning."""
    site = source_at(updates) if updates else None
    if site is None or not site.is_folder():
        return ours, []
    try:
        theirs = reading.stated_at(site)
        lost = reading.what_users_would_lose(theirs, ours)
    except StrongroomError as error:
        return ours, [
            "This folder could not be compared with what is published, so make sure that it is "
            f"not an old copy. {error.summary}"
        ]
    if theirs.index is None or theirs.index.name != name:
        return ours, []
    if disown:
        warning = f"Whatever only {site.shown} lists is disowned, such as {lost}."
        return ours, [warning] if lost else []
    if lost:
        raise reading.would_lose(lost, site, _ON_A_FORGE.sub("", site.shown))
    if theirs.roots and theirs.roots[:1] != ours.roots[:1] and not may_change_signer:
        raise StrongroomError(
            "destination_refused",
            f"Another key has signed what is published at {site.shown}",
            expected=f"--sign with key {theirs.keys[-1][1].id}",
            hint=f"Use that key, with --previous {site.shown}",
        )
    return ours._replace(number=max(ours.number, theirs.number)), []
