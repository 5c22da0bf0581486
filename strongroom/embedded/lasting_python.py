"""Move an install onto the home's own copy of a bundled Python, which its commands then name."""

import sys
from collections.abc import Callable

from strongroom.installer.installed.runtimes import bundled_pythons
from strongroom.system.subprocesses import process


def on_a_lasting_python(home: str, install: Callable[[], int]) -> int:
    """Call `install` or, on a bundled Python from elsewhere, run this program again on a copy."""
    own = bundled_pythons.running()
    try:
        if own is None:
            return install()
        with bundled_pythons.in_use(home):
            kept = bundled_pythons.keep(home, own)
            return install() if kept == own else process.call([kept.executable, *sys.orig_argv[1:]])
    finally:
        bundled_pythons.remove_unused(home)
