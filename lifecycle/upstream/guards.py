"""What a new pin may not do unasked: take other bytes for a version, or change hands."""

from collections.abc import Mapping

from strongroom.installer.resolve.addresses import AnyIndex
from strongroom.installer.resolve.forge import ForgeIndex
from strongroom.installer.resolve.picking import listed
from strongroom.installer.selection import Candidate
from strongroom.locks import upstream, urls
from strongroom.locks.lock import Archive
from strongroom.locks.upstream import PinRequest, PlatformPin
from strongroom.system.errors import StrongroomError


def require_still_as_pinned(index: AnyIndex, release: Candidate, request: PinRequest) -> None:
    """Compare the pins with what the forge lists for their release, which needs no download."""
    assets = index.assets_of(release) if isinstance(index, ForgeIndex) else []
    listed = {asset.url: asset for asset in assets}
    for pin in request.before.values():
        archive = pin.lock.archive
        asset = listed.get(archive.url)
        if asset and asset.sha256 and asset.sha256.lower() != archive.sha256:
            raise _uploaded_again(
                request.name, archive, f"SHA-256 {archive.sha256}", f"SHA-256 {asset.sha256}"
            )
        if asset and asset.size and asset.size != archive.size:
            raise _uploaded_again(
                request.name, archive, f"{archive.size:,} bytes", f"{asset.size:,} bytes"
            )


def require_same_publisher(request: PinRequest, pins: Mapping[str, PlatformPin]) -> None:
    if request.replace_publisher or not request.before:
        return
    # A platform that is new must have what all the others had.
    common = set.intersection(*(set(pin.vouched_by) for pin in request.before.values()))
    for platform, (lock, vouched_by) in pins.items():
        old = request.before.get(platform)
        upstream.require_provenance_kept(
            request.name, old.vouched_by if old else common, vouched_by
        )
        if old is None:
            continue
        before, after = old.lock.archive, lock.archive
        is_same_file = (old.lock.version, before.url) == (lock.version, after.url)
        if is_same_file and before.sha256 != after.sha256:
            raise _uploaded_again(
                request.name, before, f"SHA-256 {before.sha256}", f"SHA-256 {after.sha256}"
            )
        if urls.origin(before.url) != urls.origin(after.url):
            raise StrongroomError(
                "publisher_changed",
                f"This release of {request.name} comes from another place than the pinned one.",
                expected=urls.origin(before.url),
                found=urls.origin(after.url),
                hint="If you trust that place, add --replace-publisher.",
            )


def lost_checks(request: PinRequest, pins: Mapping[str, PlatformPin]) -> list[str]:
    """Warn of each kind of check that the old pins had, and that none of the new ones has."""
    before, after = (
        {each for pin in found.values() for each in pin.vouched_by}
        for found in (request.before, pins)
    )
    lost = ", ".join(sorted(before - after))
    return [f"{request.name} is no longer checked against {lost}."] if lost else []


def _uploaded_again(name: str, archive: Archive, expected: str, found: str) -> StrongroomError:
    return StrongroomError(
        "digest_mismatch",
        f"{urls.shown(archive.url)} was uploaded again since {name} was pinned.",
        expected=expected,
        found=found,
        hint="Ask its publisher why. To pin the new file, add --replace-publisher.",
    )


def other_key(name: str, remembered: str, given: str | None) -> StrongroomError:
    return StrongroomError(
        "publisher_changed",
        f"Another key is pinned for {name}.",
        expected=remembered,
        found=given,
        hint="If its publisher has changed keys, add --replace-publisher.",
    )


def in_doubt(name: str, release: Candidate, platform: str, doubt: str) -> StrongroomError:
    return StrongroomError(
        "selection_required",
        f"The file of {name} {release.version} for {platform} is in doubt: {doubt}.",
        hint=f"Name it with --asset {platform}=PATTERN, where * stands for any text.",
    )


def no_file_for(
    platform: str, index: AnyIndex, release: Candidate, request: PinRequest
) -> StrongroomError:
    if isinstance(index, ForgeIndex):
        names = [asset.name for asset in index.assets_of(release)]
    else:
        names = list(index.pick(release, request).assets.values())
    return StrongroomError(
        "unsupported_platform",
        f"{request.name} {release.version} has no file for {platform}.",
        found=listed(names) or None,
        hint=f"If one of them is for it, name that with --asset {platform}=PATTERN.",
    )
