"""Before a command reads or replaces the store, collect what programs have saved in runtimes."""

import os
from collections.abc import Iterator
from contextlib import suppress

from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.launch import integrity, writable
from strongroom.installer.launch.home import App, Runtime
from strongroom.installer.launch.shapes import LaunchPlan
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees


def collect(app: App) -> None:
    if files.is_real_folder(app.store.folder):
        for runtime, plan in _with_writable_paths(app):
            writable.connect(app, runtime, plan, seeds=False)


def drop_copies(app: App) -> None:
    """Delete the links and copies in the runtimes. The caller holds the store."""
    for runtime, plan in _with_writable_paths(app):
        for name in writable.names_in(plan):
            trees.remove(runtime.path_of(name))


def _with_writable_paths(app: App) -> Iterator[tuple[Runtime, LaunchPlan]]:
    for runtime in tree_store.runtimes_of(app).all():
        with suppress(StrongroomError):  # Without a receipt, all of it goes to a recovery copy.
            if os.path.isdir(runtime.seeds) and files.is_real_folder(runtime.files):
                plan = integrity.read_receipt(runtime)["launch"]
                # Nothing is written through a link that has taken a folder's place.
                folders = [
                    os.path.dirname(runtime.path_of(each)) for each in writable.names_in(plan)
                ]
                if all(os.path.isdir(each) and os.path.realpath(each) == each for each in folders):
                    yield runtime, plan
