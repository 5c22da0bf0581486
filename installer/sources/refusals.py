"""What a server means by a reply that is not the file, and whether to ask again."""

import json
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import urlsplit

from strongroom.installer.sources.transport import Failure, Reply

_TOO_MANY_REQUESTS = 429
_TRY_AGAIN = (408, 425, 500, 502, 503, 504)
_EXPIRED_ON_A_CDN = (400, 401, 403, 410, 618)


def failure_of(reply: Reply) -> Failure:
    host = urlsplit(reply.hops[-1]).hostname
    wait = _seconds_to_wait(reply.headers)
    # GitHub answers 403 for a rate limit, and only the headers tell that from a missing right.
    if reply.status == _TOO_MANY_REQUESTS or (reply.status == 403 and wait is not None):
        return Failure(
            f"{host} has a rate limit, which was reached (it answered {reply.status})",
            retry=True,
            hint=f"Run the command again {_when(wait)}.",
            status=_TOO_MANY_REQUESTS,
            wait=wait or 0,
        )
    is_expired = len(reply.hops) > 1 and reply.status in _EXPIRED_ON_A_CDN
    retry = is_expired or reply.status in _TRY_AGAIN
    if reply.status == 401:
        from strongroom.installer.sources import logins

        hint = (
            f"If you have a login there, put this line into {logins.netrc_path()}: "
            f"machine {host} login USER password PASSWORD"
        )
    elif retry:
        hint = f"Try again {_when(wait)}."
    else:
        hint = "Check the address, and your right to read it."
    cause = f"the server answered {reply.status}"
    return Failure(cause, retry=retry, hint=hint, status=reply.status, wait=wait or 0)


def failure_of_call(reply: Reply, answer: bytes) -> Failure:
    """Add an API's own reason, which says more than its status."""
    failure = failure_of(reply)
    cause = str(failure)
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        record = json.loads(answer)
        reasons = [record["message"], *map(json.dumps, record.get("errors") or [])]
        cause += f": {' '.join(reasons)[:300]}"
    return Failure(
        cause, retry=failure.retry, hint=failure.hint, status=failure.status, wait=failure.wait
    )


def _seconds_to_wait(headers: Mapping[str, str]) -> float | None:
    """Return how long the server asks us to wait, by its own clock, since ours may be wrong."""
    now = _moment_in(headers.get("Date", "")) or time.time()
    retry_after = headers.get("Retry-After", "")
    if _is_number(retry_after):
        return int(retry_after)
    if moment := _moment_in(retry_after):
        return max(0, moment - now)
    if headers.get("X-RateLimit-Remaining") == "0":
        reset = headers.get("X-RateLimit-Reset", "")
        return max(0, int(reset) - now) if _is_number(reset) else 0
    return None


def _is_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 16


def _moment_in(date: str) -> int | None:
    try:
        parsed = parsedate_tz(date)
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError, IndexError):
        return None


def _when(wait: float | None) -> str:
    if not wait:
        return "later"
    if wait < 120:
        return f"in {math.ceil(wait)} s"
    return f"in {math.ceil(wait / 60)} minutes"
