"""Python distributions, from their `.dist-info` folders."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from packageurl import PackageURL
from packaging.metadata import RawMetadata, parse_email
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from strongroom.sbom import parts
from strongroom.sbom.parts import Found, Part

_LONGEST_LICENSE_NAME = 80  # some put the whole text in that field


def find(files: Mapping[str, Path]) -> Found:
    """`files` maps slash-separated names to where their content is."""
    folders: dict[str, dict[str, Path]] = defaultdict(dict)
    for name in sorted(files):
        folder, separator, inner = name.partition(".dist-info/")
        if separator:
            folders[folder][inner] = files[name]
    described = [
        (parse_email(inner["METADATA"].read_bytes())[0], inner)
        for inner in folders.values()
        if "METADATA" in inner
    ]
    described = [
        (about, inner) for about, inner in described if about.get("name") and about.get("version")
    ]
    refs = {str(canonicalize_name(about["name"])): _purl(about) for about, _ in described}
    found = {_purl(about): _part(about, inner, refs) for about, inner in described}
    used = {ref for part in found.values() for ref in part.depends_on or ()}
    return Found(list(found.values()), [ref for ref in found if ref not in used])


def _purl(about: RawMetadata) -> str:
    return PackageURL("pypi", None, canonicalize_name(about["name"]), about["version"]).to_string()


def _part(about: RawMetadata, inner: dict[str, Path], refs: dict[str, str]) -> Part:
    needed = set()
    for line in about.get("requires_dist", []):
        with suppress(InvalidRequirement):
            needed.add(str(canonicalize_name(Requirement(line).name)))
    texts = [
        path
        for name, path in inner.items()
        if name.startswith("licenses/") or parts.is_license_file(name)
    ]
    return Part(
        ref=_purl(about),
        name=about["name"],
        version=about["version"],
        purl=_purl(about),
        licenses=_licenses(about),
        texts=tuple(map(parts.text_of, texts)),
        depends_on=tuple(sorted({refs[name] for name in needed & refs.keys()} - {_purl(about)})),
        source="dist-info",
    )


def _licenses(about: RawMetadata) -> tuple[str, ...]:
    stated = about.get("license_expression") or about.get("license", "").strip()
    if (
        stated not in ("", "UNKNOWN")
        and len(stated) <= _LONGEST_LICENSE_NAME
        and "\n" not in stated
    ):
        return (stated,)
    classifiers = [line for line in about.get("classifiers", []) if line.startswith("License ::")]
    return tuple(line.rpartition(" :: ")[2] for line in classifiers)
