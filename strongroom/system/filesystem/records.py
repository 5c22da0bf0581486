"""Strongroom's own JSON files, each with a format number. The launcher imports this module."""

from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any


class _ScannerSettings:
    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


try:
    # This is the scanner behind `json.loads`. Importing `json` would double a launch's cost.
    from _json import make_scanner

    _scan: "Callable[[str, int], tuple[Any, int]]" = make_scanner(_ScannerSettings())  # type: ignore[arg-type]
except ImportError:
    # `_json` is private to CPython, and even there a build may leave it out.
    from json import JSONDecoder

    _scan = JSONDecoder().raw_decode


def read(path: str, newest_format: int) -> "Any":
    """Return the record as a dictionary, or None if there is no file."""
    try:
        record, _end = _scan(files.read_unfollowed(path).decode().lstrip("\ufeff \t\r\n"), 0)
    except FileNotFoundError:
        return None
    # Before 3.12 the scanner reports bad text as SystemError while `json` is not imported.
    except (ValueError, StopIteration, RecursionError, SystemError):
        raise damaged(path) from None
    if not isinstance(record, dict) or not isinstance(record.get("format"), int):
        raise damaged(path)
    if record["format"] > newest_format:
        raise too_new(path, f"format {newest_format} or lower", f"format {record['format']}")
    return record


def encode(record: "Mapping[str, object]", *, compact: bool = False) -> bytes:
    import json

    return json.dumps(record, indent=None if compact else 2).encode() + b"\n"


def write(path: str, record: "Mapping[str, object]", *, compact: bool = False) -> None:
    files.write_atomic(path, encode(record, compact=compact))


def damaged(path: str) -> StrongroomError:
    return StrongroomError(
        "state_damaged",
        f"{path} is damaged.",
        expected="a JSON record that Strongroom wrote",
        found="other content",
        hint="Move that file away, then install the app again. Its data stays where it is.",
    )


def too_new(path: str, expected: str, found: str) -> StrongroomError:
    message = f"{path} was written by a newer Strongroom."
    hint = "Upgrade Strongroom."
    return StrongroomError("newer_format", message, expected=expected, found=found, hint=hint)
