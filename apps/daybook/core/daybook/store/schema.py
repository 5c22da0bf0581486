"""The database's tables, and how it is opened."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

from daybook import STORE_FORMAT
from daybook.errors import DaybookError

_APPLICATION = 0x44415942  # "DAYB"
_LONGEST_PATH = 504  # SQLite allows 512 bytes, with "-journal".
UNKNOWN_FORMAT = 0  # of a database that is not Daybook's
# In `words` and `vectors`, a row's number is its note's, followed by this many bits of project tag.
TAG_BITS = 16
TAG_MASK = (1 << TAG_BITS) - 1
_TABLES = """
-- Sealed by the chain. `type` is project, topic, note, observation or act.
CREATE TABLE entries (
    seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, type TEXT NOT NULL, kind TEXT NOT NULL,
    project TEXT NOT NULL, session TEXT, time TEXT NOT NULL, is_proposal INTEGER NOT NULL,
    content TEXT NOT NULL, seal BLOB NOT NULL
);
CREATE INDEX entries_by_kind ON entries (project, kind);
CREATE TABLE links (
    source INTEGER NOT NULL, kind TEXT NOT NULL, target INTEGER NOT NULL,
    PRIMARY KEY (source, kind, target)
) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (target, kind);
CREATE TABLE gaps (
    first INTEGER PRIMARY KEY, last INTEGER NOT NULL, before BLOB NOT NULL, after BLOB NOT NULL
);

