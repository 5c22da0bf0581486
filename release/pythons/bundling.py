"""Turn each Python that a platform's table names into an archive beside its core."""

import posixpath
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import strongroom
from strongroom.installer.chain import pythons
from strongroom.installer.installed.runtimes import bundled_pythons
from strongroom.installer.installed.runtimes.bundled_pythons import Description
from strongroom.locks import platforms, urls, versions
from strongroom.locks.lock import Lock
from strongroom.release.cores import building, portability
from strongroom.release.projects import conda
from strongroom.release.projects.shared import Shared
from strongroom.release.pythons import (
    archives,
    elf,
    installation,
    licensing,
    mach_o,
    pruning,
    system_paths,
)
from strongroom.release.pythons.installation import Installation
from strongroom.release.recipes import binaries, inputs
from strongroom.release.recipes.inputs import BadInput, Inputs
from strongroom.release.recipes.recipe import Recipe
from strongroom.release.recipes.targets import Target
from strongroom.sbom import notices
from strongroom.system import program_headers
from strongroom.system.filesystem import digests, files, records, trees
from strongroom.system.report import Reporter

# This is CPython's own default. Conda's leads into the publisher's folder.
_SYSTEM_TIME_ZONES = b"""
build_time_vars["TZPATH"] = (
    "/usr/share/zoneinfo:/usr/lib/zoneinfo:/usr/share/lib/zoneinfo:/etc/zoneinfo"
)
"""
_HINT = (
    'Write python = { version = "3.13" }. Or name a relocatable CPython for that platform: a conda '
    "environment, or an install_only archive of python-build-standalone."
)
_SAME_VERSION = "Bundle a Python in that range, or build the core with the one that you bundle."


class _WrongVersion(BadInput):
    pass


def write(
    recipe: Recipe, target: Target, lock: Lock, folder: Path, shared: Shared, reporter: Reporter
) -> list[str]:
    """Write the archives into `folder`, and return any warnings."""
    key = f"platforms.{target.platform}.python"
    if target.python_version:
        with _blaming(recipe, key, f"conda-forge's Python {target.python_version}"):
            return _write_pinned(shared.packages_of_python(target), lock, folder, reporter)
    warnings = []
    for given in target.pythons:
        given = given._replace(source=recipe.filled(given.source, target.platform))
        with trees.scratch_folder(str(folder)) as got:
            source = building.fetch(recipe, key, given, got, reporter)
            with _blaming(
                recipe, key, urls.shown(given.source) if urls.is_url(given.source) else source
            ):
                warnings += _write_from(source, lock, folder, reporter)
    return warnings


@contextmanager
def _blaming(recipe: Recipe, key: str, shown: object) -> Iterator[None]:
    try:
        yield
    except BadInput as problem:
        hint = _SAME_VERSION if isinstance(problem, _WrongVersion) else _HINT
        raise recipe.error(
            key, "cannot be bundled", found=f"{shown}: {problem}", hint=hint
        ) from None


def _write_from(source: Path, lock: Lock, folder: Path, reporter: Reporter) -> list[str]:
    with trees.scratch_folder(str(folder)) as scratch:
        python = installation.recognise(_gather(source, Path(scratch)))
        _require_fit(python.version, python.platforms[0], lock)
        reporter.note(f"Packing Python {python.version} for {python.platforms[0]}")
        return _write_one(python, lock, folder)


def _write_pinned(
    packages: list[conda.Package], lock: Lock, folder: Path, reporter: Reporter
) -> list[str]:
    """Write the archive of a pinned Python. One that this Strongroom has made before is reused."""
    kind = "whole" if pythons.is_needed(lock) else "pruned"
    cached = conda.cache_of(packages) / f"{kind}-{_digest_of_own_code()[:16]}"
    path = folder / archives.file_name(lock, lock.platform)
    if about := records.read(f"{cached}.json", 1):
        _require_fit(about["version"], lock.platform, lock)
        with suppress(FileNotFoundError):
            shutil.copyfile(cached, path)
            if digests.sha256_of_file(str(path)) == about["sha256"]:
                archives.write_checksum(path)
                return [each.replace(about["name"], path.name) for each in about["warnings"]]
            path.unlink()
    warnings = _write_from(conda.obtain(packages, lock.platform, reporter), lock, folder, reporter)
    (made,) = archives.beside(folder, lock)
    files.write_atomic(str(cached), content := path.read_bytes())
    about = {"version": made.description.version, "sha256": digests.sha256_of([content])}
    records.write(f"{cached}.json", {"format": 1, **about, "name": path.name, "warnings": warnings})
    return warnings


