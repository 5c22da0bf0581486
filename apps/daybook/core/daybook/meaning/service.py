"""The broker's side of search by meaning: it embeds notes in the background, and asks models."""

import base64
import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from concurrent.futures import Future
from contextlib import AbstractContextManager
from typing import Any

from daybook import journal, limits
from daybook.errors import DaybookError
from daybook.meaning.process import ModelProcess, chosen_folders
from daybook.store.entries import Entry
from daybook.store.indexes import index
from daybook.store.log import Log
from daybook.store.projects import Visible
from daybook.store.schema import TAG_BITS

_CHUNK_BYTES = 800
_OVERLAP_BYTES = 120
_NOTES_AT_ONCE = 16
_VECTORS_AT_ONCE = 2000
_NEAREST = 100
_SHORT_BACKLOG = 200  # A search waits for fewer notes than this to be embedded.
_NO_LIMIT = -1  # as SQLite spells it
# This inserts nothing for a note that was forgotten while it was being embedded.
_INSERT_VECTOR = f"INSERT INTO vectors SELECT ?1, ?2 FROM entries WHERE seq = ?1 >> {TAG_BITS}"
_UNINDEXED = "FROM entries WHERE seq > ? AND +type = 'note'"


class Meaning:
    """One choice of models, with the process that runs them and the thread that indexes notes.

    `locked_log` takes the broker's lock and gives the log. It raises once the store is closed.
    """

    def __init__(
        self, locked_log: Callable[[], AbstractContextManager[Log]], model_folder: str
    ) -> None:
        self.model_folder = model_folder
        self.failure: str | None = None
        self.embeds = False  # These two stay false until the models have loaded.
        self.reranks = False
        self._locked_log = locked_log
        self._last_indexed = 0
        self._has_work = threading.Event()
        self._is_loaded = threading.Event()
        self._is_caught_up = threading.Event()
        self._process: ModelProcess | None = None
        try:
            self._folders = chosen_folders(model_folder)
            if self._folders and any(self._folders):
                self._process = ModelProcess()
                threading.Thread(target=self._load_and_index, daemon=True).start()
        except (DaybookError, OSError) as error:
            self._fail(error)

    def end(self) -> None:
        self.embeds = self.reranks = False
        if self._process:
            self._process.end()
        self._has_work.set()

    def wake_indexer(self) -> None:
        """Have new notes embedded. The caller holds the broker's lock."""
        if self.embeds:
            self._is_caught_up.clear()
            self._has_work.set()

    def is_ready(self) -> bool:
        """Return True if there is no model to wait for, or it has embedded every note."""
        return self._process is None or self._is_caught_up.is_set()

    def wait_until_ready(self) -> None:
        """Wait for the models, and for a short backlog. The caller does not hold the lock."""
        if self._process and self._is_loaded.wait(limits.MODEL_WAIT_SECONDS) and self.embeds:
            with self._locked_log() as log:
                backlog = self._count_unindexed(log, _SHORT_BACKLOG)
            if backlog < _SHORT_BACKLOG:
                self._is_caught_up.wait(limits.MODEL_WAIT_SECONDS)

    def status(self, log: Log) -> dict[str, object]:
        return {
            "state": self._state(),
            "pid": self._process.pid if self._process else None,
            "embeds": self.embeds,
            "reranks": self.reranks,
            "unindexed": self._count_unindexed(log, _NO_LIMIT) if self.embeds else 0,
        }

    def ask_nearest(self, text: str, projects: Visible) -> Future[Any] | None:
        """Start a search for the notes nearest to a text, if there is a model and a text."""
        if not (self.embeds and self._process and text.strip()):
            return None
        tags = [index.tag_of(project) for project in projects]
        return self._process.submit("nearest", text[: 2 * _CHUNK_BYTES], tags, _NEAREST)

    def await_nearest(self, pending: Future[Any], seconds: float) -> dict[int, float]:
        """Return the nearest notes with their closeness, or nothing if the model is late."""
        return dict(self._result_of(pending, seconds))

    def rerank(self, question: str, texts: list[str]) -> list[float]:
        """Return a score for each text, or nothing if the model is late."""
        assert self._process
        pending = self._process.submit("rerank", question[:_CHUNK_BYTES], texts)
        return self._result_of(pending, limits.MODEL_WAIT_SECONDS)

    def _state(self) -> str:
        if self.failure:
            return "failed"
        if self._process is None:
            return "none"
        return "ready" if self._is_loaded.is_set() else "loading"

    def _result_of(self, pending: Future[Any], seconds: float) -> list[Any]:
        try:
            return list(pending.result(seconds))
        except futures.TimeoutError:
            pending.cancel()
        except DaybookError as error:
            self._fail(error)
        return []

    def _fail(self, error: Exception) -> None:
        """Fall back to search by words, and keep the first failure for `daybook doctor`."""
        if self.failure is None:
            hint = error.hint if isinstance(error, DaybookError) else ""
            self.failure = f"Search is by words alone. {journal.describe(error)} {hint}"
        self.embeds = self.reranks = False
        self._is_loaded.set()
        self._is_caught_up.set()

    def _count_unindexed(self, log: Log, most: int) -> int:
        query = f"SELECT count(*) FROM (SELECT 1 {_UNINDEXED} LIMIT ?)"
        return int(log.value(query, self._last_indexed, most))

    def _ask(self, *request: object) -> Any:
        assert self._process
        return self._process.submit(*request).result()

    def _load_and_index(self) -> None:
        try:
            assert self._folders
            fingerprint = self._ask("load", *self._folders)
            if fingerprint:
                self._load_vectors(fingerprint)
            self.embeds = bool(fingerprint)
            self.reranks = bool(self._folders.reranker)
            self._is_loaded.set()
            while self.embeds:
                self._index_next_notes()
        except (DaybookError, OSError, sqlite3.Error, RuntimeError) as error:
            self._fail(error)

    def _load_vectors(self, fingerprint: str) -> None:
        """Send the stored vectors to the models' process, unless another model made them."""
        with self._locked_log() as log, log.transaction():
            if log.get_memo("model") != fingerprint:
                log.rows("DELETE FROM vectors")
                log.set_memo("model", fingerprint)
        after = 0
        while True:
            with self._locked_log() as log:
                rows = log.rows(
                    "SELECT rowid, * FROM vectors WHERE rowid > ? ORDER BY rowid LIMIT ?",
                    after,
                    _VECTORS_AT_ONCE,
                )
            if not rows:
                return
            self._send_vectors([(row["number"], row["vector"]) for row in rows])
            after = rows[-1]["rowid"]
            self._last_indexed = rows[-1]["number"] >> TAG_BITS

    def _index_next_notes(self) -> None:
        """Embed notes in the log's order, so that the last vector tells how far the index goes."""
        with self._locked_log() as log:
            notes = log.entries(
                f"SELECT * {_UNINDEXED} ORDER BY seq LIMIT ?", self._last_indexed, _NOTES_AT_ONCE
            )
            if not notes:
                self._has_work.clear()
                self._is_caught_up.set()
        if not notes:
            self._has_work.wait()
            return
        vectors = []
        for note in notes:
            number = index.row_number(note.seq, note.project)
            for chunk in chunks_of(note):
                vectors.append((number, base64.b64decode(self._ask("embed", chunk))))
        with self._locked_log() as log, log.transaction():
            if self.embeds:  # The user may have chosen another model meanwhile.
                log.database.executemany(_INSERT_VECTOR, vectors)
        self._send_vectors(vectors)
        self._last_indexed = notes[-1].seq

    def _send_vectors(self, vectors: list[tuple[int, bytes]]) -> None:
        encoded = base64.b64encode(b"".join(vector for _number, vector in vectors)).decode()
        self._ask("add_vectors", [number for number, _vector in vectors], encoded)


def chunks_of(note: Entry) -> Iterator[str]:
    """Cut a note into chunks, each under its title. Bytes track tokens well in any script."""
    content = note.content
    text = "\n".join(
        filter(None, [index.text_of(content), ", ".join(content.get("cues", []))])
    ).encode()
    for at in range(0, max(1, len(text) - _OVERLAP_BYTES), _CHUNK_BYTES - _OVERLAP_BYTES):
        yield f"{content['title']}\n{text[at : at + _CHUNK_BYTES].decode(errors='ignore')}"
