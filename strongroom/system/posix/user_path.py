"""Add, find and remove Strongroom's line in the shells' start-up files."""

import errno
import os
import stat
import subprocess
import sys

from strongroom.system.filesystem import files
from strongroom.system.shell.start_up_files import ADD_TO_PATH, FISH_FILE, MARK

assert sys.platform != "win32"


def add() -> list[str]:
    """Add the line, unless the folder is on PATH already. Return where it was added."""
    done = subprocess.run(
        ["/bin/sh", "-c", f"{ADD_TO_PATH}\nadd_to_path"],
        env={**os.environ, "HOME": os.path.expanduser("~")},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    return os.fsdecode(done.stdout).splitlines()


def places() -> list[str]:
    """List the start-up files that have the line."""
    home = os.path.expanduser("~")
    names = (".profile", ".bash_profile", ".bash_login", ".bashrc", ".zshenv")
    paths = [
        *(os.path.join(home, name) for name in names),
        os.path.join(os.environ.get("ZDOTDIR") or home, ".zshenv"),
        os.path.join(os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config", FISH_FILE),
    ]
    readable = (path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK))
    return [path for path in dict.fromkeys(readable) if any(map(_is_ours, _lines(path)))]


def remove() -> None:
    """Take the line out of each file. A link to a file, its mode and all its other bytes stay."""
    for path in places():
        rest = b"".join(line for line in _lines(path) if not _is_ours(line))
        real = os.path.realpath(path)
        found = os.stat(real)
        if not found.st_mode & stat.S_IWUSR:
            raise PermissionError(errno.EACCES, "This start-up file is read-only", path)
        if not rest and real.endswith(FISH_FILE):
            files.remove_file(real)
        elif found.st_nlink > 1 or found.st_uid != os.geteuid():  # A new file would differ.
            with open(real, "r+b") as file:
                file.write(rest)
                file.truncate()
        else:
            files.write_atomic(real, rest, stat.S_IMODE(found.st_mode))


def _lines(path: str) -> list[bytes]:
    with open(path, "rb") as file:
        return file.readlines()


def _is_ours(line: bytes) -> bool:
    return line.rstrip().endswith(MARK.encode())
