"""Read a ZIP's directory, and check that it accounts for every header and byte of the file.

`zipfile` accepts archives that different tools read differently (two directories, stray bytes,
overlaps, second names), and what it makes of them changes between Python versions.
"""

import stat
import struct
from collections.abc import Callable, Iterator
from typing import NamedTuple

from strongroom.system.archives.entries import BadArchive
from strongroom.system.archives.zip import format as z

ReadAt = Callable[[int, int], bytes]  # takes an offset and a length

_LONGEST_COMMENT = 0xFFFF
_UNIX_MAKERS = (3, 19)


class BadZip(BadArchive):
    """The archive is refused. The text gives the reason, as the end of a sentence."""


class Member(NamedTuple):
    name: str  # as written; bytes that are not UTF-8 become lone surrogates
    mode: int  # 0 if the archive has no Unix modes
    flags: int
    method: int
    crc: int
    packed_size: int
    size: int
    offset: int  # of the local header, and of the data once that header was checked
    pieces: tuple[int, ...]  # the packed lengths from PIECES_FIELD, if it has one

    @property
    def is_folder(self) -> bool:
        return self.name.endswith("/") or stat.S_ISDIR(self.mode)


def read_index(read_at: ReadAt, file_size: int, most_members: int | None) -> list[Member]:
    """Check all headers, and return the members in the order of their data."""
    try:
        count, start, end = _find_directory(read_at, file_size)
        if most_members is not None and count > most_members:
            raise BadZip(f"it has {count:,} members, and the limit is {most_members:,}")
        members = sorted(_read_directory(read_at, count, start, end), key=lambda m: m.offset)
        first_offset = members[0].offset if members else start
        if first_offset != 0:
            raise BadZip("it has stray bytes before its first member")
        for index, member in enumerate(members):
            following = members[index + 1].offset if index + 1 < count else start
            members[index] = _check_local_header(read_at, member, following)
    except struct.error:
        raise BadZip("one of its headers is cut short") from None
    return members


def _find_directory(read_at: ReadAt, file_size: int) -> tuple[int, int, int]:
    """Return the number of members, and the offsets of the directory's start and end."""
    tail_start = max(0, file_size - z.END.size - _LONGEST_COMMENT)
    tail = read_at(tail_start, file_size - tail_start)
    position = tail.rfind(z.END_MARK)
    if position < 0:
        raise BadZip("it is not a ZIP, or its end is missing")
    record = z.END.unpack_from(tail, position)
    _, disk, first_disk, count_here, count, length, start, comment = record
    if position + z.END.size + comment != len(tail):
        raise BadZip("it has stray bytes after its end, or a comment that is cut short")
    end = tail_start + position
    locator = end - z.END64_LOCATOR.size
    if locator >= z.END64.size and read_at(locator, 4) == z.END64_LOCATOR_MARK:
        end = locator - z.END64.size
        stated = z.END64_LOCATOR.unpack(read_at(locator, z.END64_LOCATOR.size))[2]
        record = z.END64.unpack(read_at(end, z.END64.size))
        mark, _, _, _, disk, first_disk, count_here, *wide = record
        # Each value of the plain end record repeats the ZIP64 one, or is the escape for it.
        escapes = (0xFFFF, z.SEE_ZIP64, z.SEE_ZIP64)
        pairs = zip((count, length, start), wide, escapes, strict=True)
        agree = all(narrow in (value, escape) for narrow, value, escape in pairs)
        if mark != z.END64_MARK or stated != end or not agree:
            raise BadZip("its two end records disagree")
        count, length, start = wide
    if disk or first_disk or count_here != count:
        raise BadZip("it is one part of a split archive")
    if start + length != end:
        raise BadZip("it has stray bytes, or another archive, before its directory")
    return count, start, end


def _read_directory(read_at: ReadAt, count: int, position: int, end: int) -> Iterator[Member]:
    for _ in range(count):
        header = z.CENTRAL.unpack(read_at(position, z.CENTRAL.size))
        mark, maker, _, flags, method, _, _, crc, packed_size, size = header[:10]
        name_length, extra_length, comment_length, _, _, attributes, offset = header[10:]
        rest = read_at(position + z.CENTRAL.size, name_length + extra_length)
        position += z.CENTRAL.size + name_length + extra_length + comment_length
        if mark != z.CENTRAL_MARK or position > end:
            raise BadZip("its directory is damaged")
        # Several tools write UTF-8 without setting the flag, so the flag is not consulted.
        name = rest[:name_length].decode(errors="surrogateescape")
        fields = _read_fields(rest[name_length:], name)
        size, packed_size, offset = _with_zip64_values(fields, size, packed_size, offset)
        if flags & z.ENCRYPTED_FLAGS:
            raise BadZip(f"{name!r} is encrypted")
        if method not in (z.STORED, z.DEFLATED):
            raise BadZip(f"{name!r} uses compression method {method}, not store or deflate")
        mode = attributes >> 16 if maker >> 8 in _UNIX_MAKERS else 0
        pieces = _piece_lengths(fields, size, packed_size) if method == z.DEFLATED else ()
        yield Member(name, mode, flags, method, crc, packed_size, size, offset, pieces)
    if position != end:
        raise BadZip("its directory holds more than the members that it counts")


