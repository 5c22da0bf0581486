"""Sends one request on one connection, and starts the broker if there is none."""

import os
import sys
import time

from daybook import PROTOCOL, limits
from daybook.errors import DaybookError
from daybook.protocol import wire
from daybook.system import endpoint, files, keys, native
from daybook.system.places import BUILD, Places, working_folder

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from subprocess import Popen

_PAUSE_SECONDS = 0.01
_NOT_INSTALLED = 2  # the launcher's exit code, which no broker has


class SandboxError(DaybookError):
    def __init__(self) -> None:
        super().__init__(
            "broker_unavailable",
            "This process may not reach Daybook's broker. It seems to run in a sandbox, such as "
            "Codex's workspace-write.",
            "An agent can use the memory_ tools, which run outside it. Or run this in a terminal.",
        )


class Client:
    """A patient request waits out a backup and a slow answer, and is sent again if the broker ends.

    A host's hook is not patient: it must not hold its host up, or record its event twice.
    """

    def __init__(self) -> None:
        self.places = Places()
        self.folder = working_folder()  # Read it now, since connecting changes it.
        self._started = time.monotonic_ns()
        self._broker: Popen[bytes] | None = None  # the one that this client last started
        self._has_been_answered = False

    def ask(self, operation: str, payload: bytes, seconds: float, *, is_patient: bool) -> bytes:
        """Return the broker's answer, or raise its error."""
        deadline = time.monotonic() + seconds
        if len(payload) > limits.REQUEST_BYTES:
            message = f"A request may have {limits.REQUEST_BYTES:,} bytes. Nothing was done."
            raise DaybookError("invalid", message)
        while True:
            answer = self.try_once(operation, payload, seconds, is_patient=is_patient)
            if answer is not None:
                self._has_been_answered = True
                return answer
            is_store_free = files.is_unlocked(self.places.store_lock, shared=True)
            is_late = time.monotonic() > deadline
            if is_store_free:
                if is_late:
                    raise _unavailable("it did not answer in time")
                self._start_broker()
            elif is_late or not is_patient:
                raise DaybookError("busy", "The store is being maintained.", "Try again soon.")
            time.sleep(_PAUSE_SECONDS)

    def try_once(
        self, operation: str, payload: bytes, seconds: float, *, is_patient: bool
    ) -> bytes | None:
        """Return the answer, or None if no broker took the request."""
        try:
            connection = endpoint.connect(self.places.transient, seconds)
        except PermissionError:
            raise SandboxError from None
        if connection is None:
            return None
        was_sent = False
        try:
            wire.greet_broker(connection, keys.read(self.places.key))
            wire.send(connection, self._heading(operation))
            wire.send(connection, payload)
            was_sent = True
            connection.settimeout(None if is_patient else seconds)
            reply = wire.receive(connection, 1 << 31)
        except ConnectionError:
            if was_sent and not is_patient:
                raise _unavailable("it ended before it answered") from None
            return None
        except TimeoutError:
            raise _unavailable("it did not answer in time") from None
        finally:
            connection.close()
        if reply.startswith(wire.FAILURE):
            import json

            raise DaybookError(**json.loads(reply[1:]))
        return reply[1:] if reply.startswith(wire.ANSWER) else None

    def _heading(self, operation: str) -> bytes:
        variables = [
            f"{name}={os.environ[name]}"
            for name in os.environ
            if name.startswith("DAYBOOK_") or name in ("PLUGIN_ROOT", "CLAUDE_PLUGIN_ROOT")
        ]
        fields = [str(PROTOCOL), BUILD, str(self._started), operation, self.folder, *variables]
        return os.fsencode("\0".join(fields))

    def _start_broker(self) -> None:
        import subprocess

        if self._broker:
            code = self._broker.poll()
            if code is None:
                return
            self._broker = None
            if code == _NOT_INSTALLED:
                hint = "Go on without it, or install it again."
                raise DaybookError("broker_unavailable", "Daybook has been uninstalled.", hint)
            # One that has answered did start. It was killed, which on Windows gives a code above 0.
            if code > 0 and code != wire.TRY_LATER and not self._has_been_answered:
                raise _unavailable(f"it ended with exit code {code}")
        if not files.is_unlocked(self.places.owner_lock):
            return  # Another broker is starting or leaving.
        if not os.access(self.places.transient, os.W_OK):
            raise SandboxError
        keys.read(self.places.key)  # Fail here for another account's key: a broker cannot say why.
        # The launcher starts the active version, whichever version this client is.
        launcher = os.environ.get("STRONGROOM_RUN")
        command = [launcher] if launcher else [sys.executable, os.path.join(BUILD, "main.py")]
        self._has_been_answered = False
        self._broker = subprocess.Popen(
            [*command, "broker"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd=os.sep,
            # It serves every project, so it keeps nothing of this caller's, such as GIT_DIR.
            env={name: value for name, value in os.environ.items() if _is_passed_on(name)},
            **native.DETACHED,
        )


def _is_passed_on(name: str) -> bool:
    return name in native.BASIC_VARIABLES or name.startswith(("STRONGROOM_", "LC_"))


def _unavailable(reason: str) -> DaybookError:
    message = f"Daybook's broker is not available: {reason}."
    return DaybookError("broker_unavailable", message, "Run `daybook doctor`.")
