"""Rust crates, from the data that cargo-auditable puts in a binary, or from `Cargo.lock`."""

import json
import os
import re
import zlib
from collections import defaultdict
from pathlib import Path

import tomli
from packageurl import PackageURL

from strongroom.sbom import parts
from strongroom.sbom.check import BadSbom, Object
from strongroom.sbom.parts import Found, Part
from strongroom.system import limits

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, zlib.error)


def from_auditable(section: bytes) -> Found:
    """Read the crates from the executable's cargo-auditable section."""
    try:
        text = zlib.decompressobj().decompress(section, limits.SBOM_BYTES)
        packages = json.loads(text)["packages"]
        crates = _with_unique_refs([_crate(package, "cargo-auditable") for package in packages])
        edges = [
            [crates[index].ref for index in package.get("dependencies", [])] for package in packages
        ]
        roots = [
            crate.ref
            for crate, package in zip(crates, packages, strict=True)
            if package.get("root")
        ]
        return _reachable_from(roots, crates, edges)
    except _MALFORMED as error:
        raise BadSbom(f"the executable's cargo-auditable data is damaged ({error!r})") from None


def from_lock(data: bytes, app: str) -> Found:
    """Read the crates from a `Cargo.lock`.

    A lock also lists crates for tests and for other platforms, so this may name too many.
    """
    try:
        packages = tomli.loads(data.decode("utf-8-sig"))["package"]
        crates = _with_unique_refs([_crate(package, "Cargo.lock") for package in packages])
        refs = _refs_by_spelling(crates, packages)
        edges = [[refs[name] for name in package.get("dependencies", [])] for package in packages]
        local = [
            crate
            for crate, package in zip(crates, packages, strict=True)
            if "source" not in package
        ]
        roots = [crate.ref for crate in local if crate.name == app]
        if not roots:
            used = {ref for listed in edges for ref in listed}
            roots = [crate.ref for crate in local if crate.ref not in used]
        return _reachable_from(roots, crates, edges)
    except _MALFORMED as error:
        raise BadSbom(f"it is not a lock that Cargo wrote ({error!r})") from None


def _refs_by_spelling(crates: list[Part], packages: list[Object]) -> dict[str, str]:
    """Map each way in which a lock can name a dependency to that crate's ref.

    Cargo writes "name", "name version" or "name version (source)": the shortest that is unique.
    """
    refs: dict[str, str] = {}
    for crate, package in zip(crates, packages, strict=True):
        source = package.get("source", "").partition("#")[0]
        refs[crate.name] = crate.ref
        refs[f"{crate.title} ({source})"] = crate.ref
        if not source or crate.title not in refs:
            refs[crate.title] = crate.ref
    return refs


def _crate(package: Object, source: str) -> Part:
    checksum = package.get("checksum")
    purl = PackageURL("cargo", None, package["name"], package["version"]).to_string()
    return Part(
        ref=purl,
        name=package["name"],
        version=package["version"],
        purl=purl,
        sha256=checksum if checksum and re.fullmatch("[0-9a-f]{64}", checksum) else None,
        is_shipped=package.get("kind") != "build",
        source=source,
    )


def _with_unique_refs(crates: list[Part]) -> list[Part]:
    """Number the refs that repeat, since one version of a crate can come from two sources."""
    seen: dict[str, int] = defaultdict(int)
    distinct = []
    for crate in crates:
        seen[crate.ref] += 1
        if seen[crate.ref] > 1:
            crate = crate._replace(ref=f"{crate.ref}#{seen[crate.ref]}")
        distinct.append(crate)
    return distinct


def _reachable_from(roots: list[str], crates: list[Part], edges: list[list[str]]) -> Found:
    """Return the crates that the roots depend on, directly or not. The roots are the app."""
    own = set(roots)
    graph = {
        crate.ref: [ref for ref in listed if ref not in own]
        for crate, listed in zip(crates, edges, strict=True)
    }
    direct = sorted({ref for root in roots for ref in graph[root]}) if roots else list(graph)
    reached, pending = set(direct), list(direct)
    while pending:
        new = set(graph[pending.pop()]) - reached
        reached |= new
        pending += new
    return Found(
        [
            crate._replace(depends_on=tuple(graph[crate.ref]))
            for crate in crates
            if crate.ref in reached
        ],
        direct,
    )


def with_licenses(found: list[Part], project: Path) -> list[Part]:
    """Add licences from the crates' sources, where `cargo vendor` or a build left them."""
    cache = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo", "registry/src")
    source_folders = [project / "vendor", *sorted(cache.glob("*"))]
    return [
        _licensed(part, source_folders) if (part.purl or "").startswith("pkg:cargo/") else part
        for part in found
    ]


def _licensed(crate: Part, source_folders: list[Path]) -> Part:
    if not re.fullmatch(r"[\w-]+ [\w.+-]+", crate.title):
        return crate
    names = (f"{crate.name}-{crate.version}", crate.name)
    folders = [parent / name for parent in source_folders for name in names]
    for folder in folders:
        try:
            package = tomli.loads(parts.text_of(folder / "Cargo.toml"))["package"]
        except (OSError, ValueError, KeyError, RecursionError):
            continue
        if package.get("version") == crate.version:
            stated: tuple[str, ...] = ()
            if "license" in package:
                # Cargo once wrote "MIT/Apache-2.0" for a choice.
                stated = (re.sub(r"\s*/\s*", " OR ", str(package["license"])),)
            texts = tuple(map(parts.text_of, parts.license_files(folder)))
            return crate._replace(licenses=crate.licenses or stated, texts=crate.texts or texts)
    return crate
