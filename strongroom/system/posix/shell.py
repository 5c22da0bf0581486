"""Commands as shell scripts, and command lines for people to paste."""

import os
import re
import shlex
import sys

assert sys.platform != "win32"

MOVE = "mv"
PATH_ADVICE = "Run this, and add it to your shell's start-up file"
# A command may be copied to where another user can put a home beside it.
IS_NEAR_HOME_OURS = "os.stat(os.path.join(near, part)).st_uid == os.stat(own).st_uid"
_FIND_PYTHON = """\
_python={python}
{after_move}if [ ! -x "$_python" ]; then
{search}
    [ -n "$_python" ] || {give_up}
fi
"""
_AFTER_MOVE = """\
if [ ! -x "$_python" ] && [ -O {place} ]; then _python={place}; fi
"""
_START = b"#!/bin/sh\n"


def python_command(
    heading: str,
    python: str,
    moved_python: tuple[str, str] | None,
    flags: list[str],
    code: str,
    arguments: list[str],
    advice: str | None,
) -> bytes:
    """Return a shell script that runs `code` with `python`, on its own path and `arguments`.

    If that Python is gone, the script tries `moved_python`: a way from its own folder, and one
    from STRONGROOM_HOME. Then it takes a recent one from PATH. If there is none, it prints the
    advice in `advice` and fails, or exits silently if `advice` is None.
    """
    from strongroom.system.shell import python_search  # The launcher has no copy of it.

    if advice:
        complaint = f"strongroom: {python} is gone, and PATH has no Python 3.10 or newer. {advice}"
        give_up = f"{{ printf '%s\\n' {shlex.quote(complaint)} >&2; exit 126; }}"
    else:
        give_up = "exit 0"
    after_move = ""
    for start, way in zip(('"${0%/*}"', '"${STRONGROOM_HOME-}"'), moved_python or (), strict=False):
        after_move += _AFTER_MOVE.format(place=f"{start}/{shlex.quote(way)}")
    search = python_search.sh_loop(is_installing=False, indent="    ")
    finder = _FIND_PYTHON.format(
        python=shlex.quote(python), after_move=after_move, search=search, give_up=give_up
    )
    words = f'{line(*flags, "-c", code)} "$0" {line(*arguments)}'
    return _START + os.fsencode(f'{heading}\n{finder}exec "$_python" {words} "$@"\n')


def heading_of(command: bytes) -> str:
    """Return the line after `#!/bin/sh`, or "" for any other kind of file."""
    if not command.startswith(_START):
        return ""
    return os.fsdecode(command.removeprefix(_START).partition(b"\n")[0])


def python_of(command: bytes) -> str:
    """Return the interpreter that a script from `python_command` tries first."""
    assignment = os.fsdecode(command).partition("\n_python=")[2]
    return "".join(shlex.split(assignment.partition("\nif [ ! -x")[0]))


def line(*words: str) -> str:
    """Quote the words and join them into a command line."""
    return shlex.join(words)


def program_line(program: str, *arguments: str) -> str:
    """Return a command line that starts with a path."""
    return line(program, *arguments)


def one_after_another(first: str, second: str) -> str:
    """Join two command lines, so that the second runs only if the first succeeds."""
    return f"{first} && {second}"


def to_extend_path(folder: str) -> str:
    """Return the line that puts a folder first on PATH, in the user's shell."""
    shell = os.path.basename(os.environ.get("SHELL", ""))
    if shell == "fish":
        return f"set -gx PATH {line(folder)} $PATH"
    if shell in ("csh", "tcsh"):
        return f'setenv PATH {line(folder)}:"$PATH"'
    return f'export PATH={line(folder)}:"$PATH"'


def to_set(name: str, value: str) -> str:
    """Return the line that sets a variable, in the user's shell."""
    shell = os.path.basename(os.environ.get("SHELL", ""))
    if shell == "fish":
        return f"set -gx {name} '" + re.sub(r"[\\']", r"\\\g<0>", value) + "'"
    if shell in ("csh", "tcsh"):
        return f"setenv {name} {line(value)};"
    return f"export {name}={line(value)}"
