"""Which key speaks for an app: as it was pinned, and as its publisher has changed it since."""

from strongroom.installer.chain.admission import AdmittedLock
from strongroom.installer.installed import (
    last_check,
    source_owners,
)
from strongroom.installer.installed.last_check import LastCheck
from strongroom.installer.installed.state import Publisher, State
from strongroom.installer.launch.home import App
from strongroom.installer.request import Options, Resolution
from strongroom.installer.sources.source import Offer, Source
from strongroom.installer.trust import signed_site
from strongroom.installer.trust.pins import Keys, Pin
from strongroom.locks import index as indexes
from strongroom.locks import minisign
from strongroom.locks.metadata import Metadata
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests


def keys_for(
    old: State | None, seen: LastCheck | None, is_users_choice: bool, options: Options
) -> Keys:
    """Return the trusted keys, before reading the site."""
    held = None
    if old and old.publisher.key:
        held = Pin(minisign.public_key_of(old.publisher.key), old.publisher.key_is_first_use)
    keys = Keys(
        options.key, held, options.first_use_key, is_users_choice, options.replace_publisher
    )
    if seen is None or seen.metadata is None:
        return keys
    followed = keys.followed(seen.metadata.keys)
    # With --replace-publisher, a key is taken as it is named, even one that was given up.
    return keys._replace(held=followed.held) if options.replace_publisher else followed


def keys_for_offer(
    app: App, old: State | None, offer: Offer, options: Options, resolution: Resolution
) -> Keys:
    seen = last_check.load(app, old)
    is_users_choice = offer.location.is_local and (options.names_source or offer.is_kept)
    keys = keys_for(old, seen, is_users_choice, options)
    if offer.provenance:
        return keys._replace(given=None)  # --key has checked the release's file, and not this lock.
    listed, signed = resolution.site_index, resolution.check.metadata if resolution.check else None
    if listed and signed and listed.name == app.name:
        return keys.followed(signed.keys)._replace(listed_locks=listed.lock_digests)
    if offer.was_proven:  # Its signature may be by an earlier key, or have been the index's.
        return keys._replace(listed_locks=[digests.sha256_of([offer.data])])
    if seen and seen.metadata and offer.location.is_local:
        # A bundle keeps the key of its day, and the present key has listed the honest ones.
        index = indexes.parse(seen.metadata.index, app.last_index)
        return keys._replace(listed_locks=index.lock_digests if index else ())
    return keys


def warnings(
    old: State | None, held: Pin | None, pin: Pin | None, admitted: AdmittedLock
) -> list[str]:
    if old is None or held is None:
        return []
    if held.key == admitted.key and held.key.text != old.publisher.key:
        return [f"The publisher has moved to the key {held.key.text}. The old one is now refused."]
    if not held.is_first_use or held.key == admitted.key:
        return []
    if pin is None:
        outcome = "No key is pinned any more."
    elif pin == held:
        outcome = "Later downloads must still be."
    else:
        outcome = f"Key {pin.key.id} takes its place."
    return [f"This is not signed by key {held.key.id}, which came with the app. {outcome}"]


def record_check(app: App, state: State, options: Options, resolution: Resolution) -> None:
    if options.replace_publisher and (resolution.check or options.key):
        last_check.forget(app)
    if resolution.check:
        last_check.save_unless_older(app, state, resolution.check)


def publisher(old: State | None, offer: Offer, pin: Pin | None, options: Options) -> Publisher:
    origin = offer.location.origin
    if origin is None and old:
        origin = old.publisher.origin  # A local install does not lift the guard on the origin.
    if old and old.publisher.source == offer.source and not options.names_source:
        is_recipe, owners = old.publisher.is_recipe, old.publisher.source_owners
    else:
        is_recipe, owners = offer.is_built_here, source_owners.of(offer.source)
    key, is_first_use = (pin.key.text, pin.is_first_use) if pin else (None, False)
    return Publisher(offer.source, origin, key, is_first_use, is_recipe, owners)


def signed_metadata(site: Source, keys: Keys, seen: LastCheck | None) -> Metadata | None:
    """Go on from the pinned key. Start afresh only where the user's own act sets it aside."""
    if keys.given and keys.replaces_publisher:
        return signed_site.start(site, keys.given)
    offered = keys.given or keys.first_use
    if keys.held is None:
        return signed_site.start(site, offered) if offered else None
    may_set_aside = keys.may_yield or keys.given not in (None, keys.held.key)
    try:
        if seen and seen.metadata:
            # A bundle has no metadata. But a folder that had some must not lose it.
            may_lack = site.is_local and site.address != seen.site
            metadata = signed_site.refresh(site, seen.metadata, may_lack=may_lack)
        else:
            metadata = signed_site.start(site, keys.held.key)
    except StrongroomError as error:
        if not may_set_aside or error.code not in ("signature_invalid", "metadata_replayed"):
            raise
        return signed_site.start(site, offered or keys.held.key)
    if may_set_aside and offered and not (metadata and offered in metadata.keys):
        return signed_site.start(site, offered)
    return metadata
