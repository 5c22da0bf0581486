"""The broker's life: take the store, serve whoever holds its key, and leave when idle."""

import json
import os
import signal
import threading
import time
from contextlib import closing, suppress

from daybook import PROTOCOL, journal, limits
from daybook.broker.service import Service
from daybook.errors import DaybookError
from daybook.protocol import wire
from daybook.system import endpoint, files, keys, native
from daybook.system.places import BUILD, Places

_TICK_SECONDS = 0.5
_LULL_SECONDS = 2.0
_MOST_AT_ONCE = 64


def run(places: Places) -> int:
    os.umask(0o077)
    # Do not wait for the store. The next broker starts through the launcher, which first finishes
    # any restore or reset that was cut short.
    if (
        native.try_lock(places.owner_lock) is None
        or native.try_lock(places.store_lock, shared=True) is None
    ):
        return wire.TRY_LATER
    try:
        _Server(places, keys.read_or_create(places.key)).serve()
    except Exception as error:
        journal.append(places.failures, f"broker: {journal.describe(error)}")
        return 1
    return 0


class _Server:
    def __init__(self, places: Places, key: bytes) -> None:
        self._places = places
        self._key = key
        self._key_file = files.read(places.key)
        self._service = Service(places, key)
        self._started = time.monotonic_ns()
        self._last_request = time.monotonic()
        self._is_leaving = False
        self._slots = threading.Semaphore(_MOST_AT_ONCE)

    def serve(self) -> None:
        signal.signal(signal.SIGTERM, self._on_signal)
        with closing(endpoint.Listener(self._places.transient)) as listener:
            while not self._is_leaving:
                try:
                    connection = listener.accept(_TICK_SECONDS)
                except TimeoutError:
                    if time.monotonic() - self._last_request > _LULL_SECONDS:
                        self._service.keep_within_budget()
                    if self._should_leave(listener):
                        self._is_leaving = True
                    continue
                self._slots.acquire()
                threading.Thread(target=self._handle, args=[connection], daemon=True).start()
        self._service.close()

    def _on_signal(self, _number: int, _frame: object) -> None:
        self._is_leaving = True

    def _should_leave(self, listener: endpoint.Listener) -> bool:
        is_idle = time.monotonic() - self._last_request > self._service.settings.idle_seconds
        is_reachable = listener.is_reachable() and files.read(self._places.key) == self._key_file
        return (is_idle and not self._service.is_busy()) or not is_reachable

    def _handle(self, connection: endpoint.Connection) -> None:
        try:
            with closing(connection), suppress(OSError, ValueError):
                connection.settimeout(limits.PEER_SECONDS)
                wire.greet_client(connection, self._key)
                heading = os.fsdecode(wire.receive(connection, limits.MIB)).split("\0")
                payload = wire.receive(connection, limits.REQUEST_BYTES)
                wire.send(connection, self._reply(heading, payload))
            self._service.tidy()
        finally:
            self._last_request = time.monotonic()
            self._slots.release()
        if self._is_leaving:  # Wake the listener, so that it leaves at once.
            with suppress(OSError, DaybookError):
                endpoint.connect(self._places.transient, _TICK_SECONDS)

    def _reply(self, heading: list[str], payload: bytes) -> bytes:
        protocol, build, started, operation, folder, *assignments = heading
        if operation == "stop":
            self._is_leaving = True
            return wire.ANSWER
        # The launcher starts only the active build, so a client that started later runs that one.
        if build != BUILD and int(started) > self._started:
            self._is_leaving = True
            return wire.GIVING_WAY
        try:
            if int(protocol) != PROTOCOL:
                message = "This conversation began under another version of Daybook."
                raise DaybookError("broker_unavailable", message, "Start a new one.")
            variables = dict(each.split("=", 1) for each in assignments)
            answer = self._service.answer(operation, payload, folder, variables)
        except DaybookError as error:
            return wire.FAILURE + json.dumps(error.as_json()).encode()
        return wire.GIVING_WAY if answer is None else wire.ANSWER + answer
