"""Checksum files: the `.sha256` that we write beside a file, and those that others write."""

import json
import re
from collections.abc import Iterator, Mapping

from strongroom.system.errors import StrongroomError

SUFFIX = ".sha256"
LIST = "SHA256SUMS"  # The one file that has the digests of a whole release.

_ALGORITHMS = {64: "sha256", 128: "sha512"}  # By the number of hexadecimal digits.
_DIGEST = re.compile(r"(?<![0-9A-Za-z])(?:[0-9a-fA-F]{128}|[0-9a-fA-F]{64})(?![0-9A-Za-z])")
# These give digests of the same lengths, and a line that holds one starts with its name.
_OTHER_ALGORITHM = re.compile(r"(?i)\s*\\?(blake|sha3-|keccak|sha-?512[/_-]256)[\w/-]*\s?\(")


def dump(sha256: str, name: str) -> bytes:
    """Return a sidecar in the one form that `sha256sum --check` and `shasum --check` both take."""
    return f"{sha256}  {name}\n".encode()


def in_sidecar(data: bytes, name: str) -> list[str]:
    """Return the digests that a file's own checksum file states.

    It may give a bare digest, or the name that the file had before it was uploaded.
    """
    return in_list(data, name) or [digest for _line, found in _lines(data) for digest in found]


def in_list(data: bytes, name: str) -> list[str]:
    """Return the digests on the lines that name a file, in whichever order and folder."""
    naming = re.compile(rf"""(^|[\s*(/\\"']){re.escape(name)}($|[\s):,"'])""")
    return [digest for line, found in _lines(data) if naming.search(line) for digest in found]


def _lines(data: bytes) -> Iterator[tuple[str, list[str]]]:
    # Windows' PowerShell writes UTF-16.
    for line in data.decode(json.detect_encoding(data), "replace").splitlines():
        found = _DIGEST.findall(line)
        if found and not line.lstrip().startswith("#") and not _OTHER_ALGORITHM.match(line):
            yield line, [digest.lower() for digest in found]


def algorithm_of(digest: str) -> str:
    return _ALGORITHMS[len(digest)]


def require_agreement(stated: list[str], actual: Mapping[str, str], name: str, file: str) -> None:
    """Require one of the digests that `file` states to be the real one, by any algorithm."""
    if set(stated) & set(actual.values()):
        return
    algorithm = algorithm_of(stated[0]) if stated else "sha256"
    if algorithm not in actual:
        algorithm = "sha256"
    title = algorithm.replace("sha", "SHA-")
    raise StrongroomError(
        "digest_mismatch",
        f"{name} does not match {file}.",
        expected=f"{title} {stated[0]}" if stated else f"a {title} in that file",
        found=f"{title} {actual[algorithm]}",
        hint="One of the two is damaged or out of date. Its publisher must upload both again.",
    )


def check(sidecar: bytes, name: str, sha256: str) -> None:
    """Require a file's `.sha256` to state this digest."""
    require_agreement(in_sidecar(sidecar, name), {"sha256": sha256}, name, name + SUFFIX)
