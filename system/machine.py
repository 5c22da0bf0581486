"""What this machine is, and where its user keeps things."""

import os
import sys
from typing import NamedTuple

_ARCHITECTURES = {"amd64": "x86_64", "arm64": "aarch64"}
_MOST_THREADS = 8  # each holds a few MiB, and beyond that the disk sets the pace


class Machine(NamedTuple):
    os: str
    architecture: str
    glibc: str | None = None  # its version; on Linux, None means another libc


def this_machine() -> Machine:
    reported = os.uname().machine.lower()
    architecture = _ARCHITECTURES.get(reported, reported)
    if sys.platform == "linux":
        return Machine("linux", architecture, _running_glibc())
    return Machine("macos" if sys.platform == "darwin" else sys.platform, architecture)


def _running_glibc() -> str | None:
    # Ask the libc that we run on: a musl loader on the disk says nothing about the system.
    try:
        answer = os.confstr("CS_GNU_LIBC_VERSION")
    except (ValueError, OSError):
        return None
    return answer.removeprefix("glibc ") if answer else None


def user_data_folder() -> str:
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support")
    chosen = os.environ.get("XDG_DATA_HOME", "")
    return chosen if os.path.isabs(chosen) else os.path.expanduser("~/.local/share")


def user_command_folder() -> str:
    return os.path.expanduser("~/.local/bin")


def worker_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    return min(cores, _MOST_THREADS)
