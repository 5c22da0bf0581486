"""What every source of releases can do: list them, find one, and pick its files."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

from strongroom.installer import selection
from strongroom.installer.selection import Candidate, Constraint, Current, Reason, Selection
from strongroom.locks import urls
from strongroom.locks.upstream import PinRequest
from strongroom.system.errors import StrongroomError

_SHOWN_VERSIONS = 12


class Picks(NamedTuple):
    assets: dict[str, str]  # A file's name, by platform.
    doubts: dict[str, str]  # Why a platform has none, as the end of a sentence.


class ReleaseFile(NamedTuple):
    """A file that someone has published without a lock."""

    name: str
    url: str
    neighbours: Mapping[str, str]  # The addresses of files that may be beside it, by name.
    size: int | None = None  # This and the digest are known only if the source lists them.
    sha256: str | None = None


class ReleaseIndex(ABC):
    source: str  # The address, as it is stored.
    can_list = True
    lists_files = True  # Otherwise their addresses are made from a pattern, and may lead nowhere.

    @property
    @abstractmethod
    def own_name(self) -> str:
        """What the source calls its program."""

    @abstractmethod
    def recent(self) -> list[Candidate]:
        """List the releases that one request shows, starting with the last one published."""

    @abstractmethod
    def find(self, typed: str) -> Candidate | None:
        """Find a release by its version or its tag."""

    @abstractmethod
    def pick(self, release: Candidate, request: PinRequest) -> Picks:
        """Name the file that each platform would get. Nothing is downloaded."""

    def candidates(self, constraint: Constraint) -> list[Candidate]:
        """List the releases among which the newest one is selected."""
        return self.recent()

    def select(self, constraint: Constraint, installed: Current | None = None) -> Selection:
        """Read as many releases as the constraint needs, and select one."""
        if constraint.version is None:
            return selection.select(self.candidates(constraint), constraint, installed)
        if named := self.find(constraint.version):
            return selection.select([named], constraint._replace(version=named.version), installed)
        return selection.select([], constraint, installed)

    def require(self, constraint: Constraint, installed: Current | None = None) -> Selection:
        """Select a release, and raise `no_such_version` if none fits."""
        selected = self.select(constraint, installed)
        if selected.reason is Reason.NONE_FITS:
            raise self.no_such_version(constraint)
        return selected

    def no_such_version(self, constraint: Constraint) -> StrongroomError:
        if not self.can_list:
            message = f"{urls.shown(self.source)} does not list its versions."
            hint = "Name the version, with --version."
            return StrongroomError("no_such_version", message, hint=hint)
        if constraint.version:
            wanted = f"version {constraint.version}"
        elif constraint.range:
            wanted = f"release of version {constraint.range}"
        else:
            wanted = "stable release with files" if self.recent() else "releases with files"
        offered = [each.tag or each.version for each in self.recent() if not each.withdrawn]
        more = ", ..." if offered[_SHOWN_VERSIONS:] else ""
        if offered:
            hint = f"Name another version, as in --version {offered[0]}"
        else:
            hint = "Only a release with files can be used. Look for them on the project's own site."
        return StrongroomError(
            "no_such_version",
            f"{urls.shown(self.source)} has no {wanted}.",
            expected=f"one of {', '.join(offered[:_SHOWN_VERSIONS])}{more}" if offered else None,
            hint=hint,
        )
