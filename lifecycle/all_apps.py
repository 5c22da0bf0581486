"""Run one command for many apps. One that fails does not stop the others."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict

from strongroom.installer.installed import state as states
from strongroom.installer.launch import advice
from strongroom.installer.launch.home import App
from strongroom.system.errors import ErrorContext, StrongroomError

Work = Callable[[App], Mapping[str, Any]]


class ForAll(TypedDict):
    changed: bool
    dry_run: bool
    apps: list[dict[str, Any]]  # Each with `ok`, and its own command's result or else an `error`.


def installed(home: str) -> list[App]:
    return [app for app in states.all_apps(home) if not _is_uninstalled(app)]


def one_by_one(apps: Iterable[App], work: Work, untouched: str, *, dry_run: bool) -> ForAll:
    """Take the apps in turn, so that their output is not mixed."""
    results = [attempt(app, work, untouched) for app in apps]
    return ForAll(changed=any(each["changed"] for each in results), dry_run=dry_run, apps=results)


def attempt(app: App, work: Work, untouched: str) -> dict[str, Any]:
    try:
        with ErrorContext(untouched):
            return {"ok": True, **work(app)}
    except StrongroomError as error:
        error.hint = advice.for_home(error.hint, app.home)
        return {"ok": False, "changed": False, "name": app.name, "error": error.details()}


def _is_uninstalled(app: App) -> bool:
    try:
        return not states.require(app).installed
    except (StrongroomError, OSError):
        return False  # Its own attempt reports that.
