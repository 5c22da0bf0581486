"""Find the processes that use a folder without holding any lock on it."""

import os
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress

assert sys.platform != "win32"

_HAS_PROC = os.path.isdir("/proc/self/fd")


def running_from(folder: str) -> list[str]:
    """Describe the processes whose program or script lies in the folder."""
    start = os.fsencode(os.path.join(folder, ""))
    if not _HAS_PROC:
        return _listed_by_ps(lambda line: line.startswith(start), with_environment=False)

    def is_from_there(process: str) -> bool:
        program_and_script = _read(f"{process}/cmdline").split(b"\0")[:2]
        paths = [*program_and_script, os.fsencode(os.readlink(f"{process}/exe"))]
        return any(path.startswith(start) for path in paths)

    return _listed_in_proc(is_from_there)


def using(folders: list[str], variable: str | None, *, counts_working_folder: bool) -> list[str]:
    """Describe the processes that write in the folders, or that inherited `NAME=VALUE`."""
    entry = os.fsencode(variable) if variable else None
    if not _HAS_PROC:
        return _listed_by_ps(
            lambda line: entry is not None and b" %s " % entry in line + b" ", with_environment=True
        )
    start = tuple(os.path.join(folder, "") for folder in folders)

    def is_user(process: str) -> bool:
        if entry and entry in _read(f"{process}/environ").split(b"\0"):
            return True
        if counts_working_folder and f"{os.readlink(f'{process}/cwd')}/".startswith(start):
            return True
        return any(f"{path}/".startswith(start) for path in _open_for_writing(process))

    return _listed_in_proc(is_user)


def _open_for_writing(process: str) -> Iterator[str]:
    for number in os.listdir(f"{process}/fd"):
        link = f"{process}/fd/{number}"
        with suppress(FileNotFoundError):  # It was closed just now.
            if os.lstat(link).st_mode & stat.S_IWUSR:
                yield os.readlink(link)


def _listed_in_proc(matches: Callable[[str], bool]) -> list[str]:
    described = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):  # It has ended, or it belongs to another user.
            if int(pid) != os.getpid() and matches(f"/proc/{pid}"):
                name = os.fsdecode(_read(f"/proc/{pid}/comm")).strip()
                described.append(f"process {pid} ({name})")
    return described


def _listed_by_ps(matches: Callable[[bytes], bool], *, with_environment: bool) -> list[str]:
    """Find processes by their command line and environment with `ps`, since macOS has no /proc."""
    import subprocess

    command = ["/bin/ps", "xeww" if with_environment else "xww", "-o", "pid=", "-o", "command="]
    try:
        listing = subprocess.run(command, capture_output=True, env={}).stdout
    except OSError:
        return []
    rows = (line.strip().partition(b" ") for line in listing.splitlines())
    return [
        f"process {pid.decode()}"
        for pid, _space, line in rows
        if pid.isdigit() and int(pid) != os.getpid() and matches(line)
    ]


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
