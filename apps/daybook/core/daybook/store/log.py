"""The log: entries are appended or removed, and changed only to mask a secret."""

import hashlib
import hmac
import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any, NamedTuple

from daybook import journal
from daybook.errors import DaybookError
from daybook.store import chain, schema
from daybook.store.chain import Link
from daybook.store.entries import Content, Entry, Note
from daybook.store.schema import TAG_BITS
from daybook.system.places import Places

Row = sqlite3.Row
_MOST_PROBLEMS = 20
_HOW_TO_FIX = (
    "Run `strongroom restore daybook --backup FILE`, or take the store as it is with "
    "`daybook verify --accept`."
)


def make_id(prefix: str, *parts: object) -> str:
    return f"{prefix}_{hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]}"


class _Header(NamedTuple):
    type: str
    kind: str
    project: str
    id: str | None = None  # Without one, the id is made from the entry's place in the chain.
    session: str | None = None
    is_proposal: bool = False
    time: str | None = None  # Without one, it is now.


class Log:
    def __init__(self, places: Places, key: bytes) -> None:
        self._key = key
        self._head_path = places.head
        if not os.path.exists(places.head) and schema.format_of(places.database) is None:
            chain.write_head(places.head, 0, chain.START)
        self.database = schema.connect(places.database)
        # While this is set nothing is written, since a new head would hide the damage.
        self.damage = chain.head_problem(self.database, places.head)
        self._published: tuple[int, bytes] | None = None

    def rows(self, query: str, *values: object) -> list[Row]:
        return self.database.execute(query, values).fetchall()

    def row(self, query: str, *values: object) -> Row | None:
        found: Row | None = self.database.execute(query, values).fetchone()
        return found

    def notes(self, query: str, *values: object) -> list[Note]:
        """Run a query that selects every column of the view `notes`."""
        return list(map(Note, self.rows(query, *values)))

    def entries(self, query: str, *values: object) -> list[Entry]:
        """Run a query that selects every column of the table `entries`."""
        return list(map(Entry, self.rows(query, *values)))

    def entry(self, query: str, *values: object) -> Entry | None:
        row = self.row(query, *values)
        return Entry(row) if row else None

    def value(self, query: str, *values: object) -> Any:
        """Return the first column of a query that always has a row."""
        return self.rows(query, *values)[0][0]

    def keyed_digest(self, *parts: object) -> str:
        """Return a digest that nobody can test a guess against without the store's key."""
        return hmac.digest(self._key, b"digest" + json.dumps(parts).encode(), "sha256").hex()[:32]

    def set_memo(self, name: str, value: object) -> None:
        """Keep a value outside the chain. It is working state, and may be lost."""
        self.rows("INSERT OR REPLACE INTO memos VALUES (?, ?)", name, value)

    def get_memo(self, name: str) -> Any:
        row = self.row("SELECT value FROM memos WHERE name = ?", name)
        return row[0] if row else None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self.damage:
            raise DaybookError("store_damaged", f"{self.damage} Nothing was written.", _HOW_TO_FIX)
        self.database.execute("BEGIN IMMEDIATE")
        with self.database:
            yield

    def append(
        self,
        type_: str,
        kind: str,
        project: str,
        content: Content,
        *,
        id_: str | None = None,
        session: str | None = None,
        links: Iterable[Link] = (),
        is_proposal: bool = False,
    ) -> int:
        """Append an entry, and return its number. Call this in a transaction."""
        header = _Header(type_, kind, project, id_, session, is_proposal)
        return self._append_after(chain.last(self.database), header, content, set(links))

    def append_copy(
        self,
        entry: Entry,
        project: str,
        id_: str | None,
        content: Content,
        links: set[Link],
    ) -> int:
        """Append an entry again under another project, with its time and its conversation."""
        kept = (entry.session, entry.is_proposal, entry.time)
        header = _Header(entry.type, entry.kind, project, id_, *kept)
        return self._append_after(chain.last(self.database), header, content, links)

    def _append_after(
        self, last: tuple[int, bytes], header: _Header, content: Content, links: set[Link]
    ) -> int:
        assert self.database.in_transaction
        last_seq, last_seal = last
        seq = last_seq + 1
        values = [  # in the order of chain.COLUMNS
            seq,
            header.id or make_id(header.type[0], seq, last_seal.hex()),
            header.type,
            header.kind,
            header.project,
            header.session,
            header.time or journal.now(),
            int(header.is_proposal),
            json.dumps(content, ensure_ascii=False),
        ]
        self.database.execute(
            "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [*values, chain.seal(self._key, last_seal, values, links)],
        )
        self.database.executemany(
            "INSERT INTO links VALUES (?, ?, ?)", [(seq, *link) for link in links]
        )
        return seq

    def remove(self, ascending: Iterable[int], reason: str) -> int:
        """Remove entries, and return their count. Links to them are sealed, so those stay."""
        if problem := chain.gap_problem(self.database):
            raise DaybookError("store_damaged", f"{problem} Nothing was removed.", _HOW_TO_FIX)
        last = chain.last(self.database)  # Read it now, since that entry may be removed too.
        count = 0
        for first, final in _runs(ascending):
            seals = (self._seal_at(first - 1), self._seal_at(final))
            self.rows("INSERT INTO gaps VALUES (?, ?, ?, ?)", first, final, *seals)
            # For a statement that may delete several rows, SQLite first copies each page aside.
            each = zip(range(first, final + 1))
            self.database.executemany("DELETE FROM entries WHERE seq = ?", each)
            self.rows("DELETE FROM links WHERE source BETWEEN ? AND ?", first, final)
            self.rows("DELETE FROM written_in WHERE entry BETWEEN ? AND ?", first, final)
            count += final - first + 1
        if count:
            content = {"reason": reason, "count": count, "gaps": chain.gaps_digest(self.database)}
            self._append_after(last, _Header("act", "removal", project=""), content, set())
        return count

    def rewrite(self, changes: Iterable[tuple[int, str, Content]]) -> None:
        """Give entries, by their numbers, another id and content. Call this in a transaction."""
        masked = chain.seals_after_masking(self.database)
        query = f"SELECT {chain.COLUMNS}, seal FROM entries WHERE seq = ?"
        seals = {}
        for seq, id_, content in changes:
            before, links = self._seal_at(seq - 1), chain.links_of(self.database, seq)
            if not chain.is_as_sealed(self._key, before, self.rows(query, seq)[0], links, masked):
                message = f"Entry {seq} was edited. Nothing stored was masked."
                raise DaybookError("store_damaged", message, _HOW_TO_FIX)
            text = json.dumps(content, ensure_ascii=False)
            self.rows("UPDATE entries SET id = ?, content = ? WHERE seq = ?", id_, text, seq)
            seals[seq] = chain.seal(self._key, before, self.rows(query, seq)[0], links).hex()
        if seals:
            self.append("act", "masking", "", {"seals": seals})

    def _seal_at(self, seq: int) -> bytes:
        """Return an entry's seal. If it was the last of a gap, the gap has kept it."""
        found = self.row("SELECT seal FROM entries WHERE seq = ?", seq) or self.row(
            "SELECT after FROM gaps WHERE first <= ? ORDER BY first DESC LIMIT 1", seq
        )
        return bytes(found[0]) if found else chain.START

    def erase_remnants(self) -> None:
        """Take removed text out of the word index's old segments and the write-ahead log."""
        self.rows("INSERT INTO words (words) VALUES ('optimize')")
        self.rows("PRAGMA wal_checkpoint(TRUNCATE)")

    def publish_head(self) -> None:
        """Write the chain's head. Call this after a commit, so that the head never leads."""
        last = chain.last(self.database)
        if last != self._published and not self.damage:
            chain.write_head(self._head_path, *last)
            self._published = last

    def problems(self) -> list[str]:
        """Check the whole store, and describe the first few faults."""
        checked = self.rows("PRAGMA integrity_check(5)")
        found = [f"The database is damaged: {row[0]}" for row in checked if row[0] != "ok"]
        if problem := self.damage or chain.head_problem(self.database, self._head_path):
            found.append(problem)
        if problem := chain.gap_problem(self.database):
            found.append(problem)
        found += islice(chain.entry_problems(self.database, self._key), _MOST_PROBLEMS - len(found))
        return found

    def accept(self) -> None:
        """Seal the entries anew, as they now are."""
        damage = self.damage
        self.damage = None
        try:
            with self.transaction():
                self._reseal()
        except BaseException:
            self.damage = damage
            raise
        self.publish_head()

    def _reseal(self) -> None:
        self.rows("DELETE FROM gaps")
        self.rows("DELETE FROM entries WHERE project = '' AND kind = 'masking'")
        self.rows("DELETE FROM links WHERE source NOT IN (SELECT seq FROM entries)")
        note_columns = {
            "words": f"rowid >> {TAG_BITS}",
            "signatures": "note",
            "recalled": "note",
            "note_paths": "note",
            "note_scopes": "note",
            "branch_notes": "note",
            "written_in": "entry",
            "shared_notes": "note",
            "shared_files": "note",
        }
        for table, note in note_columns.items():
            self.rows(f"DELETE FROM {table} WHERE {note} NOT IN (SELECT seq FROM entries)")
        self.rows("DELETE FROM memos")  # Without the model's memo, the vectors are made anew.
        next_seq = 1
        seal = chain.START
        following = f"SELECT {chain.COLUMNS} FROM entries WHERE seq >= ? ORDER BY seq LIMIT 1"
        while row := self.row(following, next_seq):
            seq = row["seq"]
            if seq != next_seq:
                self.rows("INSERT INTO gaps VALUES (?1, ?2, ?3, ?3)", next_seq, seq - 1, seal)
            seal = chain.seal(self._key, seal, tuple(row), chain.links_of(self.database, seq))
            self.rows("UPDATE entries SET seal = ? WHERE seq = ?", seal, seq)
            next_seq = seq + 1
        content = {"reason": "accepted", "count": 0, "gaps": chain.gaps_digest(self.database)}
        self.append("act", "removal", "", content)


def _runs(ascending: Iterable[int]) -> Iterator[tuple[int, int]]:
    """Yield the first and the last number of each run of consecutive numbers."""
    numbers = iter(ascending)
    first = next(numbers, None)
    if first is None:
        return
    final = first
    for seq in numbers:
        if seq != final + 1:
            yield first, final
            first = seq
        final = seq
    yield first, final
