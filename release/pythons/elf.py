"""Make a Python's Linux programs small."""

import io

from elftools.elf.elffile import ELFFile

# In a 64-bit header: where the table of sections is, and its count and its index of names.
_SECTION_FIELDS = (slice(0x28, 0x30), slice(0x3C, 0x40))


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
