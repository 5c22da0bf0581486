"""Search the observations. They have no index, since few people ever search them."""

from daybook.recall import passages, views
from daybook.recall.views import View
from daybook.store.entries import Entry
from daybook.store.indexes import terms
from daybook.store.log import Log
from daybook.store.projects import Visible

_TEXTS = ("text", "command", "output", "subject")
_MOST_RANKED = 2000


def search(log: Log, visible: Visible, query: str, since: str, limit: int) -> list[View]:
    """Find observations. Those with the most of the words come first, and then the newest."""
    all_words = [term.text for term in terms.of_query(query)]
    words = [word for word in all_words if not terms.is_common(word)] or all_words
    if query.strip() and not words:
        return []
    found = []
    rows = log.database.execute(
        "SELECT * FROM entries WHERE +project = ? AND type = 'observation'"
        " AND time >= ? ORDER BY seq DESC",
        [visible.own, since],
    )
    for row in (Entry(each) for each in rows if not words or _may_hold(each["content"], words)):
        text = text_of(row)
        folded = terms.folded(text) if words else ""
        matched = [word for word in words if word in folded]
        if matched or not words:
            found.append((row, text, matched))
        if len(found) >= (_MOST_RANKED if words else limit):
            rows.close()
            break
    found.sort(key=lambda each: -len(each[2]))
    return [
        {
            "id": row.id,
            "kind": row.kind,
            "key": "",
            "title": views.summary(row)["summary"],
            "trust": "observed",
            "snippet": passages.snippet(text, matched),
            "why": f"words: {', '.join(matched[:12])}" if matched else "newest",
            "source": views.source(row),
        }
        for row, text, matched in found[:limit]
    ]


def _may_hold(stored: str, words: list[str]) -> bool:
    """Return False if the JSON of an observation shows, unparsed, that it has none of the words."""
    if not stored.isascii() or "\\u" in stored:
        return True
    return any(map(stored.lower().__contains__, words))


def text_of(observation: Entry) -> str:
    content = observation.content
    texts = [content[name] for name in _TEXTS if name in content]
    return "\n".join([*texts, *content.get("paths", [])])
