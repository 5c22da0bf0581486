"""An app as one home follows it: the inputs for a selection, and the choice that results."""

import time
from typing import NamedTuple

from strongroom.installer.installed import last_check
from strongroom.installer.installed.last_check import LastCheck
from strongroom.installer.installed.state import Following, State
from strongroom.installer.launch import advice
from strongroom.installer.launch.home import App
from strongroom.installer.request import Options, Resolution
from strongroom.installer.resolve.site import SiteIndex
from strongroom.installer.selection import Constraint, Current, Reason
from strongroom.installer.sources.source import Offer
from strongroom.locks.index import Index
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests


class Subscriber(NamedTuple):
    """An app as this home knows it, and the user's options."""

    app: App
    old: State | None
    seen: LastCheck | None  # What its site said last time.
    options: Options

    @classmethod
    def of(cls, app: App, options: Options) -> "Subscriber":
        old = options.state_of(app)
        return cls(app, old, last_check.load(app, old), options)

    @property
    def installed(self) -> State | None:
        return self.old if self.old and self.old.installed else None

    @property
    def constraint(self) -> Constraint:
        options, following = self.options, self.old.following if self.old else Following()
        return Constraint(
            version=options.version or (None if options.channel else following.held),
            channel=options.channel or following.channel,
            allow_downgrade=options.allow_downgrade,
        )

    def current(self, site: SiteIndex | None = None) -> Current | None:
        """Describe the active version. After an uninstall it still counts, for the guards."""
        if self.old is None:
            return None
        version = self.old.active.lock.version
        return Current(
            version,
            is_withdrawn=site is not None and version in self.withdrawals(site.index),
            is_disowned=site is not None and _is_disowned(self.old, site),
            rolled_back_from=self.old.following.rolled_back_from if self.old.installed else (),
        )

    def withdrawals(self, index: Index) -> dict[str, str]:
        """Return the index's withdrawals, with those that this home has seen before."""
        seen = self.seen.withdrawals if self.seen and not self.options.replace_publisher else {}
        return {**seen, **index.withdrawals}

    def resolution(
        self, reason: Reason, site: SiteIndex | None = None, channel: str | None = None
    ) -> Resolution:
        """Record how a release was chosen. `channel` counts only if the user named none."""
        resolution = Resolution(
            reason, self.options.version is not None, self.options.channel or channel
        )
        if site is None:
            return resolution
        newest = site.select(
            Constraint(channel=resolution.channel or self.constraint.channel)
        ).release
        check = LastCheck(
            at=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
            site=site.source,
            newest=newest.version if newest else None,
            withdrawals=site.index.withdrawals,
            metadata=site.metadata,
        )
        return resolution._replace(site_index=site.index, check=check)

    def passing_over(self, version: str, resolution: Resolution) -> tuple[Offer, Resolution]:
        """Offer the installed lock in place of a version that the user rolled back from."""
        assert self.old
        passed_over = f"You rolled back from {version}, so it is passed over."
        take_it = advice.command(self.app.home, "update", self.app.name, "--version", version)
        kept = self.old.offer_of(self.old.active)
        if kept is None:
            hint = f"To take it, run: {take_it}"
            raise StrongroomError("downgrade_refused", passed_over, hint=hint)
        warning = f"{passed_over} To take it anyway, run: {take_it}"
        return kept, resolution._replace(warnings=(warning, *resolution.warnings))


def _is_disowned(old: State, site: SiteIndex) -> bool:
    """Return True if a retired key signed the active release, and the index does not list it."""
    retired = [key.id for key in site.metadata.keys[:-1]] if site.metadata else []
    kept = old.active.kept_lock
    if kept is None or old.active.signed_by not in retired:
        return False
    return digests.sha256_of([kept.text.encode()]) not in site.index.lock_digests
