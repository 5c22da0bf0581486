"""A site's index: each version that was released, with its channel, digests and withdrawal."""

import json
import os
from collections.abc import Collection, Mapping
from typing import NamedTuple

from strongroom.locks import sections, versions
from strongroom.locks.platforms import PLATFORMS
from strongroom.locks.table import ANY_TEXT, Table
from strongroom.system.errors import StrongroomError

FILE_NAME = "index.json"
INSTALLER = "installer.pyz"  # The ending of its file's name.
STABLE, BETA = "stable", "beta"
_KIND = "strongroom index"  # Many a site has an index.json of its own.
_FORMAT = 1
_NEXT_LINE = ",\n"


class Patch(NamedTuple):
    """A file that makes a version's core, unpacked, from an earlier version's."""

    platform: str
    base_version: str
    base: str  # The SHA-256 of the core that it starts from.
    size: int
    sha256: str
    tree: str  # The digest of all that it makes.


class Installer(NamedTuple):
    """The embedded installer that was released with a version."""

    version: str
    python: str  # The lowest version that it runs on.
    size: int
    sha256: str


class Python(NamedTuple):
    """A bundled Python that was released with a core."""

    platform: str  # The core's.
    name: str  # Of its archive.
    version: str
    runs_on: tuple[str, ...]
    size: int
    sha256: str


class Package(NamedTuple):
    """One file of a package for another ecosystem."""

    kind: str
    name: str  # This and `version` are as that ecosystem knows them.
    version: str
    path: str  # From the top of the site.
    size: int
    sha256: str


class IndexEntry(NamedTuple):
    version: str
    channel: str
    locks: Mapping[str, str]  # Each platform's SHA-256.
    scripts: Mapping[str, str] = {}  # The SHA-256 of install.sh and of install.ps1.
    folder: str | None = None  # Where its files are served, if its locks name a whole address.
    withdrawn: str | None = None  # The publisher's reason.
    patches: tuple[Patch, ...] = ()
    installer: Installer | None = None
    pythons: tuple[Python, ...] = ()
    packages: tuple[Package, ...] = ()
    notes: str | None = None  # The publisher's text, from their changelog.


class Index(NamedTuple):
    name: str
    entries: tuple[IndexEntry, ...] = ()  # In the order of their release.
    expires_after: int | None = None  # The seconds for which signed metadata holds.

    def entry(self, version: str) -> IndexEntry | None:
        return next((entry for entry in self.entries if entry.version == version), None)

    def with_entry(self, entry: IndexEntry) -> "Index":
        """Make it the last, in place of any of its version."""
        others = (each for each in self.entries if each.version != entry.version)
        return self._replace(entries=(*others, entry))

    def with_withdrawals(self, reasons: Mapping[str, str]) -> "Index":
        """Mark these versions as withdrawn too. A reason that the index has already stays."""
        entries = (
            entry._replace(withdrawn=entry.withdrawn or reasons.get(entry.version))
            for entry in self.entries
        )
        return self._replace(entries=tuple(entries))

    @property
    def channels(self) -> list[str]:
        return sorted({STABLE, *(entry.channel for entry in self.entries)})

    @property
    def lock_digests(self) -> set[str]:
        return {sha256 for entry in self.entries for sha256 in entry.locks.values()}

    @property
    def withdrawals(self) -> dict[str, str]:
        return {entry.version: entry.withdrawn for entry in self.entries if entry.withdrawn}

    def newest(
        self, channel: str = STABLE, platforms: Collection[str] = PLATFORMS
    ) -> IndexEntry | None:
        """Return the highest version in a channel or in stable. If there is none, all count."""
        offered = [
            entry
            for entry in self.entries
            if not entry.withdrawn and any(platform in platforms for platform in entry.locks)
        ]
        in_channel = [each for each in offered if each.channel in (channel, STABLE)] or offered
        version = versions.highest(each.version for each in in_channel)
        return self.entry(version) if version else None

    def notes_since(self, old: str, new: str) -> dict[str, str]:
        """Return the notes of each version above `old`, up to `new`, the last released first."""
        return {
            entry.version: entry.notes
            for entry in reversed(self.entries)
            if entry.notes
            and versions.is_surely_lower(old, entry.version)
            and (
                entry.version == new
                or (entry.channel == STABLE and versions.is_surely_lower(entry.version, new))
            )
        }

    def file_name(self, entry: IndexEntry, ending: str) -> str:
        """Name a version's own copy of `PLATFORM.toml` or of a script."""
        return f"{self.name}-{entry.version}-{ending}"

    def patch_name(self, entry: IndexEntry, platform: str, base_version: str) -> str:
        return self.file_name(entry, f"{platform}-from-{base_version}.patch")


