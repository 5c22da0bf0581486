"""Man pages and shell completions: links into the runtime, from where their readers look."""

import os

from strongroom.installer.installed.state import Release
from strongroom.installer.launch.home import App
from strongroom.locks import help_files
from strongroom.locks.lock import Lock
from strongroom.system import machine
from strongroom.system.filesystem import files
from strongroom.system.native import disk


def wanted_links(app: App, release: Release, main_command: str | None) -> dict[str, str]:
    """Return the target of each link, by its path."""
    runtime = app.runtime(release.runtime)
    members = man_pages(release.lock, main_command) | completions(release.lock, main_command)
    return {path: runtime.path_of(member) for path, member in members.items()}


def man_pages(lock: Lock, main_command: str | None) -> dict[str, str]:
    """Return each page's name in the core, by its place. An app without commands gets none."""
    if main_command is None or not disk.HAS_LINKS:
        return {}
    # `man` searches the `share/man` that lies beside each `bin` folder on PATH.
    bin_dir = os.path.dirname(main_command)
    if os.path.basename(bin_dir) != "bin":
        bin_dir = machine.user_command_folder()
    share = os.path.join(os.path.dirname(bin_dir), "share")
    return {os.path.join(share, path): page for path, page in help_files.man_pages(lock).items()}


def completions(lock: Lock, main_command: str | None) -> dict[str, str]:
    """Return each completion's name in the core, by its place, which is that of our command."""
    if main_command is None or not disk.HAS_LINKS:
        return {}
    share = machine.xdg_data_folder()
    return {os.path.join(share, path): each for path, each in help_files.completions(lock).items()}


def is_ours(app: App, path: str) -> bool:
    """Return True for a link into this app's runtimes, or a broken one from a moved home."""
    if not files.is_link(path):
        return False
    target = _target_of(path)
    if files.is_within(target, app.runtimes):
        return True
    return not os.path.exists(path) and f"/apps/{app.name}/runtimes/" in target


def is_free(app: App, path: str) -> bool:
    return not os.path.lexists(path) or is_ours(app, path)


def is_current(path: str, target: str) -> bool:
    return files.is_link(path) and _target_of(path) == target


def _target_of(link: str) -> str:
    folder = os.path.realpath(os.path.dirname(link))
    return os.path.normpath(os.path.join(folder, os.readlink(link)))


def write(app: App, links: dict[str, str]) -> list[str]:
    """Make the links, and return the paths that someone else's file has."""
    taken = []
    changed_folders = set()
    for path, target in links.items():
        if not is_free(app, path):
            taken.append(path)
        elif not is_current(path, target):
            files.make_folders(os.path.dirname(path))
            # A kill in between leaves a page missing, which the next install puts back.
            if os.path.lexists(path):
                disk.unlink(path)
            # A relative link follows when the user's whole folder is moved or copied.
            folder = os.path.realpath(os.path.dirname(path))
            disk.make_link(os.path.relpath(target, folder), path)
            changed_folders.add(os.path.dirname(path))
    for folder in changed_folders:
        files.sync_folder(folder)
    return taken
