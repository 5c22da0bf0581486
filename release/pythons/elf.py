"""Make a Python's Linux programs fit to travel: small, and free of the folder they were made in."""

import io
import re

from elftools.elf.elffile import ELFFile

# In a 64-bit header: where the table of sections is, and its count and its index of names.
_SECTION_FIELDS = (slice(0x28, 0x30), slice(0x3C, 0x40))
# What OpenSSL looks for below its folder, and where a user's machine has that. A system's own
# openssl.cnf may not suit another OpenSSL, so the folder itself leads nowhere.
_OPENSSL_PLACES = {
    b"": b"/dev/null",
    b"/cert.pem": b"/etc/ssl/cert.pem",
    b"/certs": b"/etc/ssl/certs",
}
_TERMINFO = b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo"


def stripped(program: bytes) -> bytes:
    """Keep only what the loader maps. Unlike `strip`, this works for any processor."""
    elf = ELFFile(io.BytesIO(program))
    spans = [(0, elf["e_phoff"] + elf["e_phnum"] * elf["e_phentsize"])]
    spans += [
        (each["p_offset"], each["p_offset"] + each["p_filesz"]) for each in elf.iter_segments()
    ]
    kept = bytearray(max(end for _start, end in spans))
    for start, end in spans:
        kept[start:end] = program[start:end]
    for field in _SECTION_FIELDS:
        kept[field] = bytes(field.stop - field.start)
    return bytes(kept)


def with_system_paths(program: bytes) -> bytes:
    """Point OpenSSL and ncurses away from the publisher's folder, which conda writes into them.

    On a user's machine that folder holds nothing, and if it lies below /tmp, anyone there could
    fill it with certificates of their own, or with a configuration.
    """
    openssl = re.search(rb'OPENSSLDIR: "(/[^"\0]+)"', program)
    if openssl and not openssl[1].startswith(b"/etc/"):
        for ending, place in _OPENSSL_PLACES.items():
            program = _replaced(program, openssl[1] + ending, place)
    if b"TERMINFO_DIRS\0" in program:
        for folder in set(re.findall(rb"\0(/[^\0:]+/share/terminfo)(?=\0)", program)):
            program = _replaced(program, folder, _TERMINFO)
        # Conda files a terminal under its first letter's code, and Linux under the letter.
        program = _replaced(program, b"%s/./%02x/%s", b"%s/./%c/%s")
    return program


def _replaced(program: bytes, old: bytes, new: bytes) -> bytes:
    """Replace a C string wherever the new one fits. Conda leaves many spare zeros after its own."""

    def padded(found: re.Match[bytes]) -> bytes:
        return new.ljust(len(found[0]), b"\0") if len(new) < len(found[0]) else found[0]

    return re.sub(rb"(?<=\0)%s\0+" % re.escape(old), padded, program)
