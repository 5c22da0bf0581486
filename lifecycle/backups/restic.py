"""A restic repository. restic does all the deduplication, encryption and storage."""

import json
import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from strongroom.system import handover
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, litter, records
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.native import programs

PASSWORD_VARIABLES = ("RESTIC_PASSWORD", "RESTIC_PASSWORD_FILE", "RESTIC_PASSWORD_COMMAND")
# restic runs in another folder, so these must be absolute.
_PATH_VARIABLES = ("RESTIC_PASSWORD_FILE", "RESTIC_CACHE_DIR", "RESTIC_CACERT")
# Each kind of remote address, with how the names of its own variables start.
_KINDS = {
    "sftp": (),
    "rest": (),
    "s3": ("AWS_",),
    "swift": ("OS_", "ST_"),
    "b2": ("B2_",),
    "azure": ("AZURE_",),
    "gs": ("GOOGLE_",),
    "rclone": ("RCLONE_",),
}
_REMOTE = re.compile(f"({'|'.join(_KINDS)}):")
_LOGIN = re.compile(r"(?<=://)[^/\s:]*:[^/\s]*@")
_TAG = "strongroom"
_FORMAT = 1


class RepositoryBackup(TypedDict):
    """One backup of one app, which restic calls a snapshot."""

    id: str
    name: str
    version: str
    created: str
    host: str
    is_from_this_home: bool


class _Missing(StrongroomError):
    """restic found no repository at the address."""


def address_of(typed: str) -> str:
    """Return an address that means the same in every working folder."""
    if _REMOTE.match(typed):
        return typed
    if "://" in typed or re.match(r"(?!local:)[\w.@-]{2,}:", typed) or not typed:
        raise StrongroomError(
            "usage",
            f"{shown(typed)!r} is not the address of a restic repository.",
            hint="Name a folder, or start with its kind: sftp:USER@HOST:PATH, s3:URL or rest:URL.",
        )
    return os.path.realpath(os.path.expanduser(typed.removeprefix("local:")))


def shown(text: str) -> str:
    """Take any password out of the addresses in a text."""
    return _LOGIN.sub("", text)


