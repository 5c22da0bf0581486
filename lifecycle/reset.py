"""`reset`: a fresh store. The old one becomes a recovery copy."""

from typing import TypedDict

from strongroom.installer.installed import locking, mounts
from strongroom.installer.installed import state as states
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


def reset(app: App, confirm: str | None, reporter: Reporter) -> Reset:
    confirmation.require(app, "RESET", confirm)
    with locking.locked_state(app, reporter) as state, trees.scratch_folder(app.folder) as folder:
        whereabouts.warn(app, state, reporter)
        replaced = affected.measure([app.store.data, app.store.custody])
        fresh = Store(folder)
        store.make_parts(fresh)
        kept = locking.replace_store(app, state.active, fresh, "reset", reporter)
    return Reset(changed=True, dry_run=False, name=app.name, replaced=replaced, recovery=kept)


def preview(app: App, confirm: str | None) -> Reset:
    confirmation.check_if_given(app, "RESET", confirm)
    states.require(app)
    mounts.require_none_in([app.store.folder])
    replaced = affected.measure([app.store.data, app.store.custody])
    return Reset(changed=True, dry_run=True, name=app.name, replaced=replaced, recovery=None)
