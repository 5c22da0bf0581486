"""Install a Node project for any target, with npm and the project's lockfile."""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.plain import tree
from strongroom.locks import platforms
from strongroom.release.projects import lockfiles, tools
from strongroom.release.projects.tools import ToolFailed
from strongroom.release.recipes import version_sources
from strongroom.release.recipes.targets import Target
from strongroom.system import machine
from strongroom.system.archives import registry
from strongroom.system.errors import StrongroomError

SYSTEMS = {"linux": "linux", "macos": "darwin", "windows": "win32"}
PROCESSORS = {"x86_64": "x64", "aarch64": "arm64"}
_QUIET = ("--no-audit", "--no-fund", "--loglevel=error")


class Prepared(NamedTuple):
    """What all targets share."""

    tarball: Path  # The files that the package publishes.
    lockfile: Path


def prepare(folder: Path, scratch: Path) -> Prepared:
    """Build the package with its locked tools, and pack it as it would be published."""
    lockfile = lockfiles.for_node(folder)
    if lockfile is None or lockfile.name not in lockfiles.FOR_NPM:
        raise StrongroomError(
            "build_failed",
            f"Strongroom installs a Node project from package-lock.json, and {folder} has none.",
            found=lockfile and lockfile.name,
            hint="Write one with `npm install`, test with it, and commit it. Or give the recipe a "
            "`build` that uses your own package manager.",
        )
    scripts = version_sources.read_json(folder / "package.json").table("scripts").values
    needs_build = "build" in scripts and not any(
        "build" in str(scripts.get(each)) for each in ("prepack", "prepare")
    )
    try:
        if scripts.keys() & {"build", "prepack", "prepare"}:
            tools.run(["npm", "ci", "--include=dev", *_QUIET], folder)
        if needs_build:
            tools.run(["npm", "run", "build"], folder)
        tools.run(["npm", "pack", "--pack-destination", scratch, *_QUIET], folder)
    except ToolFailed as failure:
        hint = "Fix what npm reports. If the lockfile is outdated, run `npm install` and test."
        raise failure.as_error(f"The package in {folder} could not be built.", hint) from None
    (tarball,) = scratch.glob("*.tgz")
    return Prepared(tarball, lockfile)


def with_install_scripts(lockfile: Path) -> list[str]:
    """Name the dependencies that build or fetch something for the machine that installs them."""
    return [
        each["path"].rpartition("node_modules/")[2]
        for each in lockfiles.packages_in(lockfile)
        if each["path"]
        and each.get("hasInstallScript")
        and not (each.get("dev") or each.get("optional"))
    ]


def install(prepared: Prepared, target: Target, folder: Path) -> None:
    """Install the package and its dependencies for a target, into an empty folder."""
    options = _for_target(target, prepared.lockfile)
    with prepared.tarball.open("rb") as file:
        entries = registry.KINDS["tar.gz"].read_entries(file, "")
        tree.write(
            str(folder),
            (
                each._replace(name=each.name.partition("/")[2])
                for each in entries
                if each.type == "file"
            ),
        )
    manifest, lockfile = folder / "package.json", folder / prepared.lockfile.name
    published, ships_lockfile = manifest.read_bytes(), lockfile.exists()
    shutil.copyfile(prepared.lockfile, lockfile)
    # The package's own scripts have run, and need tools that are left out here.
    manifest.write_text(json.dumps({**json.loads(published), "scripts": {}}))
    try:
        tools.run(["npm", "ci", "--omit=dev", *options, *_QUIET], folder, target.build_env)
    except ToolFailed as failure:
        hint = "Fix what npm reports. If the lockfile is outdated, run `npm install` and test."
        message = f"{prepared.lockfile} could not be installed for {target.platform}."
        raise failure.as_error(message, hint) from None
    manifest.write_bytes(published)
    (folder / "node_modules/.package-lock.json").unlink(missing_ok=True)
    if not ships_lockfile:
        lockfile.unlink()


def _for_target(target: Target, lockfile: Path) -> list[str]:
    has_no_links = target.platform.startswith(("windows", platforms.ANY))
    options = ["--no-bin-links"] if has_no_links else []
    if target.platform == platforms.runnable_on(machine.this_machine())[0]:
        return options
    if scripted := with_install_scripts(lockfile):
        raise StrongroomError(
            "build_failed",
            f"The install scripts of {', '.join(scripted)} cannot run for {target.platform} here.",
            hint=tools.how_to_pack_there(target.platform),
        )
    if target.platform != platforms.ANY:
        system, processor, *libc = target.platform.split("-")
        options += [f"--os={SYSTEMS[system]}", f"--cpu={PROCESSORS[processor]}"]
        options += [f"--libc={'musl' if libc else 'glibc'}"] if system == "linux" else []
    return [*options, "--ignore-scripts"]