class Repository:
    def __init__(
        self, home: str, address: str, password: str | None, variables: Mapping[str, str] = {}
    ) -> None:
        """Without a password, restic takes one from the environment, or from `variables`."""
        self.address = address_of(address)
        self.shown = shown(self.address)
        self.is_local = not _REMOTE.match(self.address)
        self._home = home
        self._password = password
        self._variables = variables
        self._record_path = os.path.join(home, "repositories.json")
        self._key = digests.sha256_of([os.fsencode(self.shown.rstrip("/"))])
        program = programs.find("restic")
        if program is None:
            raise StrongroomError(
                "requirement_unmet",
                "A repository needs restic, which is not on PATH.",
                hint="Run `strongroom install github:restic/restic`, or install the restic "
                "package of your system. Then run the command again.",
            )
        self._program = os.path.abspath(program)

    def own_variables(self) -> dict[str, str]:
        """Return the variables that restic needs for this repository, and no other secret."""
        starts = ("RESTIC_", *_KINDS.get(self.address.partition(":")[0], ()))
        return {
            name: value for name, value in self._environment().items() if name.startswith(starts)
        }

    def is_known(self) -> bool:
        """Return True if this home has used the repository before."""
        return self._key in self._record().get("used", ())

    def open_or_create(self, *, dry_run: bool = False) -> bool:
        """Return True if it is new. One that this home has used is never created again."""
        if self.is_known():
            return False
        try:
            self.require_open()
        except _Missing:
            self._require_fit_for_new()
            if not dry_run:
                self._run(["init"])
            is_new = True
        else:
            is_new = False
        if not dry_run:
            self.remember()
        return is_new

    def require_open(self) -> None:
        self._run(["cat", "config", "--no-lock"])

    def remember(self) -> None:
        lock = FileLock(os.path.join(self._home, "repositories.lock"))
        lock.acquire()
        try:
            record = self._record() or {"format": _FORMAT, "home": os.urandom(8).hex(), "used": []}
            if self._key not in record["used"]:
                records.write(self._record_path, {**record, "used": [*record["used"], self._key]})
        finally:
            lock.release()

    def upload(
        self, folder: str, names: Sequence[str], app: str, version: str, held: FileLock
    ) -> tuple[str, int]:
        """Save these entries of a folder. Return the snapshot's id, and the bytes that were new.

        restic shares the lock `held`, so that it lasts even if this process is killed.
        """
        tags = f"{self._own_tags(app)},version={version}"
        arguments = ["backup", "--json", "--quiet", "--tag", tags, "--", *names]
        summary = json.loads(self._run(arguments, folder, held.descriptor).splitlines()[-1])
        return summary["snapshot_id"][:8], summary["data_added"]

    def keep_only(self, app: str, count: int) -> None:
        """Forget all but the latest backups that this home has made of an app."""
        chosen = ["--tag", self._own_tags(app), "--group-by", "host"]
        self._run(["forget", *chosen, "--keep-last", str(count), "--prune"])

    def backups(self) -> list[RepositoryBackup]:
        """List the backups of all apps, oldest first, as restic sorts them."""
        own = self._record().get("home")
        listed = []
        for each in (
            json.loads(self._run(["snapshots", "--json", "--no-lock", "--tag", _TAG])) or ()
        ):
            tags = dict(tag.partition("=")[::2] for tag in each["tags"])
            listed.append(
                RepositoryBackup(
                    id=each["id"][:8],
                    name=tags.get("app", ""),
                    version=tags.get("version", ""),
                    created=re.sub(r"\.[0-9]+", "", each["time"]),
                    host=each.get("hostname", ""),
                    is_from_this_home=own is not None and tags.get("home") == own,
                )
            )
        return listed

    def download(self, snapshot: str, folder: str, flag: str, names: Sequence[str]) -> None:
        """Restore into a folder. `flag` is --include or --exclude, for these names at its top."""
        chosen = [f"{flag}=/{name}" for name in names]
        self._run(["restore", "--no-lock", "--target", folder, *chosen, snapshot])

    def _own_tags(self, app: str) -> str:
        return f"{_TAG},app={app},home={self._record()['home']}"

    def _record(self) -> dict[str, Any]:
        record = records.read(self._record_path, _FORMAT) or {}
        if record and not (isinstance(record.get("used"), list) and "home" in record):
            raise records.damaged(self._record_path)
        return record

    def _require_fit_for_new(self) -> None:
        if not self.is_local:
            return
        if not os.path.isdir(os.path.dirname(self.address)):
            problem = "is in a folder that does not exist"
        elif os.path.lexists(self.address) and not _is_empty_folder(self.address):
            problem = "is no repository, and is not an empty folder"
        else:
            return
        hint = "Name a new or empty folder. If it is on another disk, check that this is mounted."
        raise StrongroomError("destination_refused", f"{self.shown} {problem}.", hint=hint)

    def _run(
        self, arguments: list[str], folder: str | None = None, stdin: int = subprocess.DEVNULL
    ) -> str:
        """Run restic, and return its output. It keeps our terminal, where ssh may need to ask."""

        def attempt(words: list[str]) -> subprocess.CompletedProcess[str]:
            return subprocess.run(
                **programs.popen_arguments([self._program, *words], self._environment()),
                cwd=folder,
                stdin=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                check=False,
            )

        done = attempt(arguments)
        if done.returncode and "already locked" in done.stderr:
            attempt(["unlock"])  # This removes only the locks of processes that have ended.
            done = attempt(arguments)
        if done.returncode:
            raise self._failure(arguments[0], shown(done.stderr.strip())[-600:])
        return done.stdout

    def _environment(self) -> dict[str, str]:
        """Return the variables that restic gets. No secret is ever among its arguments."""
        environment = handover.without_our_secrets(None)
        environment |= {**self._variables, "RESTIC_REPOSITORY": self.address}
        environment.pop("RESTIC_REPOSITORY_FILE", None)
        for name in _PATH_VARIABLES:
            if environment.get(name):
                environment[name] = os.path.abspath(environment[name])
        if self._password is not None:
            for name in PASSWORD_VARIABLES:
                environment.pop(name, None)
            # restic strips a password that it reads from a file, and the two must agree.
            environment["RESTIC_PASSWORD"] = self._password.strip()
        elif not any(map(environment.get, PASSWORD_VARIABLES)):
            hint = "Give a passphrase, or set RESTIC_PASSWORD_FILE."
            raise StrongroomError("usage", "A repository needs a password.", hint=hint)
        return environment

    def _failure(self, command: str, said: str) -> StrongroomError:
        if "wrong password" in said:
            message = f"The passphrase is wrong for {self.shown}."
            return StrongroomError("wrong_passphrase", message, hint="Try the passphrase again.")
        if "already locked" in said:
            message = f"Another restic is using {self.shown}."
            return StrongroomError("busy", message, found=said, hint="Try again when it has ended.")
        code = "download_failed" if command in ("restore", "snapshots") else "upload_failed"
        if "Is there a repository" in said:
            hint = "Check the address and the credentials, and that any disk is mounted."
            if self.is_known():
                hint += " This home has used it before. If it is gone for good, name another."
            return _Missing(code, f"There is no repository at {self.shown}.", found=said, hint=hint)
        message = f"`restic {command}` failed for {self.shown}."
        hint = "Fix what it reports, then run the command again."
        return StrongroomError(code, message, found=said, hint=hint)


def _is_empty_folder(path: str) -> bool:
    return os.path.isdir(path) and all(
        name == "lost+found" or litter.is_of_a_file_manager(name) for name in os.listdir(path)
    )
