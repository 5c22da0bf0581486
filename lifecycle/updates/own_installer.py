"""An app's own installer: one that an update brought, since the home's embedded one was older.

It is code from the app's publisher, so it is run for that app alone.
"""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from strongroom.installer.chain import python_download, pythons
from strongroom.installer.chain.fetch import fetch_pinned
from strongroom.installer.installed import locking, toolkit
from strongroom.installer.installed.runtimes import bundled_pythons
from strongroom.installer.launch.home import App
from strongroom.installer.resolve.newer_installer import NewerInstaller, is_newer
from strongroom.locks import versions
from strongroom.locks.lock import Archive, Sha256
from strongroom.system.errors import EXIT_CODES, StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.report import Reporter


def serves(app: App) -> bool:
    """Return True if the app has an installer that is newer than the running one."""
    about = _about(app.own_installer)
    return about is not None and is_newer(about["version"])


@contextmanager
def command_of(app: App) -> Iterator[list[str]]:
    """Yield the command of the app's installer. It runs a copy, since a purge deletes the file."""
    about = _about(app.own_installer)
    assert about
    with trees.scratch_folder() as scratch:
        copy = shutil.copyfile(app.own_installer, os.path.join(scratch, "installer.pyz"))
        python = _python_from(about["python"], app.home)
        if python is None:
            raise _no_python(app, about["python"])
        yield [python, "-I", copy]


@contextmanager
def fetched(newer: NewerInstaller, reporter: Reporter, *, dry_run: bool) -> Iterator[list[str]]:
    """Fetch a release's installer, with a Python if it needs one, and yield its command.

    It is kept before it runs, since only it may be able to read the state that it writes.
    """
    app, pin = newer.app, newer.pin
    reporter.note(f"Fetching the installer of {app.name} {newer.version}")
    with ExitStack() as held:
        scratch = held.enter_context(trees.scratch_folder())
        path = os.path.join(scratch, "installer.pyz")
        archive = Archive(path, pin.size, Sha256(pin.sha256))
        with fetch_pinned(archive, newer.places, f"{scratch}/download", reporter) as pinned:
            content = pinned.file.read()
        files.write_atomic(path, content)
        python = _python_from(pin.python, app.home)
        if python is None:
            offered = pythons.offered_for_here(newer.pythons)
            if offered is None:
                raise _no_python(app, pin.python)
            home = scratch if dry_run else app.home
            held.callback(bundled_pythons.remove_unused, home)
            held.enter_context(bundled_pythons.in_use(home))
            python = python_download.fetch(offered, home, scratch, reporter).executable
        if (_about(path) or {}).get("version") != pin.version:
            message = f"The installer of {app.name} {newer.version} is not what the index says."
            raise StrongroomError("invalid_lock", message, hint="Tell the publisher.")
        if not dry_run:
            with locking.locked_state(app, reporter):
                files.write_atomic(app.own_installer, content)
        yield [python, "-I", path]


def result_of(command: list[str], app: App, *arguments: str) -> Any:
    """Run an installer's command for one app among several, and return or raise what it says."""
    done = subprocess.run(
        [*command, *arguments, "--home", app.home, "--json"], stdout=subprocess.PIPE
    )
    try:
        result = json.loads(done.stdout)
    except ValueError:
        message = f"The installer of {app.name} ended with exit code {done.returncode}."
        hint = "Run the app's install script again."
        raise StrongroomError("core_failed", message, hint=hint) from None
    if result.pop("ok"):
        return result
    error = result["error"]
    code = error["code"] if error["code"] in EXIT_CODES else "core_failed"
    raise StrongroomError(code, error["message"], hint=error["hint"])


def _about(path: str) -> dict[str, str] | None:
    with suppress(OSError, ValueError, KeyError, zipfile.BadZipFile), zipfile.ZipFile(path) as file:
        return dict(json.loads(file.read(toolkit.ABOUT)))
    return None


def _python_from(lowest: str, home: str) -> str | None:
    if versions.is_at_least(pythons.our_own().version, lowest):
        return sys.executable
    kept = bundled_pythons.all_in(home)
    is_recent = kept and versions.is_at_least(kept[-1].description.version, lowest)
    return kept[-1].executable if is_recent else None


def _no_python(app: App, lowest: str) -> StrongroomError:
    return StrongroomError(
        "requirement_unmet",
        f"The installer of {app.name} needs a newer Python.",
        expected=f"Python {lowest} or newer",
        found=f"Python {pythons.our_own().version}",
        hint="Install such a Python, then run the app's install script again.",
    )
