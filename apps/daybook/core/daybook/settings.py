"""The user's switches: saved by `daybook config`, and overridden by DAYBOOK_* variables."""

import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from daybook import limits
from daybook.errors import DaybookError
from daybook.system import files

_MODES = ("off", "quiet", "remind", "enforce")
_FOR_THE_STORE = ("model_folder", "budget_mib", "idle_seconds")
_FOR_PRIVACY = ("capture", "inject", "write_notes", "read_shared")
_UNSET = "default"
_SWITCH = {"on": True, "1": True, "true": True, "off": False, "0": False, "false": False}


class Settings(NamedTuple):
    inject: bool = True
    write_notes: bool = True
    capture: bool = True
    read_shared: bool = True
    mode: str = "quiet"
    brief_chars: int = limits.BRIEF
    model_folder: str = ""
    budget_mib: int = 256
    debug: bool = False
    idle_seconds: int = 600


def load(paths: Sequence[str], variables: Mapping[str, str]) -> Settings:
    """Load the settings. The first path has the user's, and each later one a project's."""
    texts = _saved(paths[0])
    of_projects = [_saved(path) for path in paths[1:]]
    for saved in of_projects:
        texts |= saved
    # A conversation may go from one project's folder to another's, and either may forbid this.
    if any(not _parse("capture", saved.get("capture", "on")) for saved in of_projects):
        texts["capture"] = "off"
    for name in Settings._fields:
        override = variables.get(f"DAYBOOK_{name.upper()}")
        if override and name != "model_folder":  # One model serves every conversation.
            texts[name] = override
    values = {name: _parse(name, texts[name]) for name in Settings._fields if name in texts}
    return Settings(**values)  # type: ignore[arg-type]


def save(path: str, name: str, text: str, *, is_for_a_project: bool = False) -> None:
    if is_for_a_project and name in _FOR_THE_STORE:
        raise DaybookError(
            "invalid", f"The setting {name} applies to all projects.", "Leave --project out."
        )
    saved = _saved(path)
    if name in Settings._fields and text.strip().lower() == _UNSET:
        saved.pop(name, None)
    else:
        _parse(name, text)
        saved[name] = text
    _write(path, saved)


def carry_over(source: str, target: str) -> None:
    """Copy a project's settings to the project that it is merged into."""
    if saved := _saved(source):
        _write(target, _saved(target) | saved)


def switched_off(path: str) -> list[str]:
    """Return the switches for privacy that a file has set to off."""
    saved = _saved(path)
    return [name for name in _FOR_PRIVACY if not _parse(name, saved.get(name, "on"))]


def names_in(path: str) -> list[str]:
    return sorted(_saved(path))


def _write(path: str, saved: Mapping[str, str]) -> None:
    files.write_atomic(path, json.dumps(saved, indent=2).encode())


def _saved(path: str) -> dict[str, str]:
    try:
        return {name: str(value) for name, value in json.loads(files.read(path) or "{}").items()}
    except (ValueError, AttributeError):
        raise DaybookError("invalid", f"{path} is no JSON object.", "Fix or delete it.") from None


def _parse(name: str, text: str) -> object:
    if name not in Settings._fields:
        raise DaybookError("invalid", f"The settings are {', '.join(Settings._fields)}.")
    word = text.strip().lower()
    if name == "model_folder":
        return "" if word == "none" else text
    if name == "mode":
        if word not in _MODES:
            raise _invalid(name, f"one of {', '.join(_MODES)}")
        return word
    if isinstance(Settings._field_defaults[name], bool):
        if word not in _SWITCH:
            raise _invalid(name, "on or off")
        return _SWITCH[word]
    if not (word.isdecimal() and len(word) < 10 and int(word) > 0):
        raise _invalid(name, "a whole number above 0")
    return int(word)


def _invalid(name: str, expected: str) -> DaybookError:
    hint = f"Check DAYBOOK_{name.upper()} and `daybook config`."
    return DaybookError("invalid", f"The setting {name} must be {expected}.", hint)
