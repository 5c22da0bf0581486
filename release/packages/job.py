"""What each kind of package is made from, and what the kinds share."""

import os
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from strongroom.installer.chain import unpacking
from strongroom.installer.plain import tree
from strongroom.locks import urls, versions
from strongroom.locks.lock import Lock
from strongroom.release.pythons.archives import BundledPython
from strongroom.release.recipes.site_settings import SiteSettings
from strongroom.release.site import tarballs
from strongroom.release.site.install_scripts import machines
from strongroom.system.archives import tar_writer
from strongroom.system.archives.entries import Entry
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem.links import Resolver
from strongroom.system.subprocesses import process

FOLDER = "packages"


class Unsuited(Exception):
    """Says why a kind of package does not suit the app, as the end of a sentence."""


class Core(NamedTuple):
    lock: Lock
    path: Path
    tarball: Path | None
    pythons: list[BundledPython]

    @property
    def top(self) -> str:
        return tarballs.top_of(self.lock)

    def entries(self) -> Iterator[Entry]:
        return tarballs.core_entries(self.path)

    def licenses(self) -> dict[str, bytes]:
        """Return its licences and notices, by their paths below its top folder."""
        paths = {item.path for item in self.lock.evidence if item.kind != "sbom"}
        found = unpacking.read_files(self.entries(), lambda entry: entry.name in paths)
        return {tree.below(self.top, name): content for name, content in found.items()}

    def without_links(self) -> Iterator[Entry]:
        """Yield its files, named from its top folder, with a copy in the place of each link."""
        listed = [entry._replace(content=()) for entry in self.entries()]
        links = {each.name: each.target for each in listed if each.type == "link"}
        files = {each.name for each in listed if each.type == "file"}
        folders = {name[:at] for name in (*files, *links) for at in _slashes(name)}
        resolver = Resolver(files, folders | {e.name for e in listed if e.type == "folder"}, links)
        copies: dict[str, list[str]] = {}
        for link in links:
            target = resolver.find_file(link)
            if target is None:
                raise Unsuited(f"it holds no links, and {link} is one to a folder")
            copies.setdefault(target, []).append(link)
        for entry in self.entries():
            if entry.type == "file":
                content = list(entry.content) if entry.name in copies else entry.content
                for name in (entry.name, *copies.get(entry.name, ())):
                    yield entry._replace(name=tree.below(self.top, name), content=content)

    def commands(self) -> dict[str, object]:
        """Describe how to start each command, for a starter in another language."""
        programs = {name: tree.program_of(self.lock, name) for name in self.lock.command_names}
        return {
            name: {
                "path": tree.below(self.top, each.link or each.path),
                "args": each.args,
                "env": self.lock.env,
            }
            for name, each in programs.items()
        }


class Built(NamedTuple):
    path: Path
    name: str  # This and `version` are as the ecosystem knows them.
    version: str


class Job(NamedTuple):
    """One kind of package to build, for one version."""

    name: str
    cores: Sequence[Core]
    settings: SiteSettings
    site: Path  # The release's folder.
    folder: Path  # This kind's, below it.

    @property
    def lock(self) -> Lock:
        return self.cores[0].lock

    @property
    def summary(self) -> str:
        return (
            " ".join((self.settings.description or "").split()) or f"The {self.lock.name} program"
        )

    @property
    def homepage(self) -> str | None:
        """The recipe's, or else the repository or the folder that the cores are served from."""
        address = urls.shown(self.lock.archive.url)
        if self.settings.homepage or not urls.is_url(address):
            return self.settings.homepage
        repository, is_on_forge, _file = address.partition("/releases/download/")
        return machines.encoded(repository if is_on_forge else address.rpartition("/")[0] + "/")

    @property
    def owner(self) -> str:
        """The repository's owner, or else the name in the homepage's domain."""
        address = urlsplit(self.homepage or "")
        if "/releases/download/" in self.lock.archive.url:
            return self.lock.archive.url.partition("/releases/download/")[0].split("/")[-2]
        return (address.hostname or self.lock.name).removeprefix("www.").partition(".")[0]

    def by_machine(self, *systems: str) -> dict[str, Core]:
        """Return the core that each kind of machine would install. Raises Unsuited for none."""
        cores = {core.lock.platform: core for core in self.cores}
        locks = machines.best_locks([core.lock for core in self.cores])
        found = {
            name: cores[lock.platform] for name, lock in locks.items() if name.startswith(systems)
        }
        if not found:
            raise Unsuited(f"there is no core for {' or '.join(systems)}")
        return found

    def native_by_machine(self, *systems: str) -> dict[str, Core]:
        found = self.by_machine(*systems)
        if not all(tree.is_native(core.lock) for core in found.values()):
            raise Unsuited("it is for native programs, and this one needs Python or Node")
        return found

    def require_public_addresses(self) -> None:
        for core in self.cores:
            address = core.lock.archive.url
            if not urls.is_url(address) or urls.shown(address) != address:
                raise Unsuited(
                    "it names a download, so `url` must be whole, with no login or query"
                )


def _slashes(name: str) -> list[int]:
    return [at for at, character in enumerate(name) if character == "/"]


def split_version(version: str) -> tuple[str, str, bool]:
    """Return a version's numbers, its other words joined by dots, and whether it is a beta."""
    found = re.fullmatch(r"[vV]?([0-9]+(?:\.[0-9]+)*)(.*)", version)
    if found is None:
        raise Unsuited(f"its versions start with a number, and {version} does not")
    rest = ".".join(re.findall("[A-Za-z0-9]+", found[2]))
    return found[1], rest, versions.is_pre_release(version)


def run_tool(command: Sequence[str], folder: Path, variables: Mapping[str, str] = {}) -> str:
    """Run an ecosystem's own tool without the publisher's settings, and return its output."""
    environment = {
        **process.bare_environment(str(folder)),
        "SOURCE_DATE_EPOCH": str(tar_writer.FIXED_TIME),
        "LC_ALL": "C.UTF-8",
        **variables,
    }
    done = subprocess.run(
        **process.popen_arguments(command, environment),
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise StrongroomError(
            "build_failed",
            f"{os.path.basename(command[0])} could not build the package.",
            found=(done.stdout + done.stderr).strip()[-1500:],
            hint="Fix what it reports, or take that kind out of `packages` in the recipe.",
        )
    return str(done.stdout)
