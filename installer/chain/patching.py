"""Checks 4 and 5 for a patch, which stands in for a core where the home has an earlier version."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from strongroom.installer.chain.admission import AdmittedLock
from strongroom.installer.chain.fetch import fetch_pinned
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import Runtime
from strongroom.installer.sources.source import OfferedPatch
from strongroom.locks.lock import Archive, Lock, Sha256
from strongroom.system.archives.entries import Entry
from strongroom.system.archives.patches import tree
from strongroom.system.report import Reporter


class VerifiedPatch(NamedTuple):
    """A patch with the length and digest that the index pins, and so one that may be parsed."""

    lock: Lock
    file: IO[bytes]
    base: tree.Base
    tree_sha256: str
    checks: tuple[str, ...]
    warnings: list[str]

    def entries(self) -> Iterator[Entry]:
        """Yield the patched files. Raise BadArchive, at the end, if they are not as pinned."""
        return tree.read_entries(self.file, self.base, self.tree_sha256)


def pin_of(patch: OfferedPatch) -> Archive:
    return Archive(patch.places[0].address, patch.pin.size, Sha256(patch.pin.sha256))


@contextmanager
def fetch_patch(
    admitted: AdmittedLock, patch: OfferedPatch, base: Runtime, folder: str, reporter: Reporter
) -> Iterator[VerifiedPatch]:
    """Download a patch. Its base need not be intact, since the result's digest is checked."""
    listed = integrity.read_receipt(base)["files"]
    try:
        old = tree.Base(base.files, {name: each["executable"] for name, each in listed.items()})
    except (KeyError, TypeError):
        raise integrity.changed(base, "the receipt is damaged") from None
    pin = patch.pin
    with fetch_pinned(pin_of(patch), patch.places, folder, reporter) as pinned:
        details = {
            "address": pinned.source.shown,
            "length": f"{pin.size:,} bytes, a patch from {pin.base_version}",
            "digest": f"SHA-256 {pin.sha256}",
        }
        for check, detail in details.items():
            reporter.passed(check, detail)
        checks = (*details, "tree")
        yield VerifiedPatch(admitted.lock, pinned.file, old, pin.tree, checks, pinned.warnings)
        reporter.passed("tree", f"SHA-256 {pin.tree}")
