"""Ranking notes by BM25, without scoring those that cannot be among the best.

Scoring a note costs SQLite about twenty times as much as matching it. A word adds at most a known
amount to a score, so a note that holds only a common word or two cannot reach a high one.
"""

import math
from collections.abc import Iterator

from daybook.store.indexes import index
from daybook.store.indexes.terms import Term, any_of
from daybook.store.log import Log
from daybook.store.projects import Visible
from daybook.store.schema import TAG_BITS, TAG_MASK

_COLUMN_WEIGHTS = "2.0, 1.0, 1.0"  # of the heading, the text and the cues
# FTS5's documentation gives these two: k1 + 1, and the weight of a word that half the rows hold.
_MOST_FOR_REPEATS = 2.2
_LEAST_RARITY = 1e-6
_FEW_MATCHES = 10  # for each note that is asked for. Up to this many are quicker to score outright.
_FOR_WEIGHTS = 0.7  # Headings and repeats raise the best scores by about this much.
_ROUNDING = 1e-9
_SAMPLE = 2000
_MOST_PAIRED = 8  # The query for pairs grows with the square of this.

Scored = tuple[int, float]  # a note's number, and its score


def by_words(log: Log, words: list[Term], projects: Visible, first: int) -> Iterator[Scored]:
    """Yield notes with their scores, best first. Finding only the `first` is quicker."""
    if not words:
        return
    limit = first
    found = _best_of_likely(log, words, projects, limit) or _best(log, words, projects, limit)
    yield from found
    while len(found) == limit:
        yielded, limit = limit, 32 * limit
        found = _best(log, words, projects, limit)
        yield from found[yielded:]


def _best(
    log: Log, words: list[Term], projects: Visible, limit: int, among: str = ""
) -> list[Scored]:
    """Score the notes with any of the words, or only those that also match the query `among`."""
    is_wanted = f"rowid & {TAG_MASK} IN (?2, ?3, ?4)"
    if among:
        is_wanted = f"+rowid IN (SELECT rowid FROM words WHERE words MATCH ?6 AND {is_wanted})"
    rows = log.rows(
        f"SELECT rowid >> {TAG_BITS}, bm25(words, {_COLUMN_WEIGHTS}) FROM words"
        f" WHERE words MATCH ?1 AND {is_wanted} ORDER BY 2, rowid DESC LIMIT ?5",
        any_of(words),
        *map(index.tag_of, projects),
        limit,
        *([among] if among else []),
    )
    return [(seq, -score) for seq, score in rows]


def _best_of_likely(log: Log, words: list[Term], projects: Visible, limit: int) -> list[Scored]:
    """Return what `_best` returns, or nothing if that takes scoring every match."""
    rows = log.value("SELECT count(*) FROM words_docsize")  # of every project, as BM25 counts
    notes = rows * _share_of(log, projects)
    if len(words) == 1 or notes <= _FEW_MATCHES * limit:
        return []
    count = "SELECT count(*) FROM words WHERE words MATCH ?"
    holders = {word: log.value(count, word.as_phrase()) for word in words}
    if sum(holders.values()) <= _FEW_MATCHES * limit:
        return []
    ceilings = {word: _ceiling(rows, held) for word, held in holders.items() if held}
    # Guess the last score that is needed: a score is about the logarithm of a match's rarity.
    guess = math.log(notes / limit) + _FOR_WEIGHTS
    among = _able_to_reach(guess, ceilings)
    found = _best(log, words, projects, limit, among) if among else []
    if len(found) < limit:
        return []
    _seq, last = found[-1]
    if last > guess:
        return found
    # The guess was too high, but these notes prove that the last score is at least this one.
    return _best(log, words, projects, limit, _able_to_reach(last - _ROUNDING, ceilings))


def _share_of(log: Log, projects: Visible) -> float:
    """Estimate which part of all notes these projects have, from the newest notes."""
    query = (
        f"SELECT coalesce(avg(id & {TAG_MASK} IN (?, ?, ?)), 0)"
        f" FROM (SELECT id FROM words_docsize ORDER BY id DESC LIMIT {_SAMPLE})"
    )
    return float(log.value(query, *map(index.tag_of, projects)))


def _ceiling(rows: int, holders: int) -> float:
    """Return the most that a word can add to a note's score."""
    rarity = math.log((rows - holders + 0.5) / (holders + 0.5))
    return _MOST_FOR_REPEATS * max(rarity, _LEAST_RARITY)


def _able_to_reach(score: float, ceilings: dict[Term, float]) -> str:
    """Return a query that matches at least every note whose words can add up to a score."""
    words = sorted(ceilings, key=lambda word: -ceilings[word])
    choices = []
    for at, rarest in enumerate(words):  # Each note is matched by its rarest word.
        commoner = words[at + 1 :]
        if sum(ceilings[word] for word in words[at:]) < score:
            break
        if ceilings[rarest] >= score or len(commoner) > _MOST_PAIRED:
            choices.append(rarest.as_phrase())
            continue
        # It needs a second word, and the commonest do not count if they are too weak together.
        with_the_weakest = ceilings[rarest]
        while commoner[1:] and with_the_weakest + ceilings[commoner[-1]] < score:
            with_the_weakest += ceilings[commoner.pop()]
        choices.append(f"({rarest.as_phrase()} AND ({any_of(commoner)}))")
    return " OR ".join(choices)
