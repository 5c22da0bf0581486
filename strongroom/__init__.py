"""Strongroom ships a program to people's machines, and keeps custody of it and of its data.

The names in `__all__` are the public API. Everything in the submodules may change.
"""

import os

__version__ = "0.3.0"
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

# In a clone, `installer/` and four more layers lie beside this package. A wheel has them inside.
_CLONE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
if os.path.isfile(os.path.join(_CLONE, "locks", "lock.py")):
    __path__.append(_CLONE)
elif hasattr(__spec__.loader, "archive"):  # This is the embedded installer.
    from strongroom.system import zip_imports

    zip_imports.speed_up(__spec__.loader.archive)  # type: ignore[union-attr]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from strongroom.api import (
        Reporter,
        StrongroomError,
        Tools,
        backup,
        backup_all,
        build_release,
        check_update,
        doctor,
        init,
        install,
        keygen,
        list_backups,
        lock,
        pack,
        prune,
        publish,
        renew,
        reset,
        restore,
        restore_all,
        rollback,
        rotate,
        run_schedule,
        sbom_of,
        schedule,
        self_uninstall,
        status,
        uninstall,
        unschedule,
        update,
        update_all,
        verify,
        withdraw,
    )
else:

    def __getattr__(name: str) -> object:
        # On first use, so that `strongroom run` does not pay for it.
        if name not in __all__:
            raise AttributeError(f"module 'strongroom' has no attribute {name!r}")
        import strongroom.api

        return getattr(strongroom.api, name)
