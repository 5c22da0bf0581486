"""The keyed hash chain: each entry's seal covers it, its links and the seal before it.

Where entries were removed, a gap holds the seals on either side, and a sealed `removal` entry
covers all the gaps. The head lies outside the database, and may lag it but never lead it.
Where a text was masked later, the entry keeps its seal, and a sealed `masking` entry has a new one.
"""

import hashlib
import hmac
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from daybook.system import files

START = bytes(32)
COLUMNS = "seq, id, type, kind, project, session, time, is_proposal, content"
Link = tuple[str, int]


def seal(key: bytes, before: bytes, values: Sequence[object], links: Iterable[Link]) -> bytes:
    covered = json.dumps([list(values), sorted(links)], default=repr)
    return hmac.digest(key, before + covered.encode(), "sha256")


def is_as_sealed(
    key: bytes, before: bytes, row: Sequence[object], links: list[Link], masked: dict[str, str]
) -> bool:
    """Check a row of COLUMNS against its seal. `masked` is from `seals_after_masking`."""
    *values, stored = row
    if str(row[0]) in masked:
        return seal(key, before, row, links).hex() == masked[str(row[0])]
    return seal(key, before, values, links) == stored


def links_of(database: sqlite3.Connection, seq: int) -> list[Link]:
    # The query forces the types, so that the links of an edited database can still be sorted.
    found = database.execute("SELECT kind || '', target + 0 FROM links WHERE source = ?", [seq])
    return [(kind, target) for kind, target in found]


def gaps_digest(database: sqlite3.Connection) -> str:
    digest = hashlib.sha256()
    for gap in database.execute("SELECT first, last, before, after FROM gaps ORDER BY first"):
        digest.update(repr(tuple(gap)).encode())
    return digest.hexdigest()


def last(database: sqlite3.Connection) -> tuple[int, bytes]:
    """Return the newest entry's number and seal."""
    row = database.execute(
        "SELECT seq, CAST(seal AS BLOB) FROM entries ORDER BY seq DESC LIMIT 1"
    ).fetchone()
    return (row[0], row[1]) if row else (0, START)


def write_head(path: str, seq: int, seal_: bytes) -> None:
    files.write_atomic(path, json.dumps({"format": 1, "seq": seq, "seal": seal_.hex()}).encode())


def head_problem(database: sqlite3.Connection, path: str) -> str | None:
    """Compare the database with the head, which is kept in the file at `path`."""
    newest, _seal = last(database)
    try:
        head = json.loads(files.read(path) or b"")
        seq = int(head["seq"])
        expected = bytes.fromhex(head["seal"])
    except (ValueError, LookupError, TypeError):
        return "The chain's head is missing from the custody folder, or damaged."
    row = database.execute("SELECT seal FROM entries WHERE seq = ?", [seq]).fetchone()
    if newest < seq:
        return f"The database ends at entry {newest} of {seq}: it was cut or rolled back."
    if row and row[0] != expected:
        return f"Entry {seq} is not the one that was written: the database was swapped or edited."
    return None


def gap_problem(database: sqlite3.Connection) -> str | None:
    """Compare the gaps with the digest of them that the newest removal holds."""
    removal = database.execute(
        "SELECT content FROM entries WHERE project = '' AND kind = 'removal' ORDER BY seq DESC"
    ).fetchone()
    if removal:
        is_intact = gaps_digest(database) in str(removal[0])
    else:
        is_intact = database.execute("SELECT 1 FROM gaps").fetchone() is None
    return None if is_intact else "The record of removed entries was edited."


def seals_after_masking(database: sqlite3.Connection) -> dict[str, str]:
    """Return the newest seal of each entry that was masked, by its number."""
    seals: dict[str, str] = {}
    query = "SELECT content FROM entries WHERE project = '' AND kind = 'masking' ORDER BY seq"
    for (content,) in database.execute(query):
        with suppress(ValueError, LookupError, TypeError):  # Its own seal gives it away.
            seals |= json.loads(content)["seals"]
    return seals


def entry_problems(database: sqlite3.Connection, key: bytes) -> Iterator[str]:
    """Walk the chain, and describe each entry whose seal does not follow from the one before."""
    expected_seq = 1
    previous_seal = START
    link_count = 0
    masked = seals_after_masking(database)
    for *values, stored in database.execute(f"SELECT {COLUMNS}, seal FROM entries ORDER BY seq"):
        seq = values[0]
        while expected_seq < seq:  # Step over the gaps that lie before this entry.
            gap = database.execute(
                "SELECT last + 1, CAST(after AS BLOB) FROM gaps"
                " WHERE first = ?1 AND last >= ?1 AND before = ?2",
                [expected_seq, previous_seal],
            ).fetchone()
            if gap is None:
                break
            expected_seq, previous_seal = gap
        links = links_of(database, seq)
        if expected_seq != seq:
            yield f"Entries before {seq} were removed or put back."
        elif not is_as_sealed(key, previous_seal, (*values, stored), links, masked):
            yield f"Entry {seq} was edited, or sealed with another key."
        expected_seq = seq + 1
        previous_seal = stored if isinstance(stored, bytes) else b""
        link_count += len(links)
    if link_count != database.execute("SELECT count(*) FROM links").fetchone()[0]:
        yield "There are links that no entry made."
