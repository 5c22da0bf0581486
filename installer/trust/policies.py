"""The trust policies: a pinned minisign key, an index that it signed, or none."""

from collections.abc import Container, Iterable, Sequence

from strongroom.installer.sources.source import Offer, Source
from strongroom.installer.trust.policy import Policy, Proof
from strongroom.locks import minisign
from strongroom.locks.minisign import PublicKey
from strongroom.system.filesystem import digests


def policy_for(key: PublicKey | None) -> Policy:
    return PinnedKey(key) if key else NoKey()


class NoKey(Policy):
    """Takes the source's word. A signature beside the lock would prove nothing without a key."""

    def check_file(self, location: Source, content: Iterable[bytes], name: str) -> None:
        return None

    def _prove(self, offer: Offer) -> None:
        return None


class PinnedKey(Policy):
    """Takes only what one key has signed."""

    def __init__(self, key: PublicKey) -> None:
        self._key = key

    def check_file(self, location: Source, content: Iterable[bytes], name: str) -> None:
        minisign.verify(self._key, content, _signature_beside(location), name)

    def _prove(self, offer: Offer) -> Proof:
        signature = offer.signature or _signature_beside(offer.location)
        minisign.verify(self._key, [offer.data], signature, offer.location.shown)
        assert signature is not None  # A missing signature does not verify.
        return Proof(self._key, signature)


class Listed(PinnedKey):
    """Takes the locks that a signed index lists, and those that the key has signed itself."""

    def __init__(self, key: PublicKey, sha256s: Container[str]) -> None:
        super().__init__(key)
        self._sha256s = sha256s

    def _prove(self, offer: Offer) -> Proof:
        if digests.sha256_of([offer.data]) in self._sha256s:
            return Proof(self._key, offer.signature)
        return super()._prove(offer)


class AnyKeyOf(PinnedKey):
    """For an audit: takes what one of a publisher's present and former keys has signed."""

    def __init__(self, keys: Sequence[PublicKey]) -> None:
        super().__init__(keys[-1])
        self._keys = keys

    def check_file(self, location: Source, content: Iterable[bytes], name: str) -> None:
        signature = _signature_beside(location)
        number = minisign.signer_of(signature, name) if signature else None
        key = next((key for key in self._keys if key.number == number), self._key)
        minisign.verify(key, content, signature, name)


def _signature_beside(location: Source) -> bytes | None:
    return location.with_suffix(minisign.SUFFIX).read_if_there("signature_invalid")
