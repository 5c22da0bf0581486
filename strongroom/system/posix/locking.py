"""Locks on open files, by `flock`."""

import fcntl
import os
import sys

assert sys.platform != "win32"

BLOCKS_REMOVAL = False  # whether a held lock keeps its folder from being moved
# A lock that a core inherits sits above the descriptors that scripts redirect by number.
_INHERITED_DESCRIPTOR = 100


def lock(descriptor: int, *, shared: bool, wait: bool) -> bool:
    try:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(descriptor, mode if wait else mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def keep_for_core(descriptor: int) -> int:
    """Replace the descriptor by one that survives `exec`, and return that."""
    lowest = min(_INHERITED_DESCRIPTOR, os.sysconf("SC_OPEN_MAX") // 2)
    inherited = fcntl.fcntl(descriptor, fcntl.F_DUPFD, lowest)
    os.close(descriptor)
    return inherited


def holders(path: str) -> list[str]:
    """Describe the other processes that hold a lock on the file, as far as /proc shows."""
    try:
        target = os.lstat(path)
        others = [name for name in os.listdir("/proc") if name.isdigit()]
    except OSError:
        return []
    described = [_describe_holder(pid, target) for pid in others if int(pid) != os.getpid()]
    return [holder for holder in described if holder]


def _describe_holder(pid: str, target: os.stat_result) -> str | None:
    # /proc/locks names the process that took a lock, which may have left it to a child.
    try:
        for number in os.listdir(f"/proc/{pid}/fd"):
            if not os.readlink(f"/proc/{pid}/fd/{number}").endswith(".lock"):
                continue
            is_target = os.path.samestat(os.stat(f"/proc/{pid}/fd/{number}"), target)
            if is_target and "FLOCK" in _read(f"/proc/{pid}/fdinfo/{number}"):
                return f"process {pid} ({_read(f'/proc/{pid}/comm').strip()})"
    except OSError:
        pass  # it ended, or it belongs to another user
    return None


def _read(path: str) -> str:
    with open(path, "rb") as file:
        return os.fsdecode(file.read())
