"""Check a download against its release's digests and signatures, and record which there were."""

import hashlib
import re
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.resolve import asset_names
from strongroom.installer.resolve.forge import ForgeIndex
from strongroom.installer.resolve.release_index import ReleaseFile
from strongroom.installer.sources.known.registry import source_at
from strongroom.lifecycle.upstream import sigstore_bundles
from strongroom.locks import checksums, minisign, upstream
from strongroom.locks.minisign import PublicKey
from strongroom.locks.upstream import PinRequest
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests

_SIDECAR = r"\.(sha(256|512)?(sum)?|checksum)(\.txt)?"
_LIST = re.compile(r"(check|sha(256|512)?)[-_.]?sums?|sha(256|512)|hashes|digests")
_LIST_ENDING = re.compile(r"(sums?(256|512)?|sha256|sha512|hashes|digests|\.txt|[-_][\w+]+)$")
_OTHER_ALGORITHM = re.compile(r"md5|sha-?1|sha3[-_]|blake|b[23]sum")
BUNDLE_ENDINGS = (".sigstore.json", ".sigstore", ".cosign.bundle", ".bundle")


class Download(NamedTuple):
    asset: ReleaseFile
    path: Path
    size: int
    sha256: str


class _Signable(NamedTuple):
    """The asset, or a checksum file that states it. A signature on either covers it."""

    name: str
    sha256: str
    content: Path | bytes


class ProvenanceChecker:
    """For one release. Each of its small files is fetched once."""

    def __init__(self, request: PinRequest, github: ForgeIndex | None, *, are_listed: bool) -> None:
        """`are_listed` says that the files beside an asset are known to be there."""
        self.warnings: list[str] = []
        self._wish = request
        self._github = github
        self._are_listed = are_listed
        self._fetched: dict[str, bytes | None] = {}

    def checks_of(self, download: Download) -> tuple[str, ...]:
        checks = []
        _require_as_listed(download)
        if download.asset.sha256:
            checks.append(upstream.API_DIGEST)
        stating = self._checksum_files(download)
        if stating:
            checks.append(upstream.CHECKSUMS)
        signables = [_Signable(download.asset.name, download.sha256, download.path), *stating]
        key = self._wish.upstream.key
        if key and self._has_minisign(minisign.public_key_of(key), download, signables):
            checks.append(upstream.MINISIGN)
        if self._github:
            checks += self._sigstore_checks(self._github, download, signables)
        return tuple(checks)

    def _checksum_files(self, download: Download) -> list[_Signable]:
        """Return those that state the asset. Every one of them must agree with it."""
        name = download.asset.name
        actual = {"sha256": download.sha256}
        stating = []
        for file in download.asset.neighbours:
            is_sidecar = re.fullmatch(f"(?i){re.escape(name)}{_SIDECAR}", file) is not None
            data = self._read(download, file) if is_sidecar or _may_list(file, name) else None
            if data is None:
                continue
            stated = (
                checksums.in_sidecar(data, name) if is_sidecar else checksums.in_list(data, name)
            )
            if not stated:
                continue
            if "sha512" not in actual and "sha512" in map(checksums.algorithm_of, stated):
                actual["sha512"] = _sha512_of(download.path)
            checksums.require_agreement(stated, actual, name, file)
            stating.append(_Signable(file, digests.sha256_of([data]), data))
        return stating

    def _has_minisign(self, key: PublicKey, download: Download, signables: list[_Signable]) -> bool:
        for name, _sha256, content in signables:
            signature = self._read(download, name + minisign.SUFFIX)
            if signature is None:
                continue
            if isinstance(content, bytes):
                minisign.verify(key, [content], signature, name)
            else:
                with content.open("rb") as file:
                    minisign.verify(key, digests.pieces_of(file), signature, name)
            return True
        if self._wish.key_is_given:
            raise StrongroomError(
                "signature_invalid",
                f"{download.asset.name} is not signed.",
                expected=f"a signature by key {key.id}, on it or on its checksum file",
                found=f"no {minisign.SUFFIX} file",
                hint="Ask its publisher for one, or leave --key out.",
            )
        return False  # The guard on lost provenance has the last word.

    def _sigstore_checks(
        self, github: ForgeIndex, download: Download, signables: list[_Signable]
    ) -> list[str]:
        beside = [
            (each, each.name + ending)
            for each in signables
            for ending in BUNDLE_ENDINGS
            if each.name + ending in download.asset.neighbours
        ]
        if not sigstore_bundles.can_check():
            pinned = {each for pin in self._wish.before.values() for each in pin.vouched_by}
            if pinned.intersection(upstream.SIGSTORE) and not self._wish.replace_publisher:
                raise sigstore_bundles.missing_extra(self._wish.name)
            if beside:
                self._warn(
                    f"Its Sigstore bundles were not checked, which needs {sigstore_bundles.EXTRA}. "
                    + sigstore_bundles.how_to_get_extra()
                )
            return []
        bundles = {
            upstream.ATTESTATION: [
                (download.asset.name, download.sha256, sigstore_bundles.of_attestation(record))
                for record in github.attestations(download.sha256)
            ],
            upstream.COSIGN: [
                (each.name, each.sha256, self._read(download, file) or b"") for each, file in beside
            ],
        }
        # The asset's address has the repository's present name, in its right case.
        repositories = [github.source, download.asset.url.partition("/releases/download/")[0]]
        return [kind for kind, found in bundles.items() if self._any_holds(found, repositories)]

    def _any_holds(self, bundles: list[tuple[str, str, bytes]], repositories: list[str]) -> bool:
        refusals = []
        for name, sha256, bundle in bundles:
            try:
                sigstore_bundles.verify(bundle, name, sha256, repositories)
            except sigstore_bundles.Unusable as reason:
                self._warn(f"A Sigstore bundle does not count, since {reason}.")
            except StrongroomError as refusal:
                if refusal.code == "publisher_changed" and self._wish.replace_publisher:
                    self._warn(
                        "A Sigstore bundle does not count, since another repository signed it."
                    )
                else:
                    refusals.append(refusal)
            else:
                return True
        if refusals:
            raise refusals[0]
        return False

    def _read(self, download: Download, name: str) -> bytes | None:
        address = download.asset.neighbours.get(name)
        if address is None:
            return None
        if address not in self._fetched:
            source = source_at(address)
            if self._are_listed:
                self._fetched[address] = source.read("digest_mismatch", limits.INDEX_BYTES)[0]
            else:
                self._fetched[address] = source.read_if_there("digest_mismatch", limits.INDEX_BYTES)
        return self._fetched[address]

    def _warn(self, text: str) -> None:
        warning = f"{self._wish.name}: {text}"
        if warning not in self.warnings:
            self.warnings.append(warning)


