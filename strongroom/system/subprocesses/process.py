"""Run another program within limits on time and output, leaving none of it running."""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import IO, Any, NamedTuple, cast

from strongroom.system import handover, limits
from strongroom.system.native import programs

_POLL_SECONDS = 0.05


class OverLimit(Exception):
    """The program took too long, or wrote too much output."""


class Finished(NamedTuple):
    exit_code: int
    stdout: str
    stderr: str

    def output_tail(self) -> str:
        """Return the end of stderr, or else of stdout, for an error message."""
        return (self.stderr.strip() or self.stdout.strip())[-600:] or "no output"


def popen_arguments(
    command: Sequence[str],
    environment: Mapping[str, str] | None = None,
    own_name: str | None = None,
) -> dict[str, Any]:
    """Return the options of `Popen` that give a child these arguments, and no secret of ours."""
    inherited = handover.without_our_secrets(environment)
    inherited.pop("RESTIC_PASSWORD", None)  # That of a repository, which only restic may get.
    return programs.popen_arguments(command, inherited, own_name)


class Child:
    """A running program. It and all that it started are killed when the `with` block ends."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        environment: Mapping[str, str] | None = None,
        folder: str | None = None,
        seconds: float,
        output_bytes: int = limits.PROBE_OUTPUT_BYTES,
        own_name: str | None = None,
    ) -> None:
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds
        self._output_bytes = output_bytes
        self._process = subprocess.Popen(
            **popen_arguments(command, environment, own_name),
            **programs.detached(),
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
        )
        self._kill_process_tree = programs.tree_killer(self._process)
        self._stdin = cast(IO[bytes], self._process.stdin)
        self.stdout = bytearray()
        self.stderr = bytearray()
        self._consumed = 0
        self._streams = {
            cast(IO[bytes], self._process.stdout).fileno(): self.stdout,
            cast(IO[bytes], self._process.stderr).fileno(): self.stderr,
        }

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *_details: object) -> None:
        with self._process, suppress(ProcessLookupError, PermissionError):
            self._kill_process_tree()

    def send(self, data: bytes) -> None:
        with suppress(OSError):  # the next read shows that it ended
            self._stdin.write(data)

    def read_line(self) -> bytes:
        """Return the next line of the program's stdout, or b"" at its end."""
        newline = self.stdout.find(b"\n", self._consumed)
        while newline < 0 and self._read_more():
            newline = self.stdout.find(b"\n", self._consumed)
        end = newline + 1 if newline >= 0 else len(self.stdout)
        line = bytes(self.stdout[self._consumed : end])
        self._consumed = end
        return line

    def last_output(self, seconds: float) -> bytes:
        """Close the program's stdin, wait up to `seconds`, and return its unread stdout."""
        self._deadline = time.monotonic() + seconds
        with suppress(OverLimit):
            self.finish()
        return bytes(self.stdout[self._consumed :])

    def finish(self) -> Finished:
        """Close the program's stdin, and wait for it to end."""
        self._stdin.close()
        while self._read_more():
            pass
        try:
            code = self._process.wait(max(0.0, self._deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            raise self._too_slow() from None
        stdout, stderr = (kept.decode(errors="replace") for kept in (self.stdout, self.stderr))
        return Finished(code, stdout, stderr)

    def _read_more(self) -> bool:
        """Wait briefly for output, and keep what came. Return False once no more can come."""
        if not self._streams:
            return False
        if time.monotonic() > self._deadline:
            raise self._too_slow()
        has_ended = self._process.poll() is not None
        ready = programs.readable(list(self._streams), 0 if has_ended else _POLL_SECONDS)
        if has_ended and not ready:
            return False  # a process that it left behind holds the pipes open
        for pipe in ready:
            if data := os.read(pipe, 64 * limits.KIB):
                self._streams[pipe].extend(data)
            else:
                del self._streams[pipe]
        if len(self.stdout) + len(self.stderr) > self._output_bytes:
            raise OverLimit(f"more than {limits.describe_size(self._output_bytes)} of output")
        return True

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
    """Return the few variables that a program needs, with `home` as its home folder.

    Any other variable might hold a secret, or point the program at the user's real files.
    """
    basic = {name: os.environ[name] for name in programs.BASIC_VARIABLES if name in os.environ}
    return basic | dict.fromkeys(programs.HOME_VARIABLES, home)


def call(command: Sequence[str]) -> int:
    """Run another Strongroom on our own streams and variables, and return its exit code."""
    with subprocess.Popen(command) as child:
        while True:
            with suppress(KeyboardInterrupt):  # The child has it too, and tidies up first.
                return child.wait()
