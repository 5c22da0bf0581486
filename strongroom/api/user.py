"""The public functions for users."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from strongroom.api.advice import advising, for_install
from strongroom.api.arguments import READ_ONLY, PathLike, as_text, as_texts, public_key
from strongroom.installer.launch.home import resolve_home
from strongroom.system import preloading
from strongroom.system.errors import APP_UNTOUCHED, STORE_UNTOUCHED, ErrorContext, StrongroomError
from strongroom.system.report import Reporter

if TYPE_CHECKING:
    from strongroom.installer.launch.home import App
    from strongroom.lifecycle.all_apps import ForAll
    from strongroom.lifecycle.data.prune import Pruned
    from strongroom.lifecycle.data.reset import Reset
    from strongroom.lifecycle.doctor import Diagnosis
    from strongroom.lifecycle.install import Installed
    from strongroom.lifecycle.sbom import Sbom
    from strongroom.lifecycle.status import Status
    from strongroom.lifecycle.toolkit.self_uninstall import SelfUninstalled
    from strongroom.lifecycle.uninstall import Uninstalled
    from strongroom.lifecycle.updates.rollback import RolledBack
    from strongroom.lifecycle.updates.update import Checked
    from strongroom.lifecycle.verify import Verified


def install(
    source: PathLike,
    *,
    archive: PathLike | None = None,
    lock: PathLike | None = None,
    bin_dir: PathLike | None = None,
    prefix: PathLike | None = None,
    key: PathLike | None = None,
    first_use_key: PathLike | None = None,
    binary: PathLike | None = None,
    host: str | Sequence[str] | None = None,
    options: Mapping[str, str] | None = None,
    version: str | None = None,
    channel: str | None = None,
    name: str | None = None,
    assets: Mapping[str, str] | None = None,
    commands: Mapping[str, str] | None = None,
    allow_downgrade: bool = False,
    replace_publisher: bool = False,
    data_paths: Sequence[PathLike] = (),
    drop_data_paths: Sequence[PathLike] = (),
    snapshot: bool = True,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> Installed:
    """Install a lock, the right one in a folder or at a URL, a recipe's build, or any release.

    A host's failure is in the result's `hosts`, and is not raised: the app is installed.
    """
    from strongroom.installer.request import Options
    from strongroom.lifecycle import finding

    hosts = _hosts(host)
    settings = Options(
        archive=as_text(archive),
        bin_dir=as_text(bin_dir),
        first_use_key=public_key(first_use_key),
        key=public_key(key),
        allow_downgrade=allow_downgrade,
        replace_publisher=replace_publisher,
        choices=options or {},
        version=version,
        channel=channel,
        name=name,
        assets=assets or {},
        data_paths=as_texts(data_paths),
        dropped_data_paths=as_texts(drop_data_paths),
        takes_snapshot=snapshot,
        commands=commands or {},
    )
    with advising(for_install), ErrorContext(APP_UNTOUCHED):
        if prefix is not None:
            from strongroom.lifecycle import plain_copy

            return plain_copy.install(
                _prefix(prefix, home),
                os.fspath(source),
                settings,
                as_text(lock),
                as_text(binary),
                reporter or Reporter(),
                dry_run=dry_run,
            )
        preloading.during_next_wait("tomli", "strongroom.lifecycle.install")
        found = finding.find(
            resolve_home(as_text(home)), os.fspath(source), settings, as_text(lock)
        )
        from strongroom.lifecycle import install

        request = found._replace(hosts=hosts, binary=as_text(binary))
        return install.install(request, reporter or Reporter(), dry_run=dry_run)


def status(name: str, *, home: PathLike | None = None) -> Status:
    """Describe one app."""
    from strongroom.lifecycle import status

    with ErrorContext(READ_ONLY):
        return status.status(_app(name, home))


def verify(
    name_or_source: PathLike,
    *,
    archive: PathLike | None = None,
    key: PathLike | None = None,
    prefix: PathLike | None = None,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> Verified:
    """Hash an installed app's runtime, or audit a release without installing or running it."""
    from strongroom.lifecycle import verify

    target = os.fspath(name_or_source)
    reporter = reporter or Reporter()
    with ErrorContext(READ_ONLY):
        if prefix is not None:
            from strongroom.lifecycle import plain_copy

            return plain_copy.verify(_prefix(prefix, home), target, public_key(key), reporter)
        if _names_an_app(target, home):
            return verify.verify_installed(_app(target, home), public_key(key), reporter)
        return verify.verify_source(target, as_text(archive), public_key(key), reporter)


