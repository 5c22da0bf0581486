"""Add a core's SBOM, notices and licences to its contents."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from strongroom.release.recipes.binaries import Binary
from strongroom.release.recipes.inputs import Inputs
from strongroom.release.recipes.recipe import Recipe
from strongroom.release.recipes.targets import Target
from strongroom.sbom import cargo, check, distributions, document, go, notices, npm, parts, supplied
from strongroom.sbom.check import BadSbom
from strongroom.sbom.parts import Found, Part, Supplied
from strongroom.system import limits
from strongroom.system.filesystem import digests


def add_evidence(
    recipe: Recipe,
    target: Target,
    contents: Inputs,
    executable: str,
    binary: Binary,
) -> tuple[list[tuple[str, str]], list[str]]:
    """Return the kind and the name of each piece of evidence, and warnings of what is missing."""
    with contents.files[executable].open("rb") as file:
        sha256 = digests.sha256_of(digests.pieces_of(file))
    key = f"platforms.{target.platform}.sbom"
    with _blaming(recipe, key, target.sbom):
        theirs = supplied.read(_read(Path(target.sbom)), sha256) if target.sbom else None
    found = _discover(recipe, target, contents, executable, binary, theirs)
    their_parts = []
    if theirs:
        their_parts = supplied.with_licenses_from(found, theirs)
        found = supplied.without_listed(found, theirs)
    with _blaming(recipe, key, target.sbom):
        subject = document.Subject(
            recipe.name, recipe.version, target.platform, sha256, recipe.license
        )
        sbom = document.write(subject, found, theirs)
        check.parse_checked(_within_limit(sbom))
    everything = found.parts + cargo.with_licenses(their_parts, recipe.path.parent)
    licenses = _add_licenses(recipe, contents, executable)
    warnings = notices.gaps(everything)
    if found.unreadable:
        damaged = notices.short_list(list(found.unreadable))
        warnings.append(f"The SBOM lacks what these files state, as they are damaged: {damaged}.")
    if not licenses:
        warnings.append(f"No licence file was found for {recipe.name} itself.")
    notice_text = notices.write(f"{recipe.name} {recipe.version}", everything)
    evidence = [
        ("sbom", contents.add_generated(f"sbom/{recipe.name}.cdx.json", sbom)),
        ("notices", contents.add_generated(notices.FILE_NAME, notice_text)),
        *(("license", name) for name in licenses),
    ]
    return evidence, warnings


def _discover(
    recipe: Recipe,
    target: Target,
    contents: Inputs,
    executable: str,
    binary: Binary,
    theirs: Supplied | None,
) -> Found:
    """Find the parts of a core. Crates are not looked for if the publisher's own SBOM has any."""
    their_purls = [part.purl or "" for part in theirs.parts] if theirs else []
    has_crates = any(purl.startswith("pkg:cargo/") for purl in their_purls)
    crates = Found([], []) if has_crates else _crates(recipe, target, binary)
    shipped = {name.rpartition("/")[2] for name in contents.files}
    linked = [
        Part(f"linked:{name}", name, is_shipped=name in shipped, source="linked library")
        for name in sorted(set(binary.libraries))
    ]
    findings = [
        crates._replace(parts=cargo.with_licenses(crates.parts, recipe.path.parent)),
        distributions.find(contents.files),
        go.find(contents.files, executable, recipe.path.parent),
        npm.find(contents.files, executable),
        Found(linked, [part.ref for part in linked]),
    ]
    return Found(
        [part for found in findings for part in found.parts],
        [ref for found in findings for ref in found.direct],
        tuple(name for found in findings for name in found.unreadable),
    )


def _crates(recipe: Recipe, target: Target, binary: Binary) -> Found:
    if binary.auditable:  # It lists exactly what was built, so it beats Cargo.lock.
        with _blaming(recipe, f"platforms.{target.platform}.executable", target.source):
            return cargo.from_auditable(binary.auditable)
    path = recipe.path.parent / (recipe.cargo_lock or "Cargo.lock")
    if not recipe.cargo_lock and not path.is_file():
        return Found([], [])
    with _blaming(recipe, "cargo_lock", path):
        return cargo.from_lock(_read(path), recipe.name)


def _add_licenses(recipe: Recipe, contents: Inputs, executable: str) -> list[str]:
    own_folders = ("", npm.package_holding(executable))
    inside = []
    for name in sorted(contents.files):
        folder, _, file_name = name.rpartition("/")
        if folder in own_folders and parts.is_license_file(file_name) and name != executable:
            inside.append(name)
    beside = [path for path in parts.license_files(recipe.path.parent) if path.name not in inside]
    named = [recipe.path.parent / name for name in recipe.licenses]
    added = []
    for path in dict.fromkeys(beside + named):
        with _blaming(recipe, "licenses", path):
            added.append(contents.add_generated(f"licenses/{path.name}", _read(path)))
    return inside + added


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise BadSbom("there is no such file")
    with path.open("rb") as file:
        return _within_limit(file.read(min(path.stat().st_size, limits.SBOM_BYTES) + 1))


def _within_limit(data: bytes) -> bytes:
    if len(data) > limits.SBOM_BYTES:
        raise BadSbom(f"it is past the limit of {limits.describe_size(limits.SBOM_BYTES)}")
    return data


@contextmanager
def _blaming(recipe: Recipe, key: str, file: object) -> Iterator[None]:
    try:
        yield
    except BadSbom as problem:
        hint = "Fix that file, or the recipe's path to it."
        raise recipe.error(key, "cannot be used", found=f"{file}: {problem}", hint=hint) from None
