"""`verify`: check an installed runtime, or a release, without installing or running anything."""

from pathlib import Path
from typing import TypedDict

from strongroom.installer import activation
from strongroom.installer.installed import last_check
from strongroom.installer.installed import state as states
from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.installed.state import State
from strongroom.installer.launch.home import App
from strongroom.installer.sources import finding
from strongroom.installer.sources.known.registry import source_at
from strongroom.locks import minisign
from strongroom.locks.lock import Lock
from strongroom.locks.minisign import PublicKey
from strongroom.release import output
from strongroom.release.site import history_audit
from strongroom.release.site.history_audit import AuditedVersion
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


class VerifiedCore(TypedDict):
    name: str
    version: str
    platform: str
    not_pinned: list[str]


class Verified(TypedDict):
    changed: bool
    verified: list[VerifiedCore]
    history: list[AuditedVersion]  # Empty for an installed app, and for a source with no index.
    warnings: list[str]


def verify_installed(app: App, key: PublicKey | None, reporter: Reporter) -> Verified:
    state = states.require(app)
    active = state.active
    if not state.installed and not tree_store.runtimes_of(app).names():
        raise app.not_installed()
    if key:
        require_installed_under(app, state, key)
    activation.prove_again(app, active, app.how_to_repair)
    reporter.passed("runtime", "every file has the digest and the mode in its receipt")
    return Verified(
        changed=False,
        verified=[describe_core(active.lock, active.signed_by)],
        history=[],
        warnings=[],
    )


def require_installed_under(app: App, state: State, key: PublicKey) -> None:
    """Refuse unless this key, or one that it has led to, signed the active version."""
    active = state.active
    seen = last_check.load(app, state)
    pinned = list(seen.metadata.keys) if seen and seen.metadata else []
    if state.publisher.key:
        pinned.append(minisign.public_key_of(state.publisher.key))
    if key not in pinned or active.signed_by not in [each.id for each in pinned]:
        raise StrongroomError(
            "signature_invalid",
            f"{app.name} was not installed under that key.",
            expected=f"key {key.id}",
            found=f"key {active.signed_by}" if active.signed_by else "no checked signature",
            hint="Install it again with --key.",
        )


def verify_source(
    address: str, archive: str | None, key: PublicKey | None, reporter: Reporter
) -> Verified:
    site = source_at(address)
    if site.is_local:
        output.require_no_secret_key(Path(site.address))
    opened = history_audit.open_site(site, key, reporter) if not finding.is_archive(site) else None
    latest = history_audit.audit_latest_files(site, opened, key, archive, reporter)
    cores = [describe_core(admitted.lock, admitted.signed_by) for admitted in latest.locks]
    if opened is None or archive:
        return Verified(changed=False, verified=cores, history=[], warnings=latest.warnings)
    history, gaps = history_audit.check_versions(site, opened.index, latest, reporter)
    warnings = opened.warnings + gaps
    reporter.warn_all(warnings)
    return Verified(
        changed=False, verified=cores, history=history, warnings=latest.warnings + warnings
    )


def describe_core(lock: Lock, signed_by: str | None) -> VerifiedCore:
    return VerifiedCore(
        name=lock.name,
        version=lock.version,
        platform=lock.platform,
        not_pinned=lock.not_pinned(signed_by),
    )