def default_channel(version: str) -> str:
    return BETA if versions.is_pre_release(version) else STABLE


def parse(data: bytes, file: str) -> Index | None:
    """Return None for a file that is not ours, such as a site's own page for what it lacks."""
    try:
        values = json.loads(data)
    except (ValueError, RecursionError):
        if _KIND.encode() not in data[:100]:
            return None
        hint = "Try again. If it fails again, the publisher must upload it again."
        raise StrongroomError(
            "invalid_lock", f"{file} is cut short or damaged.", hint=hint
        ) from None
    if not isinstance(values, dict) or values.get("kind") != _KIND:
        return None
    table = Table(values, file, "invalid_lock")
    if table.integer("format") > _FORMAT:
        message = f"{file} is newer than this Strongroom reads."
        raise StrongroomError("newer_format", message, hint="Upgrade Strongroom.")
    return Index(
        name=sections.read_name(table),
        entries=tuple(map(_read_entry, table.tables("releases"))),
        expires_after=table.integer("expires_after") if "expires_after" in table else None,
    )


def _read_entry(table: Table) -> IndexEntry:
    """Read one version. Keys and platforms that a later Strongroom may add are skipped."""
    locks, scripts = table.table("locks"), table.table("scripts")
    return IndexEntry(
        version=table.text("version", sections.VERSION),
        channel=table.text("channel", sections.NAME),
        locks={
            platform: locks.text(platform) for platform in locks.values if platform in PLATFORMS
        },
        scripts={name: scripts.text(name) for name in scripts.values if sections.NAME.fits(name)},
        folder=table.optional_text("folder"),
        withdrawn=table.optional_text("withdrawn"),
        patches=tuple(map(_read_patch, table.tables("patches"))),
        installer=table.optional("installer", _read_installer),
        pythons=tuple(map(_read_python, table.tables("pythons"))),
        packages=tuple(map(_read_package, table.tables("packages"))),
        notes=table.optional_text("notes", ANY_TEXT),
    )


def _read_installer(table: Table) -> Installer:
    return Installer(
        version=table.text("version", sections.VERSION),
        python=table.text("python", sections.VERSION),
        size=sections.read_size(table, "an installer"),
        sha256=sections.read_sha256(table),
    )


def _read_python(table: Table) -> Python:
    return Python(
        platform=table.text("platform"),
        name=sections.read_member_path(table, "name"),
        version=table.text("version", sections.VERSION),
        runs_on=table.texts("runs_on"),
        size=sections.read_size(table, "a Python"),
        sha256=sections.read_sha256(table),
    )


def _read_package(table: Table) -> Package:
    return Package(
        kind=table.text("kind", sections.NAME),
        name=table.text("name"),
        version=table.text("version"),
        path=sections.read_member_path(table, "path"),
        size=table.integer("size"),
        sha256=sections.read_sha256(table),
    )


def _read_patch(table: Table) -> Patch:
    return Patch(
        platform=table.text("platform"),
        base_version=table.text("base_version", sections.VERSION),
        base=table.text("base"),
        size=sections.read_size(table, "a patch"),
        sha256=sections.read_sha256(table),
        tree=table.text("tree"),
    )


def dump(index: Index) -> bytes:
    """Write one line for each version, so that a change shows as one."""
    top = {
        "kind": _KIND,
        "format": _FORMAT,
        "name": index.name,
        "expires_after": index.expires_after,
    }
    lines = (json.dumps(_record_of(entry), sort_keys=True) for entry in index.entries)
    start = json.dumps(_stated(top)).removesuffix("}")
    return f'{start}, "releases": [\n{_NEXT_LINE.join(lines)}\n]}}\n'.encode()


def _record_of(entry: IndexEntry) -> dict[str, object]:
    nested = {
        "patches": [each._asdict() for each in entry.patches],
        "installer": entry.installer._asdict() if entry.installer else None,
        "pythons": [each._asdict() for each in entry.pythons],
        "packages": [each._asdict() for each in entry.packages],
    }
    return _stated(entry._asdict() | nested)


def _stated(values: Mapping[str, object]) -> dict[str, object]:
    return {key: value for key, value in values.items() if value not in (None, {}, [])}


def is_in(folder: "os.PathLike[str]") -> bool:
    """Say whether a folder has an index of ours, and so holds a release."""
    path = os.path.join(folder, FILE_NAME)
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return parse(file.read(), path) is not None
