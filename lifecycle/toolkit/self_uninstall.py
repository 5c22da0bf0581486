"""`self uninstall`: remove the toolkit, its commands, and its line in the start-up files."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import TypedDict

from strongroom.hosts import ledger, local_marketplace
from strongroom.hosts.known.registry import HOSTS
from strongroom.installer.installed import state as states
from strongroom.installer.installed import toolkit
from strongroom.installer.installed.runtimes import bundled_pythons
from strongroom.installer.plain import prefix
from strongroom.lifecycle import affected, all_apps
from strongroom.lifecycle.affected import Affected
from strongroom.lifecycle.scheduling import job
from strongroom.system import machine
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.native import locking
from strongroom.system.report import Reporter
from strongroom.system.shell import scripts, user_path

_OWN_NAMES = {"toolkit", "pythons", "pythons.lock"}
_UNFINISHED = "Strongroom may be partly removed. No app's data was touched."


class SelfUninstalled(TypedDict):
    changed: bool
    dry_run: bool
    removed: list[Affected]
    kept: list[Affected]  # Whatever else the home holds, such as the data of removed apps.
    path_lines: list[str]  # The places that lost Strongroom's entry for PATH.
    warnings: list[str]


def uninstall(home: str, reporter: Reporter, *, dry_run: bool) -> SelfUninstalled:
    _require_unused(home)
    commands = toolkit.commands_of(home, [os.path.dirname(sys.argv[0])])
    folders = [toolkit.folder(home), *(each.folder for each in bundled_pythons.all_in(home))]
    # Windows cannot delete the Python or the libraries that are running this.
    running = [each for each in folders if locking.BLOCKS_REMOVAL and _is_running_from(each)]
    folders = [each for each in folders if each not in running]
    is_needed_elsewhere = _has_commands_of_other_homes(home) or any(
        copy.active_tree() for copy in prefix.all_in(prefix.of_the_user())
    )
    result = SelfUninstalled(
        changed=False,
        dry_run=dry_run,
        removed=affected.measure([*commands, *folders]),
        kept=affected.measure(_other_paths(home)),
        path_lines=[] if is_needed_elsewhere else user_path.places(),
        warnings=[f"Windows cannot delete {each} while it runs. You can." for each in running],
    )
    result["changed"] = bool(result["removed"] or result["path_lines"])
    if not toolkit.is_embedded() and not files.is_within(os.path.realpath(__file__), home):
        result["warnings"].append(
            "This `strongroom` command came from elsewhere, and stays. Remove it as you got it, "
            "such as with `uv tool uninstall strongroom` or `pipx uninstall strongroom`."
        )
    with suppress(StrongroomError, OSError):  # A damaged record must not stop the removal.
        result["warnings"].extend(_listed_marketplaces(home))
    reporter.warn_all(result["warnings"])
    if not dry_run:
        with ErrorContext(_UNFINISHED):
            if result["path_lines"]:
                user_path.remove()
            _remove(home, commands, folders)
    return result


def _require_unused(home: str) -> None:
    if apps := [app.name for app in all_apps.installed(home)]:
        commands = ", ".join(f"`strongroom uninstall {name}`" for name in apps)
        message = (
            f"Apps are still installed, and could not be updated or removed: {', '.join(apps)}."
        )
        raise StrongroomError("destination_refused", message, hint=f"First run {commands}.")
    if job.load(home):
        raise StrongroomError(
            "destination_refused",
            "A scheduled job still needs Strongroom.",
            hint="First run `strongroom schedule --remove`.",
        )


def _listed_marketplaces(home: str) -> Iterator[str]:
    """Warn of each marketplace that a host still lists. Codex lists no plugin once one is gone."""
    for app in states.all_apps(home):
        for place in ledger.read(app) if os.path.isdir(app.marketplace) else ():
            host = HOSTS[place.host]
            command = f"{host.name} plugin marketplace remove {local_marketplace.name_of(app)}"
            where = f" with {host.config_variable}={place.config_dir}" if place.config_dir else ""
            yield (
                f"{host.title} still uses {app.marketplace}. "
                f"Before you delete that folder, run `{command}`{where}."
            )


def _is_running_from(folder: str) -> bool:
    return any(
        files.is_within(os.path.realpath(each), folder) for each in (sys.prefix, sys.base_prefix)
    )


def _has_commands_of_other_homes(home: str) -> bool:
    folder = machine.user_command_folder()
    names = os.listdir(folder) if os.path.isdir(folder) else []
    labels = filter(None, (scripts.label_of(os.path.join(folder, name)) for name in names))
    return any(os.path.isdir(label) and not files.is_within(label, home) for label in labels)


def _other_paths(home: str) -> list[str]:
    names = set(os.listdir(home)) if os.path.isdir(home) else set()
    paths = (os.path.join(home, name) for name in sorted(names - _OWN_NAMES))
    return [path for path in paths if not os.path.isdir(path) or os.listdir(path)]


def _remove(home: str, commands: list[str], folders: list[str]) -> None:
    for command in commands:
        scripts.remove(command)
    for folder in folders:
        trees.discard(folder, home)
    files.remove_file(os.path.join(home, "pythons.lock"))
    for name in ("apps", "pythons", ""):
        with suppress(OSError):  # It holds something.
            os.rmdir(os.path.join(home, name))
