"""Search: error signatures first, then any of the words by BM25, fused with meaning."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta, timezone
from itertools import chain, islice
from typing import NamedTuple

from daybook import journal
from daybook.errors import DaybookError
from daybook.meaning.service import Meaning
from daybook.recall import everyday, passages, views
from daybook.recall.staleness import Staleness
from daybook.recall.views import View
from daybook.redact import MASK, Redactor
from daybook.store import lookup
from daybook.store.entries import Note
from daybook.store.indexes import index, ranking, terms
from daybook.store.log import Log
from daybook.store.projects import Visible

_FIRST_RANKED = 200
_FILTERED_AT_ONCE = 50
# This is far below the usual 60, so that the best of one ranking beats what is middling in both.
_FUSION_OFFSET = 2
_RERANKED = 16
_FAR_BELOW_THE_BEST = 0.35  # as a share of its score by words
_OF_A_TICKET = 6
_SECONDS_IN = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
# The score is a logit. Below this the reranker sees no answer, and its order there is noise that
# would bury a paraphrase which the first ranking had found.
_LOWEST_SCORE_OF_AN_ANSWER = 0


class Searcher(NamedTuple):
    """What a search of one project needs."""

    log: Log
    meaning: Meaning
    redactor: Redactor
    visible: Visible


class Filters(NamedTuple):
    kinds: Sequence[str] = ()
    history: bool = False
    work: str | None = None
    trust: str | None = None
    since: str = ""  # a time as entries have it

    def admitted(self, log: Log, visible: Visible, seqs: list[int]) -> set[int]:
        """Return those of these notes that the caller may see, and that pass every filter."""
        rows = log.rows(
            "SELECT seq FROM json_each(?1) CROSS JOIN notes ON seq = value"
            " WHERE +project IN (?2, ?3, ?4) AND time >= ?5"
            " AND (?6 = '[]' OR kind IN (SELECT value FROM json_each(?6)))"
            " AND (?7 = '' OR json_extract(content, '$.work') = ?7)"
            " AND (?8 = '' OR is_confirmed = (?8 = 'confirmed')) AND (?9 OR state != 'superseded')",
            json.dumps(seqs),
            *visible,
            self.since,
            json.dumps(self.kinds or []),
            self.work or "",
            self.trust or "",
            bool(self.history),
        )
        return {row[0] for row in rows}


_NO_FILTERS = Filters()


class Hit(NamedTuple):
    note: Note
    is_signature: bool  # whether its symptom is the error in the query
    in_heading: list[str]  # the words that matched in its title or key
    in_text: list[str]
    closeness: float | None  # if it is among the nearest by meaning


class Query:
    """One text to search for. With no `model_seconds` to wait, the search is by words alone.

    A blank text finds every note, the newest first.
    """

    def __init__(
        self,
        searcher: Searcher,
        text: str,
        filters: Filters = _NO_FILTERS,
        model_seconds: float = 0,
    ) -> None:
        self._searcher = searcher
        self._filters = filters
        self._is_blank = not text.strip()
        self._model_seconds = model_seconds
        self._text = searcher.redactor.text(text).replace(MASK, " ")
        self._words = terms.of_query(self._text)

    def hits(self) -> Iterator[Hit]:
        """Yield the hits, best first. Each note is read only when it is asked for."""
        log, meaning, _redactor, visible = self._searcher
        if self._is_blank:
            newest = log.rows(
                "SELECT seq FROM entries INDEXED BY notes_by_project"
                " WHERE type = 'note' AND project IN (?, ?, ?) ORDER BY seq DESC",
                *visible,
            )
            for seq, _score, is_admitted in self._filtered((row[0], 0) for row in newest):
                if is_admitted:
                    yield Hit(lookup.note_at(log, seq), False, [], [], None)
            return
        # Ask the model first, so that it works while we search by words.
        pending = meaning.ask_nearest(self._text, visible) if self._model_seconds else None
        by_signature = dict.fromkeys(index.by_signature(log, self._text))
        by_words = ranking.by_words(log, self._words, visible, _FIRST_RANKED)
        scores = dict(islice(by_words, _FIRST_RANKED))
        by_meaning = meaning.await_nearest(pending, self._model_seconds) if pending else {}
        ranked = by_signature | dict.fromkeys(_fuse(list(scores), list(by_meaning)))
        rest = ((seq, score) for seq, score in by_words if seq not in ranked)
        best = 0.0  # the score of the best hit that the filters admit
        first = ((seq, scores.get(seq, 0)) for seq in ranked)
        for seq, score, is_admitted in chain(self._filtered(first), self._filtered(rest)):
            is_by_words_alone = seq not in by_signature and seq not in by_meaning
            if is_by_words_alone and score < _FAR_BELOW_THE_BEST * best and seq not in ranked:
                return
            if is_admitted:
                note = lookup.note_at(log, seq)
                in_heading, in_text = index.matched_words(log, note, self._words)
                best = max(best, score)
                if not is_by_words_alone or self._is_relevant(in_heading + in_text, score, best):
                    yield Hit(note, seq in by_signature, in_heading, in_text, by_meaning.get(seq))

    def _filtered(self, scored: Iterator[tuple[int, float]]) -> Iterator[tuple[int, float, bool]]:
        """Add to each note's number and score whether the filters admit the note."""
        log, visible = self._searcher.log, self._searcher.visible
        while batch := dict(islice(scored, _FILTERED_AT_ONCE)):
            admitted = self._filters.admitted(log, visible, list(batch))
            yield from ((seq, score, seq in admitted) for seq, score in batch.items())

    def _is_relevant(self, matched: list[str], score: float, best: float) -> bool:
        """Return True if a note has most of the words, or a rare one and a score near the best."""
        if 2 * len(set(matched)) > len(self._words):
            return True
        is_telling = not all(map(everyday.is_everyday, matched))
        return is_telling and score >= _FAR_BELOW_THE_BEST * best

    def best(self, limit: int) -> list[Hit]:
        """Return the best hits, in an order that the reranker has a say in, if there is one."""
        meaning = self._searcher.meaning
        if self._is_blank or not meaning.reranks:
            return list(islice(self.hits(), limit))
        hits = list(islice(self.hits(), max(limit, _RERANKED)))
        scores = meaning.rerank(self._text, [_for_reranker(hit) for hit in hits[:_RERANKED]])
        first = list(range(len(scores)))
        answers = [at for at in first if scores[at] > _LOWEST_SCORE_OF_AN_ANSWER]
        fused = _fuse(sorted(answers, key=lambda at: -scores[at]), first)
        order = sorted(fused, key=lambda at: not hits[at].is_signature)
        reranked = [hits[at] for at in order] + hits[len(order) :]
        return reranked[:limit]