def _may_list(file: str, asset: str) -> bool:
    """Say whether a file may be a list of checksums that is meant for this asset among others."""
    lower = file.lower()
    if not (_LIST.search(lower) and _LIST_ENDING.search(lower)) or _OTHER_ALGORITHM.search(lower):
        return False
    # `demo-linux.sha256` is for the files whose names start so.
    if sidecar := re.fullmatch(f"(.+){_SIDECAR}", lower):
        owner = asset_names.parse(sidecar[1], "")
        is_for_one_platform = owner is None or owner.system or owner.architecture
        if is_for_one_platform and not _LIST.search(sidecar[1]):
            return asset.lower().startswith(sidecar[1])
    parsed = asset_names.parse(lower, "")
    return not (
        parsed and parsed.system and not lower.endswith(".txt")
    )  # A program of such a name.


def _require_as_listed(download: Download) -> None:
    asset = download.asset
    if asset.sha256 and asset.sha256.lower() != download.sha256:
        code, expected, found = (
            "digest_mismatch",
            f"SHA-256 {asset.sha256}",
            f"SHA-256 {download.sha256}",
        )
    elif asset.size and asset.size != download.size:
        code, expected, found = "size_mismatch", f"{asset.size:,} bytes", f"{download.size:,} bytes"
    else:
        return
    message = f"{asset.name} is not the file that its release lists."
    hint = "Its publisher may be replacing it. Try again later, or tell its publisher."
    raise StrongroomError(code, message, expected=expected, found=found, hint=hint)


def _sha512_of(path: Path) -> str:
    digest = hashlib.sha512()
    with path.open("rb") as file:
        for piece in digests.pieces_of(file):
            digest.update(piece)
    return digest.hexdigest()
