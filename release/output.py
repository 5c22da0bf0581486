"""A publisher's output folder, which gets a run's files only once all of them are made."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from strongroom.locks import checksums, index, metadata, minisign, platforms
from strongroom.locks import lock as locks
from strongroom.locks.lock import Lock
from strongroom.locks.table import Table
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import documents, files, trees
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.native import disk
from strongroom.system.report import Reporter

INDEX_SET_ASIDE = "index-set-aside.json"  # Where the `pack` of 0.2.0 put a folder's index.
_LOCK_NAME = ".strongroom-lock"
_LARGEST_KEY_BYTES = 4096


def lock_path(folder: Path, platform: str) -> Path:
    return folder / "locks" / f"{platform}.toml"


def settings_file_name(lock: Lock) -> str:
    """Name the file in which `pack` leaves the recipe's site settings for `release --from`."""
    return f"{lock.name}-{lock.version}-site.toml"


def write_lock_and_checksum(lock: Lock, folder: Path) -> None:
    sidecar = checksums.dump(lock.archive.sha256, lock.core_name)
    (folder / f"{lock.core_name}{checksums.SUFFIX}").write_bytes(sidecar)
    (folder / "locks").mkdir(exist_ok=True)
    text = locks.dump(lock)
    # Read it back, so that a fault shows here and not at a user's install.
    locks.parse(text, f"the lock for {lock.platform}")
    lock_path(folder, lock.platform).write_bytes(text)


def order_of_upload(name: str) -> tuple[int, int, bool]:
    """Return a sort key by which whoever reads a file finds all that it pins."""
    signed = name.removesuffix(minisign.SUFFIX)
    folder, _, file = signed.rpartition("/")
    if metadata.is_root(signed):
        # A new key's timestamp is signed by the old one too, so it may come before its root.
        return 3, int(signed.partition(".")[0]), True
    if signed == index.FILE_NAME:
        step = 1
    elif signed == metadata.TIMESTAMP:
        step = 2
    elif signed in ("install.sh", "install.ps1"):
        step = 5
    elif file.removesuffix(".toml") in platforms.PLATFORMS:
        step = 6
    else:
        step = 4 if folder else 0
    return step, 0, signed == name


def holds_signed_locks(out: Path) -> bool:
    return any(map(_is_our_signature, out.glob(f"locks/*{minisign.SUFFIX}")))


def require_no_secret_key(out: Path) -> None:
    """Refuse an output folder that holds a secret key under any name, since it is uploaded."""
    for name, found in trees.walk(str(out), (".git",)) if out.is_dir() else ():
        is_small_file = stat.S_ISREG(found.st_mode) and found.st_size <= _LARGEST_KEY_BYTES
        if is_small_file and minisign.holds_secret_key((out / name).read_bytes()):
            raise StrongroomError(
                "destination_refused",
                f"{out / name} is a secret signing key, in a folder that is meant to be uploaded.",
                hint="Move it out of there. If it was ever uploaded, change your key.",
            )


def require_no_other_app(out: Path, name: str) -> None:
    """Refuse a folder with another app's locks, which have the same file names as ours."""
    for platform in platforms.PLATFORMS:
        path = lock_path(out, platform)
        try:
            other = Table.parse(documents.read(str(path), "usage"), str(path), "usage").text("name")
        except StrongroomError:
            continue  # There is no lock, or none that anyone could install.
        if other != name:
            raise StrongroomError(
                "path_taken",
                f"{out} holds a release of {other}, and a folder has room for one app.",
                expected=f"no locks, or those of {name}",
                found=str(path),
                hint="Choose another --out. If the app was renamed, empty this one first.",
            )


class StagedOutput(NamedTuple):
    folder: Path  # Where the run writes.
    out: Path

    def publish(self) -> None:
        """Move the files into `out`, replacing only those of the same names."""
        folders = []
        names = []
        for name, found in trees.walk(str(self.folder)):
            is_folder = stat.S_ISDIR(found.st_mode)
            self._require_room(name, is_folder)
            if is_folder:
                folders.append(name)
            else:
                names.append(name)
        trees.sync(str(self.folder))
        with ErrorContext(f"{self.out} has some of the new files; each is whole."):
            for name in folders:
                (self.out / name).mkdir(exist_ok=True)
            for name in sorted(names, key=order_of_upload):
                disk.replace(str(self.folder / name), str(self.out / name))
                signature = name + minisign.SUFFIX
                if signature not in names and _is_our_signature(self.out / signature):
                    (self.out / signature).unlink()
            files.sync_folder(str(self.out))

    def _require_room(self, name: str, is_folder: bool) -> None:
        path = self.out / name
        if os.path.lexists(path) and path.is_dir() != is_folder:
            hint = "Move it, or choose another --out."
            raise StrongroomError("path_taken", f"{path} is in the way.", hint=hint)


@contextmanager
def locked(out: Path, reporter: Reporter) -> Iterator[None]:
    """Wait for any other command on this folder. Hold this from before its history is read."""
    if out.is_file():
        raise StrongroomError("usage", f"{out} is a file.", hint="Give --out a folder.")
    missing = [folder for folder in (out, *out.parents) if not folder.exists()]
    lock = FileLock(str(out / _LOCK_NAME))
    while lock.descriptor < 0:
        out.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # The command ahead failed, and removed the folder.
            if not lock.acquire(seconds=1):
                reporter.note(f"Waiting for another command to finish with {out}")
                lock.acquire()
    try:
        for leftover in trees.scratch_in(str(out)):  # A kill has left it, and it may be uploaded.
            trees.remove(leftover)
        require_no_secret_key(out)
        yield
    finally:
        files.remove_file(lock.path)
        lock.release()
        for folder in missing:
            with suppress(OSError):  # It is empty only if nothing was published.
                folder.rmdir()


@contextmanager
def staged(out: Path) -> Iterator[StagedOutput]:
    """Yield a folder to write in. Unless it is published, the locked `out` stays as it was."""
    with ErrorContext(f"{out} is as it was."), trees.scratch_folder(str(out)) as scratch:
        yield StagedOutput(Path(scratch), out)


def _is_our_signature(path: Path) -> bool:
    return path.is_file() and path.read_bytes().startswith(minisign.OUR_COMMENT.encode())
