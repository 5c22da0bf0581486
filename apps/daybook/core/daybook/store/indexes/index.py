"""The word and signature indexes.

A row's number in `words` is its note's, with a tag of the project in the low bits. Other projects'
rows are then passed over before they are scored. Tags may collide, so callers check the project.
"""

import json
import re
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress

from daybook import limits, scopes
from daybook.store.entries import Content, Entry, Note
from daybook.store.indexes import cues, signatures, terms
from daybook.store.indexes.terms import Term
from daybook.store.log import Log
from daybook.store.projects import Visible
from daybook.store.schema import TAG_BITS, TAG_MASK

_PATH_IN_TEXT = re.compile(r"(?<![\w./-])(?:\./)?((?:[\w.@+-]+/)*[\w@+-][\w.@+-]*\.[A-Za-z]\w*)")


def text_of(note: Content) -> str:
    parts = [note.get(name) for name in ("body", "symptom", "fix", "outcome", "work")]
    return "\n".join(filter(None, [*parts, *note.get("paths", [])]))


def add(log: Log, seq: int, project: str, note: Content) -> None:
    heading = terms.for_index(note["title"])
    # A key often repeats the title, and those words must not count twice.
    heading += [word for word in terms.for_index(note["key"]) if word not in heading]
    log.rows(
        "INSERT INTO words (rowid, heading, text, cues) VALUES (?, ?, ?, ?)",
        row_number(seq, project),
        " ".join(heading),
        " ".join(terms.for_index(text_of(note))),
        _as_words(note.get("cues", [])),
    )
    for pattern in scopes.of(note):
        log.rows("INSERT OR IGNORE INTO note_scopes VALUES (?, ?)", seq, pattern)
    for each in signatures.of_symptom(note.get("symptom", "")):
        anchor = signatures.anchor_of(each.words)
        log.rows("INSERT INTO signatures VALUES (?, ?, ?, ?)", anchor, seq, *each)
    texts = "\n".join(note.get(name, "") for name in ("title", "body", "fix"))
    for path in {*note.get("paths", []), *paths_named_in(texts)}:
        log.rows("INSERT OR IGNORE INTO note_paths VALUES (?, ?)", path, seq)


def add_cues(log: Log, note: Note, more: Sequence[str], author: Mapping[str, str]) -> bool:
    """Give a note further cues, and say whether any was new. Call this in a transaction."""
    had = cues.of(log, note)
    now = cues.tidied([*had, *more])
    if {each.casefold() for each in now} == {each.casefold() for each in had}:
        return False
    links = [("cites", note.seq)]
    log.append("act", "cues", note.project, {"cues": now, **author}, links=links)
    update_cues(log, note)
    return True


def update_cues(log: Log, note: Entry) -> None:
    number = row_number(note.seq, note.project)
    log.rows("UPDATE words SET cues = ? WHERE rowid = ?", _as_words(cues.of(log, note)), number)


def _as_words(phrases: Sequence[str]) -> str:
    return " ".join(terms.for_index("\n".join(phrases)))


def paths_named_in(text: str) -> list[str]:
    """List what looks like a file's path. Each word is taken alone, which keeps this linear."""
    words = (word for word in text.split() if "." in word and len(word) <= limits.KEY)
    found = (path for word in words for path in _PATH_IN_TEXT.findall(word))
    return list(dict.fromkeys(found))[: limits.PATHS]


def by_path(log: Log, path: str, projects: Visible) -> list[Note]:
    """Return the current notes that name a file, and then those that name a folder above it."""
    parts = path.split("/")
    names = ["/".join(parts[:length]) for length in range(1, len(parts) + 1)]
    return log.notes(
        "SELECT notes.* FROM note_paths CROSS JOIN notes ON seq = note"
        " WHERE path IN (SELECT value FROM json_each(?)) AND +project IN (?, ?)"
        " AND state = 'current' ORDER BY length(path) DESC, is_confirmed DESC, seq DESC LIMIT ?",
        json.dumps(names),
        projects.own,
        projects.user,
        limits.HITS,
    )


def by_scope(log: Log, paths: Sequence[str], projects: Visible) -> list[Note]:
    """Return the current rules that apply to any of these paths, the confirmed ones first."""
    return log.notes(
        "SELECT * FROM notes WHERE seq IN (SELECT note FROM note_scopes"
        " WHERE pattern IN (SELECT value FROM json_each(?))) AND +project = ? AND state = 'current'"
        " ORDER BY is_confirmed DESC, kind != 'constraint', seq",
        json.dumps(patterns_that_fit(log, paths)),
        projects.own,
    )


def patterns_that_fit(log: Log, paths: Sequence[str]) -> list[str]:
    patterns = [row[0] for row in log.rows("SELECT DISTINCT pattern FROM note_scopes")]
    return [each for each in patterns if any(scopes.fits(each, path) for path in paths)]


