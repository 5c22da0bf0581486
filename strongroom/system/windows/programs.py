"""Finding and starting other programs. Windows has no `exec`, so one is waited for instead."""

import _signal  # type: ignore[import-not-found]  # `signal` would bring in `enum`
import _winapi
import ctypes
import errno
import msvcrt
import os
import sys
import time

from strongroom.system.windows.api import Handle, call, kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from subprocess import Popen
    from typing import Any, NoReturn

SUFFIX = ".exe"
BASIC_VARIABLES = ("PATH", "PATHEXT", "SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "USERNAME")
HOME_VARIABLES = ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP")
VENV_PYTHON = "Scripts\\python.exe"
_BATCH = (".bat", ".cmd")
_KILL_ON_CLOSE = 0x2000  # JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
_CHILDREN_LEAVE = 0x1000  # JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK
_SUSPENDED = 0x4  # CREATE_SUSPENDED


def find(name: str, folders: "Sequence[str] | None" = None) -> str | None:
    """Find a program. Unlike `shutil.which` and Windows, do not try the working folder first."""
    suffixes = (".com", SUFFIX, *_BATCH)
    names = [name] if name.lower().endswith(suffixes) else [name + each for each in suffixes]
    if os.path.dirname(name):
        places = [""]
    else:
        searched = os.get_exec_path() if folders is None else folders
        places = [each.strip('"') for each in searched if each]
    paths = (os.path.join(place, each) for place in places for each in names)
    return next(filter(os.path.isfile, paths), None)


def popen_arguments(
    command: "Sequence[str]",
    environment: "Mapping[str, str] | None" = None,
    own_name: str | None = None,
) -> "dict[str, Any]":
    program = command[0] if os.path.dirname(command[0]) else find(command[0])
    if program is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), command[0])
    words = [os.path.normpath(program), *command[1:]]
    if not program.lower().endswith(_BATCH):
        return {
            "args": [own_name or words[0], *words[1:]],
            "executable": words[0],
            "env": environment,
        }
    # cmd reads a batch file's arguments as code. So each word travels in a variable, whose value
    # cmd does not expand a second time.
    if any(not word or set(word) & set('"\r\n') for word in words):
        raise OSError(errno.EINVAL, "A batch file cannot be given such an argument", program)
    values = {f"STRONGROOM_WORD_{at}": word for at, word in enumerate(words)}
    line = " ".join(f'"%{name}%"' for name in values)
    shell = os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
    inherited = os.environ if environment is None else environment
    variables = {**inherited, **values}
    return {"args": f'cmd /d /v:off /s /c "{line}"', "executable": shell, "env": variables}


def detached(*inherited: int) -> "dict[str, Any]":
    # `inherited` is ignored, since a lock belongs to one process here.
    return {"creationflags": _winapi.CREATE_NO_WINDOW | _winapi.CREATE_NEW_PROCESS_GROUP}


def _job_for(process: int, limits: int) -> Handle:
    """Put the process in a new job object, which kills it if we close the job or die."""
    job = Handle(call(kernel.CreateJobObjectW, None, None))
    settings = (ctypes.c_ulong * (36 if sys.maxsize > 2**32 else 28))()
    settings[4] = _KILL_ON_CLOSE | limits  # in JOBOBJECT_EXTENDED_LIMIT_INFORMATION, class 9
    call(kernel.SetInformationJobObject, job, 9, settings, ctypes.sizeof(settings))
    kernel.AssignProcessToJobObject(job, Handle(process))  # it may have ended already
    return job


def tree_killer(process: "Popen[bytes]") -> "Callable[[], None]":
    job = _job_for(process._handle, 0)  # type: ignore[attr-defined]

    def end() -> None:
        kernel.TerminateJobObject(job, 1)
        kernel.CloseHandle(job)

    return end


def readable(pipes: "Sequence[int]", seconds: float) -> list[int]:
    deadline = time.monotonic() + seconds
    while not (ready := list(filter(_is_readable, pipes))) and time.monotonic() < deadline:
        time.sleep(0.002)
    return ready


def _is_readable(pipe: int) -> bool:
    try:
        return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0])
    except BrokenPipeError:
        return True


def has_terminal() -> bool:
    # Ask the console, since `isatty` is true of NUL too.
    stdin = Handle(_winapi.GetStdHandle(_winapi.STD_INPUT_HANDLE))
    return bool(kernel.GetConsoleMode(stdin, ctypes.byref(ctypes.c_ulong())))


def become(
    command: list[str], environment: dict[str, str], own_name: str | None = None
) -> "NoReturn":
    """Run the program and exit with its exit code, in place of `exec`.

    If we are killed, the program ends too, but what it has started does not.
    This avoids `subprocess`, whose import would add a quarter to every launch.
    """
    for number in (_signal.SIGINT, _signal.SIGBREAK):  # the console sends these to it as well
        _signal.signal(number, _signal.SIG_IGN)
    options = popen_arguments(command, environment, own_name)
    program = options["executable"]
    line = options["args"]
    if not isinstance(line, str):
        line = " ".join(map(_quoted, line))
    process, thread, _, _ = _winapi.CreateProcess(
        program, line, None, None, True, _SUSPENDED, options["env"], None, _DefaultStartupInfo
    )
    _job_for(process, _CHILDREN_LEAVE)
    kernel.ResumeThread(Handle(thread))
    _winapi.WaitForSingleObject(process, _winapi.INFINITE)
    os._exit(ctypes.c_int(_winapi.GetExitCodeProcess(process)).value)


def start_in_background(command: list[str], folder: str) -> None:
    """Start a program that outlives us, and that has none of our open files."""
    line = " ".join(map(_quoted, command))
    flags = detached()["creationflags"]
    process, thread, _, _ = _winapi.CreateProcess(
        command[0], line, None, None, False, flags, dict(os.environ), folder, _DefaultStartupInfo
    )
    _winapi.CloseHandle(thread)
    _winapi.CloseHandle(process)


class _DefaultStartupInfo:
    dwFlags = wShowWindow = 0
    hStdInput = hStdOutput = hStdError = lpAttributeList = None


def _quoted(word: str) -> str:
    """Quote an argument as Microsoft's C runtime reads it."""
    if word and not set(word) & set(' \t\r\n"'):
        return word
    # Backslashes are doubled only before a quote, the closing one included.
    parts = (part + part[len(part.rstrip("\\")) :] for part in word.split('"'))
    return '"' + '\\"'.join(parts) + '"'
