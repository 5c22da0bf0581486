"""Add a version to a history, and put a history in place with all that follows from it."""

import shutil
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.trust import signed_site
from strongroom.locks import index as indexes
from strongroom.locks import lock as locks
from strongroom.locks import metadata, minisign, urls
from strongroom.locks.index import Index, IndexEntry
from strongroom.locks.lock import Lock
from strongroom.locks.platforms import PLATFORMS
from strongroom.release import output
from strongroom.release.history import latest_files, signing
from strongroom.release.history.reading import History
from strongroom.release.output import StagedOutput
from strongroom.release.site import marketplace
from strongroom.release.site.keys import SecretKey
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests
from strongroom.system.report import Reporter


class Placed(NamedTuple):
    scripts: list[str]  # Those that the folder now has.
    expires: datetime | None
    warnings: list[str]


def first_index(name: str, folder: Path, out: Path) -> Index:
    """Start with what a release from before there were indexes has left in `out`."""
    index = Index(name)
    for offer in LocalSource(str(out)).find_locks(PLATFORMS):
        try:
            lock = locks.parse(offer.data, offer.location.shown)
        except StrongroomError:
            continue
        if (out / lock.bundle_name).is_file():  # Otherwise it was only packed.
            entry = index.entry(lock.version) or _entry_for(
                lock, indexes.default_channel(lock.version)
            )
            index = index.with_entry(_with_lock(index, entry, Path(offer.location.address), folder))
    return index


def with_release(
    index: Index, folder: Path, released: Sequence[Lock], scripts: Sequence[str], channel: str
) -> Index:
    """List the locks in `folder/locks`, in place of any earlier ones of their version."""
    entry = _entry_for(released[0], channel)
    if earlier := index.entry(entry.version):
        entry = entry._replace(locks=earlier.locks, withdrawn=earlier.withdrawn)
    for lock in released:
        entry = _with_lock(index, entry, output.lock_path(folder, lock.platform), folder)
    if earlier:  # A patch holds for as long as its platform's lock does.
        same = [name for name, sha256 in earlier.locks.items() if entry.locks[name] == sha256]
        entry = entry._replace(
            patches=tuple(each for each in earlier.patches if each.platform in same)
        )
    paths = {name: folder / index.file_name(entry, name) for name in scripts}
    return index.with_entry(
        entry._replace(
            scripts={name: digests.sha256_of_file(str(path)) for name, path in paths.items()}
        )
    )


def _entry_for(lock: Lock, channel: str) -> IndexEntry:
    is_absolute = urls.is_url(lock.archive.url)
    folder = source_at(lock.archive.url).relative("./").address if is_absolute else None
    return IndexEntry(lock.version, channel, {}, folder=folder)


def _with_lock(index: Index, entry: IndexEntry, path: Path, folder: Path) -> IndexEntry:
    """Give the version a copy of its own, which later releases leave alone."""
    copy = folder / index.file_name(entry, path.name)
    shutil.copyfile(path, copy)
    if (signature := Path(f"{path}{minisign.SUFFIX}")).is_file():
        shutil.copyfile(signature, f"{copy}{minisign.SUFFIX}")
    return entry._replace(locks={**entry.locks, path.stem: digests.sha256_of_file(str(copy))})


def put_in_place(
    staged: StagedOutput,
    history: History,
    key: SecretKey | None,
    reporter: Reporter,
    *,
    has_index: bool = True,
    former_key: SecretKey | None = None,
) -> Placed:
    """Write the history's files, and move the staged release into the output folder.

    Without `has_index`, only the files that follow the history are written. A `former_key` signs
    too, so that the site holds until its new root is in place.
    """
    folder, out = staged.folder, staged.out
    assert history.index
    index = indexes.dump(history.index)
    history = history._replace(places=(LocalSource(str(folder)), *history.places))
    written = latest_files.write(folder, out, history, key, reporter)
    reporter.warn_all(written.warnings)
    if len(index) > limits.INDEX_BYTES:
        message = f"The index would pass the limit of {limits.describe_size(limits.INDEX_BYTES)}."
        raise StrongroomError("usage", message, hint="Delete old versions' lines from it.")
    expires = None
    outdated = []
    if has_index:
        (folder / indexes.FILE_NAME).write_bytes(index)
        if key and not _is_signed_already(out, history, index):
            expires = signing.write(folder, history, [key, former_key] if former_key else [key])
        outdated = _outdated_metadata(out, folder, history)
    staged.publish()
    signatures = [Path(f"{path}{minisign.SUFFIX}") for path in written.stale]
    for path in (*outdated, out / output.INDEX_SET_ASIDE):
        path.unlink(missing_ok=True)
    marketplace.remove_stale({*written.stale, *signatures})
    return Placed(written.scripts, expires, written.warnings)


def _is_signed_already(out: Path, history: History, index: bytes) -> bool:
    """Return True if this index is signed already, so that an unchanged release changes no byte."""
    assert history.index
    if history.index.expires_after or not (out / metadata.TIMESTAMP).is_file():
        return False
    site = LocalSource(str(out))
    try:
        verified = signed_site.start(site, history.keys[-1][1])
    except StrongroomError:
        return False
    return verified is not None and (verified.index, verified.age) == (
        index,
        (len(history.roots), history.number),
    )


def _outdated_metadata(out: Path, folder: Path, history: History) -> list[Path]:
    """List the metadata to delete. The previous generation stays, since users may be reading it."""
    if not history.roots:
        names = (path.name for path in out.iterdir())
        ours = [
            name for name in names if metadata.is_root(name) or metadata.is_of_a_generation(name)
        ]
        return [out / name for name in (metadata.TIMESTAMP, *ours)] if ours else []
    if not (folder / metadata.TIMESTAMP).exists():
        return []
    before = out / indexes.FILE_NAME
    kept = {metadata.index_name(digests.sha256_of_file(str(before)))} if before.is_file() else set()
    kept |= {f"{history.number}.{role}.json" for role in ("snapshot", "targets")}
    return [
        path
        for path in out.iterdir()
        if metadata.is_of_a_generation(path.name)
        and path.name not in kept
        and not (folder / path.name).exists()
    ]