def _digest_of_own_code() -> str:
    """Tell apart the Strongrooms that might pack a Python differently, even under one version."""
    modules = sorted(Path(__file__).parent.glob("*.py"))
    return digests.sha256_of([strongroom.__version__.encode(), *map(Path.read_bytes, modules)])


def _gather(source: Path, scratch: Path) -> Inputs:
    # Linux has the laxest rules for names, and what would break another's is left out later.
    contents = Inputs(scratch, "linux")
    inputs.gather(contents, source, None, None)
    return contents.without_top_folder()


def _require_fit(version: str, platform: str, lock: Lock) -> None:
    # A static core runs under either libc, so it may come with a Python for each.
    if lock.platform.removesuffix("-musl") not in (platform.removesuffix("-musl"), platforms.ANY):
        raise BadInput(f"it is for {platform}")
    if platform.startswith("windows") and not lock.suits_windows:
        raise BadInput("it is for Windows, where the core cannot start")
    if not versions.is_within(version, lock.requires.python or "*"):
        raise _WrongVersion(f"it is Python {version}, and the core needs {lock.requires.python}")


def _write_one(python: Installation, lock: Lock, folder: Path) -> list[str]:
    path = folder / archives.file_name(lock, python.platforms[0])
    if path.exists():
        raise BadInput(f"it is the second Python for {python.platforms[0]}")
    is_whole = pythons.is_needed(lock)
    kept = pruning.needed_files(python, is_whole=is_whole)
    members = {_name_in_archive(python, name): _content_of(python, name) for name in kept}
    parts = licensing.parts_of(python, kept)
    members[notices.FILE_NAME] = notices.write(f"Python {python.version}", parts)
    identifier = f"{python.version}-{_digest_of(members)[:12]}"
    description = Description(identifier, python.version, list(python.platforms), is_whole)
    archives.write(path, description, members)
    gaps = [f"{path.name}: {gap}" for gap in notices.gaps(parts)]
    return gaps + _portability_warnings(python, kept)


def _name_in_archive(python: Installation, name: str) -> str:
    if name == python.executable and not python.is_for_windows:
        return bundled_pythons.POSIX_EXECUTABLE
    return name


def _content_of(python: Installation, name: str) -> bytes:
    content = python.files[name].read_bytes()
    if content.startswith(program_headers.ELF) and binaries.platforms_of(python.files[name]):
        return system_paths.applied(elf.stripped(content), is_for_linux=True)
    if content.startswith((program_headers.MACH_O, program_headers.UNIVERSAL)):
        if folder := system_paths.folder_open_to_all(content):
            raise BadInput(f"its OpenSSL looks in {folder}, which any user of a Mac could create")
        if mach_o.may_be_changed(content):
            return mach_o.signed_again(system_paths.applied(content, is_for_linux=False))
    if posixpath.basename(name).startswith("_sysconfigdata") and name.endswith(".py"):
        return content + _SYSTEM_TIME_ZONES
    return content


def _digest_of(members: Mapping[str, bytes]) -> str:
    lines = (f"{digests.sha256_of([members[name]])} {name}\n" for name in sorted(members))
    return digests.sha256_of(line.encode() for line in lines)


def _portability_warnings(python: Installation, kept: list[str]) -> list[str]:
    shipped = {posixpath.basename(name).lower() for name in kept}
    linked = set()
    for name in filter(pruning.is_compiled, kept):
        # Tk needs X11 only to show a window, and then the system has it.
        if binaries.platforms_of(python.files[name]) and not re.search("(lib|_)tk", name):
            linked |= set(binaries.inspect_executable(python.files[name], None).libraries)
    lacking = sorted(
        library
        for library in map(posixpath.basename, linked)
        if library.lower() not in shipped and not portability.BASE_LIBRARY.fullmatch(library)
    )
    if not lacking:
        return []
    return [
        f"The Python for {python.platforms[0]} links {', '.join(lacking)}, which it does not hold. "
        "It works only where the system has them."
    ]
