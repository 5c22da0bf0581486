"""Check a backup while unpacking it into a staging folder."""

import errno
import os
import shutil
import stat
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from typing import IO

from strongroom.installer.data import contents
from strongroom.lifecycle.backups import armor, manifest
from strongroom.lifecycle.backups.manifest import BadBackup, Manifest, Saved
from strongroom.system import limits, machine
from strongroom.system.archives.zip.index import BadZip, Member, ReadAt
from strongroom.system.archives.zip.reader import ZipReader, file_reader
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files, snapshot
from strongroom.system.native import disk
from strongroom.system.report import Advance, Reporter, counted

_BATCH_BYTES = limits.MIB
_BATCH_FILES = 64
_START_BYTES = 1024
Batch = list[tuple[Saved, Member]]


class OpenBackup:
    """A backup whose manifest was checked. Its files are checked as they are unpacked."""

    def __init__(self, read_at: ReadAt, size: int) -> None:
        self._reader = ZipReader(read_at, size, most_members=None)
        listed = [member for member in self._reader.members if not member.is_folder]
        self._unread = {member.name: member for member in listed}
        if len(self._unread) != len(listed):
            raise BadBackup("it holds one name twice")
        manifest_member = self._unread.pop(manifest.MANIFEST, None)
        entries = self._unread.pop(manifest.ENTRIES, None)
        if not manifest_member or manifest_member.size > limits.DOCUMENT_BYTES:
            raise BadBackup(f"it is a ZIP, but has no {manifest.MANIFEST} of Strongroom's")
        self.manifest: Manifest = manifest.read_manifest(
            b"".join(self._reader.read(manifest_member))
        )
        expected = self.manifest.entries_sha256
        if not entries or digests.sha256_of(self._reader.read(entries)) != expected:
            raise BadBackup(f"its {manifest.ENTRIES} is missing or was altered")
        self._entries = entries
        self.size = sum(member.size for member in self._unread.values())

    def unpack(self, empty_folder: str, reporter: Reporter) -> None:
        if self.size > shutil.disk_usage(empty_folder).free:
            needs = f"The backup needs {limits.describe_size(self.size)}, more than is free"
            raise OSError(errno.ENOSPC, needs, os.path.dirname(empty_folder))
        builder = snapshot.Builder(empty_folder)
        with reporter.progress("Restoring", self.size) as advance:
            self._build(builder, advance)
        if self._unread:
            unlisted = next(iter(self._unread))
            raise BadBackup(f"it holds {unlisted!r}, which its manifest does not list")
        builder.finish()
        require_layout(empty_folder)
        self.manifest.about.write(empty_folder)

    def unpack_description(self, empty_folder: str) -> None:
        """Unpack only what an install needs. The description pins the core's digest."""
        self.manifest.about.write(empty_folder)
        if core := self._unread.get(contents.CORE):
            digests.write_new_file(os.path.join(empty_folder, core.name), self._reader.read(core))

    def _build(self, builder: snapshot.Builder, advance: Advance) -> None:
        """Create every entry.

        Small files go to threads in batches. A large one uses the threads by itself.
        """
        threads = machine.worker_threads()
        running: deque[Future[int]] = deque()
        batch: Batch = []

        def wait_for_batches(*, most_running: int) -> None:
            while len(running) > most_running:
                advance(running.popleft().result())

        with ThreadPoolExecutor(threads) as pool:
            for saved in manifest.read_entries(self._reader.read(self._entries)):
                if saved.entry.kind == "hardlink":  # the file that it links to must exist first
                    wait_for_batches(most_running=0)
                    self._write(builder, batch, advance)
                    batch = []
                if saved.entry.kind != "file":
                    builder.add(saved.entry)
                elif saved.entry.size > _BATCH_BYTES:
                    self._write(builder, [(saved, self._take(saved))], advance)
                else:
                    batch.append((saved, self._take(saved)))
                if len(batch) >= _BATCH_FILES or sum(each.size for _, each in batch) > _BATCH_BYTES:
                    running.append(pool.submit(self._write, builder, batch, lambda _count: None))
                    batch = []
                    wait_for_batches(most_running=4 * threads)
            self._write(builder, batch, advance)
            wait_for_batches(most_running=0)

    def _take(self, saved: Saved) -> Member:
        """Return the ZIP member of a saved file, and mark it as read."""
        member = self._unread.pop(saved.member or "", None)
        if member is None or member.size != saved.entry.size:
            raise BadBackup(f"{saved.entry.path!r} is missing or was altered")
        return member

    def _write(self, builder: snapshot.Builder, batch: Batch, advance: Advance) -> int:
        """Write the files and check their digests. Return the number of bytes written."""
        for saved, member in batch:
            content = counted(self._reader.read(member), advance)
            if builder.add(saved.entry, content) != saved.sha256:
                raise BadBackup(f"{saved.entry.path!r} was altered")
        return sum(member.size for _, member in batch)


