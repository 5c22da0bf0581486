"""Who controls a local source. A path that an app once came from may have changed hands since."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App
from strongroom.locks import urls
from strongroom.system.errors import StrongroomError
from strongroom.system.native import disk
from strongroom.system.shell.scripts import shell

_ROOT = "0"
_SHARED_BY_ALL = stat.S_ISVTX | stat.S_IWOTH  # As /tmp is.


def of(source: str) -> tuple[str, ...]:
    """List the other users who own a local source, or a link or folder on the way to it."""
    if urls.is_url(source):
        return ()
    owners = set()
    for path in (Path(source), Path(os.path.realpath(source))):
        # The top of a drive is left out. On Windows it belongs to a service.
        for part in map(str, (path, *path.parents[:-1])):
            with suppress(OSError):
                owners.add(disk.other_owner(part, disk.lstat(part)))
    return tuple(sorted(owner for owner in owners if owner and owner != _ROOT))


def require_unchanged(app: App, state: State) -> None:
    """Refuse the app's local source if someone new could have put a release there."""
    source = state.publisher.source
    if new := sorted(set(of(source)) - set(state.publisher.source_owners)):
        problem = f"{source} now belongs to user {new[0]}"
    elif os.path.isdir(source) and os.stat(source).st_mode & _SHARED_BY_ALL == _SHARED_BY_ALL:
        problem = f"Every user can put files into {source}"
    else:
        return
    raise StrongroomError(
        "publisher_changed",
        f"{problem}, so its {app.name} may not be genuine.",
        hint=f"If you trust what is there, run `strongroom install {shell.line(source)}`.",
    )
