"""Tell a person what is going on: passed checks on stdout, the rest on stderr."""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from strongroom.system.errors import StrongroomError
from strongroom.system.report import Advance, Reporter

# Control characters, line separators, and those that change the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Escape control characters, so that a lock, a core or a server cannot steer the terminal."""
    return _UNPRINTABLE.sub(lambda found: repr(found.group())[1:-1], text)


def open_closed_streams() -> None:
    """Reopen any closed standard stream, or the next file that we open would get our output."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            stream = open(os.devnull, mode)  # noqa: SIM115 - it lasts as the process does
            os.set_inheritable(stream.fileno(), True)
            setattr(sys, name, stream)


def say(result: str | bytes) -> None:
    """Print a command's result. Bytes are someone's file, which a program gets exactly."""
    if isinstance(result, bytes) and sys.stdout.isatty():
        result = printable(result.decode("utf-8-sig", "replace").replace("\r\n", "\n").rstrip())
    try:
        if isinstance(result, bytes):
            sys.stdout.buffer.write(result)
        else:
            print(result)
        sys.stdout.flush()
    except OSError as error:
        _silence(sys.stdout)
        # `strongroom install ... | head -1` is no failure. Windows reports it as EINVAL.
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            raise StrongroomError(
                "system_refused",
                f"The command has ended, but its output could not be written: {error.strerror}.",
                hint="Check the free space where the output goes.",
            ) from None


def remark(text: str) -> None:
    """Print on stderr. If that fails there is nobody to tell, and the work goes on."""
    try:
        # One write keeps the lines of several threads apart.
        print(f"{printable(text)}\n", end="", file=sys.stderr, flush=True)
    except OSError:
        _silence(sys.stderr)


def _silence(stream: TextIO) -> None:
    """Discard a broken stream's output, or Python would retry it and change the exit code."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class Terminal(Reporter):
    def __init__(self, *, shows_checks: bool, is_quiet: bool = False) -> None:
        super().__init__()
        self._shows_checks = shows_checks and not is_quiet
        self._is_quiet = is_quiet

    def passed(self, check: str, detail: str) -> None:
        super().passed(check, detail)
        if self._shows_checks:
            with suppress(OSError):  # The work goes on, and its result meets the same fault.
                print(printable(f"  ok  {check:<11} {detail}"), flush=True)

    def warn(self, text: str) -> None:
        super().warn(text)
        self.note(f"warning: {text}")

    def note(self, text: str) -> None:
        if not self._is_quiet:
            remark(text)

    @contextmanager
    def progress(self, label: str, total: int | None) -> Iterator[Advance]:
        if self._is_quiet or not sys.stderr.isatty():
            yield lambda _count: None
            return
        from tqdm import tqdm

        with tqdm(
            desc=label, total=total, unit="B", unit_scale=True, unit_divisor=1024, leave=False
        ) as bar:
            yield bar.update
