"""The keyed hash chain: each entry's seal covers it, its links and the seal before it.

Where entries were removed, a gap holds the seals on either side, and a sealed `removal` entry
vouches for all the gaps. The head lies outside the database, and may lag it but never lead it.
"""

import hashlib
import hmac
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence

from daybook import files

START = bytes(32)
COLUMNS = "seq, id, type, kind, project, session, time, is_proposal, content"
Link = tuple[str, int]


def seal(key: bytes, before: bytes, values: Sequence[object], links: Iterable[Link]) -> bytes:
    covered = json.dumps([list(values), sorted(links)], default=repr)
    return hmac.digest(key, before + covered.encode(), "sha256")


def links_of(database: sqlite3.Connection, seq: int) -> list[Link]:
    found = database.execute("SELECT kind || '', target + 0 FROM links WHERE source = ?", [seq])
    return [(kind, target) for kind, target in found]


def gaps_digest(database: sqlite3.Connection) -> str:
    digest = hashlib.sha256()
    for gap in database.execute("SELECT first, last, before, after FROM gaps ORDER BY first"):
        digest.update(repr(tuple(gap)).encode())
    return digest.hexdigest()


def last(database: sqlite3.Connection) -> tuple[int, bytes]:
    row = database.execute(
        "SELECT seq, CAST(seal AS BLOB) FROM entries ORDER BY seq DESC LIMIT 1"
    ).fetchone()
    return (row[0], row[1]) if row else (0, START)


def write_head(path: str, seq: int, seal_: bytes) -> None:
    files.write_atomic(path, json.dumps({"format": 1, "seq": seq, "seal": seal_.hex()}).encode())


def head_problems(database: sqlite3.Connection, path: str) -> Iterator[str]:
    newest = last(database)[0]
    try:
        head = json.loads(files.read(path) or b"")
        seq, expected = int(head["seq"]), bytes.fromhex(head["seal"])
    except (ValueError, LookupError, TypeError):
        yield "The chain's head is missing from the custody folder, or damaged."
        return
    row = database.execute("SELECT seal FROM entries WHERE seq = ?", [seq]).fetchone()
    if newest < seq:
        yield f"The database ends at entry {newest} of {seq}: it was cut or rolled back."
    elif row and row[0] != expected:
        yield f"Entry {seq} is not the one that was written: the database was swapped or edited."


def gap_problems(database: sqlite3.Connection) -> Iterator[str]:
    row = database.execute(
        "SELECT content FROM entries WHERE project = '' AND kind = 'removal' ORDER BY seq DESC"
    ).fetchone()
    has_gaps = database.execute("SELECT 1 FROM gaps").fetchone()
    if gaps_digest(database) not in str(row[0]) if row else has_gaps:
        yield "The record of removed entries was edited."


def entry_problems(database: sqlite3.Connection, key: bytes) -> Iterator[str]:
    due, before, linked = 1, START, 0
    for *values, found in database.execute(f"SELECT {COLUMNS}, seal FROM entries ORDER BY seq"):
        seq = values[0]
        while due < seq:
            gap = database.execute(
                "SELECT last + 1, CAST(after AS BLOB) FROM gaps"
                " WHERE first = ?1 AND last >= ?1 AND before = ?2",
                [due, before],
            ).fetchone()
            if gap is None:
                break
            due, before = gap
        links = links_of(database, seq)
        if due != seq:
            yield f"Entries before {seq} were removed or put back."
        elif seal(key, before, values, links) != found:
            yield f"Entry {seq} was edited, or sealed with another key."
        due, before, linked = (
            seq + 1,
            found if isinstance(found, bytes) else b"",
            linked + len(links),
        )
    if linked != database.execute("SELECT count(*) FROM links").fetchone()[0]:
        yield "There are links that no entry made."
