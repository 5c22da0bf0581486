"""What a script needs on each kind of machine: which lock, and which Python if there is none."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from strongroom.installer.chain import pythons
from strongroom.installer.sources.known.registry import source_at
from strongroom.locks import index, platforms, urls
from strongroom.locks.lock import Lock
from strongroom.release.pythons.archives import BundledPython
from strongroom.system.filesystem import digests
from strongroom.system.machine import Machine

HEADING = "# Made by Strongroom for "
_MACHINES = {
    "linux-x86_64": Machine("linux", "x86_64", "2"),
    "linux-aarch64": Machine("linux", "aarch64", "2"),
    "linux-x86_64-musl": Machine("linux", "x86_64"),
    "linux-aarch64-musl": Machine("linux", "aarch64"),
    "macos-x86_64": Machine("macos", "x86_64"),
    "macos-aarch64": Machine("macos", "aarch64", emulates_x86_64=True),  # The installer checks.
    "windows-x86_64": Machine("windows", "x86_64"),
    "windows-aarch64": Machine("windows", "aarch64", emulates_x86_64=True),
}
# An address keeps these characters. None of them means anything within single quotes.
_PLAIN_IN_ADDRESS = "%/:?#[]@!&()*+,;=~"
_PINNED_WORDS = re.compile(r"'([^' ]+)' ([0-9]{1,12}) '([0-9a-f]{64})'((?: '[^' ]+')+)")


class Pinned(NamedTuple):
    """A file whose length and digest a script carries."""

    name: str
    size: int
    sha256: str
    addresses: list[str]

    @classmethod
    def of(cls, path: Path, addresses: list[str]) -> "Pinned":
        return cls(path.name, path.stat().st_size, digests.sha256_of_file(str(path)), addresses)

    def words(self) -> str:
        """Return it as arguments, which sh and PowerShell read alike."""
        addresses = map(encoded, self.addresses)
        return " ".join([text(self.name), str(self.size), text(self.sha256), *map(text, addresses)])


class Row(NamedTuple):
    machine: str
    lock: Lock
    python: BundledPython | None

    @property
    def is_particular(self) -> bool:
        """Whether a Python that can run the installer may still not suit the app."""
        return pythons.is_needed(self.lock) or self.lock.requires.python is not None


def encoded(address: str) -> str:
    return quote(address, safe=_PLAIN_IN_ADDRESS)


def text(value: str) -> str:
    """Quote a name, a version or an encoded address. Nothing else ever goes into a script."""
    if not re.fullmatch(r"[ !#%&(-_a-~]*", value) or "\\" in value:
        raise ValueError(f"{value!r} cannot go into a script")
    return f"'{value}'"


def pinned_in(script: str) -> list[Pinned]:
    return [
        Pinned(name, int(size), sha256, addresses.replace("'", "").split())
        for name, size, sha256, addresses in dict.fromkeys(_PINNED_WORDS.findall(script))
    ]


def rows(
    locks: Sequence[Lock], bundled: Mapping[str, list[BundledPython]], *, for_windows: bool
) -> list[Row]:
    """Return a row for each kind of machine that one of the locks suits."""
    return [
        Row(name, lock, python_for(name, bundled[lock.platform]))
        for name, lock in best_locks(locks).items()
        if name.startswith("windows") == for_windows
    ]


def best_locks(locks: Sequence[Lock]) -> dict[str, Lock]:
    """Return the lock that each kind of machine would install, for those that have one."""
    found = {}
    for name, machine in _MACHINES.items():
        runnable = platforms.runnable_on(machine)
        suited = [lock for lock in locks if lock.platform in runnable and _suits(lock, machine)]
        if suited:
            found[name] = min(suited, key=lambda lock: runnable.index(lock.platform))
    return found


def _suits(lock: Lock, machine: Machine) -> bool:
    if machine.os == "windows":
        return lock.suits_windows
    if machine.glibc:
        return "ld-musl" not in (lock.requires.interpreter or "")
    return lock.requires.glibc is None


def python_for(machine: str, bundled: list[BundledPython]) -> BundledPython | None:
    emulated = ["windows-x86_64"] if _MACHINES[machine].emulates_x86_64 else []
    for platform in (machine, *emulated):
        for python in bundled:
            if platform in python.description.platforms:
                return python
    return None


def addresses_beside(lock: Lock, name: str) -> list[str]:
    """Return where a file is served that was uploaded with a core, mirrors included."""
    addresses = []
    for address in filter(urls.is_url, (lock.archive.url, *lock.archive.mirrors)):
        before, core, after = address.rpartition(lock.core_name)
        if core:
            addresses.append(before + name + after)
        else:
            addresses.append(source_at(address).relative(f"./{name}").address)
    return addresses


def index_address(lock: Lock) -> str:
    """Return where the site's current index is served."""
    if lock.updates and urls.is_url(lock.updates):
        site = source_at(lock.updates)
        if site.is_folder():
            return site.child(index.FILE_NAME).address
    return addresses_beside(lock, index.FILE_NAME)[0]
