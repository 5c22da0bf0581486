"""What every kind of archive gives: its entries, one after another."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

EntryType = Literal["file", "folder", "link", "hard link", "special"]


class BadArchive(Exception):
    """Says what is wrong with the archive, as the end of a sentence."""


class Entry(NamedTuple):
    """One entry, as the archive states it. Nothing here has been checked for safety."""

    name: str  # Without a leading "./" or a trailing "/", and empty for the top folder.
    type: EntryType
    size: int = 0
    content: Iterable[bytes] = ()  # Read it before asking for the next entry.
    is_executable: bool = False
    target: str = ""  # A link's is relative to its folder, and a hard link's to the top.


def entry_name(written: str) -> str:
    return "" if written in (".", "./") else written.removeprefix("./").removesuffix("/")
