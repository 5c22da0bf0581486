"""What an install is given beside its lock: the user's options, and how the lock was chosen."""

from collections.abc import Mapping
from typing import NamedTuple

from strongroom.installer.installed import state as states
from strongroom.installer.installed.last_check import LastCheck
from strongroom.installer.installed.state import Following, Publisher, State
from strongroom.installer.launch.home import App
from strongroom.installer.selection import Reason
from strongroom.locks.index import Index
from strongroom.locks.minisign import PublicKey


class Options(NamedTuple):
    """What the user asked for, beside the source."""

    archive: str | None = None
    bin_dir: str | None = None
    key: PublicKey | None = None
    first_use_key: PublicKey | None = None
    allow_downgrade: bool = False
    replace_publisher: bool = False
    choices: Mapping[str, str] = {}
    updated: State | None = None  # For `update`: the app's state, as it was read before its lock.
    version: str | None = None
    channel: str | None = None
    name: str | None = None  # This and the next two are for a release that has no locks.
    assets: Mapping[str, str] = {}
    commands: Mapping[str, str] = {}
    data_paths: tuple[str, ...] = ()  # To add to those that the user has named.
    dropped_data_paths: tuple[str, ...] = ()
    takes_snapshot: bool = True
    is_repair: bool = False  # A lock that was accepted once is fetched again, past the guards.
    is_by_name: bool = False  # For `install NAME`, whose source comes from the app's state.
    may_build: bool = True  # False for `update --all`.
    may_hand_over: bool = False  # Whether a release's newer installer may do the work.
    is_plain_copy: bool = False  # For `--prefix`, which holds no version.

    @property
    def updating(self) -> str | None:
        """For `update`, the name of the app that the lock must be for."""
        return self.updated.active.lock.name if self.updated else None

    def state_of(self, app: App) -> State | None:
        """Return an app's state, for a caller that does not hold its lock."""
        return self.updated if app.name == self.updating else states.load(app)

    @property
    def names_source(self) -> bool:
        """Return True if the user named the source just now, and it is not a remembered one."""
        return not (self.updating or self.is_by_name or self.is_repair)

    @property
    def is_for_upstream(self) -> bool:
        return bool(self.name or self.assets or self.commands)


class Resolution(NamedTuple):
    """How the offered lock was chosen."""

    reason: Reason = Reason.NEWEST
    holds: bool = False  # Whether `update` must stay at this version from now on.
    channel: str | None = None  # The channel to follow from now on. It ends any hold.
    site_index: Index | None = None  # This and `check` are only for a site with an index.
    check: LastCheck | None = None
    warnings: tuple[str, ...] = ()
    publisher: Publisher | None = None  # This and the next are as a backup records them.
    following: Following | None = None
