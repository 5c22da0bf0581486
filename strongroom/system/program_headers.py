"""The one reader of ELF, PE and Mach-O headers: their processor, segments and libraries."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from strongroom.system import limits

if TYPE_CHECKING:
    from elftools.elf.elffile import ELFFile

ELF, PE, MACH_O, UNIVERSAL = b"\x7fELF", b"MZ", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"
_MOST_HEADERS = 1024  # Real programs have a few dozen.
_MOST_UNIVERSAL_SLICES = 20  # A Java class has the same magic, then a number of 45 or more.
# Each entry of a universal binary's table, as the processor and the program's offset.
_UNIVERSAL_ENTRIES = {UNIVERSAL: ">I4xI8x", b"\xca\xfe\xba\xbf": ">I4xQ16x"}
_ELF_MACHINES = {"EM_X86_64": "x86_64", "EM_AARCH64": "aarch64"}
_PE_MACHINES = {0x8664: "x86_64", 0xAA64: "aarch64"}
_MACH_O_CPUS = {0x01000007: "x86_64", 0x0100000C: "aarch64"}
_ELF_WRITABLE, _ELF_WEAK_VERSION = 0x2, 0x2
_PE_64_BIT, _PE_WRITABLE = 0x20B, 0x80000000
_MACH_O_SEGMENT, _MACH_O_LIBRARY, _MACH_O_WRITABLE = 0x19, 0xC, 0x2


class Unreadable(Exception):
    """The file is cut short or damaged. The text says how, as the end of a sentence."""


class Linking(NamedTuple):
    """What an ELF program needs at run time."""

    loader: str | None  # None for a static program.
    libraries: list[str]
    symbol_versions: list[str]
    auditable: bytes | None  # The crates that cargo-auditable listed in it.


class Segment(NamedTuple):
    address: int  # in memory
    offset: int  # in the file
    size: int  # in the file
    is_writable: bool


def target_of(file: IO[bytes]) -> tuple[str, list[str | None]] | None:
    """Return a native program's system and processors, or None for any other file.

    A processor that Strongroom does not support is None.
    """
    magic = _magic_of(file)
    if magic == ELF:
        with _opened_elf(file) as elf:
            is_supported = elf.elfclass == 64 and elf.little_endian
            return "linux", [_ELF_MACHINES.get(elf["e_machine"]) if is_supported else None]
    if magic.startswith(PE):
        header = _pe_header(file)
        return "windows", [_PE_MACHINES.get(unpack_at(file, header, "<4xH")[0]) if header else None]
    if magic == MACH_O or magic in _UNIVERSAL_ENTRIES:
        return "macos", [_MACH_O_CPUS.get(cpu) for cpu, _start in _mach_o_programs(file)]
    return None


def segments_of(file: IO[bytes]) -> list[list[Segment]]:
    """Return the loaded parts of each program in a file. A universal binary holds several."""
    magic = _magic_of(file)
    with suppress(Unreadable):  # Any file of data may start as a program does.
        if magic == ELF:
            return [_elf(file)]
        if magic.startswith(PE):
            return [_pe(file)]
        if magic == MACH_O or magic in _UNIVERSAL_ENTRIES:
            return [_mach_o(file, start) for _cpu, start in _mach_o_programs(file)]
    return []


def linking_of(file: IO[bytes]) -> Linking:
    try:
        return _linking_of(file, reads_sections=True)
    except Unreadable:
        # No loader reads the sections, and tools that patch a program may spoil them.
        return _linking_of(file, reads_sections=False)


def libraries_of(file: IO[bytes]) -> list[str]:
    """List the libraries that a PE or Mach-O program cannot start without."""
    names: list[str] = []
    with suppress(Unreadable):  # A packed program may have no table that can be read.
        if _magic_of(file).startswith(PE):
            names += _pe_imports(file)
        for _cpu, start in () if _magic_of(file).startswith(PE) else _mach_o_programs(file):
            for command, at in mach_o_commands(file, start):
                if command == _MACH_O_LIBRARY:
                    names.append(_text_at(file, at + unpack_at(file, at, "<8xI")[0]))
    return list(dict.fromkeys(names))


def _pe_imports(file: IO[bytes]) -> Iterator[str]:
    header, segments = _pe_header(file), _pe(file)
    if header is None:
        return
    base, table = unpack_at(file, header + 24, "<24xQ88xI")

    def offset_of(address: int) -> int:
        for each in segments:
            if 0 <= base + address - each.address < each.size:
                return int(each.offset + base + address - each.address)
        raise Unreadable("names an address outside its sections")

    for number in range(_MOST_HEADERS if table else 0):
        (name,) = unpack_at(file, offset_of(table) + 20 * number, "<12xI")
        if not name:
            return
        yield _text_at(file, offset_of(name))


def _text_at(file: IO[bytes], offset: int) -> str:
    file.seek(offset)
    return file.read(1024).partition(b"\0")[0].decode(errors="replace")


def size_of(file: IO[bytes]) -> int:
    return file.seek(0, os.SEEK_END)


def read_at(file: IO[bytes], offset: int, size: int) -> bytes:
    if offset + size > size_of(file):
        raise Unreadable("has a header that is cut short")
    file.seek(offset)
    return file.read(size)


def unpack_at(file: IO[bytes], offset: int, layout: str) -> tuple[Any, ...]:
    return struct.unpack(layout, read_at(file, offset, struct.calcsize(layout)))


def _magic_of(file: IO[bytes]) -> bytes:
    file.seek(0)
    return file.read(4)


@contextmanager
def _opened_elf(file: IO[bytes], *, reads_sections: bool = False) -> Iterator["ELFFile"]:
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile

    try:
        elf = ELFFile(file)
        if not reads_sections:
            elf.header["e_shoff"] = 0
        yield elf
    # pyelftools follows the offsets in a damaged file, and then fails in many ways.
    except (
        ELFError,
        ValueError,
        OverflowError,
        AssertionError,
        LookupError,
        AttributeError,
        OSError,
    ) as error:
        raise Unreadable(f"is a damaged ELF file ({error})") from None


def _linking_of(file: IO[bytes], *, reads_sections: bool) -> Linking:
    from elftools.elf.dynamic import DynamicSegment
    from elftools.elf.gnuversions import GNUVerNeedSection
    from elftools.elf.segments import InterpSegment

    loader = auditable = None
    libraries, versions = [], []
    with _opened_elf(file, reads_sections=reads_sections) as elf:
        for segment in elf.iter_segments():
            if isinstance(segment, InterpSegment):
                loader = segment.get_interp_name()
            elif isinstance(segment, DynamicSegment):
                libraries += [getattr(tag, "needed", "") for tag in segment.iter_tags("DT_NEEDED")]
        for section in elf.iter_sections():
            if section.name == ".dep-v0" and section.data_size <= limits.SBOM_BYTES:
                auditable = section.data()
            if isinstance(section, GNUVerNeedSection):
                needs = (need for _library, needs in section.iter_versions() for need in needs)
                versions += [
                    each.name for each in needs if not each["vna_flags"] & _ELF_WEAK_VERSION
                ]
    return Linking(loader, libraries, versions, auditable)


def _elf(file: IO[bytes]) -> list[Segment]:
    with _opened_elf(file) as elf:
        return [
            Segment(
                each["p_vaddr"],
                each["p_offset"],
                each["p_filesz"],
                bool(each["p_flags"] & _ELF_WRITABLE),
            )
            for each in islice(elf.iter_segments(), _MOST_HEADERS)
            if each["p_type"] == "PT_LOAD"
        ]


def _pe_header(file: IO[bytes]) -> int | None:
    (header,) = unpack_at(file, 0x3C, "<I")
    return header if read_at(file, header, 4) == b"PE\0\0" else None


def _pe(file: IO[bytes]) -> list[Segment]:
    header = _pe_header(file)
    if header is None:
        return []
    count, optional_size = unpack_at(file, header, "<6xH12xH")
    optional = header + 24
    (kind,) = unpack_at(file, optional, "<H")
    (base,) = unpack_at(file, optional, "<24xQ" if kind == _PE_64_BIT else "<28xI")
    segments = []
    for index in range(min(count, _MOST_HEADERS)):
        at = optional + optional_size + 40 * index
        address, size, offset, flags = unpack_at(file, at, "<12xIII12xI")
        segments.append(Segment(base + address, offset, size, bool(flags & _PE_WRITABLE)))
    return segments


def mach_o_commands(file: IO[bytes], start: int = 0) -> Iterator[tuple[int, int]]:
    """Yield the kind and the offset of each load command of the program that starts there."""
    magic, count = unpack_at(file, start, "<4s12xI")
    at = start + 32
    for _ in range(min(count, _MOST_HEADERS) if magic == MACH_O else 0):
        command, length = unpack_at(file, at, "<II")
        yield command, at
        at += length


def _mach_o(file: IO[bytes], start: int) -> list[Segment]:
    segments = []
    for command, at in mach_o_commands(file, start):
        if command == _MACH_O_SEGMENT:
            address, offset, size, protection = unpack_at(file, at, "<24xQ8xQQ4xI")
            is_writable = bool(protection & _MACH_O_WRITABLE)
            segments.append(Segment(address, start + offset, size, is_writable))
    return segments


def _mach_o_programs(file: IO[bytes]) -> list[tuple[int, int]]:
    """List the processor and the offset of each program in a Mach-O or universal file."""
    layout = _UNIVERSAL_ENTRIES.get(_magic_of(file))
    if layout is None:
        return [(unpack_at(file, 4, "<I")[0], 0)]
    (count,) = unpack_at(file, 4, ">I")
    entries = range(count if count <= _MOST_UNIVERSAL_SLICES else 0)
    return [unpack_at(file, 8 + struct.calcsize(layout) * index, layout) for index in entries]
