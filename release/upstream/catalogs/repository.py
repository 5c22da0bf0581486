"""The releases of a repository on GitHub, GitHub Enterprise, Gitea or Forgejo."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from strongroom.installer.sources.transport import OFFLINE_ADVICE, Failure
from strongroom.locks import tags
from strongroom.locks.platforms import PLATFORMS
from strongroom.release.forges import known as forges
from strongroom.release.forges.forge import PublicRelease
from strongroom.release.forges.repositories import HISTORY_TAG, Repository
from strongroom.release.upstream import picking, pinning
from strongroom.release.upstream.catalog import Catalog, Pinned, Published, Wish
from strongroom.release.upstream.picking import Picks
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter

_RATE_LIMITED = 429


class NoRepository(StrongroomError):
    """The address is no forge's, or the repository is private or gone."""


class RepositoryCatalog(Catalog):
    def __init__(self, repository: Repository) -> None:
        super().__init__(repository.address)
        self.repository = repository
        self._forge = forges.forge_for_reading(repository)
        self._read: list[Published] = []
        self._unread = self._forge.public_releases()

    @property
    def own_name(self) -> str:
        return self.repository.name.partition("/")[2].lower()

    def releases(self) -> Iterator[Published]:
        """Each page is asked for once, since few requests are allowed without a token."""
        yield from list(self._read)
        with self._asking():
            for release in self._unread:
                if not release.tag.startswith(HISTORY_TAG):
                    self._read.append(_published(release))
                    yield self._read[-1]

    def release(self, tag: str) -> Published | None:
        with self._asking():
            found = self._forge.public_release(tag)
        return _published(found) if found else None

    def pick(self, release: Published, wish: Wish) -> Picks:
        names = [asset.name for asset in release.assets]
        return picking.pick(
            names, release.version, self._own_names(release, wish), wish.upstream.assets
        )

    def pin(
        self,
        release: Published,
        wish: Wish,
        assets: Mapping[str, str],
        scratch: Path,
        reporter: Reporter,
    ) -> Pinned:
        by_name = {asset.name: asset for asset in release.assets}
        addresses = {asset.name: asset.url for asset in release.assets}
        chosen = pinning.Assets(
            version=release.version,
            own_names=self._own_names(release, wish),
            by_platform={platform: by_name[name] for platform, name in assets.items()},
            beside=lambda _asset: addresses,
            are_listed=True,
            github=self._forge if self.repository.github else None,
        )
        with self._asking():
            return pinning.pin(chosen, wish, scratch, reporter)

    def site_of(self, release: Published) -> str:
        """Return where the locks of a Strongroom release are. The latest knows the most."""
        with self._asking():
            latest = self._forge.latest() if release.is_pre_release else None
        if release.is_pre_release and not (latest and latest.history_order):
            return self.repository.folder_of(quote(release.tag or ""))
        return self.repository.latest

    def _own_names(self, release: Published, wish: Wish) -> tuple[str, ...]:
        names = (wish.name, *wish.upstream.commands, release.series, self.own_name)
        return tuple(dict.fromkeys(filter(None, names)))

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except Failure as failure:
            log_in = forges.how_to_log_in(self.repository)
            hint = failure.hint.removesuffix(OFFLINE_ADVICE).strip()
            kind = StrongroomError
            if failure.status == _RATE_LIMITED:
                hint = f"{failure.hint} For a higher limit, {log_in}."
            elif failure.status in (401, 403, 404):
                kind = NoRepository
                hint = f"Check the address. If it is private, or a token is out of date, {log_in}."
                if not self.repository.github:
                    hint += " For GitHub Enterprise, set GH_HOST and GH_ENTERPRISE_TOKEN."
            message = f"Could not read the releases of {self.source}: {failure}."
            raise kind("download_failed", message, hint=hint) from None


def is_made_by_strongroom(release: Published) -> bool:
    return any(
        asset.name.removesuffix(".toml") in PLATFORMS
        for asset in release.assets
        if asset.name.endswith(".toml")
    )


def _published(release: PublicRelease) -> Published:
    series, version = tags.split(release.tag)
    return Published(
        version, release.tag, series, release.is_pre_release, release.published_at, release.assets
    )
