"""A file or folder on any static web server."""

from urllib.parse import urljoin, urlsplit

from strongroom.installer.sources.source import NoLock, NotFound, Source, Unreachable
from strongroom.installer.sources.spool import Spool
from strongroom.locks import urls
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter

# Object stores answer 403 for a missing file when listing is not allowed.
_MISSING_STATUSES = (403, 404, 410)


class WebSource(Source):
    """The downloader is imported on first use, since its libraries are slow to load."""

    def __init__(self, address: str) -> None:
        urls.require_secure(address)
        super().__init__(address)

    @staticmethod
    def accepts(address: str) -> bool:
        return urls.is_url(address)

    @property
    def shown(self) -> str:
        return urls.shown(self.address)

    @property
    def origin(self) -> str:
        return urls.origin(self.address)

    def is_folder(self) -> bool:
        return not urlsplit(self.address).path.endswith(".toml")

    def child(self, name: str) -> Source:
        return self._with_path(f"{urlsplit(self.address).path.rstrip('/')}/{name}")

    def relative(self, address: str) -> Source:
        return type(self)(urljoin(self.address, address))

    def with_suffix(self, suffix: str) -> Source:
        return self._with_path(urlsplit(self.address).path + suffix)

    def copy_to(self, spool: Spool, reporter: Reporter) -> Source:
        from strongroom.installer.sources.transport import Failure

        try:
            return self._download(spool, reporter)
        except Failure as failure:
            message = f"Could not download {self.shown}: {failure}."
            if failure.status in _MISSING_STATUSES:
                missing = NotFound("download_failed", message, hint=failure.hint)
                missing.address = self.address
                raise missing from None
            kind = StrongroomError if failure.status else Unreachable
            raise kind("download_failed", message, hint=failure.hint) from None

    def require_fit_for_core(self) -> None:
        urls.require_core_address(self.address)

    def no_lock_error(self, platform: str) -> StrongroomError:
        return NoLock(
            "download_failed",
            f"There is no lock for this machine at {self.shown}.",
            expected=f"{platform}.toml or locks/{platform}.toml",
            found="neither",
            hint="Check the address, and that the app is published for this platform. A private "
            "GitHub release needs GITHUB_TOKEN, and a private server a login in ~/.netrc.",
        )

    def _download(self, spool: Spool, reporter: Reporter) -> Source:
        from strongroom.installer.sources.download import download
        from strongroom.installer.sources.transport import Request

        hops = download(Request(self.address, token=self._token()), spool, reporter).hops
        return self._lasting_address(hops)

    def _token(self) -> str | None:
        return None

    def _lasting_address(self, hops: list[str]) -> Source:
        """Return the address to remember for a file that these redirects led to."""
        return self

    def _with_path(self, path: str) -> Source:
        """Keep the query, which may hold a signature for the whole folder."""
        return type(self)(urlsplit(self.address)._replace(path=path).geturl())
