"""Typed reading of TOML tables, with errors that name the file and the key."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents

T = TypeVar("T")


class Shape(NamedTuple):
    """A pattern that a text must match, with a description for error messages."""

    pattern: str
    description: str

    def fits(self, text: str) -> bool:
        return re.fullmatch(self.pattern, text) is not None


ANY_TEXT = Shape(r"[^\x00]*", "text without a NUL")
ONE_LINE = Shape(r"[^\x00-\x1f\x7f]+", "one line of text")


class Table:
    """A TOML table. A missing or invalid value raises an error with the code `code`."""

    def __init__(self, values: Mapping[str, Any], file: str, code: str, prefix: str = "") -> None:
        self.values = values
        self.file = file
        self._code = code
        self._prefix = prefix

    @classmethod
    def parse(cls, data: bytes, file: str, code: str) -> "Table":
        import tomli

        text = documents.decode(data, file, code)
        try:
            return cls(tomli.loads(text), file, code)
        except (ValueError, RecursionError) as error:
            hint = "Fix the file. Text needs quotes, and a backslash needs 'single quotes'."
            if text.lstrip().startswith("<") and not text.startswith("<<<"):
                hint = "This is a web page, perhaps a sign-in page. Check the address."
            raise StrongroomError(code, f"{file} is not valid TOML: {error}", hint=hint) from None

    def with_values(self, values: Mapping[str, Any]) -> "Table":
        """Return a table in the same place, to read one item of a list as if it stood alone."""
        return Table(values, self.file, self._code, self._prefix)

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def error(
        self,
        key: str,
        problem: str,
        *,
        expected: object = None,
        found: object = None,
        hint: str = "",
    ) -> StrongroomError:
        return StrongroomError(
            self._code,
            f"{self.file}: {self._prefix}{key} {problem}.",
            expected=expected,
            found=found,
            hint=hint or f"Fix {self._prefix}{key}, then run the command again.",
        )

    def allow(self, *keys: str) -> None:
        """Refuse any other key. Call this first, so that a typo is not taken for a missing key."""
        for key in self.values:
            if key not in keys:
                hint = "Correct or remove the key."
                if self._prefix:
                    hint += " A key belongs to the last [table] above it."
                raise self.error(
                    key,
                    f"is not a known key{did_you_mean(key, keys)}",
                    expected=f"one of {', '.join(keys)}",
                    found=key,
                    hint=hint,
                )

    def text(self, key: str, shape: Shape = ONE_LINE) -> str:
        return self._text(key, self._get(key, str, f"{shape.description}, in quotes"), shape)

    def optional_text(self, key: str, shape: Shape = ONE_LINE) -> str | None:
        return self.text(key, shape) if key in self else None

    def prose(self, key: str) -> str | None:
        """Return an optional line for people to read. Templates leave such a key empty."""
        return None if self.values.get(key) == "" else self.optional_text(key)

    def choice(self, key: str, choices: Iterable[str]) -> str:
        value = self.text(key)
        allowed = list(choices)
        if value not in allowed:
            problem = f"has an unknown value{did_you_mean(value, allowed)}"
            raise self.error(key, problem, expected=f"one of {', '.join(allowed)}", found=value)
        return value

    def texts(self, key: str, shape: Shape = ANY_TEXT) -> tuple[str, ...]:
        items = self._list(key, str, 'a list of texts, such as ["a", "b"]')
        return tuple(self._text(key, item, shape) for item in items)

    def flag(self, key: str) -> bool:
        value = self.values.get(key, False)
        if not isinstance(value, bool):
            raise self.error(
                key, "has the wrong type", expected="true or false", found=repr(value)[:200]
            )
        return value

    def integer(self, key: str) -> int:
        return self._positive(key, self._get(key, int, "a whole number, without quotes"))

    def integers(self, key: str) -> tuple[int, ...]:
        items = self._list(key, int, "a list of whole numbers, such as [1, 2]")
        return tuple(self._positive(key, item) for item in items)

    def table(self, key: str) -> "Table":
        """Return the table under the key. An absent table reads as an empty one."""
        values = self._get(key, dict, "a table") if key in self else {}
        return Table(values, self.file, self._code, f"{self._prefix}{key}.")

    def optional(self, key: str, read: Callable[["Table"], T]) -> T | None:
        return read(self.table(key)) if key in self else None

    def tables(self, key: str) -> list["Table"]:
        items = self._list(key, dict, f"tables headed [[{key}]]")
        return [
            Table(item, self.file, self._code, f"{self._prefix}{key}[{number}].")
            for number, item in enumerate(items, 1)
        ]

    def _get(self, key: str, kind: type[T], description: str) -> T:
        if key not in self:
            raise self.error(key, "is missing", expected=description)
        return self._typed(key, self.values[key], kind, description)

    def _list(self, key: str, kind: type[T], description: str) -> list[T]:
        items = self._get(key, list, description) if key in self else []
        return [self._typed(key, item, kind, description) for item in items]

    def _typed(self, key: str, value: object, kind: type[T], description: str) -> T:
        if not isinstance(value, kind) or isinstance(value, bool):
            found = repr(value)[:200]
            raise self.error(key, "has the wrong type", expected=description, found=found)
        return value

    def _text(self, key: str, value: str, shape: Shape) -> str:
        if not shape.fits(value):
            found = repr(value[:200])
            raise self.error(key, "is not valid", expected=shape.description, found=found)
        return value

    def _positive(self, key: str, value: int) -> int:
        if value < 1:
            raise self.error(key, "is too small", expected="1 or more", found=value)
        return value


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """Return " (did you mean ...?)" with the closest known word, or "" if none is close."""
    import difflib

    from strongroom.locks import platforms

    words = list(known)
    # By its letters alone, linux-amd64 is closest to linux-aarch64.
    if (platform := platforms.in_our_words(word)) in platforms.PLATFORMS and platform in words:
        return f" (did you mean {platform}?)"
    matches = difflib.get_close_matches(word.lower()[:100], words, n=1)
    return f" (did you mean {matches[0]}?)" if matches else ""
