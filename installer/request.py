"""What an install is given beside its lock: the user's wishes, and the site's word."""

from collections.abc import Mapping
from typing import NamedTuple

from strongroom.installer.installed.last_check import LastCheck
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
    updating: str | None = None  # For `update`: the app that the lock must be for.
    version: str | None = None
    channel: str | None = None
    name: str | None = None  # This and the next two are for a release that has no locks.
    assets: Mapping[str, str] = {}
    commands: Mapping[str, str] = {}
    is_repair: bool = False  # A lock that was accepted once is fetched again, past the guards.
    is_by_name: bool = False  # For `install NAME`, whose source comes from the app's state.
    may_build: bool = True  # False for `update --all`.

    @property
    def names_source(self) -> bool:
        """Return True if the user named the source just now, and it is not a remembered one."""
        return not (self.updating or self.is_by_name or self.is_repair)

    @property
    def is_for_upstream(self) -> bool:
        return bool(self.name or self.assets or self.commands)


class Listing(NamedTuple):
    """What a site's index says about an offer."""

    index: Index  # type: ignore[assignment]
    check: LastCheck
    disowns_installed: bool = False  # A key that was given up signed it, and none lists it now.
    warnings: tuple[str, ...] = ()
    channel: str | None = None  # The one to follow from now on, if a script's version is in one.
