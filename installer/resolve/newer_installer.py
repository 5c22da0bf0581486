"""Notice that a release comes with a newer installer than the embedded one that is running."""

import strongroom
from strongroom.installer.installed import toolkit
from strongroom.installer.resolve.site import SiteIndex
from strongroom.installer.resolve.subscriber import Subscriber
from strongroom.installer.selection import Reason
from strongroom.installer.sources import history
from strongroom.locks import index as indexes
from strongroom.locks import versions


class NewerInstaller(Exception):
    """The update is for the release's own installer to make. Nothing has been changed yet."""

    def __init__(
        self, subscriber: Subscriber, site: SiteIndex, version: str, platform: str
    ) -> None:
        entry = site.entry_of(version)
        assert entry.installer
        self.app = subscriber.app
        self.version = version  # Of the app.
        self.resolution = subscriber.resolution(Reason.NEWEST, site)
        self.pin = entry.installer
        name = site.index.file_name(entry, indexes.INSTALLER)
        self.places = history.places_of(site.site, entry, name)
        self.pythons = history.pythons_of(site.site, entry, platform)


def is_newer(installer_version: str) -> bool:
    """Return True if an installer of this version is to be used in place of the running one."""
    return toolkit.is_embedded() and versions.is_surely_lower(
        strongroom.__version__, installer_version
    )


def raise_if_due(subscriber: Subscriber, site: SiteIndex, version: str, platform: str) -> None:
    """Raise NewerInstaller, but only for an index that the app's pinned key stands behind."""
    state, offered = subscriber.installed, site.entry_of(version).installer
    if not (subscriber.options.may_hand_over and state and offered and site.metadata):
        return
    is_pinned = state.publisher.key in [key.text for key in site.metadata.keys]
    is_due = version != state.active.lock.version and version not in site.index.withdrawals
    if is_pinned and is_due and is_newer(offered.version):
        raise NewerInstaller(subscriber, site, version, platform)
