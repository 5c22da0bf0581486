"""Read `short_names.toml`, and list the releases of the tools in it that are not on a forge."""

import posixpath
import re
from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin

import tomli

from strongroom.installer.launch.invocation import fill
from strongroom.installer.resolve.release_index import Picks, ReleaseFile, ReleaseIndex
from strongroom.installer.selection import Candidate, Constraint
from strongroom.installer.sources.known.registry import source_at
from strongroom.locks import platforms, versions
from strongroom.locks.upstream import PinRequest
from strongroom.system import limits
from strongroom.system.errors import StrongroomError

_ON_GITHUB = "on_github"


class Row(NamedTuple):
    """The file's heading says what each field means."""

    list: str
    version: str
    files: Mapping[str, Any]
    also: tuple[str, ...] = ()
    list_of: str | None = None
    checksums: str | None = None
    digest: str | None = None
    ranges: Mapping[str, str] = {}
    exports: Mapping[str, str] = {}


@cache
def _tables() -> dict[str, Any]:
    return tomli.loads(resources.files(__package__).joinpath("short_names.toml").read_text("utf-8"))


@cache
def rows() -> dict[str, Row]:
    return {name: Row(**values) for name, values in _tables().items() if name != _ON_GITHUB}


@cache
def repositories() -> dict[str, str]:
    """Return the address of each tool that is released on GitHub, by its short name."""
    # `github:` would follow GITHUB_API_URL, to a server where someone else may own that name.
    return {name: f"https://github.com/{each}" for name, each in _tables()[_ON_GITHUB].items()}


def own_spelling(name: str) -> str | None:
    """Return our short name for a tool, if this is one of its names."""
    return next((own for own, row in rows().items() if name in (own, *row.also)), None)


class ShortNameIndex(ReleaseIndex):
    lists_files = False

    def __init__(self, name: str) -> None:
        if name not in rows():
            message = f"This Strongroom does not know the short name {name}."
            hint = "Correct the tool's `source`, or upgrade Strongroom."
            raise StrongroomError("invalid_lock", message, expected=", ".join(rows()), hint=hint)
        self.source = name
        self.row = rows()[name]
        self._texts: dict[str, str] = {}
        self._builds: dict[str, str] = {}

    @property
    def own_name(self) -> str:
        return self.source

    def recent(self) -> list[Candidate]:
        return self._listed(None)

    def candidates(self, constraint: Constraint) -> list[Candidate]:
        return self._listed(constraint.range)

    def find(self, typed: str) -> Candidate | None:
        version = typed.removeprefix("v")
        if not re.fullmatch(r"[0-9]+(\.[0-9]+)*([-a-z][\w.]*)?", version):
            return None
        if self.row.digest or "build" in re.compile(self.row.version).groupindex:
            return next((each for each in self._listed(version) if each.version == version), None)
        return Candidate(version)  # The list may lack an old one, and its files will tell.

    def range_named(self, word: str) -> str | None:
        """Return the range that a word such as `lts` stands for today."""
        pattern = self.row.ranges.get(word)
        return (
            max(re.findall(pattern, self._text(None)), key=int, default=None) if pattern else None
        )

    def pick(self, release: Candidate, request: PinRequest) -> Picks:
        files = self._files(release.version, request)
        return Picks({platform: file.name for platform, file in files.items()}, {})

    def locate(
        self, release: Candidate, request: PinRequest, platform: str, _name: str
    ) -> ReleaseFile:
        return self._files(release.version, request)[platform]

    def program_names(self, _release: Candidate, _request: PinRequest) -> tuple[str, ...]:
        return (self.source, *(name for name in self.row.also if "/" not in name))

    def _listed(self, start: str | None) -> list[Candidate]:
        """List the versions, the highest first. Those that begin with `start` are among them."""
        found: dict[str, str] = {}
        for match in re.finditer(self.row.version, self._text(start)):
            found.setdefault(match["version"], match.groupdict().get("build", ""))
        self._builds |= found
        return list(map(Candidate, sorted(found, key=versions.release_numbers, reverse=True)))

    def _text(self, start: str | None) -> str:
        is_for_range = start and self.row.list_of
        address = fill(self.row.list_of or "", _values(start or "")) if is_for_range else ""
        address = address or self.row.list
        if address not in self._texts:
            source, limit = source_at(address), limits.VERSION_LIST_BYTES
            read = source.read_if_there if is_for_range else lambda *how: source.read(*how)[0]
            self._texts[address] = (read("download_failed", limit) or b"").decode(errors="replace")
        return self._texts[address]

    def _files(self, version: str, request: PinRequest) -> dict[str, ReleaseFile]:
        given = dict(self.row.files)
        usual = given.pop("usual", None)
        templates = {**dict.fromkeys(platforms.USUAL if usual else (), usual), **given}
        found: dict[str, ReleaseFile] = {}
        for platform, spellings in (templates | dict(request.upstream.assets)).items():
            values = _values(version) | platforms.placeholders_of(platform)
            values["build"] = self._builds.get(version, "")
            for template in [spellings] if isinstance(spellings, str) else spellings:
                if platform in request.upstream.assets:  # It may be a file's name alone.
                    beside = next(iter(found.values()), None)
                    template = urljoin(beside.url if beside else self.row.list, template)
                if file := self._file_at(fill(template, values), values):
                    found[platform] = file
                    break
        return found

    def _file_at(self, address: str, values: dict[str, str]) -> ReleaseFile | None:
        if self.row.digest:
            pattern = re.escape(address).replace(r"\*", r"[\w.%-]*")
            listed = re.search(f"(?P<url>{pattern}){self.row.digest}", self._text(None))
            if listed is None:
                return None
            return ReleaseFile(_name_of(listed["url"]), listed["url"], {}, sha256=listed["sha256"])
        checksums = fill(self.row.checksums or "", {**values, "file": address})
        return ReleaseFile(_name_of(address), address, {_name_of(checksums): checksums})


def _values(version: str) -> dict[str, str]:
    numbers = versions.release_numbers(version) or (0,)
    return {
        "version": version,
        "range": ".".join(version.split(".")[:2]),
        "major": str(numbers[0]),
        "next": ".".join(map(str, (*numbers[:-1], numbers[-1] + 1))),
    }


def _name_of(address: str) -> str:
    return unquote(posixpath.basename(address))
