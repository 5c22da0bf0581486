"""`prune`: delete the recovery copies."""

from typing import TypedDict

from strongroom.installer.installed import locking, mounts, recovery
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


def prune(app: App, confirm: str | None, reporter: Reporter, *, dry_run: bool) -> Pruned:
    confirmation.require(app, "DELETE", confirm, dry_run=dry_run)
    with locking.locked_state(app, reporter, dry_run=dry_run):
        copies = recovery.paths(app)
        mounts.require_none_in(copies)
        removed = affected.measure(copies)
        with ErrorContext("The store is as it was. Each recovery copy is whole or gone."):
            for copy in () if dry_run else copies:
                trees.discard(copy, app.folder)
    return Pruned(changed=bool(removed), dry_run=dry_run, name=app.name, removed=removed)
