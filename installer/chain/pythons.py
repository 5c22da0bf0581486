"""Find a Python that suits a lock: the one that runs us if it fits, or else another."""

import json
import os
import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from strongroom.installer.installed.runtimes import bundled_pythons
from strongroom.installer.launch.tools import FOLDER_NAME
from strongroom.installer.sources.source import Offer, OfferedPython
from strongroom.locks import platforms, versions
from strongroom.locks.lock import Lock
from strongroom.system import handover, limits, machine
from strongroom.system.native import programs
from strongroom.system.subprocesses import process

_MINORS_BY_NAME = range(30, 7, -1)
_DESCRIBE = """\
import json, os, sys
version = ".".join(map(str, sys.version_info[:3]))
is_plain = sys.implementation.name == "cpython" and "t" not in getattr(sys, "abiflags", "")
executable = getattr(sys, "_base_executable", sys.executable)
print(json.dumps([version, executable, os.path.dirname(os.__file__), is_plain]))"""


class Python(NamedTuple):
    version: str
    executable: str
    stdlib: str  # The folder of its standard library.


def is_needed(lock: Lock) -> bool:
    return any(program.interpreter == "python" for program in lock.all_programs)


def our_own() -> Python:
    version = ".".join(map(str, sys.version_info[:3]))
    return Python(version, handover.python_for_launching(), os.path.dirname(os.__file__))


def find(lock: Lock, home: str | None) -> Python | None:
    """Look on PATH, and then among the bundled Pythons in the home."""
    allowed = lock.requires.python or "*"
    own = bundled_pythons.running()
    kept = bundled_pythons.all_in(home) if home and is_needed(lock) else []
    whole = [python for python in reversed(kept) if python.description.is_whole]
    fitting = [each for each in whole if versions.is_within(each.description.version, allowed)]
    # A bundled Python that runs us gives way if it is pruned, or if an update has brought a newer.
    gives_way = own is not None and (
        not own.description.is_whole
        or any(
            not versions.is_at_least(our_own().version, each.description.version)
            for each in fitting
        )
    )
    if versions.is_within(our_own().version, allowed) and not (is_needed(lock) and gives_way):
        return our_own()
    if not is_needed(lock):
        return None  # Nothing would make the core use another one.
    for path in chain(_candidates(), (python.executable for python in fitting)):
        python = _ask(path)
        if python and versions.is_within(python.version, allowed):
            return python
    return None


def offered_for_here(offered: Iterable[OfferedPython]) -> OfferedPython | None:
    here = machine.this_machine()
    runnable = platforms.runnable_on(here)
    # On Linux the others are of another libc. Elsewhere they are emulated.
    for platform in runnable[:1] if here.os == "linux" else runnable:
        if found := next((each for each in offered if platform in each.pin.runs_on), None):
            return found
    return None


def to_fetch(lock: Lock, offer: Offer, home: str | None) -> OfferedPython | None:
    """Return the offered Python if the core has none, or only an older bundled one."""
    offered = offered_for_here(offer.pythons) if offer.pythons else None
    if offered is None or not is_needed(lock):
        return None
    found = find(lock, home)
    if found is None:
        return offered
    is_older = not versions.is_at_least(found.version, offered.pin.version)
    return offered if is_older and bundled_pythons.holding(found.executable) else None


def _candidates() -> Iterator[str]:
    """Yield each Python on PATH once: in the order of the folders, and the newest first."""
    names = ["python3", "python", *(f"python3.{minor}" for minor in _MINORS_BY_NAME)]
    seen = {os.path.realpath(our_own().executable)}
    if sys.platform == "darwin":  # Apple's is too old, and starting it may open a dialog.
        seen.add(os.path.realpath("/usr/bin/python3"))
    # A relative folder would let the working folder supply a program.
    for folder in filter(os.path.isabs, os.get_exec_path()):
        if FOLDER_NAME in folder.split(os.sep):
            continue  # So would a project's tools.
        for name in names:
            path = programs.find(name, [folder])
            if path and os.path.realpath(path) not in seen:
                seen.add(os.path.realpath(path))
                yield path


def _ask(path: str) -> Python | None:
    """Run a Python to learn its version. Return None for a stub or a broken shim."""
    try:
        answer = process.run([path, "-I", "-S", "-c", _DESCRIBE], seconds=limits.PROBE_SECONDS)
        version, executable, stdlib, is_plain = json.loads(answer.stdout)
    except (OSError, ValueError, TypeError, process.OverLimit):
        return None
    # Compiled modules do not load in PyPy or in a free-threaded build.
    return Python(version, executable, stdlib) if is_plain else None
