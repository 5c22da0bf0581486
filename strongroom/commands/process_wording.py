"""How the commands say what they stop, and what goes on running an earlier version."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from strongroom.lifecycle.data.backup import BackedUp
    from strongroom.lifecycle.install import Installed
    from strongroom.lifecycle.updates.rollback import RolledBack


def describe_stopped(result: Installed | RolledBack | BackedUp) -> list[str]:
    if not result["stopped"]:
        return []
    what = f"{result['name']}: {', '.join(result['stopped'])}"
    if result["dry_run"]:
        return [f"This would stop {what}, and not start it again."]
    return [f"This stopped {what}. Start it again if you need it."]


def describe_outdated(result: Installed | RolledBack) -> list[str]:
    verb = "would go on running" if result["dry_run"] else "is still running"
    return [
        f"{result['name']} {each['version']} {verb}: {', '.join(each['processes'])}. "
        f"Restart it to use {result['version']}."
        for each in result["running"]
        if not each["is_active"]
    ]
