"""An app's data paths: declared by its lock, named by its user, or guessed."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import Literal, NamedTuple
from urllib.parse import quote

from strongroom.installer.data import places
from strongroom.installer.installed import state as states
from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App, resolve_home
from strongroom.locks.lock import Lock
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files
from strongroom.system.shell.scripts import shell

# Where Linux has each of a recipe's folders. Many programs use these on every system.
USUAL_PLACES = {
    "{user_config}": ".config",
    "{user_data}": ".local/share",
    "{user_state}": ".local/state",
}
Origin = Literal["declared", "named", "guessed"]


class DataPath(NamedTuple):
    spelling: str  # Such as `{user_config}/demo`. It means the same in another account.
    origin: Origin

    @property
    def path(self) -> str:
        """Where it is in this account. It may be a link."""
        start, _, rest = self.spelling.partition("/")
        folder = {**machine.user_folders(), "~": places.user_folder()}.get(start)
        path = os.path.normpath(os.path.join(folder, rest) if folder else self.spelling)
        return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))

    @property
    def real_path(self) -> str:
        return os.path.realpath(self.path)

    @property
    def is_missing(self) -> bool:
        """Whether it should be there and is not, as when its disk is not mounted."""
        is_expected = self.origin == "named" or os.path.lexists(self.path)
        return is_expected and not os.path.lexists(self.real_path)

    @property
    def key(self) -> str:
        """Its name in the `paths` folder of a backup, a snapshot or a recovery copy."""
        return quote(os.fsencode(self.spelling), safe="{}")


def spelling_of(typed: str) -> str:
    """Spell a path that a user has typed, or that starts with `~`, in a way that can move."""
    if typed.partition("/")[0] in USUAL_PLACES:
        typed = DataPath(typed, "named").path
    path = os.path.abspath(os.path.expanduser(typed))
    for start, folder in {**machine.user_folders(), "~": os.path.expanduser("~")}.items():
        for spelled in (folder, os.path.realpath(folder)):
            if files.is_within(path, spelled) and os.path.relpath(path, spelled) != os.curdir:
                return f"{start}/{PurePath(os.path.relpath(path, spelled)).as_posix()}"
    return PurePath(path).as_posix()


def in_usual_places(spelling: str) -> str:
    """Spell `~/.config/demo` as `{user_config}/demo`, without asking this account."""
    for start, folder in USUAL_PLACES.items():
        if spelling.startswith(f"~/{folder}/"):
            return start + spelling.removeprefix(f"~/{folder}")
    return spelling


def of(
    app: App, state: State, *, guesses: bool, other_lock: Lock | None = None
) -> tuple[list[DataPath], list[str]]:
    """Return the app's data paths, whether they exist or not, and a warning for each one left out.

    `other_lock` is a version that the app is changing to, whose paths count too.
    """
    locks = [state.active.lock, *([other_lock] if other_lock else [])]
    listed = _listed(locks, state.data_paths)
    if guesses and not all(lock.data.paths for lock in locks):
        listed += _guessed(state.active.lock)
    others = _of_other_apps(app) if listed else {}
    chosen: list[DataPath] = []
    warnings = []
    for each in listed:
        if problem := _objection(app, each, others):
            if os.path.lexists(each.path):
                warnings.append(f"{each.path} is left out, since it {problem}.")
        elif not any(files.is_within(each.real_path, other.real_path) for other in chosen):
            inner = [other for other in chosen if files.is_within(other.real_path, each.real_path)]
            # A guess around a known path stands in for that path, so it counts as much.
            outer = (
                each._replace(origin=inner[0].origin)
                if inner and each.origin == "guessed"
                else each
            )
            chosen = [other for other in chosen if other not in inner] + [outer]
    return chosen, list(dict.fromkeys(warnings))


def declared_and_named(lock: Lock, named: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(each.path for each in _listed([lock], named)))


def removable(app: App, state: State) -> tuple[list[DataPath], list[str]]:
    """Return the paths that a reset or a purge takes. Guesses are never among them."""
    found, warnings = of(app, state, guesses=False)
    usual = App(resolve_home(None), app.name)
    if found and usual.home != app.home and os.path.lexists(usual.state):
        shown = ", ".join(each.path for each in found)
        return [], [f"{shown} stays, since {app.name} in {usual.home} may be using it."]
    return [each for each in found if os.path.lexists(each.path)], warnings


def require_allowed(app: App, lock: Lock, named: Sequence[str]) -> None:
    """Refuse a path that is not the app's own, unless the user has named it."""
    listed = _listed([lock], named)
    others = _of_other_apps(app) if listed else {}
    agreed = {each.path for each in listed if each.origin == "named"}
    for each in listed:
        if each.origin == "declared" and each.path in agreed:
            continue
        problem = _objection(app, each, others)
        if each.origin == "declared" and not problem and not _bears_its_name(each, lock):
            problem = f"is outside your folder, or is not named after {app.name}"
        if problem is None:
            continue
        if _objection(app, each._replace(origin="named"), others) is None:
            hint = f"If it is this app's data, add --data-path {shell.line(each.path)}"
        elif each.origin == "named":
            hint = "Name a file or folder that only this app uses."
        else:
            hint = "Uninstall any app that has that path, or tell this one's publisher."
        message = f"{each.path} cannot be a data path of {app.name}, since it {problem}."
        raise StrongroomError("path_taken", message, hint=hint)


