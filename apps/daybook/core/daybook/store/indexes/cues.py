"""A note's cues: the words that a later request would use, and that the note lacks.

They come with the note, or later in an act of the kind `cues`, which changes neither its text nor
its trust.
"""

import json
from collections.abc import Iterable

from daybook import limits
from daybook.store.entries import Entry
from daybook.store.log import Log


def tidied(cues: Iterable[str]) -> list[str]:
    """Split at commas, and drop those that are blank or said twice."""
    parts = (" ".join(part.split()) for cue in cues for part in cue.split(","))
    return list({part.casefold(): part for part in parts if part}.values())[-limits.CUES :]


def of(log: Log, note: Entry) -> list[str]:
    latest = log.row(
        "SELECT content FROM links CROSS JOIN entries ON seq = source"
        " WHERE target = ? AND links.kind = 'cites' AND entries.kind = 'cues' ORDER BY source DESC",
        note.seq,
    )
    return list((json.loads(latest["content"]) if latest else note.content).get("cues", []))
