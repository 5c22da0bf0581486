"""Build the full toolkit in a virtual environment: from a checkout, or again for a new Python.

The install script imports this before any library is there.
"""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

from strongroom.installer.installed import toolkit
from strongroom.installer.installed.toolkit import Toolkit
from strongroom.release import extras
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.native import programs
from strongroom.system.report import Reporter
from strongroom.system.subprocesses import pip, process

# The newest cryptography has no wheel for some machines, and its source needs a Rust compiler.
_PIP_INSTALL = ("-I", "-m", "pip", "install", "--quiet", "--no-input", "--prefer-binary")
_PRINT_CODE_FOLDER = "import sysconfig; print(sysconfig.get_path('purelib'))"


def from_source(
    source: str, version: str, identity: str, home: str, parent: str, reporter: Reporter
) -> Toolkit:
    """Build a toolkit below `parent`, with the extras that the home's present one has."""
    with _new_environment(parent, reporter) as (python, code):
        _install(python, [source])
        _add_extras(python, toolkit.last_adopted(home), reporter)
    return Toolkit(True, version, identity, python, code)


def needs_rebuilding(home: str) -> bool:
    """Return True if the Python that the home's full toolkit was built for has been replaced."""
    old = toolkit.last_adopted(home)
    if old is None or not old.is_full or not os.path.isdir(old.code):
        return False
    try:
        return _code_folder_of(old.python) != old.code
    except (OSError, StrongroomError):
        return True


def rebuild(home: str, reporter: Reporter) -> None:
    """Build the home's toolkit again, for this Python. Its code stays, and pip gets the rest."""
    with toolkit.toolkit_lock(home):
        old = toolkit.last_adopted(home)
        assert old
        (installed,) = metadata.distributions(name="strongroom", path=[old.code])
        needed = [each for each in installed.requires or () if "extra ==" not in each]
        with _new_environment(toolkit.folder(home), reporter) as (python, code):
            _install(python, needed)
            _add_extras(python, old, reporter)
            for folder in Path(old.code).glob("strongroom*"):
                caches = shutil.ignore_patterns("__pycache__")
                shutil.copytree(folder, Path(code, folder.name), ignore=caches)
        # No checkout has this identity, so the next install script builds a toolkit of its own.
        toolkit.adopt(
            home, old._replace(identity="rebuilt", python=python, code=code), None, reporter
        )


@contextmanager
def _new_environment(parent: str, reporter: Reporter) -> Iterator[tuple[str, str]]:
    """Yield a new environment's Python and its folder of packages. After a failure it is gone."""
    reporter.note("Setting up Strongroom, with its libraries from pip")
    environment = os.path.join(parent, f"full-{files.unique_suffix()}")
    python = os.path.join(environment, programs.VENV_PYTHON)
    try:
        _run(
            [sys.executable, "-I", "-m", "venv", environment],
            "Install Python's venv module (on Debian and Ubuntu: python3-venv).",
        )
        yield python, _code_folder_of(python)
        trees.make_private(environment)
        trees.sync(environment)
    except BaseException:
        trees.remove(environment)
        raise


def _add_extras(python: str, old: Toolkit | None, reporter: Reporter) -> None:
    found = metadata.distributions(path=[old.code]) if old and old.is_full else ()
    names = {each.metadata["Name"].lower() for each in found}
    for extra, requirements in extras.REQUIREMENTS.items():
        if all(re.split("[<>=]", each)[0] in names for each in requirements):
            try:
                _install(python, requirements)
            except StrongroomError as error:
                reporter.warn(f"The extra {extra} could not be installed again: {error.found}")


def _install(python: str, requirements: Sequence[str]) -> None:
    hint = "Fix what pip reports. It must be able to reach its package index."
    _run([python, *_PIP_INSTALL, *requirements], hint, pip.environment(python, "install"))


def _code_folder_of(python: str) -> str:
    command = [python, "-I", "-X", "utf8", "-c", _PRINT_CODE_FOLDER]
    return _run(command, "Use another Python.").removesuffix("\n")


def _run(command: list[str], hint: str, environment: dict[str, str] | None = None) -> str:
    done = subprocess.run(
        **process.popen_arguments(command, environment),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )
    if done.returncode:
        output = (done.stdout + done.stderr).strip()[-1500:]
        raise StrongroomError(
            "build_failed", "Strongroom could not be set up.", found=output, hint=hint
        )
    return str(done.stdout)
