"""Locks, files, processes and DPAPI on Windows. `posix.py` describes the names."""

import _winapi
import ctypes
import msvcrt
import os
import time
from ctypes import byref, c_ulong, c_void_p

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

DETACHED: "dict[str, Any]" = {
    "creationflags": _winapi.CREATE_NO_WINDOW | _winapi.CREATE_NEW_PROCESS_GROUP
}
BASIC_VARIABLES = ("PATH", "PATHEXT", "SYSTEMROOT", "USERPROFILE", "LOCALAPPDATA", "TEMP", "TMP")
kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_LOCKFILE_FAIL_IMMEDIATELY = 0x1
_LOCKFILE_EXCLUSIVE_LOCK = 0x2
_MOVEFILE_REPLACE_EXISTING = 0x1
_MOVEFILE_WRITE_THROUGH = 0x8
_CRYPTPROTECT_UI_FORBIDDEN = 0x1
_ERROR_ACCESS_DENIED = 5
_ERROR_SHARING_VIOLATION = 32
_ERROR_LOCK_VIOLATION = 33

# Without this, Windows would run a git.exe that lies in the project, ahead of the real one.
os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"


class _Blob(ctypes.Structure):
    _fields_ = (("size", c_ulong), ("data", c_void_p))


def check(result: int) -> None:
    """Raise Windows' last error if `result` is false."""
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())


def try_lock(path: str, *, shared: bool = False) -> int | None:
    """Lock the file's first byte, which is how Strongroom locks the store."""
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT)
    handle = c_void_p(msvcrt.get_osfhandle(descriptor))
    mode = _LOCKFILE_FAIL_IMMEDIATELY
    if not shared:
        mode |= _LOCKFILE_EXCLUSIVE_LOCK
    if kernel.LockFileEx(handle, mode, 0, 1, 0, (ctypes.c_ulonglong * 4)()):
        return descriptor
    os.close(descriptor)
    check(ctypes.get_last_error() == _ERROR_LOCK_VIOLATION)
    return None


def flush(descriptor: int) -> None:
    os.fsync(descriptor)


def replace_durably(source: str, target: str) -> None:
    """Retry for a while, since a reader or a virus scanner may hold either file."""
    deadline = time.monotonic() + 5
    flags = _MOVEFILE_REPLACE_EXISTING | _MOVEFILE_WRITE_THROUGH
    while not kernel.MoveFileExW(source, target, flags):
        is_held = ctypes.get_last_error() in (_ERROR_ACCESS_DENIED, _ERROR_SHARING_VIOLATION)
        check(is_held and time.monotonic() < deadline)
        time.sleep(0.01)


def has_terminal() -> bool:
    """Ask the console, since `isatty` is also true of NUL, which an agent's shell has."""
    stdin = c_void_p(_winapi.GetStdHandle(_winapi.STD_INPUT_HANDLE))
    return bool(kernel.GetConsoleMode(stdin, byref(c_ulong())))


def wrap(secret: bytes) -> bytes | None:
    """Encrypt a secret for this account. Return None if its keys are locked, as over SSH."""
    return _call_dpapi("CryptProtectData", secret)


def unwrap(wrapped: bytes) -> bytes | None:
    return _call_dpapi("CryptUnprotectData", wrapped)


def _call_dpapi(function: str, data: bytes) -> bytes | None:
    given = _Blob(len(data), ctypes.cast(ctypes.c_char_p(data), c_void_p))
    made = _Blob()
    convert = ctypes.WinDLL("crypt32")[function]
    if not convert(byref(given), None, None, None, None, _CRYPTPROTECT_UI_FORBIDDEN, byref(made)):
        return None
    result = ctypes.string_at(made.data, made.size)
    kernel.LocalFree(c_void_p(made.data))
    return result


def identity_of(folder: str) -> str | None:
    found = os.stat(folder)
    born = getattr(found, "st_birthtime_ns", found.st_ctime_ns)
    return f"{found.st_ino} {born}" if found.st_ino else None
