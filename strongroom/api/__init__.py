"""The public functions. Each returns what its command prints with `--json`, less `ok`.

Each raises StrongroomError, and imports what it needs when it is called.
"""

from strongroom.api.backups import backup, backup_all, list_backups, restore, restore_all
from strongroom.api.publisher import (
    build_release,
    init,
    keygen,
    lock,
    pack,
    publish,
    renew,
    rotate,
    withdraw,
)
from strongroom.api.scheduling import run_schedule, schedule, unschedule
from strongroom.api.tools import Tools
from strongroom.api.user import (
    check_update,
    doctor,
    install,
    prune,
    reset,
    rollback,
    sbom_of,
    self_uninstall,
    status,
    uninstall,
    update,
    update_all,
    verify,
)
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter

__all__ = [
    "Reporter",
    "StrongroomError",
    "Tools",
    "backup",
    "backup_all",
    "build_release",
    "check_update",
    "doctor",
    "init",
    "install",
    "keygen",
    "list_backups",
    "lock",
    "pack",
    "prune",
    "publish",
    "renew",
    "reset",
    "restore",
    "restore_all",
    "rollback",
    "rotate",
    "run_schedule",
    "sbom_of",
    "schedule",
    "self_uninstall",
    "status",
    "uninstall",
    "unschedule",
    "update",
    "update_all",
    "verify",
    "withdraw",
]
