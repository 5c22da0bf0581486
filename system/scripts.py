"""The small shell scripts that put a command on the user's PATH."""

import os
import shlex
import shutil
from urllib.parse import quote, unquote

from strongroom.system import files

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
_LONGEST_SCRIPT = 65536


def python_command(label: str, python: str, arguments: list[str], mend: str | None) -> bytes:
    """A script that runs `python`, or any recent Python on PATH once that one is gone.

    With no `mend` to suggest, it exits 0 in silence if there is none.
    """
    complaint = f"strongroom: {python} is gone, and PATH has no Python 3.10 or newer. {mend}"
    give_up = f"{{ printf '%s\\n' {shlex.quote(complaint)} >&2; exit 126; }}" if mend else "exit 0"
    finder = _FIND_PYTHON.format(python=shlex.quote(python), give_up=give_up)
    text = f'{_heading(label)}{finder}exec "$_python" {shlex.join(arguments)} "$@"\n'
    return os.fsencode(text)


def holds(path: str, script: bytes) -> bool:
    is_runnable = label_of(path) is not None and os.access(path, os.X_OK)
    return is_runnable and files.read_unfollowed(path) == script


def write(path: str, script: bytes) -> None:
    """The caller has made sure that the name is free, or that the file is ours."""
    if not holds(path, script):
        files.make_folders(os.path.dirname(path))
        files.write_atomic(path, script, files.PRIVATE_PROGRAM, replace=label_of(path) is not None)


def label_of(path: str) -> str | None:
    """The label of a script that we wrote; None for a stranger's file or for no file."""
    try:
        with open(files.open_unfollowed(path), "rb") as file:
            start = os.fsdecode(file.read(_LONGEST_SCRIPT) or b"")
    except OSError:
        return None
    opening = _heading("").removesuffix("\n")
    if not start.startswith(opening):
        return None
    return unquote(start.removeprefix(opening).partition("\n")[0], errors="surrogateescape")


def _heading(label: str) -> str:
    # Quoted, so that a line break in a path cannot end the comment.
    return f"#!/bin/sh\n# Made by Strongroom: {quote(os.fsencode(label), safe='/ ')}\n"


def python_of(path: str) -> str:
    """The interpreter that one of our scripts tries first."""
    assignment = os.fsdecode(files.read_unfollowed(path)).partition("\n_python=")[2]
    return "".join(shlex.split(assignment.partition("\nif [ ! -x")[0]))


def path_trouble(command: str) -> str | None:
    """Why the command's bare name does not run it, if it does not."""
    folder, name = os.path.split(command)
    found = shutil.which(name)
    if found and os.path.realpath(found) == os.path.realpath(command):
        return None
    return f"{found} comes first on your PATH" if found else f"{folder} is not on your PATH"


def path_fix(command: str) -> str:
    return f'export PATH={shlex.quote(os.path.dirname(command))}:"$PATH"'


def path_advice(command: str) -> str | None:
    trouble = path_trouble(command)
    return (
        trouble
        and f"{trouble}. Run this, and add it to your shell's start-up file:\n  {path_fix(command)}"
    )
