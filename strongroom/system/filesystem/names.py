"""Which names are safe in a tree, and which systems can hold them.

A `system` is "linux", "macos", "windows", or "any" for names that all three can hold.
"""

import re
import sys
import unicodedata

from strongroom.system import limits

_POSIX_SYSTEMS = ("linux", "macos")
_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_FORBIDDEN_ON_WINDOWS = re.compile(r'[<>:"|?*]')
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?", re.I)
_LONGEST_PART = 255


def objection(name: str, system: str = "any") -> str | None:
    """Say why a relative, slash-separated name is unsafe or unfit for a system. None if it fits."""
    if system in _POSIX_SYSTEMS:
        return _objection_anywhere(name)
    return _objection_anywhere(name) or _objection_on_windows(name)


def _objection_anywhere(name: str) -> str | None:
    if "\\" in name:
        return "has a backslash, which only Windows reads as a folder separator"
    if forbidden := _FORBIDDEN.search(name):
        if forbidden.group() >= "\ud800":
            return "is not UTF-8"
        return f"has the character {forbidden.group()!r}, which not every system allows"
    if name.startswith("/"):
        return "is an absolute path"
    if len(name.encode()) > limits.MEMBER_NAME_BYTES:
        return f"is longer than the limit of {limits.MEMBER_NAME_BYTES} bytes"
    parts = name.split("/")
    if len(parts) > limits.MEMBER_DEPTH:
        return f"is deeper than the limit of {limits.MEMBER_DEPTH} folders"
    for part in parts:
        if part == "..":
            return "climbs out of its folder with '..'"
        if part in ("", "."):
            return "has an empty or '.' part"
        if len(part.encode()) > _LONGEST_PART:
            return f"has a part longer than {_LONGEST_PART} bytes"
    return None


def _objection_on_windows(name: str) -> str | None:
    if forbidden := _FORBIDDEN_ON_WINDOWS.search(name):
        return f"has the character {forbidden.group()!r}, which Windows does not allow"
    for part in name.split("/"):
        if part[-1] in ". ":
            return "has a part that ends in a dot or a space, which Windows drops"
        if _DEVICE.fullmatch(part):
            return f"has the part {part!r}, which is a device on Windows"
    return None


def objection_here(part: str) -> str | None:
    """Say why this system cannot give a file that name. POSIX takes any."""
    if sys.platform != "win32":
        return None
    # Windows counts characters and not bytes, so each is measured as one byte.
    return objection(re.sub(r"[^\x00-\x7e\ud800-\udfff]", "_", part))


def folded(name: str) -> str:
    """Return a key that is equal for names which some filesystem takes for the same."""
    if name.isascii():
        return name.lower()
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())


class Tree:
    """The names of one tree. Except for Linux, they must differ by more than their case."""

    def __init__(self, system: str = "any") -> None:
        self.system = system
        self.folders: list[str] = []  # Parents come first, and implied ones are included.
        self._taken: dict[str, tuple[str, bool]] = {}

    def __len__(self) -> int:
        return len(self._taken)

    def add(self, name: str, *, is_folder: bool) -> str | None:
        """Take the name, or say why it cannot be taken."""
        return objection(name, self.system) or self._take(name, is_folder)

    def is_free(self, name: str) -> bool:
        """Say whether a file could have this name, on any filesystem."""
        taken = {folded(each[0]): each for each in self._taken.values()}
        parts = name.split("/")
        for end in range(1, len(parts)):
            parent = "/".join(parts[:end])
            if taken.get(folded(parent), (parent, True)) != (parent, True):
                return False
        return folded(name) not in taken

    def misfit_on(self, system: str) -> str | None:
        """Describe the first name that another system could not hold. None if all of them fit."""
        other = Tree(system)
        for name, is_folder in self._taken.values():
            if problem := other.add(name, is_folder=is_folder):
                return f"{name[:300]!r} {problem}"
        return None

    def _key(self, name: str) -> str:
        return name if self.system == "linux" else folded(name)

    def _take(self, name: str, is_folder: bool) -> str | None:
        key = self._key(name)
        if taken := self._taken.get(key):
            other, other_is_folder = taken
            if other != name:
                return f"differs from {other!r} only in case or Unicode form"
            if is_folder != other_is_folder:
                return f"makes {name!r} both a file and a folder"
            return None if is_folder else "is there twice"
        parent = name.rpartition("/")[0]
        if parent and (clash := self._take(parent, True)):
            return clash
        self._taken[key] = (name, is_folder)
        if is_folder:
            self.folders.append(name)
        return None
