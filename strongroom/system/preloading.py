"""Import modules that a command will need later, while it waits for a server's reply."""

import importlib
from collections import deque
from collections.abc import Callable
from contextlib import suppress

_pending: deque[str] = deque(maxlen=32)  # A program that never waits must not collect names.


def during_next_wait(*modules: str) -> None:
    _pending.extend(modules)


def load_until(is_done: Callable[[], bool]) -> None:
    """Import the pending modules one at a time, and stop as soon as the wait is over."""
    while _pending and not is_done():
        # Another thread may take the last name. A module that is missing is reported when used.
        with suppress(IndexError, ImportError, OSError):
            importlib.import_module(_pending.popleft())
