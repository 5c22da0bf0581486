"""All that an app has outside the home: its commands, man pages and completions.

The state names the main command. Any further path goes into `placed.json` before it is made, so
that whatever a kill leaves behind can still be found and removed.
"""

import os
from collections.abc import Iterable

from strongroom.installer.installed import moves, toolkit
from strongroom.installer.installed.entry_points import commands, help_files, launcher_files
from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, records
from strongroom.system.native import disk
from strongroom.system.shell import scripts

_FORMAT = 1


def before_switch(app: App, old: State | None, new: State) -> None:
    """Write the launcher and the commands. Until the switch, they run the old version."""
    if old and old.move:
        _catch_up(app, old)
    _write_record(app, {*_recorded(app), *_further_paths(app, new)})
    launcher_files.write(app)
    if any(each.lock.self_command or each.lock.update_notice for each in new.releases):
        toolkit.record_as_installer_of(app)
    commands.write(app, new.active.lock, new.command)


def _catch_up(app: App, moved: State) -> None:
    """Point what came along at this home, while the state still shows where it was before."""
    if paths := _recorded(app):
        records.write(app.placed, {"format": _FORMAT, "paths": sorted(paths)})
    if moved.installed:
        launcher_files.write_launcher(app.launcher)
        commands.write(app, moved.active.lock, moved.command)


def after_switch(app: App, saved: State | None, main_commands: Iterable[str | None]) -> list[str]:
    """Bring everything in line with the saved state, and return any warnings.

    That state is the old one if the switch failed. `main_commands` are those of both.
    """
    wanted = _wanted(app, saved) if saved and saved.installed else set()
    _remove(app, {*_recorded(app), *filter(None, main_commands)} - wanted)
    if saved is None or not saved.installed:
        _write_record(app, set())
        return []
    _write_record(app, _further_paths(app, saved))
    try:
        taken = help_files.write(app, help_files.wanted_links(app, saved.active, saved.command))
    except OSError as error:
        return [f"A man page or a completion is missing: {error.strerror}: {error.filename}"]
    if not taken:
        return []
    more = f" and {len(taken) - 1} more" if len(taken) > 1 else ""
    return [f"{taken[0]}{more}: another man page or completion is there, and was left as it is."]


def are_current(app: App, state: State) -> bool:
    links = help_files.wanted_links(app, state.active, state.command)
    return (
        launcher_files.are_current(app)
        and commands.are_current(app, state.active.lock, state.command)
        and all(
            help_files.is_current(path, target) or not help_files.is_free(app, path)
            for path, target in links.items()
        )
        and set(_recorded(app)) <= _wanted(app, state)
    )


def existing(app: App, main_command: str | None) -> list[str]:
    """List what is there now and is ours."""
    paths = dict.fromkeys(filter(None, [main_command, *_recorded(app)]))
    return [
        path for path in paths if launcher_files.is_ours(app, path) or help_files.is_ours(app, path)
    ]


def remove_all(app: App, main_command: str | None) -> None:
    _remove(app, existing(app, main_command))
    files.remove_file(app.placed)


def _wanted(app: App, state: State) -> set[str]:
    links = help_files.wanted_links(app, state.active, state.command)
    return {*commands.paths_of(state.active.lock, state.command).values(), *links}


def _further_paths(app: App, state: State) -> set[str]:
    return {path for path in _wanted(app, state) if path != state.command}


def _remove(app: App, paths: Iterable[str]) -> None:
    changed_folders = set()
    for path in sorted(paths):
        if launcher_files.is_ours(app, path):
            scripts.remove(path)
        elif help_files.is_ours(app, path):
            disk.unlink(path)
            changed_folders.add(os.path.dirname(path))
    for folder in changed_folders:
        files.sync_folder(folder)


def _recorded(app: App) -> list[str]:
    """List the paths in `placed.json`. A damaged file counts as empty."""
    try:
        record = records.read(app.placed, _FORMAT)
    except StrongroomError as error:
        if error.code != "state_damaged":
            raise
        return []
    paths = record.get("paths") if record else None
    if not isinstance(paths, list):
        return []
    move = moves.of_app(app)
    return [move.follow(path) if move else path for path in paths if isinstance(path, str)]


def _write_record(app: App, paths: set[str]) -> None:
    if not paths:
        files.remove_file(app.placed)
    elif paths != set(_recorded(app)):
        records.write(app.placed, {"format": _FORMAT, "paths": sorted(paths)})