def _read_fields(extra: bytes, name: str) -> dict[int, bytes]:
    """Return the content of a header's extra fields, by their ids."""
    fields: dict[int, bytes] = {}
    position = 0
    while position + z.FIELD.size <= len(extra):  # aligners pad with a few zero bytes
        kind, length = z.FIELD.unpack_from(extra, position)
        position += z.FIELD.size + length
        is_repeat = kind in fields and kind in (z.ZIP64_FIELD, z.UNICODE_PATH_FIELD)
        if position > len(extra) or is_repeat:
            raise BadZip(f"{name!r} has a damaged extra field")
        fields[kind] = extra[position - length : position]
    if z.UNICODE_PATH_FIELD in fields:
        second_name = fields[z.UNICODE_PATH_FIELD][5:].decode(errors="surrogateescape")
        if second_name not in ("", name):
            raise BadZip(f"{name!r} has a second name, {second_name!r}")
    return fields


def _with_zip64_values(fields: dict[int, bytes], *values: int) -> list[int]:
    """Replace each value that is SEE_ZIP64 by the next number in the ZIP64 field."""
    wide = list(values)
    escaped = [index for index, value in enumerate(values) if value == z.SEE_ZIP64]
    for place, index in enumerate(escaped):
        (wide[index],) = struct.unpack_from("<Q", fields.get(z.ZIP64_FIELD, b""), 8 * place)
    return wide


def _piece_lengths(fields: dict[int, bytes], size: int, packed_size: int) -> tuple[int, ...]:
    # A tool that repacks the data may keep the field, so one that does not fit is ignored.
    field = fields.get(z.PIECES_FIELD, b"")
    count = (size + z.PIECE_BYTES - 1) // z.PIECE_BYTES
    if not field or len(field) != 4 * count:
        return ()
    lengths = struct.unpack(f"<{count}I", field)
    fits = sum(lengths) + len(z.LAST_BLOCK) == packed_size and max(lengths) <= 2 * z.PIECE_BYTES
    return lengths if fits else ()


def _check_local_header(read_at: ReadAt, member: Member, following: int) -> Member:
    """Compare the local header with the directory. Return the member with its data's offset.

    `following` is the offset of the next member, or of the directory.
    """
    header = z.LOCAL.unpack(read_at(member.offset, z.LOCAL.size))
    mark, _, flags, method, _, _, crc, packed_size, size, name_length, extra_length = header
    rest = read_at(member.offset + z.LOCAL.size, name_length + extra_length)
    if mark != z.LOCAL_MARK or rest[:name_length].decode(errors="surrogateescape") != member.name:
        raise BadZip(f"the local header of {member.name!r} has another name")
    fields = _read_fields(rest[name_length:], member.name)
    size, packed_size = _with_zip64_values(fields, size, packed_size)
    has_descriptor = bool(flags & z.DESCRIPTOR_FLAG)
    pairs = ((crc, member.crc), (packed_size, member.packed_size), (size, member.size))
    # A local header may hold zeros for the values that a data descriptor gives.
    totals_agree = all(
        local == central or (has_descriptor and local == 0) for local, central in pairs
    )
    differing_flags = (flags ^ member.flags) & (z.DESCRIPTOR_FLAG | z.ENCRYPTED_FLAGS)
    if method != member.method or differing_flags or not totals_agree:
        raise BadZip(f"the two headers of {member.name!r} disagree")
    data_start = member.offset + z.LOCAL.size + name_length + extra_length
    data_end = data_start + member.packed_size
    if data_end > following:
        raise BadZip(f"{member.name!r} overlaps what follows it")
    gap = read_at(data_end, min(following - data_end, 32))
    allowed_gaps = _descriptors(member) if has_descriptor else [b""]
    if gap not in allowed_gaps:
        raise BadZip(f"it has stray bytes, or a wrong data descriptor, after {member.name!r}")
    return member._replace(offset=data_start)


def _descriptors(member: Member) -> list[bytes]:
    """Return every valid form of the member's data descriptor."""
    values = (member.crc, member.packed_size, member.size)
    forms = [struct.pack("<IQQ", *values)]
    if max(values) <= z.SEE_ZIP64:
        forms.append(struct.pack("<III", *values))
    return forms + [z.DESCRIPTOR_MARK + form for form in forms]
