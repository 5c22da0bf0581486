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
from strongroom.locks import index, metadata
from strongroom.system import limits
from strongroom.system.filesystem import digests, trees
from strongroom.system.report import Advance, Reporter, counted

_ANSWER_BYTES = 64 * limits.MIB
_NO_SUCH_RECORD = (404, 422)  # GitHub gives the second for a name that is no commit.


class ForgeRelease(NamedTuple):
    id: int
    tag: str
    is_draft: bool
    is_pre_release: bool
    page: str
    upload_url: str
    notes: str
    is_immutable: bool  # GitHub can freeze a release's files when it goes public.
    history_order: int  # Higher for a history that was uploaded later, and 0 without one.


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
    largest_file: int | None  # In bytes. None where the server's owner sets it.

    def __init__(self, address: str, api: str, token: str | None, *, needs_token: bool) -> None:
        self.address = address  # Of its web page.
        self._api = api
        self._releases = f"{api}/releases"
        self.token = token
        self._needs_token = needs_token
        self._known_digests: dict[int, str] = {}  # By the asset's id.

    @abstractmethod
    def renames(self, name: str) -> bool:
        """Say whether a file would be served under another name."""

    @abstractmethod
    def _content_of(self, path: Path, pieces: Iterator[bytes]) -> Content: ...

    @abstractmethod
    def _api_of(self, release: ForgeRelease, asset: Asset) -> str: ...

    @abstractmethod
    def _asset_of(self, record: Any) -> Asset: ...

    @abstractmethod
    def commit_of(self, tag: str) -> str | None:
        """Return the commit that a tag names, or None if the repository has no such tag."""

    def has_commit(self, commit: str) -> bool:
        return self._record_at(f"{self._api}/git/commits/{commit}") is not None

    def is_private(self) -> bool:
        with _understood():
            return bool(self._call("GET", self._api).get("private"))

    def releases(self) -> list[ForgeRelease]:
        """List them all, since GitHub does not find a draft by its tag."""
        with _understood():
            return [self._release_of(record) for record in self._listed(self._releases)]

    def public_releases(self) -> Iterator[PublicRelease]:
        """Yield them from the newest. A page is asked for only once it is needed."""
        for page in self._pages(f"{self._releases}?per_page=100&limit=100"):
            with _understood():
                found = [self._public_release_of(each) for each in page if not each.get("draft")]
            yield from found

    def public_release(self, tag: str | None) -> PublicRelease | None:
        """Return the release with this tag, or the latest one if there is no tag."""
        path = f"tags/{quote(tag, safe='')}" if tag else "latest"
        record = self._record_at(f"{self._releases}/{path}")
        with _understood():
            is_public = record is not None and not record.get("draft")
            return self._public_release_of(record) if is_public else None

    def download_by_name(self, tag: str | None, name: str, spool: Spool, reporter: Reporter) -> str:
        """Download a file of a release through the API, and return the release's tag."""
        release = self.public_release(tag)
        asset = (
            next((each for each in release.assets if each.name == name), None) if release else None
        )
        if release is None or asset is None:
            raise Failure(
                "there is no such release, or no such file in it", retry=False, status=404
            )
        self._download(asset, spool, reporter)
        return release.tag

    def _download(self, asset: Asset, spool: Spool, reporter: Reporter) -> None:
        request = Request(asset.address, "application/octet-stream", self.token, self._needs_token)
        download.download(request, spool, reporter)

    def attestations(self, sha256: str) -> list[Any]:
        """List the records of a file's build provenance, on a forge that keeps such."""
        return []

    def create_draft(
        self, tag: str, title: str, notes: str | None, is_pre_release: bool, more: str = ""
    ) -> ForgeRelease:
        """Make a draft whose page has `notes`, or else the forge's own, and also `more`."""
        wanted = {"tag_name": tag, "name": title, "draft": True, "prerelease": is_pre_release}
        wanted["body"] = "\n\n".join(filter(None, [notes and notes.rstrip(), more]))
        with _understood():
            answer = self._call("POST", self._releases, _as_json(wanted | self._own_notes(notes)))
            return self._release_of(answer)

    def make_public(
        self, release: ForgeRelease, is_pre_release: bool, is_latest: bool, commit: str | None
    ) -> None:
        """Publish a release. If its tag does not exist yet, the tag is created at `commit`."""
        wanted: dict[str, object] = {"draft": False, "prerelease": is_pre_release}
        if commit and release.is_draft:
            wanted["target_commitish"] = commit
        if self.chooses_latest:
            wanted["make_latest"] = "true" if is_latest else "false"
        self._edit(release, wanted)

    def set_notes(self, release: ForgeRelease, notes: str) -> None:
        self._edit(release, {"body": notes})

    def delete_draft(self, release: ForgeRelease) -> None:
        """Delete a draft, unless it is gone already."""
        try:
            self._call("DELETE", f"{self._releases}/{release.id}")
        except Failure as failure:
            if failure.status != 404:
                raise

    def _edit(self, release: ForgeRelease, values: Mapping[str, object]) -> None:
        if release.is_draft:  # Without the tag, GitHub would take it from a draft.
            values = {"tag_name": release.tag, **values}
        with _understood():
            self._call("PATCH", f"{self._releases}/{release.id}", _as_json(values))

    def assets(self, release: ForgeRelease) -> list[Asset]:
        with _understood():
            records = self._listed(f"{self._releases}/{release.id}/assets")
            return [self._asset_of(record) for record in records]

    def upload(self, release: ForgeRelease, name: str, path: Path, advance: Advance) -> Asset:
        address = f"{release.upload_url}?name={quote(name, safe='')}"
        with path.open("rb") as file, _understood():
            content = self._content_of(path, counted(digests.pieces_of(file), advance))
            asset = self._asset_of(self._call("POST", address, content))
        # This spares downloading it for the next comparison. The last audit reads what is served.
        self._known_digests[asset.id] = digests.sha256_of_file(str(path))
        return asset

    def rename(self, release: ForgeRelease, asset: Asset, name: str) -> None:
        with _understood():
            self._call("PATCH", self._api_of(release, asset), _as_json({"name": name}))

    def delete(self, release: ForgeRelease, asset: Asset) -> None:
        with _understood():
            self._call("DELETE", self._api_of(release, asset))

    def latest(self) -> ForgeRelease | None:
        record = self._record_at(f"{self._releases}/latest")
        with _understood():
            return self._release_of(record) if record else None

    def sha256_of(self, asset: Asset) -> str:
        if known := asset.sha256 or self._known_digests.get(asset.id):
            return known
        with trees.scratch_folder() as scratch, Path(scratch, "asset").open("w+b") as file:
            spool = Spool(file, None)
            self._download(asset, spool, Reporter())
        self._known_digests[asset.id] = spool.sha256
        return spool.sha256

    def _record_at(self, address: str) -> Any:
        """Return what the API has at an address, or None if it has nothing there."""
        try:
            return next(self._pages(address))
        except Failure as failure:
            if failure.status not in _NO_SUCH_RECORD:
                raise
            return None

    def _own_notes(self, notes: str | None) -> dict[str, object]:
        """Return what asks the forge to write notes itself, where the publisher has none."""
        return {}

    def _release_of(self, record: Any) -> ForgeRelease:
        own_uploads = f"{self._releases}/{record['id']}/assets"
        assets = record.get("assets") or []
        ids = {each["name"].removeprefix(metadata.NEXT): int(each["id"]) for each in assets}
        # A forge numbers its files as they arrive. A change of keys leaves the index as it is.
        history_order = max(ids.get(index.FILE_NAME, 0), ids.get(metadata.TIMESTAMP, 0))
        return ForgeRelease(
            id=int(record["id"]),
            tag=str(record["tag_name"]),
            is_draft=bool(record["draft"]),
            is_pre_release=bool(record["prerelease"]),
            page=str(record["html_url"]),
            upload_url=(record.get("upload_url") or own_uploads).partition("{")[0],
            notes=str(record.get("body") or ""),
            is_immutable=bool(record.get("immutable")) and not record["draft"],
            history_order=history_order if index.FILE_NAME in ids else 0,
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
        """Return the records on all pages, once each. One may move to the next page meanwhile."""
        pages = self._pages(f"{address}?per_page=100&limit=100")
        return list({record["id"]: record for page in pages for record in page}.values())

    def _pages(self, first: str) -> Iterator[Any]:
        """Follow the `Link` header, and redirects, which a renamed repository answers with."""
        address = first
        for _ in range(limits.API_PAGES):
            answer = io.BytesIO()
            request = Request(address, JSON, self.token, self._needs_token)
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
        request = Request(address, JSON, self.token)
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
