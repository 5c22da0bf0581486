"""The assets of a release on GitHub or on a GitHub Enterprise server, public or private."""

import re
from urllib.parse import quote, unquote, urlsplit

from strongroom.installer.sources.forges import servers
from strongroom.installer.sources.forges.repositories import Repository
from strongroom.installer.sources.known.web import WebSource
from strongroom.installer.sources.source import Source
from strongroom.installer.sources.spool import Spool
from strongroom.locks import urls
from strongroom.system.report import Reporter

_ASSET_PATH = re.compile(
    r"/(?P<repository>[\w.-]+/[\w.-]+)/releases/"
    r"(?:latest/download|download/(?P<tag>.+))/(?P<name>[^/]+)"
)


class GitHubSource(WebSource):
    @staticmethod
    def accepts(address: str) -> bool:
        return servers.server_of(address) is not None

    def near(self, address: str) -> list[Source]:
        places = super().near(address)
        # A release has no folders, so nothing lies above one of its assets.
        return places[:1] if _is_tagged(places[0].address) else places

    def _download(self, spool: Spool, reporter: Reporter) -> Source:
        from strongroom.installer.sources import logins
        from strongroom.installer.sources.transport import Failure

        server = servers.server_of(self.address)
        asset = _ASSET_PATH.fullmatch(urlsplit(self.address).path)
        if server is None or asset is None:
            return super()._download(spool, reporter)
        repository = Repository(server.address, asset["repository"])

        def can_log_in() -> bool:
            return server.token() is not None or logins.has_login_for(server.api)

        try:
            # An enterprise's server may answer with its sign-in page, so there the API comes first.
            # Elsewhere it comes second, so that a public file never meets its rate limit.
            if not (server.is_enterprise and can_log_in()):
                try:
                    return super()._download(spool, reporter)
                except Failure as failure:
                    if failure.status != 404 or not can_log_in():
                        raise
            return _download_through_api(repository, asset, spool, reporter)
        except Failure as failure:
            if failure.status not in (401, 403, 404):
                raise
            hint = f"Check the address. If {repository.name} is private, {repository.log_in}."
            raise Failure(str(failure), retry=False, hint=hint, status=failure.status) from None

    def _lasting_address(self, hops: list[str]) -> Source:
        """Return the tagged address that `latest` led to, where the lock's other files are."""
        tagged = (hop for hop in hops if _is_tagged(hop) and urls.origin(hop) == self.origin)
        return GitHubSource(next(tagged, self.address))


def _is_tagged(address: str) -> bool:
    parts = urlsplit(address)
    asset = _ASSET_PATH.fullmatch(parts.path)
    return asset is not None and asset["tag"] not in (None, "latest") and not parts.query


def _download_through_api(
    repository: Repository, asset: "re.Match[str]", spool: Spool, reporter: Reporter
) -> Source:
    """Download a private file, and return its tagged address."""
    from strongroom.installer.sources.forges import kinds

    tag = unquote(asset["tag"]) if asset["tag"] else None
    forge = kinds.forge_for_reading(repository)
    found_tag = forge.download_by_name(tag, unquote(asset["name"]), spool, reporter)
    return GitHubSource(repository.folder_of(quote(found_tag)) + asset["name"])
