"""Checks 4 and 5: get exactly the pinned bytes into a private file, from any source."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, NamedTuple
from urllib.parse import urlsplit

from strongroom.installer.chain.admission import AdmittedLock
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import NotFound, Source
from strongroom.installer.sources.spool import Spool
from strongroom.locks import urls
from strongroom.locks.lock import Archive, Lock
from strongroom.system import preloading
from strongroom.system.archives import registry
from strongroom.system.archives.entries import BadArchive, Entry
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.report import Reporter

_FOR_UNPACKING = ("isal.isal_zlib", "concurrent.futures.thread")


class PinnedFile(NamedTuple):
    """An open file with the pinned length and digest. Nothing opens it again by name."""

    file: IO[bytes]
    source: Source
    warnings: list[str]


class VerifiedArchive(NamedTuple):
    """A core that has passed checks 4 and 5, and so may be parsed."""

    lock: Lock
    kind: str
    file: IO[bytes]
    checks: tuple[str, ...]
    warnings: list[str]
    source: Source | None = None  # Where it was found.

    def entries(self) -> Iterator[Entry]:
        """Read the archive as the kind that its lock names. Raises BadArchive."""
        pinned = registry.KINDS[self.kind]
        if pinned is not registry.BARE_FILE:
            found = registry.of_content(self.file)
            if found not in (pinned, registry.BARE_FILE):
                raise BadArchive(f"its kind is {found.name}, but the lock says {pinned.name}")
        yield from pinned.read_entries(self.file, self.lock.executable.path)


@contextmanager
def fetch_core(
    admitted: AdmittedLock,
    chosen_file: str | None,
    folder: str,
    reporter: Reporter,
    first: Sequence[Source] = (),
    *,
    only_first: bool = False,
) -> Iterator[VerifiedArchive]:
    """Get a lock's core, from `chosen_file` if the user named one. `folder` holds the download.

    `first` are places to try before the lock's own.
    """
    pin = admitted.lock.archive
    if saved := admitted.offer.saved_core:
        pin, chosen_file = saved, saved.url
    location = admitted.offer.location
    own = [] if only_first or chosen_file else sources_of(pin, location)
    sources: list[Source] = [LocalSource(chosen_file)] if chosen_file else [*first, *own]
    if not sources:
        raise StrongroomError(
            "download_failed",
            f"The core of {admitted.lock.name} is not beside its lock.",
            expected=" or ".join(place.shown for place in location.near(pin.url)),
            found="neither",
            hint="Put the file there, or name it with --archive.",
        )
    preloading.during_next_wait(*_FOR_UNPACKING, *(["tarfile"] if "tar" in pin.kind else []))
    with fetch_pinned(pin, sources, folder, reporter) as pinned:
        prefix = "a local file, " if pinned.source.is_local else ""
        details = {
            "address": prefix + pinned.source.shown,
            "length": f"{pin.size:,} bytes",
            "digest": f"SHA-256 {pin.sha256}",
        }
        for check, detail in details.items():
            reporter.passed(check, detail)
        yield VerifiedArchive(
            admitted.lock, pin.kind, pinned.file, tuple(details), pinned.warnings, pinned.source
        )


def sources_of(pin: Archive, location: Source) -> list[Source]:
    """Return where to ask for a file that the lock at `location` pins, in order."""
    is_absolute = urls.is_url(pin.url)
    if location.is_local:
        # A copy beside a local lock spares the network, whatever the pinned address is.
        name = posixpath.basename(urlsplit(pin.url).path) if is_absolute else pin.url
        for place in location.near(name):
            if os.path.isfile(place.address):
                return [place]
    sources = []
    if is_absolute:
        sources = [source_at(pin.url)]
    elif not location.is_local:
        sources = location.near(pin.url)
        sources[0].require_fit_for_core()
    return sources + [source_at(mirror) for mirror in pin.mirrors]


@contextmanager
def fetch_pinned(
    pin: Archive, sources: list[Source], folder: str, reporter: Reporter
) -> Iterator[PinnedFile]:
    """Try each source in turn. An unfinished download stays in `folder`, to be resumed."""
    files.ensure_private_folder(folder)
    part = f"{pin.sha256}.part"
    for other in os.listdir(folder):
        if not other.startswith(part):
            trees.remove(os.path.join(folder, other))
    path = os.path.join(folder, part)
    try:
        with open(files.open_unfollowed(path, create=True), "r+b") as file:
            spool = Spool(file, pin, parts_prefix=f"{path}-")
            yield _from_any(sources, spool, reporter)
    except StrongroomError as error:
        can_resume = error.code == "download_failed" and spool.size > 0
        if not can_resume:
            trees.remove(folder)
        raise
    except OSError:
        trees.remove(folder)  # The disk may be full.
        raise
    trees.remove(folder)


def _from_any(sources: list[Source], spool: Spool, reporter: Reporter) -> PinnedFile:
    failures: list[StrongroomError] = []
    for source in sources:
        try:
            _copy_and_verify(source, spool, reporter)
        except StrongroomError as error:
            failures.append(error)
            continue
        warnings = [
            f"{failure.summary} Another address had the pinned bytes."
            for failure in failures
            if failure.code != "download_failed"
        ]
        reporter.warn_all(warnings)
        spool.file.seek(0)
        return PinnedFile(spool.file, source, warnings)
    worst, *others = sorted(failures, key=_mildness)
    worst.summary += "".join(f"\n  also: {failure.summary}" for failure in others)
    raise worst


def _mildness(failure: StrongroomError) -> int:
    """Rank a failure: wrong bytes are worst, then a broken connection, then a missing file."""
    if isinstance(failure, NotFound):
        return 2
    return 1 if failure.code == "download_failed" else 0


def _copy_and_verify(source: Source, spool: Spool, reporter: Reporter) -> None:
    is_resumed = spool.size > 0
    try:
        source.copy_to(spool, reporter)
        spool.require_pinned(source.shown)
    except StrongroomError as error:
        if error.code not in ("size_mismatch", "digest_mismatch"):
            raise
        is_in_one_piece = not (is_resumed or spool.has_joined_parts)
        spool.restart()
        if is_in_one_piece:
            raise
        # The fault may lie in what was kept, or in the server's ranges. So try once without both.
        spool.parts_prefix = None
        _copy_and_verify(source, spool, reporter)
