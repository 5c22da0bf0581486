"""Which files of a folder make up its release. It may hold older ones, and other files."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.sources import history
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import Offer
from strongroom.locks import checksums, metadata, minisign
from strongroom.locks import index as indexes
from strongroom.locks.index import Index, IndexEntry
from strongroom.locks.lock import Lock, parse
from strongroom.locks.platforms import PLATFORMS
from strongroom.release import output, version_files
from strongroom.release.packages import kinds
from strongroom.release.pythons import archives
from strongroom.release.site import tarballs
from strongroom.release.site.install_scripts import install_script
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests


class Version(NamedTuple):
    """One version whose files the folder holds."""

    offers: list[Offer]
    locks: list[Lock]
    entry: IndexEntry | None  # None where the folder has no index.


def versions_in(folder: Path, index: Index | None) -> list[Version]:
    """List them in the order of their release. Others may be known only from --previous."""
    site = LocalSource(str(folder))
    if index is None:
        offers = list(site.find_locks(PLATFORMS)) if site.is_folder() else []
        if not offers:
            hint = "Name the folder that `strongroom release --out` wrote."
            raise StrongroomError("usage", f"{folder} holds no release.", hint=hint)
        return [_version(offers, None)]
    return [
        _version(
            [history.offer_of(site, index, entry, platform) for platform in entry.locks], entry
        )
        for entry in index.entries
        if all((folder / index.file_name(entry, f"{each}.toml")).is_file() for each in entry.locks)
    ]


def _version(offers: list[Offer], entry: IndexEntry | None) -> Version:
    return Version(offers, [parse(offer.data, offer.location.shown) for offer in offers], entry)


def files_of(folder: Path, version: Version) -> dict[str, Path]:
    """Return a version's files, by the names under which its own release serves them."""
    first, entry = version.locks[0], version.entry
    sums = folder / install_script.versioned_name(first, checksums.LIST)
    is_listed = entry is not None and sums.is_file()  # Then no file needs a checksum of its own.
    paths = _wheels(folder, version.locks)
    signed = {checksums.LIST: sums} if is_listed else {}
    for lock, offer in zip(version.locks, version.offers, strict=True):
        if not (folder / lock.core_name).is_file():
            raise _lacking(folder, lock.core_name)
        paths += [
            folder / name for name in (lock.core_name, lock.bundle_name, tarballs.file_name(lock))
        ]
        paths += [Path(patch.places[0].address) for patch in offer.patches]
        paths += [python.path for python in archives.beside(folder, lock)]
        paths.append(Path(offer.location.address))
        if not is_listed or _needs_plain_name(lock):
            signed[f"{lock.platform}.toml"] = Path(offer.location.address)
    for name in entry.scripts if entry else ():
        signed[name] = folder / install_script.versioned_name(first, name)
        paths += [signed[name], folder / install_script.installer_name(first)]
    # The other packages go to their own registries. A withdrawal needs the earlier formulae.
    for package in entry.packages if entry else ():
        if package.kind in version_files.DOWNLOADED_PACKAGES or kinds.latest_path(package):
            paths.append(folder / package.path)
    named = {path.name: path for path in paths if path.is_file()}
    return _with_what_goes_along(signed) | (named if is_listed else _with_what_goes_along(named))


def _needs_plain_name(lock: Lock) -> bool:
    """Return True if users' updates may ask for `PLATFORM.toml`, and not for the index."""
    return lock.updates is None or not source_at(lock.updates).is_folder()


def latest_uploads(folder: Path, index: Index, entry: IndexEntry) -> dict[str, Path]:
    """Return the newest version's unversioned files, which have the present key."""
    named = {name: folder / name for name in entry.scripts}
    named = {
        name: path
        for name, path in named.items()
        if path.is_file() and install_script.release_of(path.read_bytes())
    }
    named |= {
        f"{each}.toml": output.lock_path(folder, each)
        for each in entry.locks
        if index.newest(platforms=[each]) == entry and _is_asked_for(output.lock_path(folder, each))
    }
    return _with_what_goes_along(named)


def _is_asked_for(path: Path) -> bool:
    return path.is_file() and _needs_plain_name(parse(path.read_bytes(), str(path)))


def history_files(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in folder.iterdir() if is_history(path.name)}


def is_history(name: str) -> bool:
    is_fixed = name in (indexes.FILE_NAME, metadata.TIMESTAMP)
    return is_fixed or metadata.is_root(name) or metadata.is_of_a_generation(name)


def history_id(folder: Path) -> str:
    """Return a word that differs for each state of the history. It cannot pass for a version."""
    paths = (folder / name for name in (indexes.FILE_NAME, metadata.TIMESTAMP))
    digest = digests.sha256_of(path.read_bytes() for path in paths if path.is_file())
    return digest[:12].translate(str.maketrans("0123456789", "ghjkmnpqrs"))


def _with_what_goes_along(named: Mapping[str, Path]) -> dict[str, Path]:
    endings = ("", checksums.SUFFIX, minisign.SUFFIX)
    every = {
        name + ending: Path(f"{path}{ending}") for name, path in named.items() for ending in endings
    }
    return {name: path for name, path in every.items() if path.is_file()}


def _wheels(folder: Path, locks: list[Lock]) -> list[Path]:
    components = [component for lock in locks for component in lock.components.values()]
    paths = []
    for wheel in {wheel for component in components for wheel in component.wheels}:
        path = folder / wheel.file
        if not path.is_file() or digests.sha256_of_file(str(path)) != wheel.sha256:
            raise _lacking(folder, f"the pinned {wheel.file}")
        paths.append(path)
    return paths


def _lacking(folder: Path, what: str) -> StrongroomError:
    hint = "Make the folder with `strongroom release`."
    return StrongroomError("evidence_mismatch", f"{folder} lacks {what}.", hint=hint)
