"""`update --all`: every app in a home. One that fails does not stop the others."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from strongroom.installer.launch.home import App
from strongroom.installer.request import Options
from strongroom.lifecycle import all_apps, update
from strongroom.lifecycle.all_apps import ForAll
from strongroom.lifecycle.install import UNTOUCHED, Installed
from strongroom.system.report import Reporter

_MOST_AT_ONCE = 32


def update_all(home: str, reporter: Reporter, *, dry_run: bool) -> ForAll:
    def update_one(app: App) -> Installed:
        reporter.note(f"Updating {app.name}")
        return update.update(app, Options(may_build=False), reporter, dry_run=dry_run)

    return all_apps.one_by_one(all_apps.installed(home), update_one, UNTOUCHED, dry_run=dry_run)


def check_all(home: str) -> ForAll:
    """Check all apps at once, since a check mostly waits for the network."""

    def check_one(app: App) -> dict[str, Any]:
        options = Options(may_build=False)
        return all_apps.attempt(app, lambda app: update.check(app, options), UNTOUCHED)

    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        results = list(pool.map(check_one, all_apps.installed(home)))
    return ForAll(changed=False, dry_run=False, apps=results)
