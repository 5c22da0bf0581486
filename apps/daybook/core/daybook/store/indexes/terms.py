"""Text as words for the index, and a question as terms to look for.

Unicode's categories decide where words end. A script with case puts spaces between its words. One
without may not, or may glue particles on, so its runs are indexed as overlapping groups of letters.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import NamedTuple

from daybook import limits

_IDENTIFIER = re.compile(
    r"(?<![A-Za-z0-9_])(?=\w{0,80}?(?:[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|\w_\w))\w+", re.ASCII
)
_PART = re.compile(r"[A-Z]+(?![a-z]{2})[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+")
_LANGUAGE = re.compile(r"\b(?:([A-Za-z]{1,12})\+\+|([A-Za-z])#(?!\w))", re.ASCII)
_ASCII_WORD = re.compile(r"[a-z0-9]+")
# These match the classes that `_class_of` gives.
_RUN = re.compile(r"c[cm]*|w[wm]*|n[nm]*")
_LETTER_WITH_MARKS = re.compile(r"[wn]m{0,4}")
_GROUP = {"w": 2, "n": 3}  # A wide letter says about as much as a syllable, and a narrow one less.
_COMMON = frozenset(
    """a about after again all also am an and any are as at be because been before being but by can
    could did do does doing for from had has have he her here his how i if in into is it its just
    let me my of on or our please s she should so some t than that the their them then there these
    they this those to too us very was we were what when where which while who why will with would
    you your""".split()  # noqa: SIM905 - as prose, it is a tenth of the lines
)


class Term(NamedTuple):
    text: str
    share: float = 1  # how much of a word it stands for
    is_prefix: bool = False  # It is shorter than a group, so it matches those that start with it.

    def as_phrase(self) -> str:
        """Spell it for FTS5. It holds only letters, marks and digits, so quoting it is safe."""
        return f'"{self.text}"*' if self.is_prefix else f'"{self.text}"'


def any_of(terms: list[Term]) -> str:
    """Return the FTS5 query that matches any of the terms."""
    return " OR ".join(term.as_phrase() for term in terms)


class _Table(dict[int, str]):
    """A table for `str.translate` that works each character out when it first meets it."""

    def __init__(self, rule: Callable[[str], str]) -> None:
        self._rule = rule

    def __missing__(self, code: int) -> str:
        self[code] = self._rule(chr(code))
        return self[code]


def _class_of(character: str) -> str:
    """Return c for a digit or cased letter, w or n for a wide or narrow other, m for a mark."""
    category = unicodedata.category(character)
    if category in ("Lo", "Lm"):
        return "w" if unicodedata.east_asian_width(character) == "W" else "n"
    if category[0] in "LN":
        return "c"
    return "m" if category[0] == "M" else " "


def _folded(character: str) -> str:
    """Drop what people type or not as they please: case, accents, and an abjad's vowel points."""
    if character == "\N{LATIN SMALL LETTER DOTLESS I}":
        return "i"
    if _class_of(character) == "c":
        parts = unicodedata.normalize("NFD", character.casefold())
        return "".join(part for part in parts if _class_of(part) != "m")
    is_vowel_point = 10 <= unicodedata.combining(character) <= 35
    is_joiner = character in "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}\N{SOFT HYPHEN}"
    return "" if is_vowel_point or is_joiner else character


_CLASSES = _Table(_class_of)
_FOLDED = _Table(_folded)


def normalised(text: str) -> str:
    """Return NFKC, piece by piece: sorting one long run of marks would take quadratic time."""
    if text.isascii():
        return text
    pieces = re.findall(r"\S{1,400}|\s+", text)
    return "".join(unicodedata.normalize("NFKC", piece) for piece in pieces)


def folded(text: str) -> str:
    return text.translate(_FOLDED)


def first_positions(text: str, words: list[str]) -> list[int]:
    """Return where each word of the index first stands in a text, however it is spelt there."""
    spelt = folded(text)
    positions = sorted(spelt.find(word) for word in words if word in spelt)
    if text.isascii():
        return positions
    ends = list(accumulate(len(_FOLDED[ord(character)]) for character in text))
    return [bisect_right(ends, position) for position in positions]


def for_index(text: str) -> list[str]:
    words = []
    for kind, letters in _runs(text):
        if kind == "c":
            words += letters
        else:  # The last groups are short, so that every letter starts one.
            words += ["".join(letters[at : at + _GROUP[kind]]) for at in range(len(letters))]
    return words


def of_query(text: str) -> list[Term]:
    """Return the terms to look for. Common words are dropped, unless there are no others."""
    found: dict[str, Term] = {}
    for kind, letters in _runs(text):
        for term in map(Term, letters) if kind == "c" else _groups(letters, _GROUP[kind]):
            found.setdefault(term.text, term)
    telling = [term for term in found.values() if term.text not in _COMMON]
    return (telling or list(found.values()))[: limits.QUERY_WORDS]


def identifiers(text: str) -> list[str]:
    """Return the names such as parseHeader and MAX_SIZE, as the index spells them."""
    names = (each.replace("_", "").lower() for each in _IDENTIFIER.findall(text))
    return [name for name in dict.fromkeys(names) if name]


def is_common(word: str) -> bool:
    return word in _COMMON


def _runs(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield the class `c` with whole words, or another class with the letters of one run."""
    text = _IDENTIFIER.sub(_spellings, normalised(text))
    text = _LANGUAGE.sub(_language_as_word, text)
    if text.isascii():  # This is the same, and many times quicker.
        yield "c", _ASCII_WORD.findall(text.lower())
        return
    text = folded(text)
    classes = text.translate(_CLASSES)
    for run in _RUN.finditer(classes):
        kind = run[0][0]
        if kind == "c":
            word = zip(text[run.start() : run.end()], run[0], strict=True)
            yield kind, ["".join(character for character, class_ in word if class_ == "c")]
        else:
            letters = _LETTER_WITH_MARKS.finditer(classes, *run.span())
            yield kind, [text[each.start() : each.end()] for each in letters]


def _groups(letters: list[str], size: int) -> list[Term]:
    if len(letters) < size:
        return [Term("".join(letters), share=(len(letters) - 1) / 2, is_prefix=True)]
    starts = range(len(letters) - size + 1)
    share = 1 / min(size, len(starts))
    return [Term("".join(letters[at : at + size]), share) for at in starts]


def _language_as_word(found: re.Match[str]) -> str:
    """Keep C++ and C# apart from C. A longer name, such as clang++, is also known without."""
    if found[2]:
        return f"{found[2]}sharp "
    return f"{found[1]}plusplus {found[1] if len(found[1]) > 1 else ''} "


def _spellings(identifier: re.Match[str]) -> str:
    """Spell an identifier for the index: parseHeader becomes "parseheader parse header"."""
    parts = _PART.findall(identifier[0])
    return " ".join([identifier[0].replace("_", ""), *parts]) if len(parts) > 1 else identifier[0]
