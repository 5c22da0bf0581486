"""The one redactor. Every text passes it before it is stored or searched for."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

from daybook.redact import forms, in_prose, named, texts
from daybook.redact.homes import Homes
from daybook.redact.texts import Text

MASK = "[redacted]"
# A colour code in the middle of a secret would hide it from the patterns.
_TERMINAL_CODES = re.compile(r"\x1b\[[0-9;?]{0,40}[ -/]?[@-~]|\x00")


class Redactor:
    """Masks secrets, home folders, and the user's own texts."""

    def __init__(self, own_texts: Sequence[Text], home: str) -> None:
        self.has_own_texts = bool(own_texts)
        self._own_texts = own_texts
        self._homes = Homes(home)

    def text(self, text: str) -> str:
        """Mask both secrets and home folders."""
        return self._homes.masked(self.secrets(text))

    def text_keeping_lines(self, text: str) -> str:
        """Mask as `text` does, but leave every line at its number."""
        return self._homes.masked(self.secrets(text, keeps_lines=True))

    def secrets(self, text: str, *, keeps_lines: bool = False) -> str:
        text = _TERMINAL_CODES.sub("", text.encode(errors="replace").decode())
        text = self.own_texts(text)
        spans = [*forms.spans(text), *named.spans(text), *in_prose.spans(text)]
        return _masked(text, spans, keeps_lines=keeps_lines)

    def own_texts(self, text: str) -> str:
        """Mask the user's own texts alone. A mask stays whole, even if it holds one of them."""
        if not self._own_texts:
            return text
        parts = text.split(MASK)
        return MASK.join(_masked(part, texts.spans(self._own_texts, part)) for part in parts)

    def value(self, value: Any) -> Any:
        """Mask every text within a JSON value."""
        return within(value, self.text)


def within(value: Any, mask: Callable[[str], str]) -> Any:
    """Apply `mask` to every text within a JSON value."""
    if isinstance(value, dict):
        return {name: within(each, mask) for name, each in value.items()}
    if isinstance(value, list):
        return [within(each, mask) for each in value]
    return mask(value) if isinstance(value, str) else value


def _masked(text: str, spans: Iterable[tuple[int, int]], *, keeps_lines: bool = False) -> str:
    pieces = []
    end_of_last = 0
    for start, end in sorted(spans):
        if start >= end_of_last:
            pieces += [text[end_of_last:start], MASK]
        if keeps_lines:
            pieces.append("\n" * text.count("\n", max(start, end_of_last), end))
        end_of_last = max(end, end_of_last)
    return "".join(pieces) + text[end_of_last:]


def load(paths: Sequence[str]) -> Redactor:
    """Return a redactor that also masks the user's own texts from these files."""
    own_texts = tuple(each for path in paths for each in texts.read(path))
    return _compile(own_texts, os.path.expanduser("~"))


@lru_cache(maxsize=8)
def _compile(own_texts: tuple[Text, ...], home: str) -> Redactor:
    return Redactor(own_texts, home)
