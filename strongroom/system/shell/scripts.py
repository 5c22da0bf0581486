"""The small files that put a command on the user's PATH."""

import os
import sys
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote

from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.native import disk, programs
from strongroom.system.native_launcher import commands as native

if sys.platform == "win32":
    from strongroom.system.windows import shell as shell
else:
    from strongroom.system.posix import shell as shell

_MARK = "# Made by Strongroom: "
# A command's code starts with this, which leaves it `home`, `part` and `arguments`. A command
# that was copied or moved along with its home finds that home at the same place from itself.
# An uninstall may delete either of the two at any moment.
_FIND_HOME = f"""\
import os, sys
_, own, way_home, home, part, *arguments = sys.argv
own = os.path.realpath(own)
near = os.path.normpath(os.path.join(own, way_home))
try:
    is_near = os.path.isdir(os.path.join(near, part)) and ({shell.IS_NEAR_HOME_OURS})
except OSError:
    is_near = False
if is_near:
    home = near
elif not os.path.isdir(os.path.join(home, part)) and os.environ.get("STRONGROOM_HOME"):
    home = os.path.realpath(os.path.expanduser(os.environ["STRONGROOM_HOME"]))
"""


class PythonCommand(NamedTuple):
    """A command that runs `code` in Python, on a part of a home."""

    label: str  # This marks the command as ours.
    home: str
    part: str  # The folder that the home must have, such as an app's.
    python: str
    flags: list[str]
    code: str
    arguments: list[str]
    advice: str | None  # What it prints if it finds no Python. With None it exits silently.
    native_plan: str | None = None  # With this path, it is a native command where there are such.

    def content_at(self, path: str | None) -> bytes:
        """Return the command's file. Without a path, it cannot follow its home after a move."""
        # Quoted, so that a line break in a path cannot end the comment.
        heading = _MARK + quote(os.fsencode(self.label), safe="/ ")
        arguments = [_way_to(self.home, path), self.home, self.part, *self.arguments]
        code = _FIND_HOME + self.code
        moved_python = None
        if path and files.is_within(self.python, self.home):  # It moves when the home does.
            from_command = _way_to(self.python, os.path.dirname(path) + os.sep)
            moved_python = from_command, os.path.relpath(self.python, self.home)
        script = shell.python_command(
            heading, self.python, moved_python, self.flags, code, arguments, self.advice
        )
        if self.native_plan is None:
            return script
        launcher = [self.python, *self.flags, "-c", code, None, *arguments]
        return native.wrap(script, self.native_plan, launcher)


def _way_to(home: str, path: str | None) -> str:
    if path is not None:
        folder, name = os.path.split(path)
        with suppress(ValueError):  # On Windows, no way leads to another drive.
            return os.path.relpath(home, os.path.join(os.path.realpath(folder), name))
    return home


def path_in(folder: str, name: str) -> str:
    return os.path.join(os.path.abspath(os.path.expanduser(folder)), name + programs.SUFFIX)


def is_current(path: str, script: bytes) -> bool:
    """Return whether the path is a runnable command of ours with exactly this content."""
    return is_runnable(path) and files.read_unfollowed(path) == script


def write(path: str, script: bytes) -> None:
    """Write a command. The caller has checked that the name is free, or that the file is ours."""
    if is_current(path, script):
        return
    files.make_folders(os.path.dirname(path))
    is_there = label_of(path) is not None
    if is_there:
        _set_aside(path)
    files.write_atomic(path, script, files.PRIVATE_PROGRAM, replace=is_there)


def remove(path: str) -> None:
    _set_aside(path)
    files.remove_file(path)


def _set_aside(path: str) -> None:
    """Move a command out of the way where the OS needs that, and delete those moved before.

    One that is still running keeps its scratch name until the next change in that folder.
    """
    folder = os.path.dirname(path)
    disk.set_aside(path, files.scratch_name(folder))
    for spare in filter(label_of, trees.scratch_in(folder)):
        with suppress(OSError):
            os.unlink(spare)


def label_of(path: str) -> str | None:
    """Return the label of a command that we wrote, or None for any other file or for none."""
    try:
        with open(files.open_unfollowed(path), "rb") as file:
            heading = shell.heading_of(native.script_of(file.read(256 * limits.KIB) or b""))
    except OSError:
        return None
    if not heading.startswith(_MARK):
        return None
    return unquote(heading.removeprefix(_MARK), errors="surrogateescape")


def python_of(path: str) -> str:
    """Return the interpreter that one of our commands tries first."""
    return shell.python_of(native.script_of(files.read_unfollowed(path)))


def is_runnable(path: str) -> bool:
    """Return whether the path is a command of ours that this machine can start."""
    if label_of(path) is None or not os.access(path, os.X_OK):
        return False
    return not native.is_for_another_machine(files.read_unfollowed(path))


def could_be_native(path: str) -> bool:
    """Return True if one of our commands is a shell script, and this machine has a faster kind."""
    return native.program() is not None and not native.is_native(files.read_unfollowed(path))


def path_trouble(command: str) -> str | None:
    """Say why typing the command's name does not run it. Return None if it does."""
    folder, name = os.path.split(command)
    found = programs.find(name.removesuffix(programs.SUFFIX))
    if not found:
        return f"{folder} is not on your PATH"
    if os.path.realpath(found) != os.path.realpath(command):
        return f"{found} comes first on your PATH"
    return None


def path_fix(command: str) -> str:
    return shell.to_extend_path(os.path.dirname(command))


def path_advice(command: str) -> str | None:
    trouble = path_trouble(command)
    if trouble is None:
        return None
    from strongroom.system import machine
    from strongroom.system.shell import user_path

    folder = os.path.dirname(command)
    if (
        folder == machine.user_command_folder()
        and folder not in os.get_exec_path()
        and user_path.places()
    ):
        return f"New shells have {folder} on PATH. In this one, run:\n  {path_fix(command)}"
    return f"{trouble}. {shell.PATH_ADVICE}:\n  {path_fix(command)}"


def path_taken(path: str, option: str) -> StrongroomError:
    """Return the error for a file that Strongroom did not create, at a command's path."""
    spare = f"{path}.old"
    while os.path.lexists(spare):
        spare += ".old"
    return StrongroomError(
        "path_taken",
        f"{path} exists, and Strongroom did not make it.",
        expected="a free name for the command",
        found="someone else's file, perhaps from an earlier installer",
        hint=f"To take its place, run `{shell.line(shell.MOVE, path, spare)}`, then this command "
        f"again. Or choose another folder with {option}.",
    )
