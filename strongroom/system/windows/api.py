"""Calls of the Windows API that Python does not wrap."""

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

kernel = ctypes.WinDLL("kernel32", use_last_error=True)
advapi = ctypes.WinDLL("advapi32", use_last_error=True)
Handle = ctypes.c_void_p


def call(function: "Any", *arguments: object, path: str | None = None) -> int:
    """Call a function that returns zero when it fails, and raise OSError if it does."""
    result: int = function(*arguments)
    if not result:
        raise last_error(path)
    return result


def last_error(path: str | None) -> OSError:
    code = ctypes.get_last_error()
    return OSError(0, ctypes.FormatError(code).rstrip(". \r\n"), path, code)


def native_processor() -> int:
    native = ctypes.c_ushort()
    call(kernel.IsWow64Process2, Handle(-1), ctypes.byref(ctypes.c_ushort()), ctypes.byref(native))
    return native.value
