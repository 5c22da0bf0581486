"""How GitHub and Gitea differ, and which of them an address means."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any
from urllib.parse import quote

from strongroom.installer.sources.forges import servers
from strongroom.installer.sources.forges.client import Asset, Forge, ForgeRelease
from strongroom.installer.sources.forges.repositories import Repository
from strongroom.installer.sources.transport import Content, Failure
from strongroom.system import limits
from strongroom.system.errors import StrongroomError


class GitHub(Forge):
    title = "GitHub"
    chooses_latest = True
    largest_file = 2 * limits.GIB - 1

    def commit_of(self, tag: str) -> str | None:
        record = self._record_at(f"{self._api}/commits/tags/{quote(tag)}")
        return str(record.get("sha")) if isinstance(record, dict) else None

    def renames(self, name: str) -> bool:
        return re.fullmatch(r"[A-Za-z0-9_.+-]+", name) is None

    def _content_of(self, path: Path, pieces: Iterator[bytes]) -> Content:
        return Content("application/octet-stream", path.stat().st_size, pieces)

    def _asset_of(self, record: Any) -> Asset:
        kind, _, digest = (record.get("digest") or "").partition(":")
        return Asset(
            id=int(record["id"]),
            name=str(record["name"]),
            size=int(record["size"]),
            address=f"{self._releases}/assets/{record['id']}",
            sha256=digest if kind == "sha256" else None,
            # An upload that broke off leaves a "starter".
            is_whole=record.get("state", "uploaded") == "uploaded",
            url=str(record.get("browser_download_url", "")),
        )

    def attestations(self, sha256: str) -> list[Any]:
        address = f"{self._api}/attestations/sha256:{sha256}?per_page=30&predicate_type=provenance"
        try:
            page = next(self._pages(address))
        except Failure as failure:
            # There are none, or the token may not read them.
            if failure.status not in (403, 404):
                raise
            return []
        return list(page.get("attestations") or []) if isinstance(page, dict) else []

    def _api_of(self, release: ForgeRelease, asset: Asset) -> str:
        return asset.address

    def _own_notes(self, notes: str | None) -> dict[str, object]:
        return {"generate_release_notes": True} if notes is None else {}


class Gitea(Forge):
    title = "Gitea"
    chooses_latest = False
    largest_file = None

    def commit_of(self, tag: str) -> str | None:
        record = self._record_at(f"{self._api}/tags/{quote(tag)}")
        return str(record.get("commit", {}).get("sha")) if isinstance(record, dict) else None

    def renames(self, name: str) -> bool:
        return False

    def _content_of(self, path: Path, pieces: Iterator[bytes]) -> Content:
        """Send a form, which older servers need. The file's name is in the address."""
        boundary = os.urandom(16).hex()
        start = (
            f"--{boundary}\r\n"
            'Content-Disposition: form-data; name="attachment"; filename="file"\r\n'
            "Content-Type: application/octet-stream\r\n\r\n"
        ).encode()
        end = f"\r\n--{boundary}--\r\n".encode()
        size = len(start) + path.stat().st_size + len(end)
        return Content(
            f"multipart/form-data; boundary={boundary}", size, chain([start], pieces, [end])
        )

    def _api_of(self, release: ForgeRelease, asset: Asset) -> str:
        return f"{self._releases}/{release.id}/assets/{asset.id}"

    def _asset_of(self, record: Any) -> Asset:
        server = self.address.rsplit("/", 2)[0]
        address = f"{server}/attachments/{record['uuid']}"
        url = str(record["browser_download_url"])
        return Asset(int(record["id"]), str(record["name"]), int(record["size"]), address, url=url)


def forge_of(repository: Repository) -> Forge:
    """Return the forge to publish to. The user has just named it, so it gets their token."""
    server = repository.github
    variables = server.token_variables if server else servers.GITEA_TOKENS
    return _forge_with(repository, _token(repository, variables), needs_token=True)


def forge_for_reading(repository: Repository) -> Forge:
    """Return a client for reading. It has a token only if the user set one for that server."""
    server = repository.github
    token = server.token() if server else servers.gitea_token_for(repository.address)
    return _forge_with(repository, token, needs_token=False)


def _forge_with(repository: Repository, token: str | None, *, needs_token: bool) -> Forge:
    if server := repository.github:
        api = f"{server.api}/repos/{repository.name}"
        return GitHub(repository.address, api, token, needs_token=needs_token)
    api = f"{repository.server}/api/v1/repos/{repository.name}"
    return Gitea(repository.address, api, token, needs_token=needs_token)


def _token(repository: Repository, variables: tuple[str, ...]) -> str:
    if token := servers.token_in(variables):
        return token
    hint = f"Set {' or '.join(variables)} to one that may write to its releases."
    if variables == servers.GITEA_TOKENS:
        hint += " For GitHub Enterprise, set GH_HOST and GH_ENTERPRISE_TOKEN."
    raise StrongroomError("usage", f"There is no token for {repository.address}.", hint=hint)
