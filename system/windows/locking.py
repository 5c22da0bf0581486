"""Locks on open files, by `LockFileEx` on their first byte."""

import ctypes
import msvcrt
import time

from strongroom.system.windows import api

BLOCKS_REMOVAL = True
_AT_ONCE, _EXCLUSIVE, _TAKEN = 0x1, 0x2, 33


def lock(descriptor: int, *, shared: bool, wait: bool) -> bool:
    handle = api.Handle(msvcrt.get_osfhandle(descriptor))
    mode = _AT_ONCE if shared else _AT_ONCE | _EXCLUSIVE
    while not api.kernel.LockFileEx(handle, mode, 0, 1, 0, (ctypes.c_ulonglong * 4)()):
        if ctypes.get_last_error() != _TAKEN:
            raise api.last_error(None)
        if not wait:
            return False
        time.sleep(0.02)  # Ctrl-C would not end a wait within Windows
    return True


def keep_for_core(descriptor: int) -> int:
    """The launcher stays for as long as the core does."""
    return descriptor


def holders(path: str) -> list[str]:
    return []
