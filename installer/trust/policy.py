"""What every trust policy does: take an offer, and return a trusted lock or refuse."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

from strongroom.installer.sources.source import Offer, Source
from strongroom.locks import lock as locks
from strongroom.locks.lock import Lock
from strongroom.locks.minisign import PublicKey
from strongroom.system.report import Reporter


class Proof(NamedTuple):
    """Why a lock is trusted. The state keeps it, so that it can be checked again."""

    key: PublicKey
    signature: bytes | None  # None where a signed index lists the lock.


class TrustedLock(NamedTuple):
    """A lock that has passed check 1. Only a policy makes one."""

    lock: Lock
    offer: Offer
    proof: Proof | None  # None where no key is pinned.


class Policy(ABC):
    def trust(self, offer: Offer, reporter: Reporter) -> TrustedLock:
        """Check a lock's signature, and only then parse it."""
        proof = self._prove(offer)
        if proof:
            reporter.passed("signature", f"by key {proof.key.id}")
        return TrustedLock(locks.parse(offer.data, offer.location.shown), offer, proof)

    @abstractmethod
    def check_file(self, location: Source, content: Iterable[bytes], name: str) -> None:
        """Check a file of the release that no lock pins, such as a bundle."""

    @abstractmethod
    def _prove(self, offer: Offer) -> Proof | None: ...
