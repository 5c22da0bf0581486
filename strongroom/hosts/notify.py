"""Tell the hosts of a change of version. An app that is no plugin pays nothing for this."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from strongroom.installer.installed import state as states
from strongroom.installer.launch.home import App
from strongroom.system.report import Reporter


class HostsTold(NamedTuple):
    statuses: Sequence[Mapping[str, Any]]
    warnings: list[str]


def tell_hosts(app: App, joining: Sequence[str] | None, reporter: Reporter) -> HostsTold:
    """Register with the `joining` hosts, or with each that is found if that is None."""
    is_plugin = states.require(app).active.lock.plugin is not None
    if is_plugin or os.path.lexists(app.hosts):
        from strongroom.hosts import registration

        statuses = registration.register(app, joining, reporter)
        told = HostsTold(statuses, [status["problem"] for status in statuses if status["problem"]])
    elif joining:
        told = HostsTold([], [f"{app.name} is no plugin, so --host does nothing."])
    else:
        told = HostsTold([], [])
    for warning in told.warnings:
        reporter.warn(warning)
    return told