def _listed(locks: Iterable[Lock], named: Iterable[str]) -> list[DataPath]:
    declared = [path for lock in locks for path in lock.data.paths]
    return [
        *(DataPath(spelling, "named") for spelling in named),
        *(DataPath(_normal(spelling), "declared") for spelling in declared),
    ]


def _normal(spelling: str) -> str:
    return spelling_of(spelling) if spelling.startswith("~/") else spelling


def _guessed(lock: Lock) -> list[DataPath]:
    folders = [*USUAL_PLACES, *(f"~/{folder}" for folder in USUAL_PLACES.values())]
    spellings = []
    for name in dict.fromkeys([lock.name, lock.command_names[0]]):
        spellings += [*(f"{folder}/{name}" for folder in folders), f"~/.{name}"]
    return [DataPath(each, "guessed") for each in dict.fromkeys(map(_normal, spellings))]


def _bears_its_name(data_path: DataPath, lock: Lock) -> bool:
    start, *parts = data_path.spelling.lower().split("/")
    names = "|".join(re.escape(name.lower()) for name in (lock.name, *lock.command_names))
    is_named = any(re.fullmatch(rf"\.?({names})(rc|[._ -].*)?", part) for part in parts)
    return is_named and (start == "~" or start in USUAL_PLACES)


def _objection(app: App, data_path: DataPath, others: dict[str, str]) -> str | None:
    """Say why a path cannot be the app's, as the end of a sentence. A link counts at both ends."""
    for path in dict.fromkeys([data_path.path, data_path.real_path]):
        if places.is_shared(path):
            return "is shared by many programs"
        if places.overlap(path, app.home) or places.overlap(path, resolve_home(None)):
            return "overlaps Strongroom's home"
        if owner := next((others[each] for each in others if places.overlap(path, each)), None):
            return f"overlaps the data of {owner}"
        if data_path.origin != "named" and places.holds_credentials(path):
            return "is a usual place for credentials"
    return None


def _of_other_apps(app: App) -> dict[str, str]:
    """Return the name of each other app by the paths that it declares, or was given."""
    owners = {}
    for other in states.all_apps(app.home):
        with suppress(StrongroomError, OSError):
            if other.name != app.name and (state := states.require(other)).installed:
                for each in _listed([state.active.lock], state.data_paths):
                    owners[each.real_path] = other.name
    return owners
