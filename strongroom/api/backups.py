"""The public functions for backups. A repository takes `passphrase`, or else restic's variables."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, TypedDict

from strongroom.api.arguments import READ_ONLY, PathLike, as_text
from strongroom.installer.launch.home import App, resolve_home
from strongroom.system.errors import STORE_UNTOUCHED, ErrorContext, StrongroomError
from strongroom.system.report import Reporter

if TYPE_CHECKING:
    from strongroom.lifecycle.all_apps import ForAll
    from strongroom.lifecycle.backups.origins import Origin
    from strongroom.lifecycle.backups.restic import RepositoryBackup
    from strongroom.lifecycle.data.backup import BackedUp, ToFile, ToRepository
    from strongroom.lifecycle.data.restore import Restored


class Backups(TypedDict):
    repository: str
    backups: list[RepositoryBackup]  # Oldest first.


def backup(
    name: str,
    *,
    destination: PathLike | None = None,
    repository: PathLike | None = None,
    keep: int | None = None,
    passphrase: str | None = None,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> BackedUp:
    """Save the data in a repository, or in a new file. A passphrase encrypts the file."""
    from strongroom.installer.installed.state import named_app
    from strongroom.lifecycle.data import backup

    with ErrorContext(STORE_UNTOUCHED):
        app = named_app(resolve_home(as_text(home)), name)
        target = _target(app.home, destination, repository, keep, passphrase)
        return backup.backup(app, target, reporter or Reporter(), dry_run=dry_run)


def backup_all(
    *,
    destination: PathLike | None = None,
    repository: PathLike | None = None,
    keep: int | None = None,
    passphrase: str | None = None,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> ForAll:
    """Back up every app, into a repository or a folder. An app's failure is in the result."""
    from strongroom.lifecycle import all_apps
    from strongroom.lifecycle.data import backup

    with ErrorContext(STORE_UNTOUCHED):
        folder = resolve_home(as_text(home))
        target = _target(folder, destination, repository, keep, passphrase)
        apps = all_apps.installed(folder)
        return backup.backup_all(apps, target, reporter or Reporter(), dry_run=dry_run)


def list_backups(
    repository: PathLike,
    *,
    name: str | None = None,
    passphrase: str | None = None,
    home: PathLike | None = None,
) -> Backups:
    """List what a repository holds, of one app or of all."""
    from strongroom.lifecycle.backups.restic import Repository

    with ErrorContext(READ_ONLY):
        opened = Repository(resolve_home(as_text(home)), os.fspath(repository), passphrase)
        listed = [each for each in opened.backups() if name in (None, each["name"])]
        return Backups(repository=opened.shown, backups=listed)


def restore(
    name: str,
    *,
    backup: PathLike | None = None,
    repository: PathLike | None = None,
    snapshot: str | None = None,
    install: bool = False,
    passphrase: str | None = None,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> Restored:
    """Replace the data by a backup or a recovery copy, and keep what it replaces."""
    from strongroom.installer.installed.state import named_app
    from strongroom.lifecycle.backups import origins
    from strongroom.lifecycle.backups.restic import Repository
    from strongroom.lifecycle.data import restore

    with ErrorContext(STORE_UNTOUCHED):
        app = named_app(resolve_home(as_text(home)), name)
        place = _one_of("--backup", backup, repository, "--snapshot" if snapshot else None)
        if repository is None:
            origin = origins.at(app, place, passphrase)
        else:
            opened = Repository(app.home, place, passphrase)
            origin = origins.InRepository(opened, opened.backups(), name, snapshot)
        reporter = reporter or Reporter()
        return restore.restore(app, origin, reporter, installs=install, dry_run=dry_run)


def restore_all(
    *,
    backup: PathLike | None = None,
    repository: PathLike | None = None,
    install: bool = False,
    passphrase: str | None = None,
    dry_run: bool = False,
    home: PathLike | None = None,
    reporter: Reporter | None = None,
) -> ForAll:
    """Restore each app in a repository or a folder. An app's failure is in the result."""
    from strongroom.lifecycle.backups import origins, to_file
    from strongroom.lifecycle.backups.restic import Repository
    from strongroom.lifecycle.data import restore
    from strongroom.locks.sections import NAME

    with ErrorContext(STORE_UNTOUCHED):
        folder = resolve_home(as_text(home))
        place = _one_of("--backup", backup, repository, None)
        opened = Repository(folder, place, passphrase) if repository is not None else None
        listed = opened.backups() if opened else []
        latest = to_file.latest_in(place) if not opened and os.path.isdir(place) else {}
        names = sorted(filter(NAME.fits, {*latest, *(each["name"] for each in listed)}))
        if not names:
            message = f"{opened.shown if opened else place} holds no backup of Strongroom's."
            raise StrongroomError("usage", message, hint="Name the place that `backup --all` got.")

        def origin_of(app: App) -> Origin:
            if opened:
                return origins.InRepository(opened, listed, app.name, None)
            return origins.at(app, latest[app.name], passphrase)

        apps = [App(folder, name) for name in names]
        reporter = reporter or Reporter()
        return restore.restore_all(apps, origin_of, reporter, installs=install, dry_run=dry_run)


def _target(
    home: str,
    destination: PathLike | None,
    repository: PathLike | None,
    keep: int | None,
    passphrase: str | None,
) -> ToFile | ToRepository:
    from strongroom.lifecycle.backups.restic import Repository
    from strongroom.lifecycle.data.backup import ToFile, ToRepository

    place = _one_of("--destination", destination, repository, None if keep is None else "--keep")
    if repository is None:
        return ToFile(place, passphrase)
    require_count(keep)
    return ToRepository(Repository(home, place, passphrase), keep)


def require_count(keep: int | None) -> None:
    if keep is not None and keep < 1:
        raise StrongroomError(
            "usage", "--keep must be 1 or more.", hint="Leave it out to keep all."
        )


def _one_of(
    flag: str, file: PathLike | None, repository: PathLike | None, needs_repository: str | None
) -> str:
    """Return the file or the repository, of which exactly one must be given."""
    given = [os.fspath(each) for each in (file, repository) if each is not None]
    if len(given) != 1:
        message = f"Exactly one of {flag} and --repository is required."
        raise StrongroomError("usage", message, hint="Name one of them.")
    if needs_repository and repository is None:
        message = f"{needs_repository} goes with --repository."
        raise StrongroomError("usage", message, hint="Leave it out.")
    return given[0]
