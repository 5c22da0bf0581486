"""The user's PATH for new shells. `posix/` and `windows/` offer the same names."""

import sys

if sys.platform == "win32":
    from strongroom.system.windows.user_path import add, places, remove
else:
    from strongroom.system.posix.user_path import add, places, remove

__all__ = ["add", "places", "remove"]
