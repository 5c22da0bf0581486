"""What a new version may not do unasked: go back, change hands, or meet data it cannot read."""

import os

from strongroom.installer import pinning
from strongroom.installer.chain.admission import AdmittedLock
from strongroom.installer.data import snapshots
from strongroom.installer.installed import last_check, recovery
from strongroom.installer.installed import state as states
from strongroom.installer.installed.state import State
from strongroom.installer.launch import store
from strongroom.installer.launch.home import App
from strongroom.installer.request import Options, Resolution
from strongroom.installer.selection import Reason
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.trust.pins import Pin
from strongroom.locks import upstream, versions
from strongroom.locks.lock import Lock
from strongroom.system.errors import StrongroomError
from strongroom.system.shell.scripts import shell


def apply(
    app: App,
    old: State | None,
    held: Pin | None,
    admitted: AdmittedLock,
    options: Options,
    resolution: Resolution,
) -> None:
    if options.updating and not (old and old.installed):
        raise app.not_installed()
    lock = admitted.lock
    # An older copy of a site does not take back what this home has heard since.
    seen = None if options.replace_publisher and resolution.check else last_check.load(app, old)
    withdrawals = {
        **(seen.withdrawals if seen else {}),
        **(resolution.check.withdrawals if resolution.check else {}),
    }
    is_there = old is not None and old.installed and old.active.lock.version == lock.version
    is_exempt = is_there or options.is_repair or admitted.offer.is_built_here
    if lock.version in withdrawals and not is_exempt:
        hint = "Install from its site, with no --version, to get the newest that is left."
        raise withdrawn(lock.name, lock.version, withdrawals[lock.version], hint)
    # After an uninstall, the guards still protect any data and any pinned key.
    is_guarded = old and (old.installed or old.publisher.key or os.path.isdir(app.store.folder))
    if old and is_guarded and not options.is_repair:
        if not options.replace_publisher:
            require_same_publisher(old, held, admitted)
        if not (options.allow_downgrade or _may_step_back(old, admitted, resolution.reason)):
            require_no_downgrade(old.active.lock, lock)
    require_readable_store(app, admitted.lock)


def _may_step_back(old: State, admitted: AdmittedLock, reason: Reason) -> bool:
    """Return True if a lower version, or other bytes under the same one, need no flag."""
    if admitted.offer.is_built_here or reason is Reason.LEAVES_DISOWNED:
        return True
    if admitted.lock.version == old.active.lock.version:
        # Pinning another file of the same release has a guard of its own.
        return (
            bool(admitted.offer.provenance and old.active.provenance) and not admitted.offer.is_kept
        )
    return reason.allows_downgrade


def require_may_build(app: App, version: str, options: Options) -> None:
    """Refuse a recipe before its build runs, if what it builds would be refused."""
    old = options.state_of(app)
    keys = pinning.keys_for(old, last_check.load(app, old), options.names_source, options)
    if None not in keys.acceptable():
        if old and keys.held and keys.held.is_first_use and not options.key:
            hint = f"To build it, run `strongroom install {shell.line(old.publisher.source)}`."
        else:
            hint = "Install a release that this key has signed, or build it in another --home."
        message = f"A key is pinned for {app.name}, and a build of a recipe is not signed."
        raise StrongroomError("signature_invalid", message, hint=hint)
    if old is None or options.names_source or options.allow_downgrade:
        return
    if versions.is_surely_lower(version, installed := old.active.lock.version):
        raise _downgrade(app.name, version, installed, f"is lower than the installed {installed}")


def require_same_app(wanted: str | None, offered: str) -> None:
    if wanted not in (None, offered):
        raise StrongroomError(
            "publisher_changed",
            f"The place that {wanted} is updated from now offers another app.",
            expected=wanted,
            found=offered,
            hint="Ask the publisher where the updates are, and install from there.",
        )


