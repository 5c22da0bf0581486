"""Become another program, as if the user had started it. The launcher imports this module."""

import _signal  # type: ignore[import-not-found]  # `signal` would bring in `enum`
import os
import sys

from strongroom.system import files


def python_for_launching() -> str:
    """The interpreter beneath any virtual environment, which outlives that environment."""
    return str(getattr(sys, "_base_executable", sys.executable))


def callers_environment() -> dict[str, str]:
    """The environment without the LC_CTYPE that Python sets for itself in the C locale."""
    environment = dict(os.environ)
    if environment.get("LC_CTYPE") == "C.UTF-8" and os.path.exists("/proc/self/environ"):
        del environment["LC_CTYPE"]
        for entry in files.read_unfollowed("/proc/self/environ").split(b"\0"):
            if entry.startswith(b"LC_CTYPE="):
                environment["LC_CTYPE"] = os.fsdecode(entry.partition(b"=")[2])
    environment.pop("", None)  # execve refuses a variable without a name
    return environment


def become(command: list[str], environment: dict[str, str]) -> None:
    """Return only by raising OSError."""
    # Python ignores these two for itself, and an ignored signal would stay so in the core.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    os.execve(command[0], command, environment)
