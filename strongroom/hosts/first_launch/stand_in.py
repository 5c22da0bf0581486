"""An MCP server that answers for a core which is still being installed, then relays to it."""

import os
import time
from _queue import Empty, SimpleQueue  # `queue` and `threading` would cost a tenth of the start
from _thread import start_new_thread

from strongroom.system.subprocesses import rpc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from subprocess import Popen
    from typing import IO, Any

    from strongroom.system.subprocesses.rpc import Message

    Core = Popen[bytes]

_PROTOCOLS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_OWN_ID = "strongroom-initialize"


class Unavailable(Exception):
    """Says, for a person to read, why there is no core."""


class StandIn:
    def __init__(
        self,
        about: "Message",
        obtain: "Callable[[], Core]",
        progress: "Callable[[], str]",
        patience: float,
    ) -> None:
        self._about = about
        # A core that speaks only MCP 2026-07-28 or later has no `initialize`, so nor has this.
        self._is_stateless = "supportedVersions" in about and "protocolVersion" not in about
        self._obtain = obtain
        self._progress = progress
        self._patience = patience
        self._events: SimpleQueue[bytes | Core | Unavailable] = SimpleQueue()
        self._calls: list[tuple[float, Message]] = []
        self._greeting: Message | None = None
        self._is_obtaining = False
        self._output = open(1, "wb", closefd=False)  # noqa: SIM115 - it lasts as the process does

    def serve(self) -> int:
        start_new_thread(self._listen, ())
        # The install waits a moment, so that it does not slow the first replies.
        install_at: float | None = time.monotonic() + 0.25
        while True:
            try:
                event = self._events.get(True, self._seconds_until_due(install_at))
            except Empty:
                if install_at:
                    install_at = None
                    self._start_obtaining()
                self._fail_calls(self._progress(), time.monotonic())
                continue
            if isinstance(event, Unavailable):
                self._is_obtaining = False
                self._fail_calls(str(event), float("inf"))
            elif not isinstance(event, bytes):
                return self._relay(event)
            elif event:
                self._answer(event)
            else:
                return 0

    def _seconds_until_due(self, install_at: float | None) -> float | None:
        moments = [deadline for deadline, _call in self._calls]
        if install_at:
            moments.append(install_at)
        return max(0, min(moments) - time.monotonic()) if moments else None

    def _listen(self) -> None:
        with open(0, "rb", closefd=False) as lines:
            for line in lines:
                self._events.put(line)
        self._events.put(b"")

    def _start_obtaining(self) -> None:
        def obtain() -> None:
            try:
                self._events.put(self._obtain())
            except Unavailable as failure:
                os.write(2, f"strongroom: {failure}\n".encode(errors="replace"))
                self._events.put(failure)

        if not self._is_obtaining:
            self._is_obtaining = True
            start_new_thread(obtain, ())

    def _answer(self, line: bytes) -> None:
        request = rpc.decode(line)
        if request is None:
            if line.strip():
                self._write(rpc.encode(id=None, error={"code": -32700, "message": "Parse error"}))
            return
        method, given = request.get("method"), request.get("params")
        parameters = given if isinstance(given, dict) else {}
        if method == "notifications/cancelled":
            cancelled = parameters.get("requestId")
            self._calls = [each for each in self._calls if each[1]["id"] != cancelled]
        elif method is None or "id" not in request:
            return
        elif method == "tools/call":
            self._calls.append((time.monotonic() + self._patience, request))
            self._start_obtaining()  # After a failure, each call tries again.
        elif method == "server/discover" and self._is_stateless:
            self._reply(request, self._describe())
        elif method == "initialize" and not self._is_stateless:
            self._reply(request, self._greet(parameters))
        elif method == "tools/list":
            self._reply(request, {"tools": self._about["tools"]})
        elif method == "ping":
            self._reply(request, {})
        else:
            self._write(rpc.unknown_method(request))

    def _greet(self, parameters: "Message") -> "Message":
        about, wanted = self._about, parameters.get("protocolVersion")
        newest = about.get("protocolVersion", _PROTOCOLS[-1])
        protocol = wanted if wanted in _PROTOCOLS and wanted <= newest else newest
        self._greeting = {**parameters, "protocolVersion": protocol}
        experimental = about.get("capabilities", {}).get("experimental", {})
        return {
            "protocolVersion": protocol,
            "capabilities": {"tools": {"listChanged": True}, "experimental": experimental},
            "serverInfo": {"name": about["name"], "version": about["version"]},
            **({"instructions": about["instructions"]} if "instructions" in about else {}),
        }

    def _describe(self) -> "Message":
        kept = self._about.keys() & {"supportedVersions", "instructions"}
        return {"capabilities": {"tools": {}}, **{key: self._about[key] for key in kept}}

    def _fail_calls(self, reason: str, due_by: float) -> None:
        while self._calls and self._calls[0][0] <= due_by:
            result = {"content": [{"type": "text", "text": reason}], "isError": True}
            self._reply(self._calls.pop(0)[1], result)

    def _reply(self, request: "Message", result: "Message") -> None:
        if self._is_stateless:
            # Nothing may be cached, since the core takes over.
            result = {**result, "resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
        self._write(rpc.encode(id=request["id"], result=result))

    def _write(self, line: bytes) -> None:
        self._output.write(line)
        self._output.flush()

    def _relay(self, core: "Core") -> int:
        """Pass the rest of this conversation on, since the host will not say `initialize` twice."""
        assert core.stdin and core.stdout
        if self._greeting is not None:
            core.stdin.write(rpc.encode(id=_OWN_ID, method="initialize", params=self._greeting))
            core.stdin.flush()
            for line in core.stdout:
                if (rpc.decode(line) or {}).get("id") == _OWN_ID:
                    core.stdin.write(rpc.encode(method="notifications/initialized"))
                    # After a failed update, the core is an older one with tools of its own.
                    self._write(rpc.encode(method="notifications/tools/list_changed"))
                    break
            else:
                self._fail_calls(f"The server ended with exit code {core.wait()}.", float("inf"))
        start_new_thread(self._feed, (core.stdin,))
        for line in core.stdout:
            self._write(line)
        return core.wait()

    def _feed(self, pipe: "IO[Any]") -> None:
        try:
            with pipe:
                pipe.writelines(rpc.encode(**call) for _due, call in self._calls)
                pipe.flush()
                while line := self._events.get():
                    pipe.write(line)
                    pipe.flush()
        except OSError:
            pass  # The core ended, and the main thread ends with it.
