"""What every kind of source can do: find a lock, and copy a file into a spool."""

import io
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from strongroom.installer.sources.spool import Spool
from strongroom.locks import lock as locks
from strongroom.locks.index import Patch, Python
from strongroom.locks.lock import Archive, Lock
from strongroom.locks.upstream import Provenance
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents
from strongroom.system.report import Reporter


class NotFound(StrongroomError):
    """There is no such file at that address, so another may be tried."""

    address = ""


class Unreachable(StrongroomError):
    """The server gave no usable answer. The file may be fetched on another machine."""


class NoLock(StrongroomError):
    """A folder on the web has no lock for this machine. It may be no site at all."""


class OfferedPatch(NamedTuple):
    pin: Patch
    places: "list[Source]"


class OfferedPython(NamedTuple):
    pin: Python
    places: "list[Source]"


class Offer(NamedTuple):
    """A lock's bytes and where they were found. Nothing in it is trusted yet."""

    data: bytes
    location: "Source"  # The lock's own address, where its relative addresses start.
    source: str  # What the user named, which later updates ask again.
    signature: bytes | None = None  # Given if it need not be fetched.
    is_built_here: bool = False
    is_kept: bool = False  # Whether it comes from the home's own state.
    was_proven: bool = False  # Whether it is a kept lock whose signature was checked.
    provenance: Provenance | None = (
        None  # For a lock that was made here, of someone else's release.
    )
    patches: tuple[OfferedPatch, ...] = ()  # Only for a lock that came through the same index.
    pythons: tuple[OfferedPython, ...] = ()  # Likewise.
    core: str | None = None  # The path of its core, if that was built or downloaded just now.
    saved_core: Archive | None = None  # The core's files, as a trusted backup holds and pins them.

    @property
    def unchecked_lock(self) -> Lock:
        """The lock before its signature is checked. Use it only to learn its name and version."""
        return locks.parse(self.data, self.location.shown)


class Source(ABC):
    """The address of a file or a folder. A source only moves bytes; the spool verifies them."""

    is_local = False

    def __init__(self, address: str) -> None:
        self.address = address

    @staticmethod
    @abstractmethod
    def accepts(address: str) -> bool:
        """Say whether an address is of this kind."""

    @property
    @abstractmethod
    def shown(self) -> str:
        """The address without any part that may hold a secret."""

    @property
    @abstractmethod
    def origin(self) -> str | None:
        """Who answers here, so that a change of publisher shows. None for this machine."""

    @abstractmethod
    def is_folder(self) -> bool: ...

    @abstractmethod
    def child(self, name: str) -> "Source":
        """Return a file in this folder. `name` may hold slashes."""

    @abstractmethod
    def relative(self, address: str) -> "Source":
        """Resolve an address from this file's folder, as a browser resolves a link."""

    @abstractmethod
    def with_suffix(self, suffix: str) -> "Source":
        """Return the file whose name is this one's and then `suffix`, such as its signature."""

    @abstractmethod
    def copy_to(self, spool: Spool, reporter: Reporter) -> "Source":
        """Fill the spool, and return the address that the file keeps for good. Raises NotFound."""

    @abstractmethod
    def no_lock_error(self, platform: str) -> StrongroomError:
        """Explain that this folder has no lock for the platform."""

    def require_fit_for_core(self) -> None:  # noqa: B027 - most addresses are
        """Refuse an address that a lock may not pin, such as one that names a moving target."""

    def near(self, address: str) -> list["Source"]:
        """Return where a file that this one names may be: beside it, then one folder above."""
        beside = self.relative(f"./{address}")
        above = self.relative(f"../{address}")
        return [beside] if above.address == beside.address else [beside, above]

    def read(self, code: str, limit: int = limits.DOCUMENT_BYTES) -> tuple[bytes, "Source"]:
        """Return a small file and its lasting address. One that is too large gets `code`."""
        content = io.BytesIO()
        try:
            location = self.copy_to(Spool(content, None, limit), Reporter())
        except StrongroomError as error:
            if error.code == "size_mismatch":
                raise documents.too_large(self.shown, code, limit) from None
            raise
        return content.getvalue(), location

    def read_if_there(self, code: str, limit: int = limits.DOCUMENT_BYTES) -> bytes | None:
        try:
            return self.read(code, limit)[0]
        except NotFound:
            return None

    def find_locks(self, platforms: Sequence[str]) -> Iterator[Offer]:
        """Yield the lock at this address, or else this folder's lock for each platform."""
        if not self.is_folder():
            yield Offer(*self.read("invalid_lock"), self.address)
            return
        for platform in platforms:
            for name in (f"{platform}.toml", f"locks/{platform}.toml"):
                try:
                    data, location = self.child(name).read("invalid_lock")
                except NotFound:
                    continue
                yield Offer(data, location, self.address)
                break
