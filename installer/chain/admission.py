"""Checks 2 and 3, which need only the lock and so come before anything is fetched."""

from typing import NamedTuple

from strongroom.installer.chain import pythons, requirements
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import Offer
from strongroom.installer.trust.policy import Proof, TrustedLock
from strongroom.locks.lock import Lock
from strongroom.locks.minisign import PublicKey
from strongroom.system.archives import compression
from strongroom.system.report import Reporter


class AdmittedLock(NamedTuple):
    """A trusted lock whose core may be fetched."""

    lock: Lock
    offer: Offer
    proof: Proof | None
    checks: tuple[str, ...]  # The names of those that it has passed.

    @property
    def key(self) -> PublicKey | None:
        return self.proof.key if self.proof else None

    @property
    def signed_by(self) -> str | None:
        return self.proof.key.id if self.proof else None


def admit(trusted: TrustedLock, home: str | None, reporter: Reporter) -> AdmittedLock:
    """Admit a lock whose core is to run on this machine."""
    lock = trusted.lock
    brings_python = pythons.to_fetch(lock, trusted.offer, home) is not None
    if problem := next(requirements.unmet(lock, home, brings_python=brings_python), None):
        raise problem
    reporter.passed("platform", f"{trusted.lock.platform}, and its requirements are met")
    admitted = admit_for_audit(trusted)
    return admitted._replace(checks=(*admitted.checks, "platform"))


def admit_for_audit(trusted: TrustedLock) -> AdmittedLock:
    """Admit a lock of any platform, since an audit runs nothing."""
    lock = trusted.lock
    if lock.archive.kind.endswith("zst"):
        compression.require_zstd()  # Ask now, before anything is downloaded.
    for address in (lock.archive.url, *lock.archive.mirrors):
        source_at(address).require_fit_for_core()
    # Making a source is what refuses an insecure address.
    for component in lock.components.values():
        for file in component.files:
            source_at(file.url)
    if lock.updates:
        source_at(lock.updates)
    checks = ("signature",) if trusted.proof else ()
    return AdmittedLock(lock, trusted.offer, trusted.proof, checks)
