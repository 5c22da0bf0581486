"""The one downloader: it resumes, retries within bounds, and fetches a large file in parts."""

import os
import re
import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import NamedTuple
from urllib.parse import urlsplit

from strongroom.installer.sources import refusals, transport
from strongroom.installer.sources.parts import Parts
from strongroom.installer.sources.spool import Spool
from strongroom.installer.sources.transport import Failure, Reply, Request
from strongroom.locks import urls
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


class Downloaded(NamedTuple):
    hops: list[str]  # The addresses that led to the file.
    headers: Mapping[str, str]


def download(request: Request, spool: Spool, reporter: Reporter) -> Downloaded:
    """Fill the spool from one address. Raises Failure."""
    try:
        return _download(request, spool, reporter)
    except Failure as failure:
        if failure.status != 401 or request.token is None or request.needs_token:
            raise
    # The caller may be several layers from any reporter. The command line prints this.
    warnings.warn(
        f"{urlsplit(request.url).hostname} refused your token, which may have expired or been "
        "revoked. Going on without it, which works only for a public release.",
        stacklevel=1,
    )
    return _download(request._replace(token=None), spool, reporter)


def _download(request: Request, spool: Spool, reporter: Reporter) -> Downloaded:
    deadline = time.monotonic() + seconds_allowed(spool.limit)
    furthest = spool.size
    fruitless_attempts = 0
    with (
        reporter.progress("Downloading", spool.pin.size if spool.pin else None) as advance,
        closing(Parts(request, spool, deadline)) as parts,
    ):
        shown = 0

        def show_progress() -> None:
            nonlocal shown
            arrived = spool.size + parts.bytes_ahead
            advance(arrived - shown)
            shown = arrived

        while True:
            try:
                return _attempt(request, spool, parts, deadline, show_progress)
            except Failure as failure:
                if spool.pin and spool.size > furthest:
                    furthest = spool.size
                    fruitless_attempts = 0
                else:
                    fruitless_attempts += 1
                pause = max(failure.wait, backoff(fruitless_attempts))
                if (
                    not failure.retry
                    or fruitless_attempts >= limits.FRUITLESS_ATTEMPTS
                    or pause > limits.RETRY_AFTER_SECONDS
                    or time.monotonic() + pause > deadline
                ):
                    raise
                time.sleep(pause)


def backoff(fruitless_attempts: int) -> float:
    if fruitless_attempts == 0:
        return 0
    return limits.FIRST_RETRY_SECONDS * 2.0 ** (fruitless_attempts - 1)


def _attempt(
    request: Request, spool: Spool, parts: Parts, deadline: float, show: Callable[[], None]
) -> Downloaded:
    """Start from the first address, since the signed one that it leads to may have expired."""
    source = urls.shown(request.url)
    if not spool.pin:
        spool.restart()  # Without a pin, nothing shows that two parts are of one file.
    parts.join(source, show)
    if spool.is_full:
        return Downloaded([request.url], {})
    had = spool.size
    with transport.get(request, f"{had}-" if had else None, deadline) as reply:
        _align(request, reply, spool)
        _check_announced_length(reply, spool, source)
        began_at, first_byte = time.monotonic(), spool.size
        for piece in reply.body:
            spool.write(piece, source)
            show()
            if parts.take_over(reply, began_at, spool.size - first_byte):
                break
    parts.join(source, show)
    if spool.pin and not spool.is_full and spool.size != had and not spool.holds_web_page:
        # Without a length, a drop looks like the end. Only asking again tells them apart.
        raise Failure("the reply ended early", retry=True)
    return Downloaded(reply.hops, reply.headers)


def _check_announced_length(reply: Reply, spool: Spool, source: str) -> None:
    announced = reply.headers.get("Content-Length", "")
    if reply.status != 200 or not (announced.isascii() and announced.isdigit()):
        return
    size = int(announced)
    if size > spool.limit or (spool.pin and size < spool.pin.size):
        spool.remember_start(next(reply.body, b""))
        raise spool.wrong_size(source, f"{size:,} bytes")


def _align(request: Request, reply: Reply, spool: Spool) -> None:
    """Make the spool end where the reply's body starts."""
    if reply.status == 200:
        spool.restart()
    elif reply.status in (206, 416) and spool.size:
        answered = reply.headers.get("Content-Range", "")
        if reply.status == 416 or not answered.startswith(f"bytes {spool.size}-"):
            spool.restart()
            raise Failure("the server could not resume", retry=True)
    elif request.accept == transport.JSON:
        raise refusals.failure_of_call(reply, next(reply.body, b""))
    else:
        raise refusals.failure_of(reply)


def seconds_allowed(size: int) -> float:
    chosen = os.environ.get("STRONGROOM_DOWNLOAD_SECONDS")
    if not chosen:
        return limits.DEADLINE_SECONDS + size / limits.SLOWEST_BYTES_PER_SECOND
    if not re.fullmatch(r"[0-9]{1,7}(\.[0-9]+)?", chosen) or not float(chosen):
        raise StrongroomError(
            "usage",
            "STRONGROOM_DOWNLOAD_SECONDS is not valid.",
            expected="a positive number of seconds",
            found=chosen,
            hint="Correct or unset it.",
        )
    return float(chosen)
