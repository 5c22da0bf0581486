"""The user's own texts to mask. They are kept as salted digests, so that no backup holds them.

Hashing every stretch of a text would be slow. So each digest comes with a hint, two bits for each
of the first few letters, and only the places that fit the hint are hashed.
"""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from daybook.errors import DaybookError
from daybook.system import files

_SHORTEST = 4
_HINTED = 6
_TWO_BITS = bytes(b"0123"[byte % 4] for byte in range(256))
_LINE = re.compile(r"digest ([0-9]{1,9}) ([0-3]{1,6}) ([0-9a-f]{32}) ([0-9a-f]{64})")


class Text(NamedTuple):
    length: int
    hint: str
    salt: str
    digest: str

    def equals(self, folded: str) -> bool:
        return _digest(self.salt, folded) == self.digest

    def as_line(self) -> str:
        return f"digest {self.length} {self.hint} {self.salt} {self.digest}"


def digest_of(plain: str) -> Text:
    folded, salt = _folded(plain), os.urandom(16).hex()
    return Text(len(folded), _hint(folded[:_HINTED]), salt, _digest(salt, folded))


def spans(texts: Iterable[Text], text: str) -> Iterator[tuple[int, int]]:
    """Yield where each of the user's texts starts and ends, whatever its case."""
    folded = _folded(text)
    hints = _hint(folded)
    for each in texts:
        at = hints.find(each.hint)
        while at >= 0:
            if each.equals(folded[at : at + each.length]):
                yield at, at + each.length
            at = hints.find(each.hint, at + 1)


def read(path: str) -> list[Text]:
    """Return a file's texts. Any that was written there in clear is replaced by its digest."""
    try:
        lines = (files.read(path) or b"").decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        hint = "Save it as UTF-8. Nothing is stored until then."
        raise DaybookError("invalid", f"{path} is not UTF-8 text.", hint) from None
    lines = [line.strip() for line in lines if line.strip()]
    found = [of_line(line) for line in lines]
    if not all(map(_LINE.fullmatch, lines)):
        _write(path, found)
    return found


def of_line(line: str) -> Text:
    found = _LINE.fullmatch(line)
    return Text(int(found[1]), found[2], found[3], found[4]) if found else digest_of(line)


def add(path: str, plain: str) -> None:
    plain = plain.strip()
    if len(plain) < _SHORTEST:
        raise DaybookError("invalid", f"A text to redact needs at least {_SHORTEST} characters.")
    if not any(each.equals(_folded(plain)) for each in read(path)):
        include(path, [digest_of(plain)])


def include(path: str, more: Iterable[Text]) -> bool:
    """Add digests to a file, and say whether any was new."""
    had = read(path)
    new = [each for each in more if each not in had]
    if new:
        _write(path, had + new)
    return bool(new)


def remove(path: str, plain: str) -> None:
    had = read(path)
    left = [each for each in had if not each.equals(_folded(plain.strip()))]
    if left == had:
        hint = "A text that was added with --project is removed with it too."
        raise DaybookError("not_found", "That text is not in the list.", hint)
    _write(path, left)


def _write(path: str, texts: list[Text]) -> None:
    files.write_atomic(path, "".join(f"{each.as_line()}\n" for each in texts).encode())


def _folded(text: str) -> str:
    """Return it in lower case, with each letter still at its place."""
    return text.replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "i").lower().replace("ς", "σ")


def _hint(folded: str) -> str:
    return folded.encode("utf-32-le", "replace")[::4].translate(_TWO_BITS).decode()


def _digest(salt: str, folded: str) -> str:
    return hashlib.sha256(f"{salt}{folded}".encode(errors="replace")).hexdigest()
