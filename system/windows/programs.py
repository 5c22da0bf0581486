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
_KILL_ON_CLOSE, _CHILDREN_LEAVE, _SUSPENDED = 0x2000, 0x1000, 0x4


def find(name: str, folders: "Sequence[str] | None" = None) -> str | None:
    """Never in the working folder, where `shutil.which` and Windows look first."""
    suffixes = (".com", SUFFIX, *_BATCH)
    names = [name] if name.lower().endswith(suffixes) else [name + each for each in suffixes]
    searched = os.get_exec_path() if folders is None else folders
    places = [""] if os.path.dirname(name) else [each.strip('"') for each in searched if each]
    paths = (os.path.join(place, each) for place in places for each in names)
    return next(filter(os.path.isfile, paths), None)


def invoking(
    command: "Sequence[str]", environment: "Mapping[str, str] | None" = None
) -> "dict[str, Any]":
    program = command[0] if os.path.dirname(command[0]) else find(command[0])
    if program is None:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), command[0])
    words = [os.path.normpath(program), *command[1:]]
    if not program.lower().endswith(_BATCH):
        return {"args": words, "executable": words[0], "env": environment}
    # cmd reads a batch file's arguments as code, but does not expand a variable's value again.
    if any(not word or set(word) & set('"\r\n') for word in words):
        raise OSError(errno.EINVAL, "A batch file cannot be given such an argument", program)
    values = {f"STRONGROOM_WORD_{at}": word for at, word in enumerate(words)}
    line = " ".join(f'"%{name}%"' for name in values)
    shell = os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
    whole = {**(os.environ if environment is None else environment), **values}
    return {"args": f'cmd /d /v:off /s /c "{line}"', "executable": shell, "env": whole}


def apart(*inherited: int) -> "dict[str, Any]":
    """A lock belongs to one process here, so none is inherited."""
    return {"creationflags": _winapi.CREATE_NO_WINDOW | _winapi.CREATE_NEW_PROCESS_GROUP}


def _job_for(process: int, limits: int) -> Handle:
    """It ends its processes once it is closed, as it is when we die."""
    job = Handle(call(kernel.CreateJobObjectW, None, None))
    settings = (ctypes.c_ulong * (36 if sys.maxsize > 2**32 else 28))()
    settings[4] = _KILL_ON_CLOSE | limits  # in JOBOBJECT_EXTENDED_LIMIT_INFORMATION, class 9
    call(kernel.SetInformationJobObject, job, 9, settings, ctypes.sizeof(settings))
    kernel.AssignProcessToJobObject(job, Handle(process))  # it may have ended already
    return job


def family_of(process: "Popen[bytes]") -> "Callable[[], None]":
    job = _job_for(process._handle, 0)  # type: ignore[attr-defined]

    def end() -> None:
        kernel.TerminateJobObject(job, 1)
        kernel.CloseHandle(job)

    return end


def readable(pipes: "Sequence[int]", seconds: float) -> list[int]:
    deadline = time.monotonic() + seconds
    while not (ready := list(filter(_has_news, pipes))) and time.monotonic() < deadline:
        time.sleep(0.002)
    return ready


def _has_news(pipe: int) -> bool:
    try:
        return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(pipe))[0])
    except BrokenPipeError:
        return True


def has_terminal() -> bool:
    """`isatty` is true of NUL too."""
    stdin = Handle(_winapi.GetStdHandle(_winapi.STD_INPUT_HANDLE))
    return bool(kernel.GetConsoleMode(stdin, ctypes.byref(ctypes.c_ulong())))


def become(command: list[str], environment: dict[str, str]) -> "NoReturn":
    """As after `exec`, the program ends if we are killed, and what it has started does not.

    It does without `subprocess`, whose import would add a quarter to every launch.
    """
    for number in (_signal.SIGINT, _signal.SIGBREAK):  # the console sends these to it as well
        _signal.signal(number, _signal.SIG_IGN)
    how = invoking(command, environment)
    line = how["args"] if isinstance(how["args"], str) else " ".join(map(_quoted, how["args"]))
    process, thread, _, _ = _winapi.CreateProcess(
        how["executable"], line, None, None, True, _SUSPENDED, how["env"], None, _AsWeAre
    )
    _job_for(process, _CHILDREN_LEAVE)
    kernel.ResumeThread(Handle(thread))
    _winapi.WaitForSingleObject(process, _winapi.INFINITE)
    os._exit(ctypes.c_int(_winapi.GetExitCodeProcess(process)).value)


class _AsWeAre:
    dwFlags = wShowWindow = 0
    hStdInput = hStdOutput = hStdError = lpAttributeList = None


def _quoted(word: str) -> str:
    """By the rules of Microsoft's C runtime: backslashes are doubled only before a quote."""
    if word and not set(word) & set(' \t\r\n"'):
        return word
    parts = (part + part[len(part.rstrip("\\")) :] for part in word.split('"'))
    return '"' + '\\"'.join(parts) + '"'
