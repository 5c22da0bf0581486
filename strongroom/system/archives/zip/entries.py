"""A ZIP as a stream of entries."""

import os
import stat
from collections.abc import Iterator
from typing import IO

from strongroom.system import limits
from strongroom.system.archives.entries import BadArchive, Entry, entry_name
from strongroom.system.archives.zip import format as z
from strongroom.system.archives.zip.index import Member
from strongroom.system.archives.zip.reader import ZipReader, file_reader


def recognises(file: IO[bytes]) -> bool:
    file.seek(0)
    return file.read(4) in (z.LOCAL_MARK, z.END_MARK)


def read_entries(file: IO[bytes], _name: str = "") -> Iterator[Entry]:
    """Yield a ZIP's entries. Its headers and totals are checked before the first one."""
    reader = ZipReader(*file_reader(file.fileno()), most_members=limits.MEMBERS)
    unpacked = sum(member.size for member in reader.members)
    if unpacked > limits.UNPACKED_BYTES:
        limit = limits.describe_size(limits.UNPACKED_BYTES)
        raise BadArchive(f"it unpacks to {unpacked:,} bytes, and the limit is {limit}")
    for member in reader.members:
        yield _entry_of(member, reader.read(member))


def _entry_of(member: Member, content: Iterator[bytes]) -> Entry:
    name = entry_name(member.name)
    if stat.S_ISLNK(member.mode):
        return Entry(name, "link", target=os.fsdecode(next(content, b"")))
    if stat.S_IFMT(member.mode) not in (0, stat.S_IFREG, stat.S_IFDIR):
        return Entry(name, "special")
    if member.is_folder:
        return Entry(name, "folder", member.size)
    return Entry(name, "file", member.size, content, bool(member.mode & stat.S_IXUSR))
