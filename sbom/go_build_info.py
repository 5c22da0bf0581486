"""The build information that Go's linker puts in a program, which `go version -m` prints.

It lies in writable data, aligned to 16 bytes. A 32-byte header leads to two strings: the
toolchain's version and a table of modules. Since Go 1.18 they follow the header, each after its
length. Before that, the header held their addresses.
"""

import re
from typing import IO, NamedTuple

from strongroom.system import limits, program_headers
from strongroom.system.program_headers import Segment, Unreadable

_MAGIC = b"\xff Go buildinf:"
_ALIGNMENT = 16
_HEADER_BYTES = 32
_BIG_ENDIAN, _STRINGS_FOLLOW = 0x1, 0x2
_MARKER_BYTES = 16  # The table of modules has a marker at each end.
_PIECE_BYTES = 1 * limits.MIB
_LONGEST_STRING = 4 * limits.MIB  # A thousand modules take about 100 KiB.
_LONGEST_VARINT = 10
# A module's path and version become the name of a folder, so neither may lead out of its parent.
_PATH = re.compile(r"[\w~+-][\w.~+-]*(/[\w~+-][\w.~+-]*)*", re.ASCII)
_VERSION = re.compile(r"v[\w.+-]+", re.ASCII)
_FOLDER = re.compile(r"[./\\]|[A-Za-z]:")


class Damaged(Exception):
    """A program has Go's header, but what follows it cannot be read."""


class Module(NamedTuple):
    path: str
    version: str | None  # None for a module that was built from a working folder.
    replaces: "Module | None" = None  # What go.mod required, where `replace` chose this instead.
    folder: str | None = None  # Where `replace` named a folder.


class BuildInfo(NamedTuple):
    toolchain: str  # such as "go1.22.3"
    main: Module | None
    dependencies: list[Module]


def read(file: IO[bytes]) -> list[BuildInfo]:
    """Return the build information of each Go program in a file. Raises Damaged."""
    found = []
    for loaded in program_headers.segments_of(file):
        header = _find_header(file, loaded)
        if header is not None:
            try:
                found.append(_parse(*_read_strings(file, loaded, header)))
            except Unreadable:
                raise Damaged from None
    return found


def _find_header(file: IO[bytes], loaded: list[Segment]) -> int | None:
    """Search only writable data, since a program may embed another among its constants."""
    searched_to = 0
    for segment in sorted(loaded, key=lambda segment: segment.offset):
        if not segment.is_writable:
            continue
        # Segments can overlap, and no byte is to be searched twice.
        start = max(segment.offset, searched_to)
        start += (segment.offset - segment.address - start) % _ALIGNMENT
        end = min(segment.offset + segment.size, program_headers.size_of(file))
        for offset in range(start, end, _PIECE_BYTES):
            # Pieces are aligned as the header is, so its magic never lies across two.
            piece = program_headers.read_at(file, offset, min(_PIECE_BYTES, end - offset))
            for match in re.finditer(re.escape(_MAGIC), piece):
                if match.start() % _ALIGNMENT == 0:
                    return offset + match.start()
        searched_to = max(searched_to, end)
    return None


def _read_strings(file: IO[bytes], loaded: list[Segment], header: int) -> tuple[bytes, bytes]:
    pointer_size, flags = program_headers.read_at(file, header + len(_MAGIC), 2)
    if flags & _STRINGS_FOLLOW:
        toolchain, end = _counted_string(file, header + _HEADER_BYTES)
        return toolchain, _counted_string(file, end)[0]
    if pointer_size not in (4, 8):
        raise Damaged
    two_words = (">" if flags & _BIG_ENDIAN else "<") + ("QQ" if pointer_size == 8 else "II")

    def string_at(pointer: int) -> bytes:
        if not any(_holds(segment, pointer) for segment in loaded):
            return b""  # An empty string is all zeros, which take no room in the file.
        address, length = program_headers.unpack_at(file, _offset_of(pointer, loaded), two_words)
        return _string(file, _offset_of(address, loaded), length) if length else b""

    toolchain_pointer, table_pointer = program_headers.unpack_at(file, header + 16, two_words)
    return string_at(toolchain_pointer), string_at(table_pointer)


def _counted_string(file: IO[bytes], offset: int) -> tuple[bytes, int]:
    """Read a string whose length stands before it as a varint. Return it and where it ends."""
    length = 0
    for index in range(_LONGEST_VARINT):
        (byte,) = program_headers.read_at(file, offset + index, 1)
        length |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            start = offset + index + 1
            return _string(file, start, length), start + length
    raise Damaged


def _string(file: IO[bytes], offset: int, length: int) -> bytes:
    if length > _LONGEST_STRING:
        raise Damaged
    return program_headers.read_at(file, offset, length)


def _holds(segment: Segment, address: int) -> bool:
    return segment.address <= address < segment.address + segment.size


def _offset_of(address: int, loaded: list[Segment]) -> int:
    for segment in loaded:
        if _holds(segment, address):
            return segment.offset + address - segment.address
    raise Damaged


def _parse(toolchain: bytes, marked_table: bytes) -> BuildInfo:
    table = marked_table[_MARKER_BYTES:-_MARKER_BYTES].decode(errors="replace")
    if not toolchain or (marked_table and not table.endswith("\n")):
        raise Damaged
    modules: list[Module] = []
    main_index = None
    for line in table.split("\n"):
        kind, *columns = line.split("\t")
        if kind not in ("mod", "dep", "=>"):
            continue
        if len(columns) < 2 or (kind == "=>" and not modules):
            raise Damaged
        path, version = columns[:2]
        if kind == "mod":
            main_index = len(modules)
        if kind != "=>":
            modules.append(_module(path, version))
        elif _FOLDER.match(path):
            modules[-1] = Module(modules[-1].path, None, replaces=modules[-1], folder=path)
        else:
            modules[-1] = _module(path, version)._replace(replaces=modules[-1])
    main = None if main_index is None else modules.pop(main_index)
    return BuildInfo(toolchain.decode(errors="replace"), main, modules)


def _module(path: str, version: str) -> Module:
    if not _PATH.fullmatch(path):
        raise Damaged
    return Module(path, version if _VERSION.fullmatch(version) else None)
