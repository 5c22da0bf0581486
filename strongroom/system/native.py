"""Picks the modules for this OS from `posix/` or `windows/`. Both offer the same names."""

import sys

if sys.platform == "win32":
    from strongroom.system.windows import disk, locking, programs
else:
    from strongroom.system.posix import disk, locking, programs

__all__ = ["disk", "locking", "programs"]
