"""Read a site's index, and the files of the versions that it lists."""

from urllib.parse import quote

from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import NotFound, Offer, OfferedPatch, OfferedPython, Source
from strongroom.locks import index as indexes
from strongroom.locks import lock as locks
from strongroom.locks import urls
from strongroom.locks.index import Index, IndexEntry
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests


def unsigned_index(site: Source, name: str = indexes.FILE_NAME) -> Index | None:
    """Return the index as the site states it, or None if it has none."""
    file = site.child(name)
    data = file.read_if_there("invalid_lock", limits.INDEX_BYTES)
    return indexes.parse(data, file.shown) if data else None


def offer_of(site: Source, index: Index, entry: IndexEntry, platform: str) -> Offer:
    name = index.file_name(entry, f"{platform}.toml")
    data, location = read_listed(site, entry, name, entry.locks[platform])
    lock = locks.parse(data, location.shown)
    if (lock.name, lock.version, lock.platform) != (index.name, entry.version, platform):
        raise StrongroomError(
            "invalid_lock",
            f"{location.shown} is not what the index says.",
            expected=f"{index.name} {entry.version} for {platform}",
            found=f"{lock.name} {lock.version} for {lock.platform}",
            hint="Tell the publisher.",
        )
    patches = []
    for patch in entry.patches:
        if patch.platform == platform:
            patch_name = index.patch_name(entry, platform, patch.base_version)
            patches.append(OfferedPatch(patch, places_of(site, entry, patch_name)))
    pythons = pythons_of(site, entry, platform)
    return Offer(data, location, site.address, patches=tuple(patches), pythons=pythons)


def pythons_of(site: Source, entry: IndexEntry, platform: str) -> tuple[OfferedPython, ...]:
    listed = (each for each in entry.pythons if each.platform == platform)
    return tuple(OfferedPython(each, places_of(site, entry, each.name)) for each in listed)


def read_listed(site: Source, entry: IndexEntry, name: str, sha256: str) -> tuple[bytes, Source]:
    """Return a version's file, and the place from which its relative addresses start."""
    for place in places_of(site, entry, name):
        try:
            data, location = place.read("invalid_lock")
        except NotFound:
            continue
        if (found := digests.sha256_of([data])) != sha256:
            raise StrongroomError(
                "digest_mismatch",
                f"{place.shown} is not the file that the index lists.",
                expected=f"SHA-256 {sha256}",
                found=f"SHA-256 {found}",
                hint="Try again later. If it fails again, the publisher must release it again.",
            )
        # The index lists these bytes, so the site stays their origin wherever they were.
        return data, location if location.origin == site.origin else site.child(name)
    raise NotFound(
        "download_failed",
        f"The index at {site.shown} lists {entry.version}, but its {name} is not there.",
        hint="Choose another version, or ask the publisher to upload it.",
    )


def places_of(site: Source, entry: IndexEntry, name: str) -> list[Source]:
    places = [site.child(name)]
    if entry.folder and urls.is_url(entry.folder):
        places.append(source_at(entry.folder).child(name))
    elif not site.is_local and "/releases/" in site.address:
        # On a forge, each version has a release of its own.
        releases = site.address.rpartition("/releases/")[0]
        places.append(source_at(f"{releases}/releases/download/v{quote(entry.version)}/{name}"))
    return list({place.address: place for place in places}.values())
