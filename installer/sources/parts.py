"""Fetch the later parts of a large, slow download over connections of their own.

The first connection reads the file from its start, as always. The others only work ahead, each
into a file beside the download. They never retry and never report an error: whatever they leave
undone, the first connection fetches. Every byte is counted and hashed as it joins the spool.
"""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from strongroom.installer.sources import transport
from strongroom.installer.sources.spool import Spool
from strongroom.installer.sources.transport import Reply, Request
from strongroom.system import limits
from strongroom.system.filesystem import digests, files

_spare_connections = threading.BoundedSemaphore(limits.EXTRA_CONNECTIONS_IN_ALL)
_PROGRESS_SECONDS = 0.1


class _Part:
    """The bytes from `start` up to `stop`. Those before `reached` are in its file."""

    def __init__(self, prefix: str, start: int, stop: int) -> None:
        self.start, self.stop = start, stop
        self._path = f"{prefix}{start}"
        self._file = open(files.open_unfollowed(self._path, create=True), "r+b")  # noqa: SIM115
        self.reached = min(start + self._file.seek(0, os.SEEK_END), stop)
        self._is_idle = threading.Event()
        self._is_idle.set()

    def fetch(self, request: Request, hops: list[str], size: int, deadline: float) -> None:
        """Start to fetch what the part lacks, if a connection is to spare."""

        def run() -> None:
            # Any failure only ends the part. One is a write to its file after the download's end.
            with suppress(Exception):
                self._receive(request, hops, size, deadline)
            _spare_connections.release()
            self._is_idle.set()

        if self.reached < self.stop and _spare_connections.acquire(blocking=False):
            self._is_idle.clear()
            threading.Thread(target=run, daemon=True).start()

    def _receive(self, request: Request, hops: list[str], size: int, deadline: float) -> None:
        wanted = f"{self.reached}-{self.stop - 1}"
        with transport.get(request, wanted, deadline, hops) as reply:
            answered = reply.headers.get("Content-Range")
            if reply.status != 206 or answered != f"bytes {wanted}/{size}":
                return
            for piece in reply.body:
                if self.reached + len(piece) > self.stop:
                    return
                self._file.write(piece)
                self._file.flush()
                self.reached += len(piece)

    def move_into(self, spool: Spool, source: str, show_progress: Callable[[], None]) -> None:
        """If the part is ahead of the spool, wait for its end and add it. Then delete it."""
        if self.reached > spool.size:
            while not self._is_idle.wait(_PROGRESS_SECONDS):
                show_progress()
            spool.has_joined_parts = True
            self._file.seek(spool.size - self.start)
            for piece in digests.pieces_of(self._file):
                spool.write(piece, source)
        self.close()
        os.unlink(self._path)

    def close(self) -> None:
        self._file.close()


class Parts:
    """All of one download's parts but the first. A small or unpinned download has none."""

    def __init__(self, request: Request, spool: Spool, deadline: float) -> None:
        self._request, self._spool, self._deadline = request, spool, deadline
        self._parts: list[_Part] = []
        self._may_start = True
        count = min(limits.CONNECTIONS_FOR_A_FILE, spool.limit // limits.SMALLEST_PART_BYTES)
        if spool.parts_prefix and count > 1:
            edges = [spool.limit * number // count for number in range(1, count + 1)]
            self._parts = [_Part(spool.parts_prefix, *pair) for pair in pairwise(edges)]

    @property
    def bytes_ahead(self) -> int:
        """How many bytes have arrived that are not in the spool yet."""
        size = self._spool.size
        return sum(max(0, part.reached - max(part.start, size)) for part in self._parts)

    def take_over(self, reply: Reply, began_at: float, received: int) -> bool:
        """Return True once a part has the bytes that come next, so that the reply can be closed.

        The other connections start here too, as soon as the reply has proved slow.
        """
        if not self._parts or not reply.allows_ranges:
            return False
        size, elapsed = self._spool.size, time.monotonic() - began_at
        if self._may_start and elapsed >= limits.SPEED_SAMPLE_SECONDS:
            seconds_left = (self._spool.limit - size) * elapsed / received
            if seconds_left >= limits.SLOW_DOWNLOAD_SECONDS:
                self._may_start = False
                for part in self._parts:
                    if part.start > size:
                        part.fetch(self._request, reply.hops, self._spool.limit, self._deadline)
        return any(part.start <= size < part.reached for part in self._parts)

    def join(self, source: str, show_progress: Callable[[], None]) -> None:
        """Move each part that the spool has reached into it."""
        while self._parts and self._parts[0].start <= self._spool.size:
            self._parts[0].move_into(self._spool, source, show_progress)
            del self._parts[0]

    def close(self) -> None:
        """End the other connections. The parts' files stay, for a download that resumes."""
        for part in self._parts:
            part.close()
