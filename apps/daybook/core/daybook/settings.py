"""The user's switches: saved by `daybook config`, and overridden by DAYBOOK_* variables."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from daybook import files
from daybook.errors import DaybookError

_MODES = ("off", "remind", "enforce")
_SWITCH = {"on": True, "1": True, "true": True, "off": False, "0": False, "false": False}


class Settings(NamedTuple):
    inject: bool = True
    write_notes: bool = True
    capture: bool = True
    mode: str = "remind"
    model_folder: str = ""
    budget_mib: int = 256
    debug: bool = False
    idle_seconds: int = 600


def load(path: str, variables: Mapping[str, str]) -> Settings:
    given = {name: variables.get(f"DAYBOOK_{name.upper()}") for name in Settings._fields}
    del given["model_folder"]  # one model serves every conversation
    texts = _saved(path) | {name: text for name, text in given.items() if text}
    values = {name: _parse(name, texts[name]) for name in Settings._fields if name in texts}
    return Settings(**values)  # type: ignore[arg-type]


def save(path: str, name: str, text: str) -> None:
    _parse(name, text)
    files.write_atomic(path, json.dumps(_saved(path) | {name: text}, indent=2).encode())


def _saved(path: str) -> dict[str, str]:
    try:
        return {name: str(value) for name, value in json.loads(files.read(path) or "{}").items()}
    except (ValueError, AttributeError):
        raise DaybookError("invalid", f"{path} is no JSON object.", "Mend or delete it.") from None


def _parse(name: str, text: str) -> object:
    if name not in Settings._fields:
        raise DaybookError("invalid", f"The settings are {', '.join(Settings._fields)}.")
    value: object
    word, default = text.strip().lower(), Settings._field_defaults[name]
    if isinstance(default, bool):
        value, expected = _SWITCH.get(word), "on or off"
    elif name == "mode":
        value, expected = word if word in _MODES else None, f"one of {', '.join(_MODES)}"
    elif name == "model_folder":
        return "" if word == "none" else text
    else:
        value = int(word) if word.isdecimal() and len(word) < 10 and int(word) else None
        expected = "a whole number above 0"
    if value is None:
        hint = f"Check DAYBOOK_{name.upper()} and `daybook config`."
        raise DaybookError("invalid", f"The setting {name} must be {expected}.", hint)
    return value
