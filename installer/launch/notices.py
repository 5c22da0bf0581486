"""Tell a user at a terminal of an update or a withdrawal. The launcher imports this module.

A check runs in the background, and leaves its result for a later launch to print, once.
"""

import os
import sys
import time

from strongroom.installer.launch.home import App
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, records
from strongroom.system.native import disk, programs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from strongroom.installer.launch.native_plan import NativePlan
    from strongroom.installer.launch.shapes import ActiveRelease

_FORMAT = 1
_DAY_SECONDS = 86_400
_SWITCHES = ("CI", "STRONGROOM_NO_UPDATE_CHECK")  # Each turns the checks off.


def tell(app: App, active: "ActiveRelease") -> bool:
    """Print what there is to say, and start a check if one is due. Return True after a write."""
    if not (os.isatty(1) and os.isatty(2)):
        return False
    version = active["version"]
    reason = _withdrawal(app, version)
    if reason is not None:
        _say(app, active, f"{app.name} {version} was withdrawn: {reason}")
    if not active["update_notice"] or any(map(os.environ.get, _SWITCHES)):
        return False
    notice = _read(app.notice)
    available, is_due = _available(notice, version), time.time() >= _next_check(notice)
    if not (available or is_due):
        return False
    try:
        # Where nothing can be written, every launch would check, so none does.
        _write(app, {"checked_at": int(time.time()) if is_due else notice["checked_at"]})
        if available and reason is None:
            _say(app, active, f"{app.name} {available} is available, and you have {version}.")
        if is_due:
            from strongroom.installer.launch import self_command

            check = [*self_command.strongroom_for(app, "update"), "--check", "--quiet"]
            programs.start_in_background(check, app.home)
    except (OSError, StrongroomError):
        pass
    return True


def add_conditions(native: "NativePlan", app: App, active: "ActiveRelease") -> None:
    """Have the native launcher come here whenever `tell` would have something to do."""
    if _withdrawal(app, active["version"]) is not None:
        native.require_no_terminal_from(0, ())
    elif active["update_notice"]:
        notice = _read(app.notice)
        moment = 0 if _available(notice, active["version"]) else _next_check(notice)
        native.require_no_terminal_from(moment, _SWITCHES)


def record_check(app: App, version: str, available: str | None) -> None:
    _write(app, {"checked_at": int(time.time()), "version": version, "available": available})


def _available(notice: "Any", version: str) -> str | None:
    is_news = notice.get("version") == version and notice.get("available")
    return str(notice["available"]) if is_news else None


def _next_check(notice: "Any") -> int:
    last = notice.get("checked_at")
    # A time in the future shows that the clock was wrong.
    return last + _DAY_SECONDS if isinstance(last, int) and 0 < last <= time.time() else 0


def _withdrawal(app: App, version: str) -> str | None:
    withdrawals = _read(app.last_check).get("withdrawals")
    reason = withdrawals.get(version) if isinstance(withdrawals, dict) else None
    return None if reason is None else str(reason)


def _say(app: App, active: "ActiveRelease", news: str) -> None:
    from strongroom.installer.launch import advice

    if active["self_command"] and active["command"]:
        update = f"{active['command']} {active['self_command']} update"
    else:
        update = advice.command(app.home, "update", app.name)
    line = f"{news} Run: {update}"
    print("".join(each if each.isprintable() else "?" for each in line), file=sys.stderr)


def _read(path: str) -> "Any":
    try:
        return records.read(path, _FORMAT) or {}
    except (OSError, StrongroomError):
        return {}  # No launch fails for this.


def _write(app: App, values: dict[str, object]) -> None:
    """Replace the record without a sync, which would delay the launch. A lost one does no harm."""
    temporary = f"{app.notice}.new"
    with open(files.open_unfollowed(temporary, create=True), "wb") as file:
        file.write(records.encode({"format": _FORMAT, **values}))
        file.truncate()
    disk.replace(temporary, app.notice)
