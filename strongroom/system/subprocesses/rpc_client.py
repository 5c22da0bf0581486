"""A JSON-RPC client for a child process, which may write nothing else to its stdout."""

from __future__ import annotations

from typing import TYPE_CHECKING

from strongroom.system.subprocesses import rpc
from strongroom.system.subprocesses.process import Child

if TYPE_CHECKING:
    from strongroom.system.subprocesses.rpc import Message


IDENTITY = {"name": "strongroom", "version": "1"}


class BadAnswer(Exception):
    """The child gave no valid reply. The text says what came instead."""


class Refused(BadAnswer):
    """The child answered with an error, or ended without an answer."""


class Client:
    def __init__(self, child: Child) -> None:
        self._child = child
        self._last_id = 0

    def initialize(self, **parameters: object) -> Message:
        return self.ask("initialize", clientInfo=IDENTITY, **parameters)

    def tell(self, method: str) -> None:
        """Send a notification, which has no reply."""
        self._child.send(rpc.encode(method=method))

    def ask(self, method: str, **parameters: object) -> Message:
        """Send a request and return its result. Answer the child's own requests meanwhile."""
        self._last_id += 1
        self._child.send(rpc.encode(id=self._last_id, method=method, params=parameters))
        while line := self._child.read_line():
            message = _require_message(line)
            if message.get("method") == "ping" and "id" in message:
                self._child.send(rpc.encode(id=message["id"], result={}))
            elif "method" in message and "id" in message:
                self._child.send(rpc.unknown_method(message))
            elif message.get("id") == self._last_id:
                if not isinstance(message.get("result"), dict):
                    raise Refused(f"in reply to {method}: {line[:300].decode(errors='replace')}")
                return dict(message["result"])
        ended = self._child.finish()
        raise Refused(
            f"exit code {ended.exit_code} before a reply to {method}, and {ended.output_tail()!r}"
        )

    def hang_up(self, seconds: float) -> None:
        """Close the child's stdin, and check that the rest of its output is JSON-RPC too.

        A stray line may sit in the child's buffer until it exits.
        """
        for line in self._child.last_output(seconds).splitlines():
            _require_message(line)


def _require_message(line: bytes) -> Message:
    message = rpc.decode(line)
    if message is None:
        raise BadAnswer(f"noise on stdout: {line[:200].decode(errors='replace')!r}")
    return message
