"""Which notes are worth showing though nobody asked. To show none costs less than a wrong one.

A word counts by how rare it is in this store.
The weights were tuned with bench/daybooks/unasked.py.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from daybook.recall import everyday
from daybook.recall.search import Searcher, visible_note
from daybook.redact import MASK
from daybook.store.entries import Note
from daybook.store.indexes import index, signatures, terms
from daybook.store.indexes.terms import Term

_MOST_HOLDERS = 100  # A word that more notes hold says nothing.
_UNWRITTEN_NOTES = 200  # are counted in, so that no word of a new store seems common
_CANDIDATES = 12
_EVERYDAY = 0.5
_IN_HEADING = 1.4
_IN_CUES = 0.9
_CUES_BY_CHANCE = 0.2  # is taken off what a note's cues add, since they offer so many more words
_IDENTIFIER = 2.0
_A_NAME = 1.6
_FINISHED = 0.4  # for a milestone, or a goal or a loop that is closed
_ORDINARY_LENGTH = 600  # A longer text holds more words by chance, so each counts for less.
_ENOUGH = 1.45
_ORDINARY_WORDS = 7
_FOR_EACH_FURTHER_WORD = 0.07
_NEAR_THE_BEST = 0.6
# A model speaks for a note that is closer than neutral, and against one that is further off.
_NEUTRAL_CLOSENESS = 0.6
_LEAST_CLOSENESS = 0.35
_MEANING = 3.0
_RARE_IDENTIFIER = 3  # notes at most
# A name, such as Redux or VAT, is in capitals, or has one though it starts no sentence.
_NAME = re.compile(r"\b(?:[A-Z]{2}|(?<=[a-z,] )[A-Z])\w+")
_CLASS_OF_ERROR = re.compile(r"(?:error|exception|warning)$")


class _Match(NamedTuple):
    word: str
    weight: float
    column: str


class _Evidence(NamedTuple):
    matches: dict[int, list[_Match]]  # by note
    asked: float  # how many telling words the text has


def for_text(searcher: Searcher, text: str, model_seconds: float = 0) -> Iterator[Note]:
    """Yield the notes that clearly bear on a prompt or a title, best first."""
    log, meaning, redactor, visible = searcher
    text = redactor.text(text).replace(MASK, " ")
    pending = meaning.ask_nearest(text, visible) if model_seconds else None
    evidence = _weigh_words(searcher, text)
    nearest = meaning.await_nearest(pending, model_seconds) if pending else {}
    by_signature = index.by_signature(log, text)
    yield from _notes_at(searcher, by_signature)
    if not evidence.asked:
        return

    weights = {seq: sum(each.weight for each in found) for seq, found in evidence.matches.items()}
    candidates = (Counter(weights) + Counter(nearest)).most_common(_CANDIDATES)
    scored = []
    for note in _notes_at(searcher, [seq for seq, _weight in candidates]):
        seq = note.seq
        score = _score(note, evidence.matches.get(seq, []))
        if nearest:
            score += _MEANING * (max(nearest.get(seq, 0), _LEAST_CLOSENESS) - _NEUTRAL_CLOSENESS)
        if _is_finished(note):
            score *= _FINISHED
        scored.append((score, seq, note))
    scored.sort(reverse=True)
    # A long prompt meets more words by chance too.
    enough = _ENOUGH + _FOR_EACH_FURTHER_WORD * max(0, evidence.asked - _ORDINARY_WORDS)
    for score, seq, note in scored:
        if score >= max(enough, _NEAR_THE_BEST * scored[0][0]) and seq not in by_signature:
            yield note


def for_symptom(searcher: Searcher, output: str) -> Iterator[Note]:
    return _notes_at(searcher, index.by_signature(searcher.log, output))


def for_names_in_errors(searcher: Searcher, output: str) -> Iterator[Note]:
    """Yield the notes that hold a rare identifier of the output's error lines."""
    names = terms.identifiers("\n".join(signatures.error_lines(output)))
    for name in names[:_CANDIDATES]:
        if not _CLASS_OF_ERROR.search(name):
            holders = index.holders(searcher.log, Term(name), searcher.visible, _RARE_IDENTIFIER)
            yield from _notes_at(searcher, sorted(holders, reverse=True))


def _score(note: Note, matches: list[_Match]) -> float:
    content = note.content
    text = index.text_of(content)
    title = content.get("title", "")  # An edited store that the user accepted may lack it.
    names = {name.lower() for name in _NAME.findall(f"{title}\n{text}")}
    dilution = math.sqrt(max(1, len(text) / _ORDINARY_LENGTH))
    score = by_cues = 0.0
    for word, weight, column in matches:
        if column == "cues":
            by_cues += weight * _IN_CUES * (_A_NAME if word in names else 1)
        else:
            place = _IN_HEADING if column == "heading" else 1 / dilution
            score += weight * place * (_A_NAME if word in names else 1)
    return score + max(0, by_cues - _CUES_BY_CHANCE)


def _is_finished(note: Note) -> bool:
    if note.kind in ("goal", "open_loop"):
        return "outcome" in note.content
    return bool(note.kind == "milestone")


def _weigh_words(searcher: Searcher, text: str) -> _Evidence:
    log, visible = searcher.log, searcher.visible
    matches: dict[int, list[_Match]] = {}
    asked = 0.0
    notes = index.count(log, visible) + _UNWRITTEN_NOTES
    identifiers = set(terms.identifiers(text))
    counted = set()
    for term in terms.of_query(text):
        if terms.is_common(term.text) or not term.share:
            continue
        if everyday.is_everyday(term.text) or (term.text.isdigit() and len(term.text) < 3):
            weight = _EVERYDAY
        else:
            weight = term.share
            asked += term.share
        holders = index.holders(log, term, visible, _MOST_HOLDERS)
        stem = (term.text[:4], frozenset(holders))  # "link" and "linked" are one word.
        if not holders or stem in counted:
            continue
        counted.add(stem)
        if term.text in identifiers and not _CLASS_OF_ERROR.search(term.text):
            weight *= _IDENTIFIER
        # One note's cues must not make a word of another's own text seem common.
        in_text = sum(column != "cues" for column in holders.values())
        for seq, column in holders.items():
            rarity = math.log(notes / (len(holders) if column == "cues" else in_text)) / math.log(
                notes
            )
            matches.setdefault(seq, []).append(_Match(term.text, weight * rarity, column))
    return _Evidence(matches, asked)


def _notes_at(searcher: Searcher, seqs: list[int]) -> Iterator[Note]:
    for seq in seqs:
        note = visible_note(searcher.log, searcher.visible, seq)
        if note and note.state != "superseded":
            yield note
