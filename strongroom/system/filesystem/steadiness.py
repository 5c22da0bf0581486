"""Notice a writer that changes a tree while we copy it."""

import hashlib
import stat
from collections.abc import Iterable

from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, roots
from strongroom.system.filesystem.roots import Roots


class Watch:
    """Make one before the copy, tell it of each file that was read, and ask it afterwards."""

    def __init__(self, watched: Roots) -> None:
        self._roots = watched
        self._stamps, self.size = self._stamps_and_size()
        self._read: list[tuple[str, str]] = []

    def has_read(self, path: str, sha256: str) -> None:
        self._read.append((path, sha256))

    def require_unchanged(self) -> None:
        """Read each file again, since a write through `mmap` need not change its times."""
        is_same = all(digests.sha256_of_file(path) == sha256 for path, sha256 in self._read)
        if not is_same or self._stamps_and_size()[0] != self._stamps:
            raise changed_meanwhile(root.path for root in self._roots.values())

    def _stamps_and_size(self) -> tuple[bytes, int]:
        digest = hashlib.sha256()
        size = 0
        for name, _path, found in roots.walk(self._roots):
            times = found.st_ctime_ns, found.st_mtime_ns
            digest.update(ascii((name, found.st_ino, found.st_size, *times)).encode())
            if stat.S_ISREG(found.st_mode):
                size += found.st_size
        return digest.digest(), size


def changed_meanwhile(folders: Iterable[str]) -> StrongroomError:
    return StrongroomError(
        "busy",
        "The store changed while it was being read.",
        expected="only the app to write, run by its own command",
        found=f"another writer in {' or '.join(folders)}",
        hint="End that program, then run the command again.",
    )
