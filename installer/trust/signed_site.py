"""Ask a site for its signed metadata. python-tuf is slow to import, so it waits until needed."""

from strongroom.installer.sources.source import Source
from strongroom.locks import index as indexes
from strongroom.locks import metadata
from strongroom.locks.index import Index
from strongroom.locks.metadata import Metadata
from strongroom.locks.minisign import PublicKey
from strongroom.system.errors import StrongroomError


def first_root(site: Source) -> bytes | None:
    return site.child(metadata.root_name(1)).read_if_there("signature_invalid")


def start(site: Source, key: PublicKey, *, any_age: bool = False) -> Metadata | None:
    """Return None if the site has no metadata that this key leads to."""
    root = first_root(site)
    if root is None:
        return None
    from strongroom.installer.trust import tuf_client

    return tuf_client.start(site, key, root, any_age=any_age)


def refresh(site: Source, known: Metadata, *, may_lack: bool = False) -> Metadata | None:
    if may_lack and site.child(metadata.TIMESTAMP).read_if_there("signature_invalid") is None:
        return None
    from strongroom.installer.trust import tuf_client

    return tuf_client.refresh(site, known)


def index_of(site: Source, verified: Metadata) -> Index:
    index = indexes.parse(verified.index, site.child(indexes.FILE_NAME).shown)
    if index is None:
        message = f"What is signed at {site.shown} is not an index of releases."
        raise StrongroomError("invalid_lock", message, hint="Tell the publisher.")
    return index
