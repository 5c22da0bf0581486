"""Bring a Mach-O file's ad hoc signature up to date, since an ARM Mac runs no file without one."""

import hashlib
import io
import struct

from strongroom.system import program_headers

_CODE_SIGNATURE = 0x1D
_CODE_DIRECTORY = 0xFADE0C02
_AD_HOC = 0x2
_HASHES = {1: "sha1", 2: "sha256", 3: "sha256", 4: "sha384"}


def may_be_changed(program: bytes) -> bool:
    """Return True unless a certificate has signed it, or it holds several programs."""
    flags = (struct.unpack_from(">12xI", program, at)[0] for at in _code_directories(program))
    return program.startswith(program_headers.MACH_O) and all(each & _AD_HOC for each in flags)


def signed_again(program: bytes) -> bytes:
    """Hash each page anew. An ad hoc signature is nothing but those hashes."""
    signed = bytearray(program)
    for at in _code_directories(program):
        first, count, end, size, kind, page_bits = struct.unpack_from(">16xI8xIIBBxB", program, at)
        page_size = 1 << page_bits if page_bits else end
        for number in range(count):
            page = program[number * page_size : min((number + 1) * page_size, end)]
            place = at + first + number * size
            signed[place : place + size] = hashlib.new(_HASHES[kind], page).digest()[:size]
    return bytes(signed)


def _code_directories(program: bytes) -> list[int]:
    """Return the offset of each list of hashes in the signature. There may be one for each hash."""
    found = []
    for command, at in program_headers.mach_o_commands(io.BytesIO(program)):
        if command == _CODE_SIGNATURE:
            (start,) = struct.unpack_from("<8xI", program, at)
            (count,) = struct.unpack_from(">8xI", program, start)
            for number in range(count):
                blob = start + struct.unpack_from(">4xI", program, start + 12 + 8 * number)[0]
                if struct.unpack_from(">I", program, blob)[0] == _CODE_DIRECTORY:
                    found.append(blob)
    return found
