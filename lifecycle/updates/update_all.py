"""`update --all`: every app in a home. One that fails does not stop the others."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

from strongroom.installer.launch.home import App
from strongroom.installer.request import Options
from strongroom.installer.resolve.newer_installer import NewerInstaller
from strongroom.lifecycle import all_apps
from strongroom.lifecycle.all_apps import ForAll
from strongroom.lifecycle.updates import own_installer, update
from strongroom.system.errors import APP_UNTOUCHED
from strongroom.system.report import Reporter

_MOST_AT_ONCE = 32


def update_all(home: str, reporter: Reporter, *, dry_run: bool) -> ForAll:
    def update_one(app: App) -> Any:
        reporter.note(f"Updating {app.name}")
        arguments = ["update", app.name, *(["--dry-run"] if dry_run else [])]
        if own_installer.serves(app):
            with own_installer.command_of(app) as command:
                return own_installer.result_of(command, app, *arguments)
        try:
            return update.update(app, Options(may_build=False), reporter, dry_run=dry_run)
        except NewerInstaller as newer:
            with own_installer.fetched(newer, reporter, dry_run=dry_run) as command:
                return own_installer.result_of(command, app, *arguments)

    return all_apps.one_by_one(all_apps.installed(home), update_one, APP_UNTOUCHED, dry_run=dry_run)


def check_all(home: str) -> ForAll:
    """Check all apps at once, since a check mostly waits for the network."""

    def check(app: App) -> Any:
        if not own_installer.serves(app):
            return update.check(app, Options(may_build=False))
        with own_installer.command_of(app) as command:
            return own_installer.result_of(command, app, "update", app.name, "--check")

    def check_one(app: App) -> dict[str, Any]:
        return all_apps.attempt(app, check, APP_UNTOUCHED)

    with ThreadPoolExecutor(_MOST_AT_ONCE) as pool:
        results = list(pool.map(check_one, all_apps.installed(home)))
    return ForAll(changed=False, dry_run=False, apps=results)
