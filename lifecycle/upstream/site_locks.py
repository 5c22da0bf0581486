"""Pin a tool that was released with Strongroom, from its own locks. No core is downloaded."""

from collections.abc import Iterable

from strongroom.installer.chain import fetch
from strongroom.installer.resolve.site import SiteIndex
from strongroom.installer.sources.known.web import WebSource
from strongroom.installer.sources.source import Offer
from strongroom.installer.trust.policies import Listed, NoKey
from strongroom.locks import minisign, upstream
from strongroom.locks.lock import Lock
from strongroom.locks.sections import Data
from strongroom.locks.upstream import PinRequest, PlatformPin
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


def pin(
    site: SiteIndex, version: str, platforms: Iterable[str], request: PinRequest
) -> tuple[dict[str, PlatformPin], str | None]:
    """Return each platform's pin, and the key to remember if it signed any of them."""
    remembered = minisign.public_key_of(request.upstream.key) if request.upstream.key else None
    key = site.metadata.key if site.metadata else remembered
    listed = site.index.lock_digests if site.metadata else ()  # A signed index covers its locks.
    pins = {}
    for platform in platforms:
        offer = site.offer_of(version, platform)
        is_signed = key and (request.key_is_given or listed or not _lacks_signature(offer))
        policy = Listed(key, listed) if key and is_signed else NoKey()
        lock = _as_tool(policy.trust(offer, Reporter()).lock, offer, request.name)
        pins[platform] = PlatformPin(lock, (upstream.MINISIGN,) if is_signed else ())
    return pins, key.text if key and any(pin.vouched_by for pin in pins.values()) else None


def _lacks_signature(offer: Offer) -> bool:
    return offer.location.with_suffix(minisign.SUFFIX).read_if_there("signature_invalid") is None


def _as_tool(lock: Lock, offer: Offer, name: str) -> Lock:
    """Give a lock a whole address, and refuse one that needs what only an installed app has."""
    templates = [*lock.env.values(), *(word for each in lock.all_programs for word in each.args)]
    has_store = any("{data}" in each or "{custody}" in each for each in templates)
    data = lock.data._replace(paths=(), exclude=())  # A tool may keep data. It gets no backups.
    if has_store or data != Data() or lock.writable or lock.plugin or lock.options:
        raise StrongroomError(
            "usage",
            f"{lock.name} needs a store, a host or options, and a project's tool has none of them.",
            hint=f"Install it as an app: `strongroom install {WebSource(offer.source).shown}`.",
        )
    places = fetch.sources_of(lock.archive._replace(mirrors=()), offer.location)
    is_in_locks = offer.location.relative("./").shown.endswith("/locks/")
    url = places[-1 if is_in_locks else 0].address
    commands = lock.commands or {lock.name: lock.executable}
    return lock._replace(name=name, archive=lock.archive._replace(url=url), commands=commands)