-- Indexes and working state, which hold nothing that is shown as a note.
CREATE VIRTUAL TABLE words USING fts5 (
    heading, text, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TABLE signatures (
    anchor TEXT NOT NULL, note INTEGER NOT NULL, signature TEXT NOT NULL,
    PRIMARY KEY (anchor, note, signature)
) WITHOUT ROWID;
CREATE TABLE folders (digest TEXT PRIMARY KEY, project TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE conversations (
    session TEXT NOT NULL, agent TEXT NOT NULL, host TEXT NOT NULL, project TEXT NOT NULL,
    opened TEXT NOT NULL, closed TEXT, PRIMARY KEY (session, agent)
) WITHOUT ROWID;
CREATE TABLE recalled (
    session TEXT NOT NULL, agent TEXT NOT NULL, note INTEGER NOT NULL,
    PRIMARY KEY (session, agent, note)
) WITHOUT ROWID;
"""
# Each brings the format before it up to its own. A new store takes them all too.
_MIGRATIONS = {
    2: """
ALTER TABLE conversations ADD COLUMN folder TEXT;
ALTER TABLE conversations ADD COLUMN rounds INTEGER NOT NULL DEFAULT 0;
CREATE INDEX notes_by_project ON entries (project) WHERE type = 'note';
CREATE INDEX obligations ON entries (project, session)
    WHERE json_extract(content, '$.obligation') IS NOT NULL;
CREATE INDEX entries_by_tree ON entries (json_extract(content, '$.tree')) WHERE kind = 'staged';
CREATE INDEX entries_by_sha ON entries (json_extract(content, '$.sha')) WHERE kind = 'commit';
CREATE TABLE vectors (number INTEGER NOT NULL, vector BLOB NOT NULL);
CREATE TABLE memos (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
""",
    # The two indexes start empty, and `index.fill_if_new` fills them.
    3: """
DROP TABLE words;
CREATE VIRTUAL TABLE words USING fts5 (
    heading, text, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'"
);
DROP TABLE signatures;
CREATE TABLE signatures (
    anchor TEXT NOT NULL, note INTEGER NOT NULL, signature TEXT NOT NULL, particulars TEXT NOT NULL,
    PRIMARY KEY (anchor, note, signature, particulars)
) WITHOUT ROWID;
CREATE INDEX notes_by_identity ON entries (substr(id, 1, 18)) WHERE type = 'note';
CREATE INDEX supersessions ON links (target) WHERE kind = 'supersedes';
CREATE TABLE merged (old TEXT PRIMARY KEY, new TEXT NOT NULL) WITHOUT ROWID;
ALTER TABLE conversations ADD COLUMN parent TEXT;
ALTER TABLE conversations ADD COLUMN briefed_at INTEGER;
ALTER TABLE conversations ADD COLUMN turn_began_at INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN has_edited INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN was_nudged INTEGER NOT NULL DEFAULT 0;
ALTER TABLE conversations ADD COLUMN failing TEXT NOT NULL DEFAULT '';
ALTER TABLE recalled ADD COLUMN is_seen INTEGER NOT NULL DEFAULT 1;
ALTER TABLE recalled ADD COLUMN was_recalled INTEGER NOT NULL DEFAULT 0;
""",
    # The indexes are emptied, so that the new one is filled with them.
    4: """
DELETE FROM words;
DELETE FROM signatures;
CREATE TABLE note_paths (
    path TEXT NOT NULL, note INTEGER NOT NULL, PRIMARY KEY (path, note)
) WITHOUT ROWID;
CREATE TABLE edited (
    session TEXT NOT NULL, agent TEXT NOT NULL, path TEXT NOT NULL,
    PRIMARY KEY (session, agent, path)
) WITHOUT ROWID;
CREATE INDEX observations_by_session ON entries (session) WHERE type = 'observation';
CREATE INDEX notes_by_file ON entries (project, json_extract(content, '$.file'))
    WHERE json_extract(content, '$.file') IS NOT NULL;
-- The revisions that follow a file in .daybook/notes, and what each worktree's files hold.
CREATE TABLE shared_notes (note INTEGER PRIMARY KEY);
CREATE TABLE worktrees (
    id TEXT PRIMARY KEY, project TEXT NOT NULL, listing TEXT NOT NULL, changed TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE shared_files (
    worktree TEXT NOT NULL, path TEXT NOT NULL, stamp TEXT NOT NULL, note INTEGER, problem TEXT,
    PRIMARY KEY (worktree, path)
) WITHOUT ROWID;
CREATE INDEX shared_files_by_note ON shared_files (note);
CREATE INDEX passed_over ON shared_files (worktree) WHERE problem IS NOT NULL;
CREATE TABLE forgotten (
    project TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (project, digest)
) WITHOUT ROWID;
""",
    # The indexes are emptied again, for cues and scopes.
    5: """
DROP TABLE words;
CREATE VIRTUAL TABLE words USING fts5 (
    heading, text, cues,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'"
);
DELETE FROM signatures;
CREATE TABLE note_scopes (
    note INTEGER NOT NULL, pattern TEXT NOT NULL, PRIMARY KEY (note, pattern)
) WITHOUT ROWID;
CREATE INDEX proposals ON entries (project) WHERE is_proposal;
-- The revisions that count only on their own branch, until it is merged.
CREATE TABLE branch_notes (note INTEGER PRIMARY KEY);
CREATE TABLE clones (
    id TEXT PRIMARY KEY, project TEXT NOT NULL, origin TEXT NOT NULL, root TEXT NOT NULL,
    folder TEXT NOT NULL, has_joined INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE written_in (entry INTEGER PRIMARY KEY, clone TEXT NOT NULL);
ALTER TABLE folders ADD COLUMN identity TEXT;
-- Entries up to this time have passed only an earlier redactor.
INSERT OR REPLACE INTO memos SELECT 'earlier redactor', coalesce(max(time), '') FROM entries;
""",
}
# A note's state is never stored. It follows from sealed entries and links, and for a shared note
# from the files of the caller's worktree, and for a change from the caller's branch.
# What supersedes a note is its successor, or an act of
# the kind `retirement`.
_VIEWS = """
CREATE TEMP TABLE here (worktree TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TEMP TABLE on_other_branches (seq INTEGER PRIMARY KEY);
CREATE TEMP TABLE this_clone (clone TEXT, project TEXT);
CREATE TEMP TRIGGER record_clone AFTER INSERT ON main.entries BEGIN
    INSERT INTO written_in SELECT new.seq, clone FROM this_clone WHERE project = new.project;
END;
CREATE TEMP VIEW confirmed AS
    SELECT target AS seq, source AS act FROM links CROSS JOIN entries ON seq = source
    WHERE links.kind = 'cites' AND entries.kind = 'confirmation';
-- Such a revision counts for nothing here. A confirmed note outlives its shared file.
CREATE TEMP VIEW absent AS
    SELECT note AS seq FROM shared_notes WHERE NOT EXISTS (
        SELECT 1 FROM shared_files INDEXED BY shared_files_by_note
        WHERE shared_files.note = shared_notes.note AND worktree IN here
    ) AND NOT EXISTS (SELECT 1 FROM confirmed WHERE confirmed.seq = shared_notes.note)
    UNION ALL SELECT seq FROM on_other_branches;
CREATE TEMP VIEW marked AS
    SELECT *, EXISTS (SELECT 1 FROM confirmed WHERE confirmed.seq = entries.seq) AS is_confirmed,
        EXISTS (SELECT 1 FROM shared_notes WHERE note = entries.seq) AS is_shared,
        EXISTS (SELECT 1 FROM absent WHERE absent.seq = entries.seq) AS is_absent
    FROM entries WHERE type = 'note';
CREATE TEMP VIEW notes AS
    SELECT *, CASE
        WHEN is_absent OR EXISTS (
            SELECT 1 FROM links CROSS JOIN entries AS next ON next.seq = source
            WHERE target = note.seq AND links.kind = 'supersedes' AND (
                -- The user may confirm a note that was retired, or whose successor is absent.
                NOT next.is_proposal AND NOT EXISTS (
                    SELECT 1 FROM confirmed WHERE confirmed.seq = note.seq AND act > next.seq
                )
                OR EXISTS (SELECT 1 FROM confirmed WHERE confirmed.seq = next.seq)
                OR note.is_proposal AND NOT note.is_confirmed
            ) AND NOT EXISTS (SELECT 1 FROM absent WHERE absent.seq = next.seq)
        ) THEN 'superseded'
        WHEN is_confirmed THEN 'current'
        WHEN is_proposal OR is_shared AND EXISTS (
            SELECT 1 FROM links CROSS JOIN confirmed ON confirmed.seq = target
            WHERE source = note.seq AND links.kind = 'supersedes' AND act > note.seq
        ) THEN 'proposed'
        ELSE 'current'
    END AS state FROM marked AS note;
CREATE TEMP VIEW citations AS
    SELECT target, type, entries.kind FROM links CROSS JOIN entries ON seq = source
    WHERE links.kind = 'cites';
CREATE TEMP VIEW open_obligations AS
    SELECT *, EXISTS (
        SELECT 1 FROM citations WHERE target = seq AND kind = 'capture_incomplete'
    ) AS was_reported
    FROM entries WHERE json_extract(content, '$.obligation') IS NOT NULL AND NOT EXISTS (
        SELECT 1 FROM citations WHERE target = seq AND (type = 'note' OR kind = 'waiver')
    );
"""


def format_of(path: str) -> int | None:
    """Return the format, or None for an empty store. This writes nothing, not even side files."""
    if not os.path.exists(path):
        return None
    if not os.path.exists(f"{path}-wal"):
        mode = "immutable=1"
    elif os.path.exists(f"{path}-shm"):
        mode = "mode=ro&readonly_shm=1"
    else:
        mode = "mode=ro"
    with closing(sqlite3.connect(f"{Path(path).as_uri()}?{mode}", uri=True)) as database:
        application, found, tables = database.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master)"
            " FROM pragma_application_id, pragma_user_version"
        ).fetchone()
    if not tables:
        return None
    return int(found) if application == _APPLICATION else UNKNOWN_FORMAT


def connect(path: str) -> sqlite3.Connection:
    length = len(os.fsencode(os.path.realpath(path)))
    if os.name == "posix" and length > _LONGEST_PATH:
        raise DaybookError(
            "system_refused",
            f"The store's path has {length} bytes, and SQLite opens none over {_LONGEST_PATH}.",
            "Install Daybook again, with STRONGROOM_HOME set to a folder with a shorter path.",
        )
    found = format_of(path)
    if found is not None and not 1 <= found <= STORE_FORMAT:
        described = "an unknown format" if found == UNKNOWN_FORMAT else f"format {found}"
        raise DaybookError(
            "store_format",
            f"The store has {described}, and this "
            f"Daybook reads up to format {STORE_FORMAT}. It was left as it is.",
            "Install a newer Daybook, or restore a backup.",
        )
    database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    try:
        database.row_factory = sqlite3.Row
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            "PRAGMA cache_size = -24000; PRAGMA journal_size_limit = 8000000;"
            # On macOS fsync stops at the drive's cache, and the chain's head could then lead.
            "PRAGMA fullfsync = ON;"
        )
        if found != STORE_FORMAT:
            _migrate(database, found)
        database.executescript(_VIEWS)
    except BaseException:
        database.close()
        raise
    return database


def _migrate(database: sqlite3.Connection, store_format: int | None) -> None:
    """Bring a store up to this version's format in one transaction. An empty one starts at 1."""
    steps = []
    if store_format is None:
        steps += [_TABLES, f"PRAGMA application_id = {_APPLICATION};"]
        store_format = 1
    steps += [script for number, script in _MIGRATIONS.items() if number > store_format]
    database.executescript(f"BEGIN; {''.join(steps)} PRAGMA user_version = {STORE_FORMAT}; COMMIT;")
