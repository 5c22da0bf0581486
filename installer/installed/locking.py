"""One command at a time may change an app, and one that touches the store must have it alone."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress

from strongroom.installer.installed import core_commands, running
from strongroom.installer.installed import state as states
from strongroom.installer.installed.runtimes import tree_store, writable_paths
from strongroom.installer.installed.state import Release, State
from strongroom.installer.launch import integrity, store
from strongroom.installer.launch.home import App, make_home
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, records, trees
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.report import Reporter

_SECONDS_BETWEEN_STOPS = 2.5
_SECONDS_BETWEEN_LOOKS = 0.1


@contextmanager
def app_lock(app: App, reporter: Reporter) -> Iterator[list[str]]:
    """Wait for the commands ahead, then finish or clear what an interrupted one left.

    Yield a warning for each leftover that could not be cleared.
    """
    lock = _acquire_app_lock(app, reporter)
    try:
        app.exists()  # This refuses a link in place of one of our folders.
        store.finish_swap(app)
        clear_unused_swap(app)
        writable_paths.collect(app)
        yield _remove_leftovers(app, reporter)
    finally:
        lock.release()


@contextmanager
def locked_state(app: App, reporter: Reporter, *, dry_run: bool = False) -> Iterator[State]:
    """Hold the lock of an app that exists, and yield its state. A dry run takes no lock."""
    if not os.path.lexists(app.state):
        states.require(app)  # This raises, before an unknown name would get a folder.
    with nullcontext() if dry_run else app_lock(app, reporter):
        yield states.require(app)


def clear_unused_swap(app: App) -> None:
    """Delete what was staged for a swap that has ended, or that never began."""
    trees.discard(app.incoming_store.folder, app.folder)
    trees.discard(app.outgoing_paths, app.folder)  # Until the swap begins, it holds only copies.
    files.remove_file(app.incoming_state)
    with suppress(StrongroomError, OSError):  # The next command tries again.
        for path in (records.read(app.left_outside, 1) or {}).get("paths", ()):
            if os.path.basename(path).startswith(files.TEMPORARY_PREFIX):
                trees.remove(path)
        files.remove_file(app.left_outside)


def _acquire_app_lock(app: App, reporter: Reporter) -> FileLock:
    lock = FileLock(app.app_lock)
    make_home(app.home)
    while True:
        files.ensure_private_folder(os.path.dirname(app.folder))
        try:
            files.ensure_private_folder(app.folder)
            if not lock.acquire(seconds=1):
                reporter.note(f"Waiting for another command to finish with {app.name}")
                lock.acquire()
        except FileNotFoundError:
            continue  # The command ahead purged the app's folder.
        return lock


def _remove_leftovers(app: App, reporter: Reporter) -> list[str]:
    warnings = []
    for leftover in trees.scratch_in(app.folder):
        try:
            trees.remove(leftover)
        except OSError as error:  # An old store may hold a file of root's.
            warnings.append(f"{error.filename} could not be deleted: {error.strerror}.")
            reporter.warn(warnings[-1])
    return warnings


@contextmanager
def exclusive_store(
    app: App,
    active: Release | None,
    reporter: Reporter,
    *,
    data_paths: Sequence[str] = (),
    only_reads: bool = False,
) -> Iterator[None]:
    """Ask the core to let go of the store, and keep every launch waiting meanwhile."""
    gate = FileLock(app.store_gate)
    lock = FileLock(app.store_lock)
    deadline = time.monotonic() + limits.STORE_WAIT_SECONDS
    try:
        # Close the gate first, or short runs that overlap would keep the store shared for ever.
        gate.acquire(seconds=limits.STORE_WAIT_SECONDS)
        while True:
            if active:
                core_commands.ask_to_stop(app, active)
            if lock.acquire(seconds=min(_SECONDS_BETWEEN_STOPS, limits.STORE_WAIT_SECONDS)):
                break
            if time.monotonic() >= deadline:
                raise busy(app, lock.holders())
            reporter.note(f"Waiting for {app.name} to let go of its store")
        while users := running.store_users_without_lock(
            app, active, data_paths, only_reads=only_reads
        ):
            if time.monotonic() >= deadline:
                raise busy(app, users)
            time.sleep(_SECONDS_BETWEEN_LOOKS)
        writable_paths.collect(app)
        yield
    finally:
        lock.release()
        gate.release()


def require_running_cores_read(app: App, store_format: int | None) -> list[int]:
    """Refuse a format that a running core cannot read, and return those that such cores write.

    A core that does its own locking outlives our hold on the store, and comes back unannounced.
    """
    written = []
    for runtime in tree_store.runtimes_of(app).all():
        try:
            plan = integrity.read_receipt(runtime)["launch"]
        except StrongroomError:
            continue  # Without a receipt, it cannot have been started.
        if plan.get("locking") != "core":
            continue
        lock = FileLock(runtime.use_lock)
        if lock.acquire(seconds=0.2):
            lock.release()
        elif store_format is None or store_format in plan["reads"]:
            written.append(plan["writes"])
        else:
            raise busy(app, lock.holders())
    return written


def busy(app: App, processes: list[str]) -> StrongroomError:
    return StrongroomError(
        "busy",
        f"{app.name} is in use.",
        expected="that nothing uses it",
        found=", ".join(processes) or "another process",
        hint="End that program, then run the command again.",
    )
