"""Shared and exclusive file locks that end with their holder. The launcher imports this module."""

import fcntl
import os
import time

from strongroom.system import files

# A lock that a core inherits sits above the descriptors that scripts redirect by number.
_INHERITED_DESCRIPTOR = 100
_POLL_SECONDS = 0.02


class FileLock:
    def __init__(self, path: str) -> None:
        self.path = path
        self.descriptor = -1

    def acquire(self, *, shared: bool = False, seconds: float | None = None) -> bool:
        """Wait up to `seconds`, or for as long as it takes. Say whether the lock is held."""
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        deadline = time.monotonic() + (seconds or 0)
        while True:
            self.descriptor = files.open_unfollowed(self.path, create=True)
            try:
                fcntl.flock(self.descriptor, mode if seconds is None else mode | fcntl.LOCK_NB)
            except BlockingIOError:
                self.release()
                if time.monotonic() >= deadline:
                    return False
                time.sleep(_POLL_SECONDS)
                continue
            if os.fstat(self.descriptor).st_nlink:
                return True
            self.release()  # the last holder deleted the file, so this lock excludes nobody

    def release(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1

    def keep_for_core(self) -> None:
        """Let the lock last as long as the program that this process becomes."""
        lowest = min(_INHERITED_DESCRIPTOR, os.sysconf("SC_OPEN_MAX") // 2)
        inherited = fcntl.fcntl(self.descriptor, fcntl.F_DUPFD, lowest)
        os.close(self.descriptor)
        self.descriptor = inherited

    def holders(self) -> list[str]:
        """The other processes that hold this lock, where the OS tells."""
        try:
            target = os.lstat(self.path)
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
            if is_target and b"FLOCK" in files.read_unfollowed(f"/proc/{pid}/fdinfo/{number}"):
                name = os.fsdecode(files.read_unfollowed(f"/proc/{pid}/comm")).strip()
                return f"process {pid} ({name})"
    except OSError:
        pass  # it ended, or it belongs to another user
    return None
