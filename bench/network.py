"""A loopback file server that stands for a network: a delay, and limits on its speed."""

import os
import re
import threading
import time
from dataclasses import dataclass
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

_UNLIMITED = float("inf")
_PIECE_BYTES = 1 << 16
_BURST_SECONDS = 0.01  # A sender that wakes late may catch up by this much.


@dataclass(frozen=True)
class Network:
    delay: float = 0.0  # The seconds before each reply.
    mbit_each: float = _UNLIMITED  # for one connection
    mbit_shared: float = _UNLIMITED  # for all of them together


class _Throttle:
    def __init__(self) -> None:
        self._free_at = 0.0
        self._turn = threading.Lock()

    def wait_for(self, size: int, mbit: float) -> None:
        with self._turn:
            now = time.perf_counter()
            self._free_at = max(self._free_at, now - _BURST_SECONDS) + size * 8 / (mbit * 1e6)
            early = self._free_at - now
        if early > 0:
            time.sleep(early)


class Site(ThreadingHTTPServer):
    """Serves a folder, with ranges, from the moment that it is made."""

    request_queue_size = 64

    def __init__(self, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), partial(_Handler, self))
        self.folder = folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.network = Network()
        self.requests = 0
        self.link = _Throttle()
        threading.Thread(target=self.serve_forever, daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def __init__(self, site: Site, *arguments: object) -> None:
        self._site = site
        super().__init__(*arguments)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        self._site.requests += 1
        time.sleep(self._site.network.delay)
        path = self._site.folder / self.path.lstrip("/")
        if not path.is_file():
            self.send_error(404)
            return
        size = os.path.getsize(path)
        wanted = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        start, last = (int(wanted[1]), int(wanted[2] or size - 1)) if wanted else (0, size - 1)
        self.send_response(206 if wanted else 200)
        self.send_header("Accept-Ranges", "bytes")
        self.send_header("Content-Length", str(last + 1 - start))
        if wanted:
            self.send_header("Content-Range", f"bytes {start}-{last}/{size}")
        self.end_headers()
        self._send(path, start, last + 1)

    def _send(self, path: Path, start: int, stop: int) -> None:
        network, own = self._site.network, _Throttle()
        with path.open("rb") as file:
            file.seek(start)
            while piece := file.read(min(_PIECE_BYTES, stop - file.tell())):
                own.wait_for(len(piece), network.mbit_each)
                self._site.link.wait_for(len(piece), network.mbit_shared)
                try:
                    self.wfile.write(piece)
                except ConnectionError:
                    return

    def log_message(self, format: str, *args: object) -> None:
        pass
