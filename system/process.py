"""Run another program within limits on time and output, leaving none of it running."""

import os
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import IO, NamedTuple, cast

from strongroom.system import limits
from strongroom.system.native import programs

_POLL_SECONDS = 0.05


class OverLimit(Exception):
    """The program took too long or said too much."""


class Finished(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    def last_words(self) -> str:
        return (self.stderr.strip() or self.stdout.strip())[-600:] or "no output"


class Child:
    """A program that ends, with all that it started, at the end of the `with` block."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        environment: Mapping[str, str] | None = None,
        folder: str | None = None,
        seconds: float,
        output_bytes: int = limits.PROBE_OUTPUT_BYTES,
    ) -> None:
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._output_bytes = output_bytes
        self._process = subprocess.Popen(
            **programs.invoking(command, environment),
            **programs.apart(),
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
        )
        self._end_family = programs.family_of(self._process)
        self._stdin = cast(IO[bytes], self._process.stdin)
        self.stdout = bytearray()
        self.stderr = bytearray()
        self._taken = 0
        self._streams = {
            cast(IO[bytes], self._process.stdout).fileno(): self.stdout,
            cast(IO[bytes], self._process.stderr).fileno(): self.stderr,
        }

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_details: object) -> None:
        with self._process, suppress(ProcessLookupError, PermissionError):
            self._end_family()

    def send(self, data: bytes) -> None:
        with suppress(OSError):  # the next read shows that it ended
            self._stdin.write(data)

    def read_line(self) -> bytes:
        """The next line of its stdout; empty at the end."""
        reads = self._reads()
        while not (end := self.stdout.find(b"\n", self._taken) + 1):
            if next(reads, False) is False:
                end = len(self.stdout)
                break
        line, self._taken = bytes(self.stdout[self._taken : end]), end
        return line

    def last_output(self, seconds: float) -> bytes:
        """Close its input, and return what it has yet to say within that time."""
        self._deadline = time.monotonic() + seconds
        with suppress(OverLimit):
            self.finish()
        return bytes(self.stdout[self._taken :])

    def finish(self) -> Finished:
        """Close its input and wait for it to end."""
        self._stdin.close()
        for _ in self._reads():
            pass
        try:
            code = self._process.wait(max(0.0, self._deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            raise self._too_slow() from None
        stdout, stderr = (kept.decode(errors="replace") for kept in (self.stdout, self.stderr))
        return Finished(code, stdout, stderr)

    def _reads(self) -> Iterator[None]:
        while self._streams:
            if time.monotonic() > self._deadline:
                raise self._too_slow()
            has_ended = self._process.poll() is not None
            ready = programs.readable(list(self._streams), 0 if has_ended else _POLL_SECONDS)
            if has_ended and not ready:
                return  # a helper that it left behind holds the pipes open
            for pipe in ready:
                if data := os.read(pipe, 64 * limits.KIB):
                    self._streams[pipe].extend(data)
                else:
                    del self._streams[pipe]
            if len(self.stdout) + len(self.stderr) > self._output_bytes:
                raise OverLimit(f"more than {limits.describe_size(self._output_bytes)} of output")
            yield

    def _too_slow(self) -> OverLimit:
        return OverLimit(f"still running after {self._seconds:g} seconds")


def run(
    command: Sequence[str],
    *,
    environment: Mapping[str, str] | None = None,
    folder: str | None = None,
    seconds: float,
) -> Finished:
    with Child(command, environment=environment, folder=folder, seconds=seconds) as child:
        return child.finish()


def bare_environment(home: str) -> dict[str, str]:
    """Any other variable might hold a secret, or point a program at the user's real files."""
    basic = {name: os.environ[name] for name in programs.BASIC_VARIABLES if name in os.environ}
    return basic | dict.fromkeys(programs.HOME_VARIABLES, home)
