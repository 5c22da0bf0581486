"""The checks that need only the lock, before anything is fetched."""

from typing import NamedTuple

from strongroom.installer import requirements
from strongroom.installer.sources import Offer
from strongroom.locks import lock as locks
from strongroom.locks import urls
from strongroom.locks.lock import Lock
from strongroom.system.report import Reporter


class AdmittedLock(NamedTuple):
    lock: Lock
    offer: Offer
    signed_by: str | None = None


def admit(offer: Offer, reporter: Reporter, *, to_run_here: bool = True) -> AdmittedLock:
    """Checks 2 and 3. An audit runs nothing, so it admits a lock of any platform."""
    lock = locks.parse(offer.data, offer.shown)
    if to_run_here:
        requirements.require_met(lock)
        reporter.passed("platform", f"{lock.platform}, and its requirements are met")
    for address in (lock.archive.url, *lock.archive.mirrors):
        if urls.is_url(address):
            urls.require_core_address(address)
    if lock.updates:
        urls.require_secure(lock.updates)
    return AdmittedLock(lock, offer)
