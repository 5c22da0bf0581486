"""Answers requests one at a time, over the one connection to the database."""

import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from daybook import journal
from daybook.broker import configuring, operations
from daybook.broker.resources import Resources
from daybook.capture import hooks
from daybook.errors import DaybookError
from daybook.meaning.service import Meaning
from daybook.protocol import events
from daybook.repository import hooked
from daybook.request import Request
from daybook.request import load as load_request
from daybook.settings import Settings
from daybook.store import projects
from daybook.store.indexes import index
from daybook.store.log import Log
from daybook.store.rewriting import retention
from daybook.system.places import Places

_WAITING_FOR_MODELS = ("memory_search", "memory_brief", "health")


class _StoreClosed(RuntimeError):
    pass


class Service:
    def __init__(self, places: Places, key: bytes) -> None:
        self._places = places
        self._key = key
        self._lock = threading.Lock()
        self._log: Log | None = None
        self._is_closed = False
        self._meaning: Meaning | None = None
        self._may_compact = True
        self.settings = Settings()  # the last caller's

    def answer(
        self, operation: str, payload: bytes, folder: str, variables: Mapping[str, str]
    ) -> bytes | None:
        """Return the answer, or None once the store is closed, so that the client asks again."""
        try:
            if operation in _WAITING_FOR_MODELS:
                with self._locked_log() as log:
                    resources, request = self._begin(log, folder, variables)
                    if resources.meaning.is_ready():
                        return _answer(resources, request, operation, payload)
                resources.meaning.wait_until_ready()  # The indexer needs the lock meanwhile.
            with self._locked_log() as log:
                resources, request = self._begin(log, folder, variables)
                return _answer(resources, request, operation, payload)
        except _StoreClosed:
            return None
        except DaybookError:
            raise
        except Exception as error:
            raise _as_daybook_error(error) from None

    @contextmanager
    def _locked_log(self) -> Iterator[Log]:
        with self._lock:
            if self._is_closed:
                raise _StoreClosed
            if self._log is None:
                # Open it this late, so that each caller learns why a store cannot be opened.
                log = Log(self._places, self._key)
                index.fill_if_new(log)
                with suppress(DaybookError):  # A broken file is named to those whom it concerns.
                    configuring.restore_privacy(log, self._places)
                self._log = log
            yield self._log

    def _begin(
        self, log: Log, folder: str, variables: Mapping[str, str]
    ) -> tuple[Resources, Request]:
        """Read the caller's settings, and start the models anew if those name another one."""
        request = load_request(log, self._places, folder, variables)
        self.settings = request.settings
        model_folder = request.settings.model_folder
        if self._meaning is None or self._meaning.model_folder != model_folder:
            if self._meaning:
                self._meaning.end()
            self._meaning = Meaning(self._locked_log, model_folder)
        return Resources(log, self._meaning, self._places), request

    def tidy(self) -> None:
        """Write the chain's head. This comes after the reply, so that no caller waits for it."""
        with self._lock:
            try:
                if self._log:
                    self._log.publish_head()
            except (OSError, sqlite3.Error) as error:
                journal.append(self._places.failures, f"broker: {_as_daybook_error(error).message}")

    def keep_within_budget(self) -> None:
        """Compact a store that has grown too large. Hooks get no answer while this runs."""
        with self._lock:
            if self._log is None or not self._may_compact:
                return
            try:
                if retention.is_due(self._log, self.settings.budget_mib):
                    retention.compact(self._log, dry_run=False, budget_mib=self.settings.budget_mib)
            except (DaybookError, OSError, sqlite3.Error) as error:
                self._may_compact = False
                journal.append(self._places.failures, f"compact: {journal.describe(error)}")

    def is_busy(self) -> bool:
        return self._lock.locked()

    def close(self) -> None:
        self._is_closed = True
        if self._meaning:
            self._meaning.end()
        self.tidy()
        with self._lock:
            if self._log:
                self._log.database.close()
                self._log = None


def _answer(resources: Resources, request: Request, operation: str, payload: bytes) -> bytes:
    start = time.monotonic()
    log = resources.log
    label = operation
    result = None
    if operation == "hook":
        event = events.parse(payload)
        if event.name in hooks.EVENTS:
            label = event.name
            request, result = hooks.handle(log, resources.meaning, request, event)
        else:
            label = "an unknown event"  # The debug log holds no text from outside.
    elif operation == "git-hook":
        result = operations.git_hook(log, request, payload)
    else:
        request, result = operations.perform(resources, request, operation, payload)
    if label in ("git-hook", "SessionStart"):  # The repository may have moved.
        hooked.remember(resources.places, request.workspace.checkout)
    answer = b"" if result is None else json.dumps(result).encode()
    if request.settings.debug:
        took = f"{1000 * (time.monotonic() - start):.0f} ms"
        caller = f"{request.author.name} in {projects.current(log, request.workspace)}"
        journal.append(resources.places.debug, f"{label} by {caller}: {len(answer)} bytes, {took}")
    return answer


def _as_daybook_error(error: Exception) -> DaybookError:
    if type(error) is sqlite3.DatabaseError:  # Its subclasses are for other faults than damage.
        hint = "Run `strongroom restore daybook --backup FILE`, or `strongroom reset daybook`."
        return DaybookError("store_damaged", f"The database is damaged: {error}.", hint)
    if isinstance(error, sqlite3.OperationalError):
        return DaybookError("system_refused", f"SQLite refused: {error}.", "Check the disk.")
    code = "system_refused" if isinstance(error, OSError) else "internal"
    return DaybookError(
        code, f"Daybook failed: {journal.describe(error)}.", "Run `daybook doctor`."
    )
