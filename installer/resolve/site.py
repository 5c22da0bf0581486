"""The releases of a site that was made with Strongroom, which has an index and locks."""

from collections.abc import Collection

from strongroom.installer.resolve.release_index import Picks, ReleaseIndex
from strongroom.installer.selection import Candidate, Constraint
from strongroom.installer.sources import history
from strongroom.installer.sources.source import Offer, Source
from strongroom.installer.trust import signed_site
from strongroom.locks import lock as locks
from strongroom.locks.index import STABLE, Index, IndexEntry
from strongroom.locks.metadata import Metadata
from strongroom.locks.minisign import PublicKey
from strongroom.locks.platforms import PLATFORMS
from strongroom.locks.upstream import PinRequest
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests


class SiteIndex(ReleaseIndex):
    def __init__(
        self,
        site: Source,
        index: Index,
        metadata: Metadata | None,
        platforms: Collection[str] = PLATFORMS,
    ) -> None:
        """`metadata` signs the index. Only releases for one of `platforms` count as the newest."""
        self.source = site.address
        self.site = site
        self.index = index
        self.metadata = metadata
        self._platforms = platforms
        self._offers: dict[str, Offer] = {}  # By platform, for a site without an index.

    @classmethod
    def open(cls, site: Source, key: PublicKey | None) -> "SiteIndex":
        """Read a site's index. A site that has none offers the one version in its locks."""
        if key and site.is_folder() and (metadata := signed_site.start(site, key)):
            return cls(site, signed_site.index_of(site, metadata), metadata)
        if site.is_folder() and (index := history.unsigned_index(site)):
            return cls(site, index, None)
        found = [
            (locks.parse(each.data, each.location.shown), each)
            for each in site.find_locks(PLATFORMS)
        ]
        if not found:
            raise site.no_lock_error("PLATFORM")
        first = found[0][0]
        offers = {lock.platform: offer for lock, offer in found if lock.version == first.version}
        sha256s = {platform: digests.sha256_of([offer.data]) for platform, offer in offers.items()}
        opened = cls(site, Index(first.name, (IndexEntry(first.version, STABLE, sha256s),)), None)
        opened._offers = offers
        return opened

    @property
    def own_name(self) -> str:
        return self.index.name

    def recent(self) -> list[Candidate]:
        return [_candidate(entry) for entry in reversed(self.index.entries)]

    def candidates(self, constraint: Constraint) -> list[Candidate]:
        entries = reversed(self.index.entries)
        return [_candidate(each) for each in entries if each.locks.keys() & self._platforms]

    def find(self, typed: str) -> Candidate | None:
        entry = self.index.entry(typed) or self.index.entry(typed.removeprefix("v"))
        return _candidate(entry) if entry else None

    def pick(self, release: Candidate, request: PinRequest) -> Picks:
        if request.upstream.assets or request.upstream.commands:
            message = f"{self.site.shown} names its own files and commands."
            raise StrongroomError("usage", message, hint="Leave --asset and --command out.")
        entry = self.entry_of(release.version)
        return Picks({each: self.index.file_name(entry, f"{each}.zip") for each in entry.locks}, {})

    def entry_of(self, version: str) -> IndexEntry:
        entry = self.index.entry(version)
        assert entry is not None
        return entry

    def offer_of(self, version: str, platform: str) -> Offer:
        """Fetch one version's lock for a platform."""
        return self._offers.get(platform) or history.offer_of(
            self.site, self.index, self.entry_of(version), platform
        )


def _candidate(entry: IndexEntry) -> Candidate:
    return Candidate(entry.version, channel=entry.channel, withdrawn=entry.withdrawn)