def sbom_of(name: str, *, home: PathLike | None = None) -> Sbom:
    """Return an installed app's SBOM."""
    from strongroom.lifecycle import sbom

    with ErrorContext(READ_ONLY):
        return sbom.sbom_of(_app(name, home))


def doctor(
    name: str | None = None,
    *,
    fix: bool = False,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> Diagnosis:
    """Gather the findings for one app or all. Problems are in the result, and are not raised.

    With `fix`, first fix what needs no download and touches no data.
    """
    from strongroom.lifecycle import doctor

    folder = resolve_home(as_text(home))
    with ErrorContext(STORE_UNTOUCHED if fix else READ_ONLY):
        app = _app(name, home) if name else None
        if not fix:
            return doctor.diagnose(folder, app)
        return doctor.fix(folder, app, reporter or Reporter(), dry_run=dry_run)


def update(
    name: str,
    *,
    key: PathLike | None = None,
    options: Mapping[str, str] | None = None,
    version: str | None = None,
    channel: str | None = None,
    assets: Mapping[str, str] | None = None,
    commands: Mapping[str, str] | None = None,
    allow_downgrade: bool = False,
    replace_publisher: bool = False,
    data_paths: Sequence[PathLike] = (),
    drop_data_paths: Sequence[PathLike] = (),
    snapshot: bool = True,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> Installed:
    """Install what the lock's `updates` address, or else the app's source, now offers."""
    from strongroom.installer.request import Options
    from strongroom.lifecycle.updates import update

    settings = Options(
        key=public_key(key),
        allow_downgrade=allow_downgrade,
        replace_publisher=replace_publisher,
        choices=options or {},
        version=version,
        channel=channel,
        assets=assets or {},
        data_paths=as_texts(data_paths),
        dropped_data_paths=as_texts(drop_data_paths),
        takes_snapshot=snapshot,
        commands=commands or {},
    )
    with advising(for_install), ErrorContext(APP_UNTOUCHED):
        return update.update(_app(name, home), settings, reporter or Reporter(), dry_run=dry_run)


def check_update(
    name: str,
    *,
    key: PathLike | None = None,
    options: Mapping[str, str] | None = None,
    version: str | None = None,
    channel: str | None = None,
    assets: Mapping[str, str] | None = None,
    commands: Mapping[str, str] | None = None,
    allow_downgrade: bool = False,
    replace_publisher: bool = False,
    home: PathLike | None = None,
) -> Checked:
    """Say whether `update`, with the same arguments, would install anything."""
    from strongroom.installer.request import Options
    from strongroom.lifecycle.updates import update

    settings = Options(
        key=public_key(key),
        allow_downgrade=allow_downgrade,
        replace_publisher=replace_publisher,
        choices=options or {},
        version=version,
        channel=channel,
        assets=assets or {},
        commands=commands or {},
    )
    with ErrorContext(READ_ONLY):
        return update.check(_app(name, home), settings)


def update_all(
    *,
    check: bool = False,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> ForAll:
    """Update or check every app. An app's failure is in the result, and is not raised."""
    from strongroom.lifecycle.updates import update_all

    with ErrorContext(READ_ONLY):
        folder = resolve_home(as_text(home))
        if check:
            return update_all.check_all(folder)
        return update_all.update_all(folder, reporter or Reporter(), dry_run=dry_run)


def rollback(
    name: str,
    *,
    repair: bool = False,
    allow_withdrawn: bool = False,
    with_data: bool = False,
    snapshot: bool = True,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> RolledBack:
    """Make the previous version the active one, and the active one the previous."""
    from strongroom.lifecycle.updates import rollback

    with advising(for_install), ErrorContext(APP_UNTOUCHED):
        options = rollback.Rollback(repair, allow_withdrawn, with_data, snapshot, dry_run)
        return rollback.rollback(_app(name, home), options, reporter or Reporter())


def reset(
    name: str,
    *,
    confirm: str | None = None,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> Reset:
    """Start with an empty store, and keep the old one. The token is `RESET-NAME`."""
    from strongroom.lifecycle.data import reset

    with ErrorContext(STORE_UNTOUCHED):
        return reset.reset(_app(name, home), confirm, reporter or Reporter(), dry_run=dry_run)


def prune(
    name: str,
    *,
    confirm: str | None = None,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> Pruned:
    """Delete the recovery copies. The token is `DELETE-NAME`."""
    from strongroom.lifecycle.data import prune

    with ErrorContext(READ_ONLY):
        return prune.prune(_app(name, home), confirm, reporter or Reporter(), dry_run=dry_run)


def uninstall(
    name: str,
    *,
    remove_marketplace: bool = False,
    purge_data: bool = False,
    purge_runtime: bool = False,
    confirm: str | None = None,
    prefix: PathLike | None = None,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> Uninstalled:
    """Remove the app. Either purge needs the token `DELETE-NAME`."""
    from strongroom.lifecycle import uninstall

    with ErrorContext(READ_ONLY):
        options = uninstall.Removal(purge_data, purge_runtime, remove_marketplace, confirm)
        reporter = reporter or Reporter()
        if prefix is None:
            return uninstall.uninstall(_app(name, home), options, reporter, dry_run=dry_run)
        if any(options):
            message = "A plain copy has no store, and no earlier version to purge."
            raise StrongroomError("usage", message, hint="Give only its name and --prefix.")
        from strongroom.lifecycle import plain_copy

        return plain_copy.uninstall(_prefix(prefix, home), name, reporter, dry_run=dry_run)


def self_uninstall(
    *, dry_run: bool = False, home: PathLike | None = None, reporter: Reporter | None = None
) -> SelfUninstalled:
    """Remove the home's toolkit and its entry for PATH. Installed apps are a reason to refuse."""
    from strongroom.lifecycle.toolkit import self_uninstall

    with ErrorContext(READ_ONLY):
        folder = resolve_home(as_text(home))
        return self_uninstall.uninstall(folder, reporter or Reporter(), dry_run=dry_run)


def _prefix(prefix: PathLike, home: PathLike | None) -> str:
    from strongroom.lifecycle import plain_copy

    return plain_copy.folder_of(os.fspath(prefix), resolve_home(as_text(home)))


def _app(name: str, home: PathLike | None) -> App:
    from strongroom.installer.installed.state import named_app

    return named_app(resolve_home(as_text(home)), name)


def _names_an_app(target: str, home: PathLike | None) -> bool:
    """Return True if the target means an app. An installed app wins over a file of its name."""
    from strongroom.locks.sections import NAME

    if not NAME.fits(target):
        return False
    return os.path.lexists(_app(target, home).state) or not os.path.exists(target)


def _hosts(chosen: str | Sequence[str] | None) -> tuple[str, ...] | None:
    if chosen is None:
        return None
    names = (chosen,) if isinstance(chosen, str) else tuple(dict.fromkeys(chosen))
    if names == ("none",):
        return ()
    from strongroom.hosts.known.registry import HOSTS

    if not set(names) <= set(HOSTS):
        raise StrongroomError(
            "usage",
            "--host is not valid.",
            expected=f"any of {', '.join(HOSTS)}, or none alone",
            found=", ".join(names),
            hint="Correct it.",
        )
    return names
