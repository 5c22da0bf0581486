"""Obtain conda-forge's CPython for a platform, and pin its packages in a file beside the recipe."""

import asyncio
import os
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from strongroom.locks import sections
from strongroom.locks.table import Shape, Table
from strongroom.release import extras
from strongroom.release.recipes.recipe import Recipe
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, documents, files, records, trees
from strongroom.system.report import Reporter

FILE_NAME = "strongroom-python.lock"
# Conda writes this into some files. On a user's machine, only root could create it.
PREFIX = "/opt/strongroom/python"
_FORMAT = 1
_HEADING = """\
# Strongroom has pinned the packages of the bundled Python here. Commit this file.
# Delete it to get the newest ones at the next build.

"""
_CHANNEL = "conda-forge"
_LINUX = {"__unix": "0", "__linux": "4.18", "__glibc": "2.17"}
_MACOS = {"__unix": "0", "__osx": "11.0"}
# Conda's name for each platform, and the oldest system that the Python must run on.
_PLATFORMS = {
    "linux-x86_64": ("linux-64", _LINUX),
    "linux-aarch64": ("linux-aarch64", _LINUX),
    "macos-x86_64": ("osx-64", _MACOS),
    "macos-aarch64": ("osx-arm64", _MACOS),
    "windows-x86_64": ("win-64", {"__win": "10"}),
    "windows-aarch64": ("win-arm64", {"__win": "10"}),
}
_PATH = Shape(r"[\w-]+/[\w.+-]+-[\w.+!]+-[\w.+]+\.(conda|tar\.bz2)", "a conda package's path")


class Package(NamedTuple):
    path: str  # In the channel.
    sha256: str
    license: str


Pins = dict[tuple[str, str], list[Package]]  # By the version that was asked for, and the platform.


def has_python_for(platform: str) -> bool:
    return platform in _PLATFORMS


def pin(recipe: Recipe, wanted: Iterable[tuple[str, str]], reporter: Reporter) -> Pins:
    """Return the recipe's pins, after adding to its file any version and platform that it lacks."""
    if find_spec("rattler") is None:
        raise extras.missing("python", "`python = { version = ... }` needs py-rattler")
    path = recipe.path.with_name(FILE_NAME)
    pins = _read(path) if path.exists() else {}
    missing = sorted(set(wanted) - pins.keys())
    for version, platform in missing:
        if not has_python_for(platform):
            hint = f"Give [platforms.{platform}] a `python` of its own, or `python = []` for none."
            raise recipe.error(
                f"platforms.{platform}.python", "has no build on conda-forge", hint=hint
            )
        reporter.note(f"Choosing Python {version} for {platform}")
        pins[version, platform] = _solve(version, platform)
    if missing:
        in_use = {target.python_version for target in recipe.targets.values()}
        _write(path, {key: each for key, each in pins.items() if key[0] in in_use})
        reporter.note(f"Pinned them in {path}. Commit that file.")
    return pins


def cache_of(packages: list[Package]) -> Path:
    """Return the folder in the user's cache for everything that is made of these packages."""
    identity = digests.sha256_of(sorted(f"{PREFIX} {each.sha256}".encode() for each in packages))
    return Path(machine.user_cache_folder(), "strongroom", "pythons", identity[:32])


def obtain(packages: list[Package], platform: str, reporter: Reporter) -> Path:
    """Return a folder with that Python. Each download is checked against its pin, and cached."""
    folder = cache_of(packages) / "python"
    if folder.is_dir():
        return folder
    import rattler

    reporter.note(f"Fetching Python for {platform}")
    files.make_folders(str(folder.parent))
    # For macOS, rattler would call Apple's codesign. We sign again ourselves, when bundling.
    linked_as = _PLATFORMS[platform.replace("macos", "linux")][0]
    with trees.scratch_folder(str(folder.parent)) as scratch:
        draft = Path(scratch, "python")
        installing = rattler.install(
            list(map(_record_of, packages)),
            draft,
            cache_dir=folder.parents[1] / "packages",
            platform=rattler.Subdir(linked_as),  # type: ignore[arg-type, unused-ignore]
            execute_link_scripts=False,
            show_progress=False,
            alternative_target_prefix=Path(PREFIX),
        )
        _waited_for(installing, f"Python for {platform} could not be fetched.")
        trees.sync(str(draft))
        try:
            os.rename(draft, folder)
        except OSError:
            if not folder.is_dir():  # Otherwise another build was quicker.
                raise
    return folder


def _solve(version: str, platform: str) -> list[Package]:
    import rattler

    subdir, system = _PLATFORMS[platform]
    minor = "".join(version.split(".")[:2])
    solving = rattler.solve(
        [_CHANNEL],
        # From 3.13 on there is a free-threaded build too, which most wheels do not suit.
        [f"python {version}.*", *([f"python_abi * *_cp{minor}"] if int(minor) >= 313 else [])],
        platforms=[subdir, "noarch"],  # type: ignore[list-item, unused-ignore]
        virtual_packages=[
            rattler.GenericVirtualPackage(
                rattler.PackageName(name), rattler.Version(lowest), rattler.BuildString("0")
            )
            for name, lowest in system.items()
        ],
    )
    found = _waited_for(solving, f"conda-forge gave no Python {version} for {platform}.")
    return sorted(
        Package(f"{each.subdir}/{each.file_name}", each.sha256.hex(), each.license or "")
        for each in found
    )


def _record_of(package: Package) -> Any:
    import rattler

    subdir, file_name = package.path.split("/")
    name, version, build = file_name.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)
    described = rattler.PackageRecord(
        name,
        version,
        rattler.BuildString(build),
        0,
        subdir,
        sha256=bytes.fromhex(package.sha256),
        license=package.license,
    )
    address = str(rattler.Channel(_CHANNEL).base_url).rstrip("/")
    return rattler.RepoDataRecord(described, file_name, f"{address}/{package.path}", address)


def _waited_for(work: Any, failure: str) -> Any:
    # Its own thread lets this work for a caller that has an event loop already.
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(asyncio.run, work).result()
        except Exception as error:  # rattler's errors have no base of their own.
            hint = f"Check the network and the version. To choose anew, delete {FILE_NAME}."
            raise StrongroomError("download_failed", failure, found=error, hint=hint) from None


def _read(path: Path) -> Pins:
    table = Table.parse(documents.read(str(path), "invalid_recipe"), str(path), "invalid_recipe")
    if table.integer("format") > _FORMAT:
        raise records.too_new(str(path), f"format {_FORMAT}", f"format {table.integer('format')}")
    return {
        (python.text("version"), python.text("platform")): [
            Package(
                each.text("path", _PATH), sections.read_sha256(each), each.prose("license") or ""
            )
            for each in python.tables("packages")
        ]
        for python in table.tables("python")
    }


def _write(path: Path, pins: Pins) -> None:
    pythons = [
        {
            "version": version,
            "platform": platform,
            "packages": [each._asdict() for each in pins[version, platform]],
        }
        for version, platform in sorted(pins)
    ]
    text = _HEADING + tomli_w.dumps({"format": _FORMAT, "python": pythons})
    files.write_atomic(str(path), text.encode(), 0o644)
