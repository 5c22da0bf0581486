"""Finding one entry by its id, and its neighbours, within what a project may see."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from daybook.errors import DaybookError
from daybook.kinds import NOTE_KINDS
from daybook.store.entries import Content, Entry, Note
from daybook.store.log import Log, make_id
from daybook.store.projects import Visible

TEXTS = ("title", "body", "outcome", "symptom", "fix", "work")


def has_same_text(note: Note, content: Content) -> bool:
    stored = note.content
    return all(stored.get(name) == content.get(name) for name in (*TEXTS, "paths"))


def revisions(log: Log, identity: str, most: int = -1) -> list[Note]:
    """Return a note's revisions, or its last few, oldest first.

    An id is the identity, a dot and the revision.
    """
    query = "SELECT * FROM notes WHERE substr(id, 1, 18) = ? ORDER BY seq DESC LIMIT ?"
    return log.notes(query, identity, most)[::-1]


def heads(log: Log, identity: str) -> list[Note]:
    """Return the revisions that nothing supersedes: the current one, and a waiting proposal."""
    found = revisions(log, identity, most=1)
    if not found:
        return []
    last = found[0]
    if last.is_shared or last.state == "superseded":
        # It may be of another branch, or a proposal that was turned down.
        return [each for each in revisions(log, identity) if each.state != "superseded"]
    # Only a proposal leaves an earlier revision standing, and it links to that one.
    earlier = predecessors_of(log, last.seq) if last.is_proposal else []
    return [
        each
        for each in (*earlier, last)
        if each.identity == identity and each.state != "superseded"
    ]


def predecessors_of(log: Log, seq: int) -> list[Note]:
    """Return the notes that an entry supersedes."""
    return only_notes(targets_of(log, seq, "supersedes"))


def successors_of(log: Log, seq: int) -> list[Note]:
    return [each for each in only_notes(sources_of(log, seq, "supersedes")) if not each.is_absent]


def only_notes(entries: Iterable[Entry]) -> list[Note]:
    return [each for each in entries if isinstance(each, Note)]


def proposals_for(log: Log, note: Note) -> list[Note]:
    """Return the changes to a current note that wait for the user."""
    if note.state != "current":
        return []
    return [each for each in successors_of(log, note.seq) if each.state == "proposed"]


def retirement_of(log: Log, note: Note) -> Entry | None:
    """Return the act that ended a note which has no successor."""
    acts = [each for each in sources_of(log, note.seq, "supersedes") if each.type == "act"]
    is_replaced = any(
        each.is_confirmed or not each.is_proposal for each in successors_of(log, note.seq)
    )
    return acts[-1] if acts and note.state == "superseded" and not is_replaced else None


def normal_key(key: str) -> str:
    """Spell a key one way, so that `Build/Zlib_Link` is the same as `build/zlib-link`."""
    parts = unicodedata.normalize("NFKC", key).casefold().split("/")
    parts = [re.sub(r"[\s_-]+", "-", part).strip("-") for part in parts]
    return "/".join(part for part in parts if part)


def find(log: Log, visible: Visible, id_: str) -> Entry | None:
    """Find an entry by its id, or a note by its key.

    A note's id without a revision names the current revision, or else the last one.
    """
    id_ = id_.strip().lower()
    if id_.startswith("n_"):
        current = [row for row in heads(log, id_) if row.state == "current"]
        found: Sequence[Entry] = current or revisions(log, id_, most=1)
        found = found or log.notes("SELECT * FROM notes WHERE id = ?", id_)
    else:
        found = log.entries("SELECT * FROM entries WHERE id = ?", id_) or _by_key(log, visible, id_)
    if found and found[-1].project in visible:
        return found[-1]
    return None


def _by_key(log: Log, visible: Visible, key: str) -> list[Note]:
    """Return the one current note with this key, or nothing if there are several."""
    current = all_with_key(log, visible, key)
    return current if len(current) == 1 else []


def identities_of(visible: Visible, key: str) -> list[str]:
    """Return the identity that a note with this key would have, for each project and kind."""
    owners = dict.fromkeys(visible)
    return [make_id("n", owner, kind, normal_key(key)) for owner in owners for kind in NOTE_KINDS]


def all_with_key(log: Log, visible: Visible, key: str) -> list[Note]:
    """Return the current notes with this key. They differ in their kinds or their projects."""
    notes = [row for identity in identities_of(visible, key) for row in heads(log, identity)]
    return [row for row in notes if row.state == "current"]


def require(log: Log, visible: Visible, id_: str, field: str, *types: str) -> Entry:
    """Find an entry of one of these types, or raise an error that names the caller's `field`."""
    row = find(log, visible, id_)
    if row is None or row.type not in types:
        raise DaybookError(
            "not_found",
            f"{field} names no {' or '.join(types)} of this project.",
            "Use a key or an id that a search or the log shows.",
            field=field,
        )
    return row


def require_note(log: Log, visible: Visible, id_: str, field: str) -> Note:
    return only_notes([require(log, visible, id_, field, "note")])[0]


def targets_of(log: Log, seq: int, kind: str) -> list[Entry]:
    """Return the entries that this entry links to, oldest first."""
    return _linked(log, seq, kind, own_end="source", other_end="target")


def sources_of(log: Log, seq: int, kind: str) -> list[Entry]:
    """Return the entries that link to this entry, oldest first."""
    return _linked(log, seq, kind, own_end="target", other_end="source")


def _linked(log: Log, seq: int, kind: str, own_end: str, other_end: str) -> list[Entry]:
    # With the kind as a parameter, SQLite would plan the query anew at each call.
    found = log.entries(
        f"SELECT entries.* FROM links CROSS JOIN entries ON seq = {other_end}"
        f" WHERE {own_end} = ? AND links.kind = '{kind}' ORDER BY {other_end}",
        seq,
    )
    return [with_state(log, row) for row in found]


def with_state(log: Log, entry: Entry) -> Entry:
    """Return a note as a `Note`, which has its state. Return any other entry as it is."""
    return note_at(log, entry.seq) if entry.type == "note" else entry


def note_at(log: Log, seq: int) -> Note:
    return log.notes("SELECT * FROM notes WHERE seq = ?", seq)[0]
