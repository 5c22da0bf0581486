"""Requests take turns at the one connection to the database."""

import json
import sqlite3
import threading
import time
from collections.abc import Mapping

from daybook import journal, settings
from daybook.broker import operations
from daybook.errors import DaybookError
from daybook.hooks import handlers
from daybook.places import Places
from daybook.store.log import Log
from daybook.store.scene import Scene


class Service:
    def __init__(self, places: Places, key: bytes) -> None:
        self._places, self._key = places, key
        self._turn = threading.Lock()
        self._log: Log | None = None
        self._is_closed = False
        self.idle_seconds = settings.Settings().idle_seconds

    def answer(
        self, operation: str, payload: bytes, folder: str, variables: Mapping[str, str]
    ) -> bytes | None:
        """None once the store is closed, so that the client asks the next broker."""
        with self._turn:
            if self._is_closed:
                return None
            try:
                return self._answer(operation, payload, folder, variables)
            except DaybookError:
                raise
            except Exception as error:
                raise _explained(error) from None

    def _answer(
        self, operation: str, payload: bytes, folder: str, variables: Mapping[str, str]
    ) -> bytes:
        start = time.monotonic()
        # Opened here, so that a store that cannot be opened is explained to each caller.
        self._log = self._log or Log(self._places, self._key)
        scene = Scene(self._log, self._places, folder, variables)
        self.idle_seconds = scene.settings.idle_seconds
        if operation == "hook":
            operation, result = handlers.handle(scene, payload)
        else:
            result = operations.perform(scene, operation, **json.loads(payload))
        answer = b"" if result is None else json.dumps(result).encode()
        if scene.settings.debug:
            took = f"{1000 * (time.monotonic() - start):.0f} ms"
            line = f"{operation} by {scene.author} in {scene.project}: {len(answer)} bytes, {took}"
            journal.append(self._places.debug, line)
        return answer

    def tidy(self) -> None:
        """After a reply, so that no caller waits for it."""
        with self._turn:
            try:
                if self._log:
                    self._log.publish_head()
            except (OSError, sqlite3.Error) as error:
                journal.append(self._places.failures, f"broker: {_explained(error).message}")

    def is_busy(self) -> bool:
        return self._turn.locked()

    def close(self) -> None:
        self._is_closed = True
        self.tidy()
        with self._turn:
            if self._log:
                self._log.database.close()
                self._log = None


def _explained(error: Exception) -> DaybookError:
    if type(error) is sqlite3.DatabaseError:
        hint = "Run `strongroom restore daybook --backup FILE`, or `strongroom reset daybook`."
        return DaybookError("store_damaged", f"The database is damaged: {error}.", hint)
    if isinstance(error, sqlite3.OperationalError):
        return DaybookError("system_refused", f"SQLite refused: {error}.", "Check the disk.")
    code = "system_refused" if isinstance(error, OSError) else "internal"
    return DaybookError(
        code, f"Daybook failed: {journal.describe(error)}.", "Run `daybook doctor`."
    )
