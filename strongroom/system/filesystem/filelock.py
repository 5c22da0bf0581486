"""Shared and exclusive file locks that end with their holder. The launcher imports this module."""

import errno
import os
import time

from strongroom.system.filesystem import files
from strongroom.system.native import locking

_POLL_SECONDS = 0.02


class FileLock:
    def __init__(self, path: str) -> None:
        self.path = path
        self.descriptor = -1

    def acquire(self, *, shared: bool = False, seconds: float | None = None) -> bool:
        """Try to take the lock, and return whether that worked.

        Wait up to `seconds`, or without a limit if that is None.
        """
        deadline = time.monotonic() + (seconds or 0)
        while True:
            self.descriptor = self._open(shared)
            if not locking.lock(self.descriptor, shared=shared, wait=seconds is None):
                self.release()
                if time.monotonic() >= deadline:
                    return False
                time.sleep(_POLL_SECONDS)
                continue
            if os.fstat(self.descriptor).st_nlink:
                return True
            self.release()  # the last holder deleted the file, so this lock excludes nobody

    def _open(self, shared: bool) -> int:
        try:
            return files.open_unfollowed(self.path, create=True)
        except OSError as error:
            # An agent's sandbox shows the home as read-only, and to share a lock needs no more.
            is_read_only = error.errno in (errno.EROFS, errno.EACCES)
            if not (shared and is_read_only and os.path.isfile(self.path)):
                raise
            return files.open_unfollowed(self.path, create=False)

    def release(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1

    def release_before_removal(self) -> None:
        """Release the lock if its open file would keep its folder from being removed.

        That is so on Windows. There the next holder's open file blocks the removal in the same
        way, so letting go early is safe.
        """
        if locking.BLOCKS_REMOVAL:
            self.release()

    def keep_for_core(self) -> None:
        """Keep the lock held for as long as the core that this process launches runs."""
        self.descriptor = locking.keep_for_core(self.descriptor)

    def holders(self) -> list[str]:
        """Describe the other processes that hold this lock, if the OS can tell."""
        return locking.holders(self.path)
