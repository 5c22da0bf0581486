"""Audit a site's history: its metadata, its index, and each version that it lists."""

import os
import tempfile
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import NamedTuple, TypedDict

from strongroom.installer.chain import patching
from strongroom.installer.chain.fetch import fetch_pinned
from strongroom.installer.sources import history
from strongroom.installer.sources.source import NotFound, OfferedPatch, Source
from strongroom.installer.trust import signed_site
from strongroom.installer.trust.policies import AnyKeyOf, Listed, NoKey, policy_for
from strongroom.locks import index as indexes
from strongroom.locks import metadata
from strongroom.locks.index import Index, IndexEntry
from strongroom.locks.lock import Archive, Sha256
from strongroom.locks.metadata import Metadata
from strongroom.locks.minisign import PublicKey
from strongroom.locks.platforms import PLATFORMS
from strongroom.release.site import audit
from strongroom.release.site.audit import Audited
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests
from strongroom.system.report import Reporter

_NEAR = timedelta(days=14)
_FINISH = "The publisher must run their last command again, and upload the whole folder."


class AuditedVersion(TypedDict):
    version: str
    channel: str
    withdrawn: str | None
    is_there: bool  # False if some of its files are not served.


class OpenedSite(NamedTuple):
    index: Index  # type: ignore[assignment]
    verified: Metadata | None
    warnings: list[str]

    former_keys: tuple[PublicKey, ...] = ()  # As the site states them.


def open_site(site: Source, key: PublicKey | None, reporter: Reporter) -> OpenedSite | None:
    """Read and verify a site's index. Without a key, use the site's own, which proves nothing."""
    if not site.is_folder():
        return None
    stated = history.unsigned_index(site)
    root = signed_site.first_root(site) if stated else None
    if stated is None or root is None:
        return OpenedSite(stated, None, []) if stated else None
    from strongroom.installer.trust import tuf_client

    own = tuf_client.keys_of(root)
    anchor = key or (own[0] if own else None)
    verified = tuf_client.start(site, anchor, root) if anchor else None
    if verified is None:
        raise StrongroomError(
            "signature_invalid",
            f"{site.shown} has no metadata that this key leads to.",
            expected=f"a root that it signed, and {metadata.TIMESTAMP}",
            hint="Check the key. A publisher must upload the whole folder.",
        )
    if signed_site.index_of(site, verified) != stated:
        message = f"{site.child(indexes.FILE_NAME).shown} is not the index that is signed."
        raise StrongroomError("digest_mismatch", message, hint=_FINISH)
    reporter.passed("metadata", f"by key {verified.key.id}")
    left = tuf_client.expiry_of(verified) - datetime.now(timezone.utc)
    warnings = []
    if stated.expires_after and left < min(_NEAR, timedelta(seconds=stated.expires_after / 2)):
        warnings.append(
            f"The metadata expires on {tuf_client.expiry_of(verified):%Y-%m-%d %H:%M} UTC, and "
            "then nobody can install or update. Run `strongroom renew`, and upload the folder."
        )
    earlier = (
        site.child(metadata.root_name(n)).read_if_there("signature_invalid")
        for n in range(1, verified.age[0])
    )
    pairs = (tuf_client.keys_of(root) for root in earlier if root)
    return OpenedSite(stated, verified, warnings, tuple(pair[1] for pair in pairs if pair))


def audit_latest_files(
    site: Source,
    opened: OpenedSite | None,
    key: PublicKey | None,
    archive: str | None,
    reporter: Reporter,
    entry: IndexEntry | None = None,
) -> Audited:
    """Audit `locks/`, the scripts and the bundles, under the key that `key` has led to.

    A forge may serve no lock under a plain name. Then those of `entry`, or the newest, are taken.
    """
    newest = opened.index.newest() if opened else None
    if opened and newest is None:
        return Audited([], [])
    listed = []
    if opened and newest and not site.is_local and next(site.find_locks(PLATFORMS), None) is None:
        entry = entry or newest
        try:
            listed = [history.offer_of(site, opened.index, entry, each) for each in entry.locks]
        except NotFound:
            return Audited([], [])  # A release may hold only the history.
    if not (key and opened and opened.verified):
        return audit.audit(site, archive, policy_for(key), reporter, None, listed)
    present = opened.verified.key
    policy = Listed(present, opened.index.lock_digests) if listed else policy_for(present)
    return audit.audit(
        site, archive, policy, reporter, AnyKeyOf([*opened.former_keys, present]), listed
    )


def check_versions(
    site: Source, index: Index, latest: Audited, reporter: Reporter
) -> tuple[list[AuditedVersion], list[str]]:
    """Audit each version in the index. A deleted one is only a warning."""
    checked = {digests.sha256_of([each.offer.data]) for each in latest.locks}
    versions = []
    warnings = []
    for entry in index.entries:
        is_there = True
        try:
            warnings += _check_version(site, index, entry, checked, reporter)
        except StrongroomError as error:
            if not isinstance(error, NotFound) and not (
                site.is_local and error.code == "download_failed"
            ):
                raise
            is_there = False
            if not entry.withdrawn:
                warnings.append(f"{entry.version} cannot be installed from here. {error.summary}")
        versions.append(
            AuditedVersion(
                version=entry.version,
                channel=entry.channel,
                withdrawn=entry.withdrawn,
                is_there=is_there,
            )
        )
    return versions, warnings


def _check_version(
    site: Source, index: Index, entry: IndexEntry, checked: set[str], reporter: Reporter
) -> list[str]:
    warnings = []
    for platform, sha256 in entry.locks.items():
        offer = history.offer_of(site, index, entry, platform)
        if sha256 not in checked:  # The index lists it, whichever key signed it then.
            warnings += audit.check_lock(offer, None, NoKey(), reporter)[1]
        warnings += [
            warning for patch in offer.patches for warning in _check_patch(patch, reporter)
        ]
    return warnings + check_packages(site, entry, reporter)


def check_packages(site: Source, entry: IndexEntry, reporter: Reporter) -> list[str]:
    """Compare each package with the digest that the index has, and return any warnings.

    On the web some are not served, since they go to their own registries.
    """
    warnings = []
    for package in entry.packages:
        pin = Archive(package.path, package.size, Sha256(package.sha256))
        places = [site.child(package.path)]
        if not site.is_local:
            places += history.places_of(site, entry, package.path.rpartition("/")[2])
        elif not os.path.isfile(places[0].address):
            warnings.append(f"The {package.kind} package {package.path} is gone.")
            continue
        with (
            suppress(NotFound),
            tempfile.TemporaryDirectory() as scratch,
            fetch_pinned(pin, places, f"{scratch}/package", reporter),
        ):
            reporter.passed("package", package.path)
    return warnings


def _check_patch(patch: OfferedPatch, reporter: Reporter) -> list[str]:
    """Check a patch's digest. A fault is only a warning, since an install can do without it."""
    try:
        with (
            tempfile.TemporaryDirectory() as scratch,
            fetch_pinned(patching.pin_of(patch), patch.places, f"{scratch}/patch", reporter),
        ):
            return []
    except StrongroomError as error:
        return [f"Users of {patch.pin.base_version} must take the whole core. {error.summary}"]
