"""`update --all`: every app in a home. One that fails does not stop the others."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypedDict

from strongroom.installer.installed import state as states
from strongroom.installer.launch import advice
from strongroom.installer.launch.home import App
from strongroom.installer.request import Options
from strongroom.lifecycle import install, update
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.report import Reporter

_MOST_AT_ONCE = 32


class UpdatedAll(TypedDict):
    changed: bool
    dry_run: bool
    apps: list[dict[str, Any]]  # Each with `ok`, and its own command's result or else an `error`.


def update_all(home: str, reporter: Reporter, *, dry_run: bool) -> UpdatedAll:
    """Update one app after another, so that their output is not mixed."""

    def update_one(app: App) -> Mapping[str, Any]:
        reporter.note(f"Updating {app.name}")
        return update.update(app, Options(may_build=False), reporter, dry_run=dry_run)

    results = [_attempt(app, update_one) for app in _installed(home)]
    return UpdatedAll(
        changed=any(each["changed"] for each in results), dry_run=dry_run, apps=results
    )


def check_all(home: str) -> UpdatedAll:
    """Check all apps at once, since a check mostly waits for the network."""

    def check_one(app: App) -> dict[str, Any]:
        return _attempt(app, lambda app: update.check(app, Options(may_build=False)))

    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        return UpdatedAll(
            changed=False, dry_run=False, apps=list(pool.map(check_one, _installed(home)))
        )


def _installed(home: str) -> list[App]:
    return [app for app in states.all_apps(home) if not _is_uninstalled(app)]


def _is_uninstalled(app: App) -> bool:
    try:
        return not states.require(app).installed
    except (StrongroomError, OSError):
        return False  # Its own attempt reports that.


def _attempt(app: App, work: Callable[[App], Mapping[str, Any]]) -> dict[str, Any]:
    try:
        with ErrorContext(install.UNTOUCHED):
            return {"ok": True, **work(app)}
    except StrongroomError as error:
        error.hint = advice.for_home(error.hint, app.home)
        return {"ok": False, "changed": False, "name": app.name, "error": error.details()}
