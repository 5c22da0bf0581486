"""What a restore can read: a backup file, a snapshot in a repository, or a copy in the home."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable

from strongroom.installer.data import contents
from strongroom.installer.data.contents import About
from strongroom.installer.installed import recovery
from strongroom.installer.installed.runtimes import added_files
from strongroom.installer.launch import store
from strongroom.installer.launch.home import App, Store
from strongroom.lifecycle.backups import reading
from strongroom.lifecycle.backups.manifest import BadBackup
from strongroom.lifecycle.backups.restic import Repository, RepositoryBackup
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import snapshot, trees
from strongroom.system.native import disk
from strongroom.system.report import Reporter

Check = Callable[[About], None]


class Origin(ABC):
    shown: str
    warnings: tuple[str, ...] = ()

    @abstractmethod
    def unpack(self, staged: Store, check: Check, reporter: Reporter) -> About | None:
        """Fill an empty store. `check` gets the description as early as it can be read."""

    def unpack_description(self, empty_folder: str) -> None:
        """Unpack the description and any core, from a backup that nobody could have forged."""
        raise StrongroomError(
            "usage",
            f"Nothing is installed from {self.shown}, since it is not an encrypted backup, and "
            "anyone could have made it.",
            hint="Install the app from its source. Then restore, without --install.",
        )


def at(app: App, path: str, passphrase: str | None) -> Origin:
    path = os.path.abspath(path)
    return BackupFile(path, passphrase) if os.path.isfile(path) else CopyInHome(app, path)


class BackupFile(Origin):
    def __init__(self, path: str, passphrase: str | None) -> None:
        self.shown = path
        self._passphrase = passphrase

    def unpack(self, staged: Store, check: Check, reporter: Reporter) -> About:
        with reading.opened(self.shown, self._passphrase) as opened:
            about = opened.manifest.about
            check(about)
            opened.unpack(staged.folder, reporter)
        # The marker stays the backup's until the active version runs, so that a restore
        # can clear the way for a rollback.
        if about.store_format is not None:
            store.raise_marker(staged, about.store_format)
        return about

    def unpack_description(self, empty_folder: str) -> None:
        if not reading.is_encrypted(self.shown):
            super().unpack_description(empty_folder)
        with reading.opened(self.shown, self._passphrase) as opened:
            opened.unpack_description(empty_folder)


class CopyInHome(Origin):
    def __init__(self, app: App, path: str) -> None:
        self.shown = path
        self._app = app

    def unpack(self, staged: Store, check: Check, _reporter: Reporter) -> About | None:
        path = os.path.realpath(self.shown)
        if path not in recovery.paths(self._app) or path == self._app.last_backup:
            raise StrongroomError(
                "usage",
                f"{self.shown} is neither a backup file nor one of this app's recovery copies.",
                hint=f"Check the path. `strongroom status {self._app.name}` lists the recovery "
                "copies. For a restic repository, use --repository.",
            )
        if path.endswith(added_files.REASON):
            raise StrongroomError(
                "usage",
                f"{self.shown} is not a store. It holds files that were added to a runtime.",
                hint="Copy the files that you need out of that folder.",
            )
        if about := contents.read_about(path):
            check(about)
        snapshot.copy(path, staged.folder)
        return about


class InRepository(Origin):
    def __init__(
        self, repository: Repository, listed: list[RepositoryBackup], name: str, wanted: str | None
    ) -> None:
        """Choose the snapshot `wanted`. Else the latest from this home, or else the latest."""
        self._repository = repository
        of_app = [each for each in listed if each["name"] == name]
        if wanted:
            fitting = [each for each in of_app if each["id"] == wanted[:8].lower()]
        else:
            fitting = [each for each in of_app if each["is_from_this_home"]] or of_app
        if not fitting:
            which = f"backup {wanted}" if wanted else "backup"
            hint = "See what it holds with `strongroom backup --list` and the same --repository."
            raise StrongroomError(
                "usage", f"{repository.shown} has no {which} of {name}.", hint=hint
            )
        self._id = fitting[-1]["id"]
        self.shown = f"{_describe(fitting[-1])} in {repository.shown}"
        latest = {each["host"]: each for each in of_app}
        others = [each for each in latest.values() if each["host"] != fitting[-1]["host"]]
        if fitting[-1] != of_app[-1] and of_app[-1] not in others:
            others.append(of_app[-1])
        if not wanted:
            self.warnings = tuple(
                f"There is also {_describe(each)}. To take that one, use --snapshot."
                for each in others
            )

    def unpack(self, staged: Store, check: Check, reporter: Reporter) -> About:
        reporter.note(f"Downloading {self.shown}")
        self._repository.download(self._id, staged.folder, "--exclude", [contents.CORE])
        with reading.refusing_bad_backups(self.shown):
            entries = _adopt(staged)
            about = contents.read_about(staged.folder)
            # restic saves a snapshot even if it could not read some of the files.
            if about is None or entries != about.entries:
                raise BadBackup("some of its files are missing")
            reading.require_layout(staged.folder)
        check(about)
        return about

    def unpack_description(self, empty_folder: str) -> None:
        names = [contents.ABOUT, contents.CORE]
        self._repository.download(self._id, empty_folder, "--include", names)
        with reading.refusing_bad_backups(self.shown):
            _adopt(Store(empty_folder))


def _describe(backup: RepositoryBackup) -> str:
    return f"the backup {backup['id']} ({backup['host']}, {backup['created']})"


def _adopt(staged: Store) -> int:
    """Check what restic has written, and make it this user's. Count the entries that hold data."""
    records = (contents.ABOUT, contents.CORE, os.path.basename(staged.marker))
    own = disk.lstat(staged.folder)
    entries = 0
    for name, found in trees.walk(staged.folder):
        is_record = name in records and stat.S_ISREG(found.st_mode)
        is_device = stat.S_ISBLK(found.st_mode) or stat.S_ISCHR(found.st_mode)
        if is_device or not (is_record or name.partition("/")[0] in contents.PARTS):
            raise BadBackup(f"it holds {name!r}, which no backup has")
        if found.st_uid != own.st_uid:  # As root, restic gives each file its former owner.
            disk.change_owner(os.path.join(staged.folder, name), own)
        entries += name not in (contents.ABOUT, contents.CORE)
    return entries