def _for_reranker(hit: Hit) -> str:
    content = json.loads(hit.note.text)
    return f"{content['title']}\n{passages.best(index.text_of(content), hit.in_text)}"


def _fuse(*rankings: list[int]) -> list[int]:
    """Merge rankings by reciprocal rank. A tie goes to the earlier ranking."""
    scores: dict[int, float] = {}
    for each in rankings:
        for rank, seq in enumerate(each, 1):
            scores[seq] = scores.get(seq, 0) + 1 / (_FUSION_OFFSET + rank)
    return sorted(scores, key=lambda seq: -scores[seq])


def visible_note(log: Log, visible: Visible, seq: int) -> Note | None:
    query = "SELECT * FROM notes WHERE seq = ? AND project IN (?, ?, ?)"
    return next(iter(log.notes(query, seq, *visible)), None)


def view_of(hit: Hit, staleness: Staleness) -> View:
    reasons = []
    if hit.is_signature:
        reasons.append("the same error signature")
    if words := list(dict.fromkeys(hit.in_heading + hit.in_text)):
        reasons.append(f"words: {', '.join(words[:12])}")
    if hit.closeness:
        reasons.append(f"meaning: {hit.closeness:.2f}")
    text = index.text_of(json.loads(hit.note.text))
    return {
        **views.heading(hit.note),
        **staleness.warnings(hit.note),
        "snippet": passages.snippet(text, hit.in_text),
        "why": "; ".join(reasons) or "newest",
        "source": views.source(hit.note),
    }


def time_of(since: str, field: str = "since") -> str:
    """Read an age such as 7d, or a local date or time, as the time that entries have."""
    text = since.strip().lower()
    if age := re.fullmatch(r"([0-9]{1,4}) ?([mhdw])", text):
        return journal.now(seconds_ago=int(age[1]) * _SECONDS_IN[age[2]])
    days = {"today": date.today(), "yesterday": date.today() - timedelta(days=1)}
    try:
        moment = datetime.fromisoformat(str(days.get(text, text)).upper().replace("Z", "+00:00"))
        return moment.astimezone(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    except (ValueError, OverflowError, OSError):
        message = (
            f"{field} must be an age such as 12h or 7d, a date such as 2026-03-01, or yesterday."
        )
        raise DaybookError("invalid", message, field=field) from None


def of_work(log: Log, visible: Visible, work: str) -> list[Note]:
    """Return the newest current notes of a ticket."""
    if not work:
        return []
    query = (
        "SELECT * FROM notes WHERE project = ? AND json_extract(content, '$.work') = ?"
        " AND state = 'current' ORDER BY seq DESC LIMIT ?"
    )
    return log.notes(query, visible.own, work, _OF_A_TICKET)
