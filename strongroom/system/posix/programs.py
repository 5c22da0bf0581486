"""Finding, starting and becoming other programs."""

import _signal  # type: ignore[import-not-found]  # `signal` would bring in `enum`
import os
import sys

assert sys.platform != "win32"

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from subprocess import Popen
    from typing import Any, NoReturn

SUFFIX = ""  # of a program's file name
# What a program needs of our environment to start, and what tells it where its user's files are.
BASIC_VARIABLES = ("PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH")
HOME_VARIABLES = ("HOME", "TMPDIR")
VENV_PYTHON = "bin/python"


def find(name: str, folders: "Sequence[str] | None" = None) -> str | None:
    import shutil

    return shutil.which(name, path=None if folders is None else os.pathsep.join(folders))


def popen_arguments(
    command: "Sequence[str]",
    environment: "Mapping[str, str] | None" = None,
    own_name: str | None = None,
) -> "dict[str, Any]":
    """Return the options of `Popen` that give a program exactly these arguments."""
    return {
        "executable": command[0],
        "args": [own_name or command[0], *command[1:]],
        "env": environment,
    }


def detached(*inherited: int) -> "dict[str, Any]":
    """Return the options of `Popen` that keep our terminal's signals from a program.

    The program inherits the descriptors in `inherited`.
    """
    return {"start_new_session": True, "pass_fds": inherited}


def tree_killer(process: "Popen[bytes]") -> "Callable[[], None]":
    """Return a function that kills a program started with `detached`, and all that it started."""
    return lambda: os.killpg(process.pid, _signal.SIGKILL)


def readable(pipes: "Sequence[int]", seconds: float) -> list[int]:
    """Wait up to `seconds`, and return the pipes that have data or have ended."""
    import selectors

    with selectors.DefaultSelector() as selector:
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        return [key.fd for key, _events in selector.select(seconds)]


def has_terminal() -> bool:
    """Return whether a person can answer on stdin."""
    return bool(sys.stdin and sys.stdin.isatty())


def become(
    command: list[str], environment: dict[str, str], own_name: str | None = None
) -> "NoReturn":
    """Replace this process by the program, which sees `own_name` as its name. Raises OSError."""
    # Python ignores these two signals, and the program would inherit that.
    for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
        _signal.signal(number, _signal.SIG_DFL)
    os.execve(command[0], [own_name or command[0], *command[1:]], environment)


def start_in_background(command: list[str], folder: str) -> None:
    """Start a program that is not our child, and that has none of our open files."""
    child = os.fork()
    if child:
        try:  # noqa: SIM105 - contextlib is slow to import
            os.waitpid(child, 0)
        except ChildProcessError:  # Our caller ignores SIGCHLD.
            pass
        return
    try:
        os.setsid()
        if os.fork() == 0:
            nothing = os.open(os.devnull, os.O_RDWR)
            for stream in range(3):
                os.dup2(nothing, stream)
            for name in os.listdir("/dev/fd"):
                if int(name) > 2:
                    os.closerange(int(name), int(name) + 1)
            os.chdir(folder)
            os.execv(command[0], command)
    finally:
        os._exit(0)
