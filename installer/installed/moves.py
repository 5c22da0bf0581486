"""A home that is not where it was: which of the paths that it knows have come along."""

import os
from typing import NamedTuple

from strongroom.installer.launch.home import App
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files
from strongroom.system.native import disk
from strongroom.system.shell import scripts


class Move(NamedTuple):
    """A folder that was moved or copied, with a home in it. It may be the home itself."""

    former_home: str
    old_root: str
    new_root: str

    @classmethod
    def between(cls, former_home: str, home: str) -> "Move":
        """Work out which folder moved, by dropping the parts that end both paths."""
        old_root, new_root = former_home, home
        while os.path.basename(old_root) == os.path.basename(new_root) != "":
            old_root, new_root = os.path.dirname(old_root), os.path.dirname(new_root)
        return cls(former_home, old_root, new_root)

    def follow(self, path: str) -> str:
        """Return the path's new place if it came along, and otherwise the path as it is."""
        if not files.is_within(path, self.old_root):
            return path
        moved = os.path.normpath(os.path.join(self.new_root, os.path.relpath(path, self.old_root)))
        try:
            # Another user may have put something at that place, to be taken for a source.
            return path if disk.other_owner(moved, disk.lstat(moved)) else moved
        except OSError:
            return path

    def follow_command(self, path: str) -> str:
        """Return a command's new path, or one in the usual folder if that cannot be written."""
        folder, name = os.path.split(path)
        folder = self.follow(folder)
        if not os.access(folder, os.W_OK):
            folder = machine.user_command_folder()
        return os.path.join(folder, name)

    def has_copied(self, folder: str) -> bool:
        """Say whether a folder is a copy that came along, so that the former home has its own."""
        if not files.is_within(folder, self.new_root):
            return False
        original = os.path.join(self.old_root, os.path.relpath(folder, self.new_root))
        return os.path.isdir(original) and not os.path.samefile(original, folder)


def of_app(app: App) -> Move | None:
    """Return the move that the app has not been brought in line with yet, if there is one."""
    try:
        record = app.read_state() or {}
    except StrongroomError:
        record = {}
    return since(app, record.get("home"))


def since(app: App, recorded_home: object) -> Move | None:
    if not isinstance(recorded_home, str):
        # Strongroom 0.1.0 recorded no home, but its scripts name the one that they were made in.
        label = scripts.label_of(app.run_script)
        recorded_home = home_of(label) if label else app.home
    return None if recorded_home == app.home else Move.between(recorded_home, app.home)


def home_of(app_folder: str) -> str:
    return os.path.dirname(os.path.dirname(app_folder))


def is_ours(own_folder: str, named_folder: str, move: Move | None, place: str) -> bool:
    """Say whether something in `place` is ours, given the folder of a home that it names.

    What names our former folder is ours unless a home that is still there may be using it.
    """
    if named_folder == own_folder or os.path.realpath(named_folder) == own_folder:
        return True
    if move is None or move.follow(named_folder) != own_folder:
        return False
    return not os.path.isdir(named_folder) or move.has_copied(place)
