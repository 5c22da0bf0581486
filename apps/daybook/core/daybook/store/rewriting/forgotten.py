"""Marks by which a file cannot bring back what the user forgot. They hold no text."""

from daybook.store.entries import Content, Entry
from daybook.store.log import Log


def mark(log: Log, project: str, note: Content, *, with_key: bool) -> None:
    """Mark a note's text as forgotten and, with `with_key`, every text under its key."""
    of_key, of_text = _digests_of(log, note)
    for digest in (of_key, of_text) if with_key else (of_text,):
        log.rows("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", project, digest)


def silence(log: Log, observation: Entry) -> None:
    """Keep what a forgotten note came from out of the brief. It can still be asked for."""
    query = "INSERT OR IGNORE INTO forgotten VALUES (?, ?)"
    log.rows(query, observation.project, _digest_of_observation(log, observation))


def is_silenced(log: Log, observation: Entry) -> bool:
    query = "SELECT 1 FROM forgotten WHERE project = ? AND digest = ?"
    digest = _digest_of_observation(log, observation)
    return log.row(query, observation.project, digest) is not None


def _digest_of_observation(log: Log, observation: Entry) -> str:
    """Identify an observation without its id, which changes if it moves to another project."""
    return log.keyed_digest(observation.session, observation.time, observation.text)


def unmark(log: Log, project: str, note: Content) -> None:
    log.rows(
        "DELETE FROM forgotten WHERE project = ? AND digest IN (?, ?)",
        project,
        *_digests_of(log, note),
    )


def is_marked(log: Log, project: str, note: Content) -> bool:
    query = "SELECT 1 FROM forgotten WHERE project = ? AND digest IN (?, ?)"
    return log.row(query, project, *_digests_of(log, note)) is not None


def _digests_of(log: Log, note: Content) -> tuple[str, str]:
    """Return digests of a note's key and of its text, so that editing only one does not hide it."""
    return log.keyed_digest("key", note["key"]), log.keyed_digest(
        "text", note["title"], note.get("body")
    )
