"""Do several downloads at once, under one progress bar."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from strongroom.system.report import Advance, Reporter

T = TypeVar("T")
R = TypeVar("R")
_MOST_AT_ONCE = 12


class _Share(Reporter):
    """Hears of one piece of the work. Its checks are not shown, since they would be mixed up."""

    def __init__(self, advance: Advance) -> None:
        super().__init__()
        self._advance = advance

    @contextmanager
    def progress(self, label: str, total: int | None) -> Iterator[Advance]:
        yield self._advance


def each(
    work: Callable[[T, Reporter], R], items: Sequence[T], reporter: Reporter, total: int | None
) -> list[R]:
    """Return the results in order. The first failure is raised once all the work has ended."""
    if not items:
        return []
    is_interrupted = threading.Event()
    turn = threading.Lock()
    with reporter.progress("Downloading", total) as advance:

        def advance_all(count: int) -> None:
            # Only the main thread gets Ctrl-C, so the others learn of it here.
            if is_interrupted.is_set():
                raise KeyboardInterrupt
            with turn:
                advance(count)

        pool = ThreadPoolExecutor(_MOST_AT_ONCE)
        try:
            running = [pool.submit(work, item, _Share(advance_all)) for item in items]
            for future in running:
                future.exception()
        finally:
            is_interrupted.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in running]
