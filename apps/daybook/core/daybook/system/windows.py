"""Locks, files, processes and DPAPI on Windows. `posix.py` describes the names."""

import _winapi
import ctypes
import msvcrt
import os
import time
from ctypes import byref, c_ulong, c_void_p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

APART: "dict[str, Any]" = {
    "creationflags": _winapi.CREATE_NO_WINDOW | _winapi.CREATE_NEW_PROCESS_GROUP
}
BASIC_VARIABLES = ("PATH", "PATHEXT", "SYSTEMROOT", "USERPROFILE", "LOCALAPPDATA", "TEMP", "TMP")
kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_AT_ONCE, _EXCLUSIVE, _TAKEN = 0x1, 0x2, 33
_REPLACE_AND_WRITE_THROUGH, _HELD = 0x9, (5, 32)
_NO_PROMPT = 0x1

# Or `git` would mean a git.exe in the project, which Windows looks for first.
os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"


class _Blob(ctypes.Structure):
    _fields_ = (("size", c_ulong), ("data", c_void_p))


def check(result: int) -> None:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())


def try_lock(path: str, *, shared: bool = False) -> int | None:
    """On the first byte, as Strongroom locks the store."""
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT)
    handle, mode = c_void_p(msvcrt.get_osfhandle(descriptor)), _AT_ONCE | _EXCLUSIVE * (not shared)
    if kernel.LockFileEx(handle, mode, 0, 1, 0, (ctypes.c_ulonglong * 4)()):
        return descriptor
    os.close(descriptor)
    check(ctypes.get_last_error() == _TAKEN)
    return None


def replace_durably(source: str, target: str) -> None:
    """A reader or a virus scanner may hold either file for a moment."""
    deadline = time.monotonic() + 5
    while not kernel.MoveFileExW(source, target, _REPLACE_AND_WRITE_THROUGH):
        check(ctypes.get_last_error() in _HELD and time.monotonic() < deadline)
        time.sleep(0.01)


def has_terminal() -> bool:
    """`isatty` is true of NUL too, which is what an agent's shell has."""
    stdin = c_void_p(_winapi.GetStdHandle(_winapi.STD_INPUT_HANDLE))
    return bool(kernel.GetConsoleMode(stdin, byref(c_ulong())))


def wrap(secret: bytes) -> bytes | None:
    """Windows refuses where the account's own keys are locked, as after an SSH login by key."""
    return _through("CryptProtectData", secret)


def unwrap(wrapped: bytes) -> bytes | None:
    return _through("CryptUnprotectData", wrapped)


def _through(function: str, data: bytes) -> bytes | None:
    given, made = _Blob(len(data), ctypes.cast(ctypes.c_char_p(data), c_void_p)), _Blob()
    convert = ctypes.WinDLL("crypt32")[function]
    if not convert(byref(given), None, None, None, None, _NO_PROMPT, byref(made)):
        return None
    result = ctypes.string_at(made.data, made.size)
    kernel.LocalFree(c_void_p(made.data))
    return result
