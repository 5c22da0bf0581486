"""A full install takes over the app's plain copy, where that has the commands' paths."""

import os

from strongroom.installer import guards
from strongroom.installer.chain.admission import AdmittedLock
from strongroom.installer.installed import commands, copy_state, launcher_files
from strongroom.installer.installed.state import State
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
    copy: Copy, admitted: AdmittedLock, options: Options, resolution: Resolution
) -> None:
    """Refuse another publisher's lock, or a lower version, as an update of the copy would."""
    old, lock = copy_state.load(copy), admitted.lock
    if old is None:
        return
    if not options.replace_publisher:
        guards.require_same_publisher(old, None, admitted)
        signed = resolution.check.metadata if resolution.check else None
        keys = [key.text for key in (admitted.key, *(signed.keys if signed else ())) if key]
        if old.publisher.key and old.publisher.key not in keys:
            found = admitted.key.text if admitted.key else "no key"
            error = guards.publisher_changed(lock.name, "has another key", old.publisher.key, found)
            error.hint = f"Add --key {old.publisher.key}, which its plain copy has. {error.hint}"
            raise error
    withdrawals = resolution.check.withdrawals if resolution.check else {}
    may_step_back = resolution.reason.allows_downgrade or old.active.lock.version in withdrawals
    is_same = old.active.lock.archive.sha256 == lock.archive.sha256
    if not (options.allow_downgrade or may_step_back or is_same):
        guards.require_no_downgrade(old.active.lock, lock)


def take_over(app: App, state: State, copy: Copy, reporter: Reporter) -> list[str]:
    """Replace each of the copy's commands in one rename, then remove it. Return any warnings."""
    with prefix.locked(copy.prefix, reporter):
        for name, path in commands.paths_of(state.active.lock, state.command).items():
            if prefix.copy_at(path, app.name):
                script = launcher_files.command_script(app, name, path)
                files.write_atomic(path, script, files.PRIVATE_PROGRAM)
        reporter.note(f"This takes the place of the plain copy in {copy.folder}")
        return prefix.remove(copy)
