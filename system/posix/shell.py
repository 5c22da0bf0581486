"""Commands as shell scripts, and command lines for people to paste."""

import os
import shlex
import sys

assert sys.platform != "win32"

PATH_ADVICE = "Run this, and add it to your shell's start-up file"
_FIND_PYTHON = """\
_python={python}
if [ ! -x "$_python" ]; then
    for _python in python3 python ""; do
        [ -n "$_python" ] || {give_up}
        "$_python" -I -c 'import sys; sys.exit(sys.version_info < (3, 10))' \\
            </dev/null >/dev/null 2>&1 && break
    done
fi
"""
_START = b"#!/bin/sh\n"


def python_command(
    heading: str, python: str, flags: list[str], code: str, arguments: list[str], mend: str | None
) -> bytes:
    """Once that Python is gone, it takes any recent one on PATH, or else suggests `mend`."""
    complaint = f"strongroom: {python} is gone, and PATH has no Python 3.10 or newer. {mend}"
    give_up = f"{{ printf '%s\\n' {shlex.quote(complaint)} >&2; exit 126; }}" if mend else "exit 0"
    finder = _FIND_PYTHON.format(python=shlex.quote(python), give_up=give_up)
    words = line(*flags, "-c", code, *arguments)
    return _START + os.fsencode(f'{heading}\n{finder}exec "$_python" {words} "$@"\n')


def heading_of(command: bytes) -> str:
    is_script = command.startswith(_START)
    return os.fsdecode(command[len(_START) :].partition(b"\n")[0]) * is_script


def python_of(command: bytes) -> str:
    assignment = os.fsdecode(command).partition("\n_python=")[2]
    return "".join(shlex.split(assignment.partition("\nif [ ! -x")[0]))


def line(*words: str) -> str:
    return shlex.join(words)


def with_remark(command: str, remark: str) -> str:
    return f"{command}  # {remark}"


def to_extend_path(folder: str) -> str:
    return f'export PATH={line(folder)}:"$PATH"'


def to_close(paths: list[str], *, with_contents: bool) -> str:
    return line("chmod", *["-R"] * with_contents, "go-rwx", *paths)


def to_open(path: str) -> str:
    return line("chmod", "u+rwX", path)


def to_delete(path: str) -> str:
    return line("rm", "-rf", path)
