"""Gather the history that a command adds to: the folder's own, and the published one."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.sources import history as listed
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.source import NotFound, Source
from strongroom.installer.trust import signed_site, tuf_client
from strongroom.locks import index as indexes
from strongroom.locks import metadata
from strongroom.locks.index import Index, IndexEntry
from strongroom.locks.minisign import PublicKey
from strongroom.release import output
from strongroom.system import limits
from strongroom.system.errors import StrongroomError


class History(NamedTuple):
    index: Index | None  # type: ignore[assignment]  # None if there is none yet.
    roots: tuple[bytes, ...]  # From the first on.
    number: int  # The version of the newest metadata, or 0.
    places: tuple[Source, ...]  # Where its files are looked for.

    @property
    def keys(self) -> list[tuple[PublicKey, PublicKey]]:
        """For each root: the key that may make the next, and the release key."""
        pairs = [tuf_client.keys_of(root) for root in self.roots]
        if None in pairs:
            name = metadata.root_name(pairs.index(None) + 1)
            hint = "Get that file back from the published site."
            raise StrongroomError("invalid_lock", f"{name} is damaged.", hint=hint)
        return [pair for pair in pairs if pair]

    def read(self, entry: IndexEntry, ending: str, sha256: str) -> tuple[bytes, Source]:
        """Return a version's own lock or script, and where it was found."""
        assert self.index
        name = self.index.file_name(entry, ending)
        for place in self.places[:-1]:
            if place.is_local and Path(place.child(name).address).is_file():
                return listed.read_listed(place, entry, name, sha256)
        try:
            return listed.read_listed(self.places[-1], entry, name, sha256)
        except NotFound as error:
            error.hint = "Put that version's files back, or name the published site in --previous."
            raise


def load(
    out: Path, previous: Sequence[Source], key: PublicKey | None, *, replace: bool = False
) -> History:
    """Merge the folder's history with what is published, at one site or at several on a forge.

    The publisher's own folder is trusted. A published site must be signed by their key. With
    `replace`, the folder may have other bytes for a version than a site has.
    """
    own = stated_at(LocalSource(str(out)))
    if out.is_dir() and sum(map(metadata.is_root, os.listdir(out))) > len(own.roots):
        message = (
            f"{out} lacks {metadata.root_name(len(own.roots) + 1)}, one of its changes of keys."
        )
        raise StrongroomError("usage", message, hint="Get that file back from the published site.")
    if own.index is None:
        aside = out / output.INDEX_SET_ASIDE
        own = own._replace(
            index=indexes.parse(aside.read_bytes(), str(aside)) if aside.is_file() else None
        )
    history = own
    for published in reversed(of_one_line_of_keys(previous)):
        (site,) = published.places
        if key and (published.index or published.roots):
            published = published._replace(index=_verified_index(published, key, history))
        if not replace:
            _require_same_bytes(own, published, site)
        history = _merged(history, published, site)
    return history


def of_one_line_of_keys(sites: Sequence[Source]) -> list[History]:
    """Read the first site, and each other that has the same keys and app."""
    found = [stated_at(site) for site in sites]
    names = [history.index.name if history.index else None for history in found]
    return [
        history
        for history, name in zip(found, names, strict=True)
        if (history.roots, name) == (found[0].roots, names[0])
    ]


def what_users_would_lose(stated: History, ours: History) -> str | None:
    """Compare with a site. On a signed one, what an unfinished upload has added does not count."""
    lost = what_is_lost(stated, ours)
    if lost is None or not stated.roots:
        return lost
    (site,) = stated.places
    verified = signed_site.start(site, stated.keys[-1][1], any_age=True)
    signed = signed_site.index_of(site, verified) if verified else None
    return what_is_lost(stated._replace(index=signed), ours)


def what_is_lost(theirs: History, ours: History) -> str | None:
    """Name the first version, withdrawal or change of keys that `ours` lacks."""
    if len(theirs.roots) > 1 and ours.roots[: len(theirs.roots)] != theirs.roots:
        return "a change of keys"
    known = {entry.version: entry for entry in ours.index.entries} if ours.index else {}
    for entry in theirs.index.entries if theirs.index else ():
        if entry.version not in known or entry.locks.keys() - known[entry.version].locks.keys():
            return f"version {entry.version}"
        if entry.withdrawn and not known[entry.version].withdrawn:
            return f"the withdrawal of {entry.version}"
    return None


