"""What `compact` keeps, and why."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from daybook import journal, limits
from daybook.errors import DaybookError
from daybook.store import lookup
from daybook.store.log import Log
from daybook.store.projects import Visible

# Rule 1: these are kept for what they are.
_ROOTS = """
    SELECT seq, 'a confirmed note' AS rule FROM notes WHERE is_confirmed
    UNION ALL SELECT seq, 'a ' || state || ' note' FROM notes WHERE state != 'superseded'
    UNION ALL SELECT note, 'a shared note' FROM shared_notes
    UNION ALL SELECT note, 'a note of a branch' FROM branch_notes
    UNION ALL SELECT seq, 'an open obligation' FROM open_obligations
    UNION ALL SELECT seq, 'a commit' FROM entries WHERE kind = 'commit'
    UNION ALL SELECT seq, 'a ' || kind FROM entries
        WHERE kind IN ('project', 'removal', 'retirement', 'masking')
"""
_MARKS = ("confirmation", "waiver", "capture_incomplete", "staged", "cues")
_FULL_AFTERWARDS = 0.75  # of the budget
_ALWAYS_FOR_OBSERVATIONS = 0.25
_BYTES_BESIDE_CONTENT = 250  # for an entry's other columns, and its indexes
_BYTES_FOR_AN_ID = 64  # in its index, with room for the other pages in use
_MOST_MORE_CACHE_KIB = 128 * 1024
_DAY_SECONDS = 24 * 60 * 60
_KEPT = f"""
    -- Rule 2: so is all that a kept entry is about, supersedes or cites.
    WITH RECURSIVE reached (seq) AS (
        SELECT seq FROM ({_ROOTS})
        UNION SELECT target FROM reached CROSS JOIN links ON source = seq
    )
    SELECT seq FROM reached
    -- Rule 3: a mark stays as long as any entry that it marks, and keeps nothing itself.
    UNION SELECT mark.seq FROM reached CROSS JOIN links ON target = reached.seq
        CROSS JOIN entries AS mark ON mark.seq = source WHERE mark.kind IN {_MARKS}
"""


def compact(log: Log, *, dry_run: bool, budget_mib: int | None = None) -> dict[str, object]:
    """List what no rule keeps in a temporary table, and then remove it, unless it is a dry run.

    With a budget, only as many of the oldest go as it takes to be well within that.
    """
    size_before = size_of(log)
    log.rows("DROP TABLE IF EXISTS temp.unneeded")
    log.rows("CREATE TEMP TABLE unneeded (seq INTEGER PRIMARY KEY, kind)")
    log.rows(f"INSERT INTO unneeded SELECT seq, kind FROM entries WHERE seq NOT IN ({_KEPT})")
    if budget_mib:
        _spare_the_newest(log, budget_mib * limits.MIB, size_before)
    counts = log.rows("SELECT kind, count(*) FROM unneeded GROUP BY kind")
    removed = {row[0]: row[1] for row in counts}
    kept = log.value("SELECT count(*) FROM entries") - sum(removed.values())
    if not dry_run:
        _remove_unneeded(log)
    log.rows("DROP TABLE unneeded")
    return {
        "dry_run": dry_run,
        "removed": removed,
        "kept": kept,
        "bytes_before": size_before,
        "bytes": size_of(log),
    }


def _spare_the_newest(log: Log, budget: int, size: int) -> None:
    """Take them off the list: first those of conversations that still run, then the newest."""
    bytes_of = f"length(CAST(content AS BLOB)) + {_BYTES_BESIDE_CONTENT}"
    listed = "FROM unneeded CROSS JOIN entries USING (seq)"
    needed = size - log.value(f"SELECT total({bytes_of}) {listed}")
    room = max(_FULL_AFTERWARDS * budget - needed, _ALWAYS_FOR_OBSERVATIONS * budget)
    is_running = "time > ?1 AND session IN (SELECT session FROM conversations WHERE closed IS NULL)"
    log.rows(
        f"DELETE FROM unneeded WHERE seq IN (SELECT seq FROM (SELECT seq, sum({bytes_of})"
        f" OVER (ORDER BY ({is_running}) IS TRUE DESC, seq DESC) AS so_far {listed})"
        " WHERE so_far <= ?2)",
        journal.now(seconds_ago=_DAY_SECONDS),
        room,
    )


@contextmanager
def _cache_for_every_id(log: Log) -> Iterator[None]:
    """Keep the index of ids in memory. Ids are random, so removals touch its pages at random."""
    usual = log.value("PRAGMA cache_size")  # A size below zero is in KiB.
    more = log.value("SELECT count(*) FROM entries") * _BYTES_FOR_AN_ID // 1024
    log.rows(f"PRAGMA cache_size = {usual - min(more, _MOST_MORE_CACHE_KIB)}")
    try:
        yield
    finally:
        log.rows(f"PRAGMA cache_size = {usual}")


def _remove_unneeded(log: Log) -> None:
    with _cache_for_every_id(log), log.transaction():
        unneeded = (row[0] for row in log.database.execute("SELECT seq FROM unneeded"))
        count = log.remove(unneeded, "compact")
        log.rows("DELETE FROM conversations WHERE closed IS NOT NULL")
        for table in ("recalled", "edited"):
            log.rows(
                f"DELETE FROM {table} WHERE session NOT IN (SELECT session FROM conversations)"
            )
    log.publish_head()
    if count:
        log.rows("VACUUM")
        log.rows("PRAGMA wal_checkpoint(TRUNCATE)")
    log.set_memo("compacted_size", size_of(log))


def size_of(log: Log) -> int:
    return int(log.value("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"))


def is_due(log: Log, budget_mib: int) -> bool:
    """Say whether to compact. A store that stays over its budget must grow by a quarter first."""
    last_size = log.get_memo("compacted_size") or 0
    return size_of(log) > max(budget_mib * limits.MIB, 1.25 * last_size)


def explain(log: Log, visible: Visible, id_: str) -> dict[str, object]:
    """Say whether `compact` keeps an entry, and why."""
    entry = lookup.find(log, visible, id_)
    if entry is None:
        raise DaybookError("not_found", "This project has no such entry.", "See `daybook log`.")
    reasons = _path_to_root(log, entry.seq)
    if not reasons and entry.kind in _MARKS:
        for marked in lookup.targets_of(log, entry.seq, "cites"):
            if path := _path_to_root(log, marked.seq):
                reasons = [f"{entry.id} marks {marked.id}", *path]
                break
    return {"id": entry.id, "is_kept": bool(reasons), "reasons": reasons}


def _path_to_root(log: Log, start: int) -> list[str]:
    """Describe the shortest chain of links by which rule 2 keeps an entry, if there is one."""
    paths: dict[int, list[str]] = {start: []}
    unvisited = deque([start])
    while unvisited:
        seq = unvisited.popleft()
        id_ = log.value("SELECT id FROM entries WHERE seq = ?", seq)
        if root := log.row(f"SELECT rule FROM ({_ROOTS}) WHERE seq = ?", seq):
            return [*paths[seq], f"{id_} is {root['rule']}"]
        for source, kind, source_id in log.rows(
            "SELECT source, links.kind, id FROM links CROSS JOIN entries ON seq = source"
            " WHERE target = ?",
            seq,
        ):
            if source not in paths:
                verb = "is about" if kind == "about" else kind
                paths[source] = [*paths[seq], f"{source_id} {verb} {id_}"]
                unvisited.append(source)
    return []
