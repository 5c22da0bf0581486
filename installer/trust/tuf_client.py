"""Have python-tuf verify a site's metadata. This only feeds it, and words its refusals."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timezone
from itertools import pairwise
from pathlib import Path

from securesystemslib.exceptions import UnverifiedSignatureError
from securesystemslib.signer import Key
from tuf.api import exceptions
from tuf.api.metadata import Metadata as Envelope
from tuf.api.metadata import Root, TargetFile
from tuf.ngclient import FetcherInterface, Updater

from strongroom.installer.sources.source import Source
from strongroom.locks import index, metadata, minisign
from strongroom.locks.metadata import Metadata
from strongroom.locks.minisign import PublicKey
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, trees

_BASE = "site:/"  # The fetcher has the real address, which may hold a query or be a path.
_ROLES = ("timestamp", "snapshot", "targets")
_START_AFRESH = (
    "If the publisher confirms that this is intended, add --key KEY --replace-publisher."
)


class Dropped(StrongroomError):
    """The site has no metadata."""


class _Fetcher(FetcherInterface):
    def __init__(self, site: Source, fetched: dict[str, bytes | None]) -> None:
        self._site = site
        self._fetched = fetched
        self.last = ""  # The file that was asked for last, and so the one that any refusal is of.

    def read(self, name: str, limit: int = limits.DOCUMENT_BYTES) -> bytes | None:
        if name not in self._fetched:
            self._fetched[name] = self._site.child(name).read_if_there("signature_invalid", limit)
        return self._fetched[name]

    def download_bytes(self, url: str, max_length: int) -> bytes:
        name = self.last = url.removeprefix(_BASE)
        data = self.read(name, max_length)
        if data is None and name == metadata.TIMESTAMP:
            data = self.read(metadata.NEXT + name, max_length)
        # Some sites answer with a page of their own for whatever they lack.
        if data is None or data.lstrip().startswith(b"<"):
            raise exceptions.DownloadHTTPError(name, 404)
        return data

    def _fetch(self, url: str) -> Iterator[bytes]:
        yield self.download_bytes(url, limits.INDEX_BYTES)


def start(
    site: Source, key: PublicKey, first_root: bytes, *, any_age: bool = False
) -> Metadata | None:
    """Trust the last root that the key signed. Return None if the site has no metadata of its.

    With `any_age` nothing counts as expired, for the publisher who comes to renew it.
    """
    fetcher = _Fetcher(site, {metadata.root_name(1): first_root})
    roots = []
    for version in range(1, limits.ROOTS + 1):
        data = fetcher.read(metadata.root_name(version))
        root = _parsed_root(data) if data else None
        if data is None or root is None:
            break
        roots.append((data, root))
    while roots and not _is_signed_by(roots[-1][1], key):
        roots.pop()
    if not roots:
        return None
    former = _former_keys([root for _data, root in roots])
    with suppress(Dropped):
        return _refresh(site, fetcher, roots[-1][0], (*former, key), None, any_age)
    return None


def _former_keys(roots: "list[Envelope[Root]]") -> list[PublicKey]:
    """List the keys that led to the last root, so that a newcomer too knows them as given up."""
    keys: list[PublicKey] = []
    for earlier, later in reversed(list(pairwise(roots))):
        try:
            earlier.signed.verify_delegate("root", later.signed_bytes, later.signatures)
            pair = [_key_for(earlier.signed, role) for role in ("root", "targets")]
        except (exceptions.RepositoryError, LookupError, StrongroomError):
            break
        keys = [key for key in pair if _is_signed_by(earlier, key)] + keys
    return list(dict.fromkeys(keys))


def refresh(site: Source, known: Metadata) -> Metadata:
    """Go on from what was verified before, so that nothing older is taken."""
    return _refresh(site, _Fetcher(site, {}), known.root.encode(), known.keys, known, False)


def keys_of(root: bytes) -> tuple[PublicKey, PublicKey] | None:
    """Return the key that a root gives its own role, and its release key. Nothing is verified."""
    parsed = _parsed_root(root)
    try:
        return (
            (_key_for(parsed.signed, "root"), _key_for(parsed.signed, "targets"))
            if parsed
            else None
        )
    except (LookupError, StrongroomError):
        return None


def expiry_of(verified: Metadata) -> datetime:
    return Envelope.from_bytes(verified.timestamp.encode()).signed.expires


def _refresh(
    site: Source,
    fetcher: _Fetcher,
    root: bytes,
    keys: tuple[PublicKey, ...],
    known: Metadata | None,
    any_age: bool,
) -> Metadata:
    # python-tuf's folder is not safe for two processes or a kill, so each run gets a new one.
    with trees.scratch_folder() as scratch:
        folder = Path(scratch)
        for role in _ROLES if known else ():
            (folder / f"{role}.json").write_bytes(getattr(known, role).encode())
        try:
            updater = Updater(scratch, _BASE, fetcher=fetcher, bootstrap=root)
            if any_age:  # python-tuf has no public way to set its clock.
                updater._trusted_set.reference_time = datetime.min.replace(tzinfo=timezone.utc)
            updater.refresh()
            listed = _read_index(fetcher, updater.get_targetinfo(index.FILE_NAME), known)
            names = sorted(os.listdir(folder / "root_history"), key=lambda name: (len(name), name))
            roots = [(folder / "root_history" / name).read_bytes() for name in names]
            texts = [(folder / f"{role}.json").read_bytes().decode() for role in _ROLES]
            return Metadata(
                _succession(keys, roots[1:] if known else roots),
                roots[-1].decode(),
                texts[0],
                texts[1],
                texts[2],
                (_version_of(roots[-1].decode()), _version_of(texts[0])),
                listed,
            )
        except (exceptions.RepositoryError, exceptions.DownloadError, UnicodeError) as error:
            raise _refusal(site, fetcher.last, error) from None


def _read_index(fetcher: _Fetcher, target: TargetFile | None, known: Metadata | None) -> bytes:
    if target is None or "sha256" not in target.hashes or target.length > limits.INDEX_BYTES:
        raise exceptions.RepositoryError("it lists no index")
    if known and digests.sha256_of([known.index]) == target.hashes["sha256"]:
        return known.index
    data = fetcher.download_bytes(metadata.index_name(target.hashes["sha256"]), target.length)
    target.verify_length_and_hashes(data)
    return data


def _succession(keys: tuple[PublicKey, ...], roots: list[bytes]) -> tuple[PublicKey, ...]:
    """List the publisher's keys in order. Each must have signed the root that names it."""
    for root in roots:
        pair = keys_of(root)
        parsed = Envelope[Root].from_bytes(root)  # python-tuf has parsed these bytes before.
        if not (pair and all(_is_signed_by(parsed, key) for key in set(pair))):
            raise exceptions.RepositoryError("a root names a key that has not signed it")
        keys = (*(key for key in keys if key not in pair), *dict.fromkeys(pair))
    return keys


