"""The app's commands on the user's PATH. Each asks the state, so all switch version together."""

import os

from strongroom.installer.installed import moves
from strongroom.installer.installed.entry_points import launcher_files
from strongroom.installer.launch.home import App
from strongroom.installer.plain import prefix
from strongroom.locks.lock import Lock
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.shell import scripts


def choose_path(app: App, lock: Lock, bin_dir: str | None, recorded: str | None) -> str | None:
    """Return where the main command goes, or None if the same app in another home has it.

    The other commands go beside it. Anyone else's file in the way of one is refused, but the
    app's own plain copy is taken over.
    """
    if bin_dir is None:
        bin_dir = os.path.dirname(recorded) if recorded else machine.user_command_folder()
    main = scripts.path_in(bin_dir, lock.command_names[0])
    for path in paths_of(lock, main).values():
        if not is_free(app, path):
            _require_same_app(app, path)
    return main if is_free(app, main) or prefix.copy_at(main, app.name) else None


def paths_of(lock: Lock, main: str | None) -> dict[str, str]:
    """Return the path of each command by its name, given the main one's."""
    if main is None:
        return {}
    return {name: scripts.path_in(os.path.dirname(main), name) for name in lock.command_names}


def write(app: App, lock: Lock, main: str | None) -> None:
    """Write the app's commands. A file that Strongroom did not create stays as it is."""
    for name, path in paths_of(lock, main).items():
        if is_free(app, path):
            scripts.write(path, launcher_files.command_script(app, name, path))


def are_current(app: App, lock: Lock, main: str | None) -> bool:
    return all(
        scripts.is_current(path, launcher_files.command_script(app, name, path))
        for name, path in paths_of(lock, main).items()
        if is_free(app, path)
    )


def other_home_of(app: App, path: str) -> str | None:
    """Return the home that a command works on, if it is this app's command from another home."""
    owner = scripts.label_of(path)
    if owner is None or os.path.basename(owner) != app.name or is_free(app, path):
        return None
    return moves.home_of(owner)


def is_free(app: App, path: str) -> bool:
    """Say whether a path is unused, ours, or a command whose app is gone."""
    if not os.path.lexists(path):
        return True
    owner = scripts.label_of(path)
    return owner is not None and (not os.path.isdir(owner) or launcher_files.is_ours(app, path))


def _require_same_app(app: App, path: str) -> None:
    owner = scripts.label_of(path)
    if owner is None and not prefix.copy_at(path, app.name):
        raise scripts.path_taken(path, "--bin-dir")
    if owner and os.path.basename(owner) != app.name:
        raise StrongroomError(
            "path_taken",
            f"{path} is a command of another app.",
            expected="a free name for the command",
            found=f"a command of {os.path.basename(owner)}",
            hint="Uninstall that app, or choose another folder with --bin-dir.",
        )
