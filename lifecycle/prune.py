"""`prune`: delete the recovery copies."""

from typing import TypedDict

from strongroom.installer.installed import locking, mounts, recovery
from strongroom.installer.installed import state as states
from strongroom.installer.launch.home import App
from strongroom.lifecycle import affected, confirmation
from strongroom.lifecycle.affected import Affected
from strongroom.system.errors import ErrorContext
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter


class Pruned(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    removed: list[Affected]


def prune(app: App, confirm: str | None, reporter: Reporter) -> Pruned:
    confirmation.require(app, "DELETE", confirm)
    with locking.locked_state(app, reporter):
        removed = _plan(app)
        with ErrorContext("The store is as it was. Each recovery copy is whole or gone."):
            for copy in removed:
                trees.discard(copy["path"], app.folder)
    return Pruned(changed=bool(removed), dry_run=False, name=app.name, removed=removed)


def preview(app: App, confirm: str | None) -> Pruned:
    confirmation.check_if_given(app, "DELETE", confirm)
    states.require(app)
    removed = _plan(app)
    return Pruned(changed=bool(removed), dry_run=True, name=app.name, removed=removed)


def _plan(app: App) -> list[Affected]:
    mounts.require_none_in(recovery.paths(app))
    return affected.measure(recovery.paths(app))