def _version_of(text: str) -> int:
    return int(json.loads(text)["signed"]["version"])


def _parsed_root(data: bytes) -> "Envelope[Root] | None":
    try:
        parsed = Envelope[Root].from_bytes(data)
    except exceptions.RepositoryError:
        return None
    return parsed if isinstance(parsed.signed, Root) else None


def _key_for(root: Root, role: str) -> PublicKey:
    key = root.keys[root.roles[role].keyids[0]]
    public = minisign.public_key_of(str(key.unrecognized_fields[metadata.KEY_FIELD]))
    if not _is_same(key, public):
        raise LookupError(role)
    return public


def _is_same(key: Key, public: PublicKey) -> bool:
    return key.scheme == "ed25519" and key.keyval.get("public") == public.key.hex()


def _is_signed_by(root: "Envelope[Root]", public: PublicKey) -> bool:
    for key in root.signed.keys.values():
        if _is_same(key, public) and key.keyid in root.signatures:
            with suppress(UnverifiedSignatureError):
                key.verify_signature(root.signatures[key.keyid], root.signed_bytes)
                return True
    return False


def _refusal(site: Source, name: str, error: Exception) -> StrongroomError:
    if isinstance(error, exceptions.ExpiredMetadataError):
        return StrongroomError(
            "metadata_expired",
            f"What {site.shown} offers has expired, so newer releases may be held back from you.",
            found=f"by this machine's clock it is {datetime.now(timezone.utc):%Y-%m-%d %H:%M} UTC",
            hint="If that time is wrong, set the clock. If not, the publisher must renew the site.",
        )
    if isinstance(error, exceptions.DownloadHTTPError) and name == metadata.TIMESTAMP:
        message = f"{site.shown} has no signed metadata, though this app's site had."
        return Dropped("signature_invalid", message, hint=_START_AFRESH)
    if isinstance(error, exceptions.BadVersionNumberError) and name == metadata.TIMESTAMP:
        return StrongroomError(
            "metadata_replayed",
            f"{site.shown} offers an older state than one that you have seen.",
            hint=f"A mirror or a cache may lag, so try again later. {_START_AFRESH}",
        )
    if isinstance(error, exceptions.DownloadHTTPError):
        found = "no such file"
    elif isinstance(error, exceptions.UnsignedMetadataError):
        found = "a signature by a key that is not, or is no longer, the publisher's"
    else:
        found = str(error)[:200]
    return StrongroomError(
        "signature_invalid",
        f"{name} at {site.shown} does not match what the pinned key has signed.",
        found=found,
        hint=f"An upload may be under way, so try again later. {_START_AFRESH}",
    )
