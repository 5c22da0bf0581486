"""`reset`: a fresh store. The old one becomes a recovery copy."""

from typing import TypedDict

from strongroom.installer.data import paths, replacing
from strongroom.installer.installed import locking, mounts
from strongroom.installer.launch import store
from strongroom.installer.launch.home import App, Store
from strongroom.lifecycle import affected, confirmation
from strongroom.lifecycle.affected import Affected
from strongroom.lifecycle.health import whereabouts
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter


class Reset(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    replaced: list[Affected]
    recovery: str | None
    warnings: list[str]


def reset(app: App, confirm: str | None, reporter: Reporter, *, dry_run: bool) -> Reset:
    confirmation.require(app, "RESET", confirm, dry_run=dry_run)
    kept = None
    with locking.locked_state(app, reporter, dry_run=dry_run) as state:
        whereabouts.warn(app, state, reporter)
        mounts.require_none_in([app.store.folder])
        data_paths, warnings = paths.removable(app, state)
        reporter.warn_all(warnings)
        planned = replacing.emptying(data_paths)
        parts = [app.store.data, app.store.custody, app.store.writable]
        replaced = affected.measure([*parts, *(each.path for each in planned)])
        if not dry_run:
            with trees.scratch_folder(app.folder) as folder:
                store.make_parts(Store(folder))
                kept = replacing.replace(app, state, Store(folder), planned, "reset", reporter)
    return Reset(
        changed=True,
        dry_run=dry_run,
        name=app.name,
        replaced=replaced,
        recovery=kept,
        warnings=warnings,
    )
