"""What a deb and an rpm install: a plain copy in /usr/lib, and links to it."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.chain import pythons, virtual_environment
from strongroom.installer.plain import tree
from strongroom.release.packages.job import Core, Job, Unsuited, split_version
from strongroom.release.pythons import archives
from strongroom.release.site.install_scripts import machines
from strongroom.system.archives.entries import Entry


class Root(NamedTuple):
    processor: str | None  # None for a core that runs on any.
    core: Core
    python: archives.BundledPython | None  # The one that goes into the package.

    @property
    def needs_python(self) -> bool:
        return pythons.is_needed(self.core.lock) and self.python is None

    @property
    def needs_node(self) -> bool:
        return "node" in self.core.lock.requires.programs


def roots(job: Job) -> list[Root]:
    """List one for each processor, or a single one for a core that is the same on all."""
    found = []
    for machine, core in job.by_machine("linux").items():
        if machine.endswith("-musl"):
            continue
        needs_python = pythons.is_needed(core.lock)
        python = machines.python_for(machine, core.pythons) if needs_python else None
        if needs_python and not python and not virtual_environment.suits_every_python(core.lock):
            raise Unsuited("the app needs a particular Python, and the recipe bundles none")
        is_portable = core.lock.platform == "any" and python is None
        root = Root(None if is_portable else machine.removeprefix("linux-"), core, python)
        found += [] if root in found else [root]
    if not found:
        raise Unsuited("there is no core for Linux with glibc")
    return found


def version_of(job: Job) -> str:
    """Return the version so that dpkg and rpm order it as Strongroom does: a beta comes first."""
    numbers, rest, is_beta = split_version(job.lock.version)
    return f"{numbers}{'~' if is_beta else '+'}{rest}" if rest else numbers


def write(folder: Path, job: Job, root: Root, zsh_folder: str) -> list[str]:
    """Write the package's files, and return the paths of its links in /usr/bin and /usr/share."""
    core, own = root.core, f"lib/{job.name}"
    python: str | tree.BundledPython = "/usr/bin/python3"
    if root.python:
        python = tree.BundledPython(root.python.description.version, _files_of(root.python))
    tree.write(str(folder / "usr" / own), tree.entries(core.lock, core.top, core.entries(), python))
    links = []
    for place in tree.places(core.lock):
        name = place.replace("/zsh/site-functions/", f"/zsh/{zsh_folder}/")
        target = f"{'../' * name.count('/')}{own}/{tree.OWN_FOLDER}/{place}"
        links.append(Entry(name, "link", target=target))
    text = b"\n\n".join(core.licenses().values())
    licenses = Entry(f"share/doc/{job.name}/copyright", "file", len(text), [text])
    tree.write(str(folder / "usr"), [*links, licenses])
    return [f"/usr/{link.name}" for link in links]


def _files_of(python: archives.BundledPython) -> Iterator[Entry]:
    return (each._replace(name=tree.below(archives.TOP, each.name)) for each in python.entries())
