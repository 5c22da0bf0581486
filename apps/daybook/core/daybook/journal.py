"""The failure and debug logs. They get Daybook's own words only, never a user's text."""

import os
import time
from contextlib import suppress

from daybook import limits
from daybook.errors import DaybookError
from daybook.system import files


def append(path: str, line: str) -> None:
    with suppress(OSError):  # A full disk must not turn one failure into two.
        if os.path.exists(path) and os.path.getsize(path) > limits.LOG_BYTES:
            os.replace(path, f"{path}.1")
        with open(path, "a", encoding="utf-8", errors="replace") as file:
            file.write(f"{now()} {' '.join(line.split())}\n")


def describe(error: BaseException) -> str:
    """Describe an error. An unexpected one's message may quote the input, so it is left out."""
    if isinstance(error, DaybookError):
        return f"{error.code}: {error.message}"
    if isinstance(error, OSError):
        return f"{type(error).__name__}: {error.strerror or 'no answer'}"
    import traceback  # Every command imports this module, and few fail.

    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__} in {os.path.basename(frame.filename)}, line {frame.lineno}"


def recent(path: str, count: int) -> list[str]:
    return (files.read(path) or b"").decode(errors="replace").splitlines()[-count:]


def now(seconds_ago: float = 0) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - seconds_ago))
