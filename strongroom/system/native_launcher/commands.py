"""A command as launch.c reads it: that program, its records, and their length."""

import os
import sys
from collections.abc import Sequence
from functools import cache

_PROCESSORS = ("x86_64", "aarch64")
_ELF = b"\x7fELF"
_ELF_MACHINE = slice(18, 20)
_DIGITS = 8
_SCRIPT_RECORD = b"h#!/bin/sh\n"
_IN_OUR_PROGRAM = b"strongroom: this command is damaged"


@cache
def program() -> bytes | None:
    """Return launch.c as it was built for this machine, or None if it was not."""
    if sys.platform != "linux" or os.uname().machine not in _PROCESSORS:
        return None
    # The loader can read from the embedded installer's ZIP too, and is imported already.
    path = os.path.join(os.path.dirname(__file__), f"{os.uname().machine}.bin")
    return bytes(__spec__.loader.get_data(path))  # type: ignore[union-attr, unused-ignore]


def wrap(script: bytes, plan_path: str, launcher: Sequence[str | None]) -> bytes:
    """Return a native command. If its plan is out of date it runs `launcher`, or else the script.

    A None in `launcher` stands for the command's own path.
    """
    own_program = program()
    if own_program is None:
        return script
    words = [b"o" if word is None else b"a" + os.fsencode(word) for word in launcher]
    records = b"\0".join([b"h" + script, b"q" + os.fsencode(plan_path), *words, b""])
    return own_program + records + str(len(records)).zfill(_DIGITS).encode()


def script_of(command: bytes) -> bytes:
    """Return the shell script inside a native command. Any other file is returned as it is."""
    own_program, start, records = command.partition(_SCRIPT_RECORD)
    if not (start and own_program.startswith(_ELF) and _IN_OUR_PROGRAM in own_program):
        return command
    return (start + records).removeprefix(b"h").partition(b"\0")[0]


def is_native(command: bytes) -> bool:
    return script_of(command) != command


def is_for_another_machine(command: bytes) -> bool:
    return is_native(command) and command[_ELF_MACHINE] != (program() or b"")[_ELF_MACHINE]
