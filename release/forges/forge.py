"""What GitHub's and Gitea's APIs for releases have in common, which is most of them."""

import io
import json
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from strongroom.installer.sources import download, refusals, transport
from strongroom.installer.sources.spool import Spool
from strongroom.installer.sources.transport import JSON, Content, Failure, Request
from strongroom.system import limits
from strongroom.system.filesystem import digests, trees
from strongroom.system.report import Advance, Reporter, counted

_ANSWER_BYTES = 64 * limits.MIB


class Release(NamedTuple):
    id: int
    tag: str
    is_draft: bool
    is_pre_release: bool
    page: str
    upload_url: str


class Asset(NamedTuple):
    id: int
    name: str
    size: int
    address: str  # Where a token gets its bytes, also in a draft.
    sha256: str | None = None  # If the forge says.
    is_whole: bool = True
    url: str = ""  # Where people download it.


class PublicRelease(NamedTuple):
    """A release that is no draft, as its users see it."""

    tag: str
    is_pre_release: bool
    published_at: datetime | None
    assets: list[Asset]


class Forge(ABC):
    """One repository. Each call raises Failure."""

    title: str
    chooses_latest: bool  # Whether a release can be kept from becoming the latest.

    def __init__(self, address: str, api: str, token: str | None, *, needs_token: bool) -> None:
        self.address = address  # Of its web page.
        self._api = api
        self._releases = f"{api}/releases"
        self._token = token
        self._needs_token = needs_token

    @abstractmethod
    def renames(self, name: str) -> bool:
        """Say whether a file would be served under another name."""

    @abstractmethod
    def _content_of(self, path: Path, pieces: Iterator[bytes]) -> Content: ...

    @abstractmethod
    def _api_of(self, release: Release, asset: Asset) -> str: ...

    @abstractmethod
    def _asset_of(self, record: Any) -> Asset: ...

    def releases(self) -> list[Release]:
        """List them all, since GitHub does not find a draft by its tag."""
        with _understood():
            return [self._release_of(record) for record in self._listed(self._releases)]

    def public_releases(self) -> Iterator[PublicRelease]:
        """Yield them from the newest. A page is asked for only once it is needed."""
        for page in self._pages(f"{self._releases}?per_page=100&limit=100"):
            with _understood():
                found = [self._public_release_of(each) for each in page if not each.get("draft")]
            yield from found

    def public_release(self, tag: str) -> PublicRelease | None:
        try:
            record = next(self._pages(f"{self._releases}/tags/{quote(tag, safe='')}"))
        except Failure as failure:
            if failure.status != 404:
                raise
            return None
        with _understood():
            return None if record.get("draft") else self._public_release_of(record)

    def attestations(self, sha256: str) -> list[Any]:
        """List the records of a file's build provenance, on a forge that keeps such."""
        return []

    def create_draft(
        self, tag: str, title: str, notes: str | None, is_pre_release: bool
    ) -> Release:
        wanted = {"tag_name": tag, "name": title, "draft": True, "prerelease": is_pre_release}
        with _understood():
            answer = self._call("POST", self._releases, _as_json(wanted | self._notes(notes)))
            return self._release_of(answer)

    def make_public(self, release: Release, is_pre_release: bool, is_latest: bool) -> Release:
        # Without the tag, GitHub would take it from a draft.
        wanted: dict[str, object] = {
            "tag_name": release.tag,
            "draft": False,
            "prerelease": is_pre_release,
        }
        if self.chooses_latest:
            wanted["make_latest"] = "true" if is_latest else "false"
        with _understood():
            answer = self._call("PATCH", f"{self._releases}/{release.id}", _as_json(wanted))
            return self._release_of(answer)

    def assets(self, release: Release) -> list[Asset]:
        with _understood():
            records = self._listed(f"{self._releases}/{release.id}/assets")
            return [self._asset_of(record) for record in records]

    def upload(self, release: Release, name: str, path: Path, advance: Advance) -> Asset:
        address = f"{release.upload_url}?name={quote(name, safe='')}"
        with path.open("rb") as file, _understood():
            content = self._content_of(path, counted(digests.pieces_of(file), advance))
            return self._asset_of(self._call("POST", address, content))

    def rename(self, release: Release, asset: Asset, name: str) -> None:
        with _understood():
            self._call("PATCH", self._api_of(release, asset), _as_json({"name": name}))

    def delete(self, release: Release, asset: Asset) -> None:
        with _understood():
            self._call("DELETE", self._api_of(release, asset))

    def latest(self) -> Release | None:
        try:
            with _understood():
                return self._release_of(self._call("GET", f"{self._releases}/latest"))
        except Failure as failure:
            if failure.status != 404:
                raise
            return None

    def sha256_of(self, asset: Asset) -> str:
        if asset.sha256:
            return asset.sha256
        with trees.scratch_folder() as scratch, Path(scratch, "asset").open("w+b") as file:
            spool = Spool(file, None)
            request = Request(
                asset.address, "application/octet-stream", self._token, self._needs_token
            )
            download.download(request, spool, Reporter())
            return spool.sha256

    def _notes(self, notes: str | None) -> dict[str, object]:
        return {"body": notes or ""}

    def _release_of(self, record: Any) -> Release:
        own_uploads = f"{self._releases}/{record['id']}/assets"
        return Release(
            id=int(record["id"]),
            tag=str(record["tag_name"]),
            is_draft=bool(record["draft"]),
            is_pre_release=bool(record["prerelease"]),
            page=str(record["html_url"]),
            upload_url=(record.get("upload_url") or own_uploads).partition("{")[0],
        )

    def _public_release_of(self, record: Any) -> PublicRelease:
        assets = [self._asset_of(each) for each in record.get("assets") or []]
        published = record.get("published_at")
        return PublicRelease(
            tag=str(record["tag_name"]),
            is_pre_release=bool(record.get("prerelease")),
            # Python 3.10 does not read a closing Z.
            published_at=datetime.fromisoformat(published.replace("Z", "+00:00"))
            if published
            else None,
            assets=[asset for asset in assets if asset.is_whole],
        )

    def _listed(self, address: str) -> list[Any]:
        """A record may move to the next page meanwhile, and so come twice."""
        pages = self._pages(f"{address}?per_page=100&limit=100")
        return list({record["id"]: record for page in pages for record in page}.values())

    def _pages(self, first: str) -> Iterator[Any]:
        """Follow the `Link` header, and redirects, which a renamed repository answers with."""
        address = first
        for _ in range(limits.API_PAGES):
            answer = io.BytesIO()
            request = Request(address, JSON, self._token, self._needs_token)
            reply = download.download(request, Spool(answer, None, _ANSWER_BYTES), Reporter())
            with _understood():
                page = json.loads(answer.getvalue())
            yield page
            link = re.search(r'<([^<>]*)>;\s*rel="?next', reply.headers.get("Link", ""))
            if link is None:
                return
            # Only its query is taken, so that no reply can send the token to another host.
            address = f"{first.partition('?')[0]}?{link[1].partition('?')[2]}"
        raise Failure(f"its list passes the limit of {limits.API_PAGES} pages", retry=False)

    def _call(self, method: str, address: str, content: Content | None = None) -> Any:
        deadline = time.monotonic() + download.seconds_allowed(
            content.size if content else _ANSWER_BYTES
        )
        request = Request(address, JSON, self._token)
        with transport.send(method, request, content, deadline) as reply:
            answer = b""
            for piece in reply.body:
                answer += piece
                if len(answer) > _ANSWER_BYTES:
                    raise Failure("the server's answer is too long", retry=False)
        if reply.status // 100 != 2:
            raise refusals.failure_of_call(reply, answer)
        return json.loads(answer) if answer else None


def _as_json(values: Mapping[str, object]) -> Content:
    data = json.dumps(values).encode()
    return Content(JSON, len(data), [data])


@contextmanager
def _understood() -> Iterator[None]:
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Failure("the server's answer is not a forge's", retry=False, status=404) from None
