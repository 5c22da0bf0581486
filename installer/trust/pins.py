"""Which key a lock must be signed by: the user's, or else the one that came with a release."""

from collections.abc import Container
from typing import NamedTuple

from strongroom.installer.sources.source import Offer
from strongroom.installer.trust.policies import Listed, policy_for
from strongroom.installer.trust.policy import Policy, TrustedLock
from strongroom.locks.minisign import PublicKey
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


class Pin(NamedTuple):
    key: PublicKey
    is_first_use: bool  # Whether it came with a release. Otherwise the user gave it.


class Keys(NamedTuple):
    """The keys that have a say in one install."""

    given: PublicKey | None  # By the user, just now.
    held: Pin | None
    first_use: PublicKey | None  # From the release's own script, bundle or plugin.
    is_users_choice: bool  # A local source that is named just now, or a lock kept from one.
    replaces_publisher: bool
    succession: tuple[PublicKey, ...] = ()  # Each of these has given way to the last.
    listed_locks: Container[str] = ()  # The digests of the locks that this last one has listed.

    def followed(self, succession: tuple[PublicKey, ...]) -> "Keys":
        """Put the publisher's present key in the place of each that it has replaced."""

        def present(key: PublicKey) -> PublicKey:
            return succession[-1] if key in succession else key

        return self._replace(
            given=self.given and present(self.given),
            held=self.held and self.held._replace(key=present(self.held.key)),
            first_use=self.first_use and present(self.first_use),
            succession=succession,
        )

    @property
    def may_yield(self) -> bool:
        """The user never asked for a first-use pin, so it does not stand against their own act."""
        is_users_act = self.is_users_choice or self.replaces_publisher
        return self.held is not None and self.held.is_first_use and is_users_act

    def acceptable(self) -> list[PublicKey | None]:
        """List the keys that may have signed the lock, best first. None admits any lock."""
        if self.given:
            return [self.given]
        if self.held is None:
            return [self.first_use]
        if not self.may_yield:
            return [self.held.key]
        if self.first_use:
            return [self.first_use]
        return [self.held.key, None]

    def trust(self, offer: Offer, reporter: Reporter) -> TrustedLock:
        *preferred, last = self.acceptable()
        for key in preferred:
            try:
                return self._policy_for(key).trust(offer, reporter)
            except StrongroomError as error:
                if error.code != "signature_invalid":
                    raise
        return self._policy_for(last).trust(offer, reporter)

    def _policy_for(self, key: PublicKey | None) -> Policy:
        if key and self.succession[-1:] == (key,):
            return Listed(key, self.listed_locks)
        return policy_for(key)

    def pin_after(self, signer: PublicKey | None) -> Pin | None:
        """Return what is pinned once a lock that this key proved is installed."""
        if self.given:
            return Pin(self.given, is_first_use=False)
        if self.held and not self.held.is_first_use:
            return self.held
        if signer:
            return Pin(signer, is_first_use=True)
        # A local build does not lift the pin from later downloads.
        return None if self.replaces_publisher else self.held
