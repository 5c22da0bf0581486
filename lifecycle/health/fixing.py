"""Fix all of an app that needs no download and touches no data."""

import os
from contextlib import suppress

from strongroom.hosts import notify, registration
from strongroom.installer import activation
from strongroom.installer.chain import pythons, virtual_environment
from strongroom.installer.installed import locking, modes
from strongroom.installer.installed.entry_points import commands
from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


def fix(app: App, reporter: Reporter) -> None:
    modes.fix(app)  # This comes first, since the lock itself may be unreadable.
    # Taking the lock finishes an interrupted swap, and clears what a kill left behind.
    with locking.locked_state(app, reporter) as state:
        registration.tidy_ledger(app)
        command = state.command
        if command and commands.other_home_of(app, command):
            command = None
        reporter.warn_all(activation.refresh(app, state, command))
        _find_another_python(app, state)
    if state.installed and os.path.lexists(app.hosts):
        notify.tell_hosts(app, state.active.lock, (), reporter)


def _find_another_python(app: App, state: State) -> None:
    runtime, lock = app.runtime(state.active.runtime), state.active.lock
    if virtual_environment.has_lost_its_python(runtime) and pythons.find(lock, app.home):
        with suppress(StrongroomError):  # The runtime is damaged, and its repair makes a new one.
            virtual_environment.create(runtime, lock, app.home)
