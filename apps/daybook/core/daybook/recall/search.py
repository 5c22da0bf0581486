"""Search: error signatures first, then any of the words, by BM25."""

import json
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from daybook.recall import index, terms, views
from daybook.recall.views import View
from daybook.store.log import Row
from daybook.store.scene import Scene

_SNIPPET = 240
_FIRST_RANKED = 200


class Wanted(NamedTuple):
    kinds: Sequence[str] = ()
    history: bool = False
    work: str | None = None


class Hit(NamedTuple):
    note: Row
    is_signature: bool
    in_heading: list[str]
    in_text: list[str]


class Query:
    def __init__(self, scene: Scene, text: str, wanted: Wanted = Wanted()) -> None:  # noqa: B008
        self._scene, self._wanted = scene, wanted
        self._text = scene.redactor.text(text).replace("[redacted]", " ")
        self._words = terms.of_query(self._text)

    def hits(self) -> Iterator[Hit]:
        log = self._scene.log
        signed = dict.fromkeys(index.by_signature(log, self._text))
        worded = index.by_words(log, self._words, self._scene.visible, _FIRST_RANKED)
        for seq in chain(signed, (seq for seq in worded if seq not in signed)):
            if note := wanted_note(self._scene, seq, self._wanted):
                yield Hit(note, seq in signed, *index.matched_words(log, note, self._words))

    def is_relevant(self, hit: Hit) -> bool:
        """The floor for what is offered unasked. BM25 has no scale, so this counts words."""
        matched = {word for word in hit.in_heading + hit.in_text if not terms.is_common(word)}
        if hit.is_signature or matched & terms.identifiers(self._text):
            return True
        share = len(self._words)
        count, in_heading = _distinct(matched), _distinct(matched.intersection(hit.in_heading))
        return (
            (count >= 2 and count * 5 >= share * 2)
            or (in_heading >= 2 and count * 8 >= share)
            or (in_heading >= 1 and share <= 2)
        )


def _distinct(words: set[str]) -> int:
    return len({word[:4] for word in words})  # "link" and "linked" are one


def wanted_note(scene: Scene, seq: int, wanted: Wanted) -> Row | None:
    note = scene.log.row(
        "SELECT * FROM notes WHERE seq = ? AND project IN (?, ?)", seq, *scene.visible
    )
    is_wanted = (
        note is not None
        and (wanted.history or note["state"] != "superseded")
        and (not wanted.kinds or note["kind"] in wanted.kinds)
        and (not wanted.work or json.loads(note["content"]).get("work") == wanted.work)
    )
    return note if is_wanted else None


def view_of(hit: Hit) -> View:
    words = list(dict.fromkeys(hit.in_heading + hit.in_text))
    why = ["the same error signature"] * hit.is_signature
    why += [f"words: {', '.join(words[:12])}"] * bool(words)
    text = index.text_of(json.loads(hit.note["content"]))
    return {
        **views.heading(hit.note),
        "snippet": _snippet(text, hit.in_text),
        "why": "; ".join(why),
        "source": views.source(hit.note),
    }


def _snippet(text: str, words: list[str]) -> str:
    """The stretch where most of the words first appear."""
    lower = text.lower()
    places = sorted(at for word in words if (at := lower.find(word)) >= 0)
    best = max(places, key=lambda at: sum(0 <= p - at < _SNIPPET - 60 for p in places), default=0)
    start = text.find(" ", best - 40, best) + 1 or best if best > 60 else 0
    return "…" * bool(start) + views.clipped(
        " ".join(text[start:][: 2 * _SNIPPET].split()), _SNIPPET
    )
