"""The public functions for the scheduled job."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING

import strongroom
from strongroom.api.arguments import PathLike, as_text
from strongroom.api.backups import require_count
from strongroom.installer.launch.home import resolve_home
from strongroom.system.errors import ErrorContext
from strongroom.system.report import Reporter

if TYPE_CHECKING:
    from strongroom.lifecycle.scheduling.running import Ran
    from strongroom.lifecycle.scheduling.setting import Scheduled

_UNTOUCHED = "No app and no data was changed."


def schedule(
    *,
    backup: PathLike | None = None,
    keep: int | None = None,
    update: bool = False,
    every: timedelta = timedelta(days=1),
    passphrase: str | None = None,
    passphrase_file: PathLike | None = None,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> Scheduled:
    """Have the user's scheduler back all apps up into the repository `backup`, and update them."""
    from strongroom.lifecycle.scheduling import setting

    require_count(keep)
    wanted = setting.Wanted(
        as_text(backup), keep, update, every, passphrase, as_text(passphrase_file)
    )
    with ErrorContext(_UNTOUCHED):
        return setting.add(
            resolve_home(as_text(home)),
            wanted,
            strongroom.__version__,
            reporter or Reporter(),
            dry_run=dry_run,
        )


def unschedule(*, dry_run: bool = False, home: PathLike | None = None) -> Scheduled:
    """Remove the scheduled job and its settings. The backups stay."""
    from strongroom.lifecycle.scheduling import setting

    with ErrorContext(_UNTOUCHED):
        return setting.remove(resolve_home(as_text(home)), dry_run=dry_run)


def run_schedule(
    *, if_due: bool = False, home: PathLike | None = None, reporter: Reporter | None = None
) -> Ran:
    """Run the scheduled job. Its failures are in the result, and are not raised."""
    from strongroom.lifecycle.scheduling import running

    with ErrorContext(_UNTOUCHED):
        return running.run(resolve_home(as_text(home)), reporter or Reporter(), only_if_due=if_due)