def require_layout(folder: str) -> None:
    """Refuse an unpacked backup that lacks a part, or has a link where one belongs."""
    for part in contents.PARTS:
        path = os.path.join(folder, part)
        if not files.is_real_folder(path) and (
            part in ("data", "custody") or os.path.lexists(path)
        ):
            raise BadBackup(f"it has no {part} folder")
        if part in (contents.PATHS, contents.LINKED) and os.path.isdir(path):
            for name in os.listdir(path):
                mode = disk.lstat(os.path.join(path, name)).st_mode
                if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
                    raise BadBackup(f"{part}/{name} is neither a file nor a folder")


def is_encrypted(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        start = file.read(_START_BYTES)
    return start.startswith(manifest.AGE_START) or armor.is_armored(start)


@contextmanager
def opened(path: str, passphrase: str | None) -> Iterator[OpenBackup]:
    """Open a backup. A fault in it that shows inside the `with` block becomes a refusal."""
    with refusing_bad_backups(path), _binary_form(path) as file:
        if is_encrypted(path):
            read_at, size = _decrypting(file, path, passphrase)
        else:
            read_at, size = file_reader(file.fileno())
        yield OpenBackup(read_at, size)


@contextmanager
def refusing_bad_backups(path: str) -> Iterator[None]:
    try:
        yield
    except snapshot.UnsupportedEntry as problem:
        raise StrongroomError(
            "unsupported_platform",
            f"{path} holds something that this system cannot.",
            expected="file names and types that this system supports",
            found=str(problem),
            hint="Restore it on a system like the one that made it, rename or remove that entry, "
            "and back up again. Or unzip it, which gives such files other names.",
        ) from None
    except (BadBackup, BadZip, snapshot.BadEntry) as problem:
        raise StrongroomError(
            "backup_invalid",
            f"{path} is damaged, or is no backup.",
            expected="a whole backup, as Strongroom wrote it",
            found=str(problem),
            hint="Copy the file again, or use another backup.",
        ) from None


@contextmanager
def _binary_form(path: str) -> Iterator[IO[bytes]]:
    with open(path, "rb") as file:
        is_armored = armor.is_armored(file.read(_START_BYTES))
        file.seek(0)
        with armor.removed(file) if is_armored else nullcontext(file) as binary:
            yield binary


def _decrypting(file: IO[bytes], path: str, passphrase: str | None) -> tuple[ReadAt, int]:
    from strongroom.lifecycle.backups import age

    if passphrase is None:
        raise StrongroomError("usage", f"{path} is encrypted.", hint="Give its passphrase.")
    try:
        return age.decrypting_reader(file, passphrase)
    except age.WrongPassphrase:
        message = f"The passphrase is wrong for {path}, or the start of the file was altered."
        raise StrongroomError(
            "wrong_passphrase", message, hint="Try the passphrase again."
        ) from None
