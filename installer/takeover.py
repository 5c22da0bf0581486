"""A full install takes over the app's plain copy, where that has the commands' paths."""

import os

from strongroom.installer import guards
from strongroom.installer.chain.admission import AdmittedLock
from strongroom.installer.installed import copy_state, last_check
from strongroom.installer.installed.entry_points import commands, launcher_files
from strongroom.installer.installed.state import Publisher, State
from strongroom.installer.launch.home import App
from strongroom.installer.plain import prefix
from strongroom.installer.plain.prefix import Copy
from strongroom.installer.request import Options, Resolution
from strongroom.locks.lock import Lock
from strongroom.system.filesystem import files
from strongroom.system.report import Reporter


def find(app: App, lock: Lock, main_command: str | None) -> Copy | None:
    """Return the plain copy in the way of the commands, or what a kill has left of it."""
    if main_command is None:
        return None
    for path in commands.paths_of(lock, main_command).values():
        if copy := prefix.copy_at(path, app.name):
            return copy
    bin_dir = os.path.dirname(main_command)
    copy = Copy(os.path.dirname(bin_dir), app.name)
    is_replaced = os.path.basename(bin_dir) == "bin" and launcher_files.is_ours(app, main_command)
    return copy if is_replaced and prefix.removable(copy) else None


def require_allowed(
    copy: Copy,
    admitted: AdmittedLock,
    publisher: Publisher,
    options: Options,
    resolution: Resolution,
) -> Publisher:
    """Apply the guards that an update of the copy would meet. Return the publisher to record."""
    old, lock = copy_state.load(copy), admitted.lock
    if old is None:
        return publisher
    if not options.replace_publisher:
        guards.require_same_publisher(old, None, admitted)
        signed = resolution.check.metadata if resolution.check else None
        keys = [key.text for key in (admitted.key, *(signed.keys if signed else ())) if key]
        if old.publisher.key and old.publisher.key not in keys:
            found = admitted.key.text if admitted.key else "no key"
            error = guards.publisher_changed(lock.name, "has another key", old.publisher.key, found)
            error.hint = f"Add --key {old.publisher.key}, which its plain copy has. {error.hint}"
            raise error
        if old.publisher.key and not old.publisher.key_is_first_use:
            publisher = publisher._replace(key_is_first_use=False)
    seen = None if options.replace_publisher else copy_state.last_check_of(copy, old)
    withdrawals = {
        version: reason
        for check in filter(None, (seen, resolution.check))
        for version, reason in check.withdrawals.items()
    }
    if lock.version in withdrawals and lock.version != old.active.lock.version:
        hint = "Install from its site, with no --version, to get the newest that is left."
        raise guards.withdrawn(lock.name, lock.version, withdrawals[lock.version], hint)
    may_step_back = resolution.reason.allows_downgrade or old.active.lock.version in withdrawals
    is_same = old.active.lock.archive.sha256 == lock.archive.sha256
    if not (options.allow_downgrade or may_step_back or is_same):
        guards.require_no_downgrade(old.active.lock, lock)
    return publisher


def take_over(app: App, state: State, copy: Copy, reporter: Reporter) -> list[str]:
    """Replace each of the copy's commands in one rename, then remove it. Return any warnings."""
    with prefix.locked(copy.prefix, reporter):
        if (old := copy_state.load(copy)) and (seen := copy_state.last_check_of(copy, old)):
            last_check.save_unless_older(app, state, seen)
        for name, path in commands.paths_of(state.active.lock, state.command).items():
            if prefix.copy_at(path, app.name):
                script = launcher_files.command_script(app, name, path)
                files.write_atomic(path, script, files.PRIVATE_PROGRAM)
        reporter.note(f"This takes the place of the plain copy in {copy.folder}")
        return prefix.remove(copy)
