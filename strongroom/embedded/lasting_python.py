"""Move an install onto the home's own copy of a bundled Python, which its commands then name."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from strongroom.installer.installed import bundled_pythons
from strongroom.system.errors import StrongroomError


def on_a_lasting_python(home: str, install: Callable[[], int]) -> int:
    """Call `install` or, on a bundled Python from elsewhere, run this program again on a copy."""
    own = bundled_pythons.running()
    try:
        if own is None:
            return install()
        with bundled_pythons.in_use(home):
            kept = bundled_pythons.keep(home, own)
            return install() if kept == own else _run_again(kept.executable)
    finally:
        _remove_unused(home)


def _run_again(python: str) -> int:
    with subprocess.Popen([python, *sys.orig_argv[1:]]) as child:
        while True:
            with suppress(KeyboardInterrupt):  # The child has it too, and tidies up first.
                return child.wait()


def _remove_unused(home: str) -> None:
    """Delete the bundled Pythons that a failed install or an update has left unused."""
    with suppress(OSError, StrongroomError), bundled_pythons.alone(home) as may_remove:
        paths = bundled_pythons.unused(home, []) if may_remove else []
        if not bundled_pythons.cannot_remove(paths):
            bundled_pythons.remove(home, paths)