def require_same_publisher(state: State, held: Pin | None, admitted: AdmittedLock) -> None:
    old, new = state.active.lock, admitted.lock
    known = state.publisher
    origin = admitted.offer.location.origin
    # The installed lock speaks for its publisher, so the place that it names is theirs too.
    updates_origin = source_at(old.updates).origin if old.updates else None
    if known.origin and origin and origin not in (known.origin, updates_origin):
        raise publisher_changed(new.name, "comes from another place", known.origin, origin)
    if held and not held.is_first_use and admitted.key and admitted.key != held.key:
        raise publisher_changed(new.name, "has another key", held.key.text, admitted.key.text)
    if was := state.active.provenance:
        # Many repositories share one Gitea, so its origin does not tell them apart.
        now = admitted.offer.provenance
        source = now.upstream.source if now else admitted.offer.source
        if origin and source.lower() != was.upstream.source.lower():
            raise publisher_changed(
                new.name, "comes from another place", was.upstream.source, source
            )
        upstream.require_provenance_kept(new.name, was.by, now.by if now else ())
    require_same_checks(old, new)


def require_same_checks(old: Lock, new: Lock) -> None:
    """Refuse a lock that drops the profile or a kind of evidence."""
    if old.profile and not new.profile:
        raise publisher_changed(new.name, "drops a check", "a build profile", "none")
    if dropped := {item.kind for item in old.evidence} - {item.kind for item in new.evidence}:
        raise publisher_changed(new.name, "drops evidence", ", ".join(sorted(dropped)), "none")


def publisher_changed(name: str, how: str, expected: str, found: str) -> StrongroomError:
    return StrongroomError(
        "publisher_changed",
        f"This lock of {name} {how}, compared with the installed one.",
        expected=expected,
        found=found,
        hint="If you trust it with this app's data, add --replace-publisher.",
    )


def withdrawn(name: str, version: str, reason: str, hint: str) -> StrongroomError:
    message = f"Its publisher has withdrawn {name} {version}: {reason}"
    return StrongroomError("withdrawn", message, hint=hint)


def require_no_downgrade(old: Lock, new: Lock) -> None:
    if problem := _downgrade_in(old, new):
        raise _downgrade(new.name, new.version, old.version, problem)


def _downgrade(name: str, version: str, installed: str, problem: str) -> StrongroomError:
    return StrongroomError(
        "downgrade_refused",
        f"{name} {version} {problem}.",
        expected=f"a version above {installed}",
        found=version,
        hint="If that is what you want, add --allow-downgrade.",
    )


def _downgrade_in(old: Lock, new: Lock) -> str | None:
    """Say how the new lock is a step back, as the end of a sentence. None if it is not."""
    try:
        if versions.is_lower(old.version, new.version):
            return None
        if versions.is_lower(new.version, old.version):
            return f"is lower than the installed {old.version}"
    except versions.Unordered:
        return f"cannot be ordered against the installed {old.version}"
    if new.archive.sha256 != old.archive.sha256:
        return "is installed already, from an archive with another SHA-256"
    return None


def require_readable_store(app: App, lock: Lock) -> None:
    marked = store.marked_format(app.store)
    readable = lock.data.readable_formats
    if marked is None or marked in readable:
        return
    message = f"{lock.name} {lock.version} cannot read the store."
    suitable = [copy for copy in recovery.copies(app) if copy["store_format"] in readable]
    reset = f"`strongroom reset {app.name} --confirm RESET-{app.name.upper()}`"
    state = states.load(app)
    if (
        state
        and state.previous
        and state.previous.lock == lock
        and snapshots.left_by(app, state.previous)
    ):
        hint = (
            f"To go back with the data as it was, run `strongroom rollback {app.name} "
            "--with-data`. That keeps the present data aside."
        )
    elif suitable:
        path = suitable[-1]["path"]
        message += f" The recovery copy {path} would suit it."
        restore = f"`strongroom restore {app.name} --backup {shell.line(path)}`"
        if state and suitable[-1]["store_format"] in state.active.lock.data.readable_formats:
            hint = f"To get the earlier data back, run {restore}, then this command again."
        else:
            # A restore brings back only what the active version can read.
            hint = (
                f"To get the earlier data back, run {reset}, which keeps the present data "
                f"aside, then this command again, then {restore}."
            )
    else:
        hint = (
            f"Install a version that reads format {marked}, or restore a backup that suits this "
            f"one. To start afresh and keep the data aside, run {reset}, then this command again."
        )
    raise StrongroomError(
        "store_format",
        message,
        expected=f"a store in format {' or '.join(map(str, readable))}",
        found=f"format {marked}",
        hint=hint,
    )
