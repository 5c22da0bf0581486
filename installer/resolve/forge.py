"""The releases of a repository on GitHub, GitHub Enterprise, Gitea or Forgejo."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any
from urllib.parse import quote

from strongroom.installer.resolve import asset_names, picking
from strongroom.installer.resolve.release_index import Picks, ReleaseFile, ReleaseIndex
from strongroom.installer.selection import Candidate, Constraint, select
from strongroom.installer.sources.forges import kinds
from strongroom.installer.sources.forges.client import Asset, PublicRelease
from strongroom.installer.sources.forges.repositories import HISTORY_TAG, Repository
from strongroom.installer.sources.transport import Failure
from strongroom.locks import index as indexes
from strongroom.locks import tags, versions
from strongroom.locks.index import BETA, STABLE
from strongroom.locks.platforms import PLATFORMS
from strongroom.locks.upstream import PinRequest
from strongroom.system.errors import StrongroomError

# A fix for an old version is often released after a newer one, so this many are always compared.
_BATCH = 100
_FIRST_YEAR = 1000  # A version that starts with a higher number is a date or a build's number.
_RATE_LIMITED = 429


class NoRepository(StrongroomError):
    """The address is not a forge's, or the repository is private or gone."""


class ForgeIndex(ReleaseIndex):
    """Each page of releases is requested once, since few requests are allowed without a token."""

    def __init__(self, repository: Repository, series: str | None, name: str | None) -> None:
        """`series` is the prefix of the wanted tags, if known. `name` is the user's --name."""
        self.source = repository.address
        self.repository = repository
        self._series = series
        self._name = name
        self._forge = kinds.forge_for_reading(repository)
        self._unread = self._forge.public_releases()
        self._read: list[Candidate] = []
        self._by_tag: dict[str, Candidate | None] = {}
        self._assets: dict[str | None, list[Asset]] = {}

    @property
    def own_name(self) -> str:
        return self.repository.name.partition("/")[2].lower()

    def recent(self) -> list[Candidate]:
        return [each for each in next(self._batches()) if self.assets_of(each)]

    def candidates(self, constraint: Constraint) -> list[Candidate]:
        for releases in self._batches():
            comparable = self._comparable(releases, constraint)
            if select(comparable, constraint).release:
                return comparable
        return []

    def find_tag(self, tag: str) -> Candidate | None:
        if tag not in self._by_tag:
            with self._asking():
                found = self._forge.public_release(tag)
            self._by_tag[tag] = self._candidate(found) if found else None
        return self._by_tag[tag]

    def find(self, typed: str) -> Candidate | None:
        if found := self.find_tag(typed):
            return found
        version = tags.split(typed).version
        for releases in self._batches():
            if same := [each for each in releases if each.version == version]:
                tagged = [each for each in same if each.tag == typed]
                return next(iter(tagged or self._of_one_program(same)), None)
        return None

    def assets_of(self, release: Candidate) -> list[Asset]:
        return self._assets.get(release.tag, [])

    def pick(self, release: Candidate, request: PinRequest) -> Picks:
        names = [asset.name for asset in self.assets_of(release)]
        own_names = self.program_names(release, request)
        return picking.pick(names, release.version, own_names, request.upstream.assets)

    def locate(
        self, release: Candidate, _request: PinRequest, _platform: str, name: str
    ) -> ReleaseFile:
        assets = {asset.name: asset for asset in self.assets_of(release)}
        neighbours = {each.name: each.url for each in assets.values()}
        return ReleaseFile(
            name, assets[name].url, neighbours, assets[name].size, assets[name].sha256
        )

    def program_names(self, release: Candidate, request: PinRequest) -> tuple[str, ...]:
        """List what the program may be called, starting with the most likely name."""
        names = (request.name, *request.upstream.commands, series_of(release), self.own_name)
        return tuple(dict.fromkeys(filter(None, names)))

    def attestations(self, sha256: str) -> list[Any]:
        with self._asking():
            return self._forge.attestations(sha256)

    def site_of(self, release: Candidate) -> str | None:
        """Return the address of a release's locks, if it was made with Strongroom."""
        lock_names = {f"{platform}.toml" for platform in PLATFORMS}
        names = {asset.name for asset in self.assets_of(release)}
        # Beside an index, a lock may have only its versioned name.
        endings = tuple(f"-{name}" for name in lock_names) if indexes.FILE_NAME in names else ()
        if not any(name in lock_names or name.endswith(endings) for name in names):
            return None
        if release.channel != STABLE:
            with self._asking():
                latest = self._forge.latest()
            if not (latest and latest.history_order):
                return self.repository.folder_of(quote(release.tag or ""))
        return self.repository.latest  # Its index lists every version.

    def _batches(self) -> Iterator[list[Candidate]]:
        """Yield a growing list of releases, from the last one published, until all are in it."""
        count = 0
        while len(self._read) >= count:
            count += _BATCH
            with self._asking():
                unread = (each for each in self._unread if not each.tag.startswith(HISTORY_TAG))
                self._read += map(self._candidate, islice(unread, max(0, count - len(self._read))))
            yield self._read[:count]

    def _candidate(self, release: PublicRelease) -> Candidate:
        self._assets[release.tag] = release.assets
        return Candidate(
            version=tags.split(release.tag).version,
            tag=release.tag,
            channel=BETA if release.is_pre_release else STABLE,
            published_at=release.published_at.timestamp() if release.published_at else None,
        )

    def _comparable(self, releases: list[Candidate], constraint: Constraint) -> list[Candidate]:
        """Keep the releases of one program and one versioning scheme. Anyone may tag anything."""
        is_stable = constraint.channel == STABLE
        # A release's files may still be on their way, and a library's release has none.
        kept = [each for each in releases if self.assets_of(each)]
        if is_stable:
            kept = [each for each in kept if each.channel == STABLE]
        # A tag such as `nightly` counts only where there is nothing else.
        kept = [each for each in kept if versions.is_orderable(each.version)] or kept
        kept = self._of_one_program(kept)
        if is_stable:  # Not every publisher marks a release candidate as one.
            kept = [each for each in kept if not versions.is_pre_release(each.version)] or kept
        if constraint.range:
            return kept
        # A project that has left dates for plain numbers must not go back to its last date.
        return [each for each in kept if _is_date(each.version) == _is_date(kept[0].version)]

    def _of_one_program(self, releases: list[Candidate]) -> list[Candidate]:
        """Keep one series of tags. For the repository `demo`, `demo-1.0` and `v1.1` are in one."""
        present = set(map(series_of, releases))
        own_spellings = ("", asset_names.plain(self.own_name))
        own = {each for each in present if asset_names.plain(each) in own_spellings}
        series = self._series
        if series is None and self._name != self.own_name and self._name in present:
            series = self._name
        if series is not None:
            chosen = own if asset_names.plain(series) in own_spellings else {series}
        elif own or len(present) <= 1:
            chosen = own or present
        else:
            examples = {series_of(each): each for each in reversed(releases)}.values()
            ranges = [f"@{_range_of(each)}" for each in examples]
            raise StrongroomError(
                "selection_required",
                f"{self.source} releases several programs.",
                found=picking.listed([str(each.tag) for each in examples]),
                hint=f"Say which after the source, as in {picking.listed(ranges, ' or ')}",
            )
        return [each for each in releases if series_of(each) in chosen]

    @contextmanager
    def _asking(self) -> Iterator[None]:
        """Turn a failed call of the API into an error that says how to log in."""
        try:
            yield
        except Failure as failure:
            log_in = self.repository.log_in
            kind, hint = StrongroomError, failure.hint
            if failure.status == _RATE_LIMITED:
                hint = f"{failure.hint} For a higher limit, {log_in}."
            elif failure.status in (401, 403, 404):
                kind = NoRepository
                hint = f"Check the address. If it is private, or a token is out of date, {log_in}."
                if not self.repository.github:
                    hint += " For GitHub Enterprise, set GH_HOST and GH_ENTERPRISE_TOKEN."
            message = f"Could not read the releases of {self.source}: {failure}."
            raise kind("download_failed", message, hint=hint) from None


def series_of(release: Candidate) -> str:
    """Return the part of a release's tag before its version, such as "cli" for cli/v1.2."""
    return tags.split(release.tag).series if release.tag else ""


def _range_of(release: Candidate) -> str:
    major = versions.release_numbers(release.version)[:1]
    prefix = str(release.tag).removesuffix(release.version)
    return f"{prefix}{major[0]}" if major else str(release.tag)


def _is_date(version: str) -> bool:
    return versions.release_numbers(version)[:1] >= (_FIRST_YEAR,)
