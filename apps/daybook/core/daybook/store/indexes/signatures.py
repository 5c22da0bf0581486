"""An error's signature: its words, without the paths, positions and numbers that change.

Some errors differ only in those, so their signatures have particulars too, which must also agree.
"""

import re
from typing import NamedTuple

from daybook.store.indexes import terms

_PIECE = re.compile(r"[^\s'\"`‘’“”()\[\]<>=,;]+")
_LOCATION = re.compile(r"[\\/]|\.[a-z+]{1,6}:\d")
# These have a slash too, but name what is missing: a header, a scoped package, a Go module.
_LIBRARY = re.compile(r"\w[\w/-]*\.h(pp)?:?|@[\w.-]+/[\w./-]+|\w+\.(com|org|io)/[\w./-]+:?")
_NUMBER = re.compile(r"0x[0-9a-f]+|(?=[a-f]*\d)[0-9a-f]{7,}|v?\d[0-9a-z]*")
_CHANGING = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![\w.-])[\w.-]{1,200}(\(\d+,\d+\)|:\(\.[^\s)]{1,200}\)):"  # a.ts(3,1): a.c:(.text+0x1a):
    r"|in function \S+:"
)
_ERROR = re.compile(
    r"error|fail|cannot|can.t|couldn?.?t|could not|not found|no such|undefined|unresolved|denied"
    r"|refused|exception|panic|fatal|invalid|unable|missing|fault|timed out|err!"
)
# These follow almost any failure, so they say nothing about which one it is.
_BOILERPLATE = re.compile(
    r"traceback \(most|compilation terminated|^g?make(\[\d+\])?: \*\*\* \[|returned \d+ exit status"
    r"|^exit (code|status)|(command|process|build) (failed|exited)|could not compile|build stopped"
    r"|errors? generated|aborting due to|^npm (err!|error) (code \d|a complete)|during handling"
)
_MISSING_FILE = re.compile(
    r"no such file|not ?found|enoent|does not exist"
    r"|(?:cannot|can.t|could not|unable to|failed to) (?:find|open|read|stat)"
)
_POSITION = re.compile(r":\d")
_CLASS = r"\w*(?:error|exception)"
# An error of only these words could be any test's or any request's.
_GENERIC = re.compile(
    rf"{_CLASS}|e|assert\w*|expect\w*|actual|got|received|wanted|but|was|to|be|is|not|equals?"
    r"|left|right|fail\w*|with|http|request|response|status|code|err_assertion"
)
_SHORTEST = 8
_MOST_LINES = 8


class Signature(NamedTuple):
    words: str
    particulars: str  # a stretch of what `particulars_of` returns, or nothing


def of_text(text: str) -> str:
    """Return a text's words. A space on each side lets them match others by whole words."""
    return _spaced([word for word in _words(text) if not _NUMBER.fullmatch(word)])


def particulars_of(text: str) -> str:
    return f"{_spaced(_numbers(text))}|{_spaced(_file_names(_pieces(text)))}"


def of_symptom(symptom: str) -> list[Signature]:
    """Return a signature for each error line, or one for the whole symptom if it has none."""
    found = dict.fromkeys(map(_of_line, error_lines(symptom) or [_without_noise(symptom)]))
    return [each for each in found if _is_specific(each)][:_MOST_LINES]


def error_lines(text: str) -> list[str]:
    return [line for line in _without_noise(text).splitlines() if _ERROR.search(line.lower())]


def _without_noise(text: str) -> str:
    lines = (line.strip() for line in text.splitlines())
    return "\n".join(line for line in lines if not _BOILERPLATE.search(line.lower()))


def _of_line(line: str) -> Signature:
    words = of_text(line)
    particulars = []
    if _MISSING_FILE.search(line.lower()):
        particulars = _file_names(_pieces(line)[1:])[-1:]  # The first piece names the program.
    elif all(map(_GENERIC.fullmatch, words.split())):
        particulars = _numbers(line)
    return Signature(words, _spaced(particulars) if particulars else "")


def _pieces(text: str) -> list[str]:
    return _PIECE.findall(_CHANGING.sub(" ", terms.normalised(text).lower()))


def _words(text: str) -> list[str]:
    kept = " ".join(piece for piece in _pieces(text) if not _is_location(piece))
    return re.findall(r"\w+", kept)


def _numbers(text: str) -> list[str]:
    return [word for word in _words(text) if word.isdigit()]


def _file_names(pieces: list[str]) -> list[str]:
    """Return the last part of each path. One with a position is only where the error was met."""
    paths = [piece for piece in pieces if _is_location(piece) and not _POSITION.search(piece)]
    return [re.split(r"[\\/]", path.rstrip(":./\\"))[-1] for path in paths]


def _spaced(words: list[str]) -> str:
    return f" {' '.join(words)} "


def anchor_of(signature: str) -> str:
    """Return the signature's longest word, by which it is looked up."""
    return max(signature.split(), key=len)


def _is_location(piece: str) -> bool:
    return bool(_LOCATION.search(piece)) and not _LIBRARY.fullmatch(piece)


def _is_specific(signature: Signature) -> bool:
    """Say whether a signature holds enough to tell one error from another."""
    words = signature.words
    if signature.particulars or re.search(r"[a-z]\d{3}", words):  # an error code, such as e0308
        return bool(words.strip())
    if re.fullmatch(f" {_CLASS} ", words):
        return False
    bare = re.sub(r"\b(error|failed|failure|fatal|exception|warning|line)\b|\s", "", words)
    shortest = _SHORTEST if bare.isascii() else _SHORTEST // 2
    return len(bare) >= shortest