def fill_if_new(log: Log) -> None:
    """Index every note if the index is empty, as after a migration. Skip damaged entries."""
    if log.row("SELECT 1 FROM words"):
        return
    notes = log.database.execute(
        "SELECT seq, project, content FROM entries INDEXED BY notes_by_project WHERE type = 'note'"
    )
    log.database.execute("BEGIN")
    with log.database:
        for seq, project, content in notes:
            with suppress(ValueError, LookupError, TypeError):  # `verify` reports such an entry.
                add(log, seq, project, json.loads(content))


def remove(log: Log, notes: Sequence[Note]) -> None:
    """Forget all that is known of these notes beside their entries."""
    remove_texts(log, notes)
    seqs = json.dumps([note.seq for note in notes])
    for table in ("shared_notes", "shared_files", "branch_notes"):
        log.rows(f"DELETE FROM {table} WHERE note IN (SELECT value FROM json_each(?))", seqs)
    log.rows(
        f"DELETE FROM vectors WHERE number >> {TAG_BITS} IN (SELECT value FROM json_each(?))", seqs
    )


def remove_texts(log: Log, notes: Sequence[Note]) -> None:
    """Undo `add`."""
    for note in notes:
        log.rows("DELETE FROM words WHERE rowid = ?", row_number(note.seq, note.project))
    seqs = json.dumps([note.seq for note in notes])
    for table in ("signatures", "note_paths", "note_scopes"):
        log.rows(f"DELETE FROM {table} WHERE note IN (SELECT value FROM json_each(?))", seqs)


def holders(log: Log, term: Term, projects: Visible, most: int) -> dict[int, str]:
    """Map each note with the term to its best column. Return {} if more than `most` match.

    Old revisions are left out, or a note that is often revised would make its own words common.
    """
    query = (
        f"SELECT rowid >> {TAG_BITS} FROM words"
        f" WHERE words MATCH ? AND rowid & {TAG_MASK} IN (?, ?, ?) AND NOT EXISTS ("
        "   SELECT 1 FROM links CROSS JOIN entries ON seq = source WHERE links.kind = 'supersedes'"
        f"  AND target = words.rowid >> {TAG_BITS} AND NOT is_proposal"
        "   AND NOT EXISTS (SELECT 1 FROM absent WHERE absent.seq = source)"
        f"  AND NOT EXISTS (SELECT 1 FROM confirmed WHERE confirmed.seq = target AND act > source)"
        " ) LIMIT ?"
    )
    tags = [tag_of(project) for project in projects]
    anywhere = log.rows(query, term.as_phrase(), *tags, most + 1)
    if not 0 < len(anywhere) <= most:
        return {}
    columns = {row[0]: "text" for row in anywhere}
    for column in ("cues", "heading"):
        found = log.rows(query, f"{column}: {term.as_phrase()}", *tags, most)
        columns |= {row[0]: column for row in found}
    return columns


def count(log: Log, projects: Visible) -> int:
    """Count the notes, with all their revisions."""
    query = (
        "SELECT count(*) FROM entries INDEXED BY notes_by_project"
        " WHERE type = 'note' AND project IN (?, ?, ?)"
    )
    return int(log.value(query, *projects))


def by_signature(log: Log, text: str) -> list[int]:
    """Return the notes whose symptom is in the text: the fullest match first, then the newest."""
    words = signatures.of_text(text)
    anchored = log.rows(
        "SELECT note, signature, particulars FROM signatures"
        " WHERE anchor IN (SELECT value FROM json_each(?))",
        json.dumps(list(set(words.split()))),
    )
    found = [row for row in anchored if row["signature"] in words]  # SQLite's `instr` is slower.
    needs_particulars = any(row["particulars"] for row in found)
    particulars = signatures.particulars_of(text) if needs_particulars else ""
    lengths: Counter[int] = Counter()
    for row in found:
        if row["particulars"] in particulars:
            lengths[row["note"]] += len(row["signature"])
    return sorted(lengths, key=lambda seq: (lengths[seq], seq), reverse=True)


def matched_words(log: Log, note: Note, words: list[Term]) -> tuple[list[str], list[str]]:
    """Return the note's own spellings of the words: in its heading, and elsewhere."""
    if not words:
        return [], []
    row = log.row(
        "SELECT highlight(words, 0, char(1), char(2)), highlight(words, 1, char(1), char(2))"
        " || highlight(words, 2, char(1), char(2))"
        " FROM words WHERE words MATCH ? AND rowid = ?",
        terms.any_of(words),
        row_number(note.seq, note.project),
    )
    if row is None:
        return [], []
    return _highlighted(row[0]), _highlighted(row[1])


def _highlighted(column: str) -> list[str]:
    """Return the distinct words that FTS5 has put between the characters 1 and 2."""
    words = [piece.partition("\2")[0].lower()[:80] for piece in column.split("\1")[1:]]
    return list(dict.fromkeys(words))


def row_number(seq: int, project: str) -> int:
    return seq << TAG_BITS | tag_of(project)


def tag_of(project: str) -> int:
    return zlib.crc32(project.encode()) & TAG_MASK
