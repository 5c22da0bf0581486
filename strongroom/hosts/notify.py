"""Tell the hosts of a change of version. An app that is no plugin pays nothing for this."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from strongroom.installer.launch.home import App
from strongroom.locks.lock import Lock
from strongroom.system.report import Reporter

if TYPE_CHECKING:
    from strongroom.hosts.status import HostStatus


class HostsTold(NamedTuple):
    statuses: "list[HostStatus]"
    warnings: list[str]


def tell_hosts(
    app: App, active: Lock, joining: Sequence[str] | None, reporter: Reporter
) -> HostsTold:
    """Register with the `joining` hosts, or with each that is found if that is None."""
    if active.plugin or os.path.lexists(app.hosts):
        from strongroom.hosts import registration

        statuses = registration.register(app, joining, reporter)
        told = HostsTold(statuses, [status["problem"] for status in statuses if status["problem"]])
    elif joining:
        told = HostsTold([], [f"{app.name} is not a plugin, so --host does nothing."])
    else:
        told = HostsTold([], [])
    reporter.warn_all(told.warnings)
    return told
