"""How work tells a person what it is doing. The base class tells nobody."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

Advance = Callable[[int], object]


class Reporter:
    """Hears of work as it happens. Results are returned, and never read back from here."""

    def __init__(self) -> None:
        self.checks: list[str] = []
        self.warnings: list[str] = []

    def passed(self, check: str, detail: str) -> None:
        self.checks.append(check)

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def warn_all(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.warn(text)

    def note(self, text: str) -> None:
        """Say what is going on, where a wait would otherwise be a mystery."""

    @contextmanager
    def progress(self, label: str, total: int | None) -> Iterator[Advance]:
        """Give a function to call with each count of bytes done."""
        yield lambda _count: None


def counted(pieces: Iterable[bytes], advance: Advance) -> Iterator[bytes]:
    for piece in pieces:
        advance(len(piece))
        yield piece
