"""Locks on open files, by `LockFileEx` on their first byte."""

import ctypes
import msvcrt
import time

from strongroom.system.windows import api

BLOCKS_REMOVAL = True
_FAIL_IMMEDIATELY = 0x1
_EXCLUSIVE = 0x2
_ERROR_LOCK_VIOLATION = 33


def lock(descriptor: int, *, shared: bool, wait: bool) -> bool:
    handle = api.Handle(msvcrt.get_osfhandle(descriptor))
    mode = _FAIL_IMMEDIATELY if shared else _FAIL_IMMEDIATELY | _EXCLUSIVE
    while not api.kernel.LockFileEx(handle, mode, 0, 1, 0, (ctypes.c_ulonglong * 4)()):
        if ctypes.get_last_error() != _ERROR_LOCK_VIOLATION:
            raise api.last_error(None)
        if not wait:
            return False
        time.sleep(0.02)  # poll, since Ctrl-C would not end a wait inside LockFileEx
    return True


def keep_for_core(descriptor: int) -> int:
    """Return the descriptor as it is, since the launcher runs for as long as the core does."""
    return descriptor


def holders(path: str) -> list[str]:
    return []