def would_lose(lost: str, site: Source, previous: str) -> StrongroomError:
    return StrongroomError(
        "destination_refused",
        f"This folder lacks some of the history that is published at {site.shown}",
        found=f"it would drop {lost}",
        hint=f"Repeat the command that made this folder, with --previous {previous}\nIf nobody "
        "of yours published that, your key is stolen. Then add --disown to `strongroom rotate`, "
        "and to `publish` if you use it.",
    )


def stated_at(site: Source) -> History:
    roots = []
    for version in count(1):
        root = site.child(metadata.root_name(version)).read_if_there("invalid_lock")
        if root is None or (not site.is_local and tuf_client.keys_of(root) is None):
            break
        roots.append(root)
    number = 0
    for name in (metadata.TIMESTAMP, metadata.NEXT + metadata.TIMESTAMP) if roots else ():
        with suppress(ValueError, LookupError, TypeError, OverflowError):
            timestamp = site.child(name).read_if_there("invalid_lock") or b""
            number = max(number, int(json.loads(timestamp)["signed"]["version"]))
    index = listed.unsigned_index(site)
    if index is None and not site.is_local:  # A forge may be in the middle of replacing it.
        index = listed.unsigned_index(site, metadata.NEXT + indexes.FILE_NAME)
    return History(index, tuple(roots), number, (site,))


def _verified_index(published: History, key: PublicKey, own: History) -> Index | None:
    """Return a site's index, verified. We sign it again, so nobody else may have added to it."""
    (site,) = published.places
    verified = signed_site.start(site, key, any_age=True)
    if verified:
        return signed_site.index_of(site, verified)
    if own.index and not what_is_lost(published._replace(roots=()), own):
        return None
    raise StrongroomError(
        "signature_invalid",
        f"The history at {site.shown} is not signed by this key, so it cannot be signed again.",
        expected=f"metadata that key {key.id} leads to",
        hint=f"Sign with that site's key. If it was never signed, check its {indexes.FILE_NAME}, "
        "and put that into the folder.",
    )


def _require_same_bytes(own: History, published: History, site: Source) -> None:
    if own.index is None or published.index is None:
        return
    for entry in own.index.entries:
        theirs = published.index.entry(entry.version)
        if theirs and any(
            theirs.locks.get(name, each) != each for name, each in entry.locks.items()
        ):
            raise StrongroomError(
                "destination_refused",
                f"The folder has other bytes for {entry.version} than {site.shown} has.",
                hint="Use an empty folder. To replace the published ones, release with --replace.",
            )


def _merged(own: History, published: History, site: Source) -> History:
    shorter, longer = sorted((own.roots, published.roots), key=len)
    # A first root alone is made anew by each release into an empty folder.
    if len(shorter) > 1 and longer[: len(shorter)] != shorter:
        message = f"The folder and {site.shown} disagree about which keys followed which."
        raise StrongroomError("usage", message, hint="Use an empty folder, with --previous.")
    index = published.index or own.index
    if own.index and published.index:
        require_same_app(published.index, own.index.name, site.shown)
        newer = published.index if published.number > own.number else own.index
        index = published.index._replace(expires_after=newer.expires_after)
        for entry in own.index.entries:
            theirs = published.index.entry(entry.version) or entry
            # Another job may have released further platforms, with scripts that know them all.
            has_more = theirs.locks.items() > entry.locks.items()
            merged = theirs if has_more else entry._replace(locks={**theirs.locks, **entry.locks})
            merged = merged._replace(withdrawn=entry.withdrawn or theirs.withdrawn)
            if merged.locks == theirs.locks and theirs in index.entries:  # It keeps its place.
                in_place = (merged if each == theirs else each for each in index.entries)
                index = index._replace(entries=tuple(in_place))
            else:
                index = index.with_entry(merged)
    return History(index, longer, max(own.number, published.number), (*own.places, site))


def require_same_app(index: Index | None, name: str, place: str) -> None:
    if index and index.name != name:
        message = f"{place} holds the history of {index.name}, not of {name}."
        raise StrongroomError("path_taken", message, hint="Each app needs a folder of its own.")


def is_not_ours(out: Path) -> bool:
    """Say whether the folder has an index.json that is not ours, which must not be replaced."""
    path = out / indexes.FILE_NAME
    if not path.is_file():
        return False
    return (
        path.stat().st_size > limits.INDEX_BYTES
        or indexes.parse(path.read_bytes(), str(path)) is None
    )
