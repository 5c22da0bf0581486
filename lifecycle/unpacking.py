"""Check a backup while unpacking it into a staging folder."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from strongroom.lifecycle import manifest
from strongroom.lifecycle.manifest import BadBackup, Manifest, Saved
from strongroom.system import digests, files, limits, snapshot
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter, counted
from strongroom.system.zipindex import BadZip
from strongroom.system.zipread import ZipReader


class OpenBackup:
    def __init__(self, file: IO[bytes]) -> None:
        self._reader = ZipReader(file.fileno(), most_members=None)
        listed = [member for member in self._reader.members if not member.is_folder]
        self._unread = {member.name: member for member in listed}
        if len(self._unread) != len(listed):
            raise BadBackup("it holds one name twice")
        described = self._unread.pop(manifest.MANIFEST, None)
        entries = self._unread.pop(manifest.ENTRIES, None)
        if not described or described.size > limits.DOCUMENT_BYTES:
            raise BadBackup(f"it is a ZIP, but has no {manifest.MANIFEST} of Strongroom's")
        self.manifest: Manifest = manifest.read_manifest(b"".join(self._reader.read(described)))
        if (
            not entries
            or digests.sha256_of(self._reader.read(entries)) != self.manifest.entries_sha256
        ):
            raise BadBackup(f"its {manifest.ENTRIES} is missing or was altered")
        self._entries = entries
        self.size = sum(member.size for member in self._unread.values())

    def unpack(self, empty_folder: str, reporter: Reporter) -> None:
        if self.size > shutil.disk_usage(empty_folder).free:
            needs = f"The backup needs {limits.describe_size(self.size)}, more than is free"
            raise OSError(errno.ENOSPC, needs, os.path.dirname(empty_folder))
        builder = snapshot.Builder(empty_folder)
        with reporter.progress("Restoring", self.size) as advance:
            for saved in manifest.read_entries(self._reader.read(self._entries)):
                if builder.add(saved.entry, counted(self._content(saved), advance)) != saved.sha256:
                    raise BadBackup(f"{saved.entry.path!r} was altered")
        for name in self._unread:
            raise BadBackup(f"it holds {name!r}, which its manifest does not list")
        for part in manifest.PARTS:
            if not os.path.isdir(os.path.join(empty_folder, part)):
                raise BadBackup(f"it has no {part} folder")
        builder.finish()

    def _content(self, saved: Saved) -> Iterator[bytes]:
        member = self._unread.pop(saved.member or "", None)
        if member is None or member.size != saved.entry.size:
            raise BadBackup(f"{saved.entry.path!r} is missing or was altered")
        yield from self._reader.read(member)


def is_encrypted(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(manifest.AGE_START)) == manifest.AGE_START


@contextmanager
def opened(
    path: str, passphrase: str | None, scratch: str, reporter: Reporter
) -> Iterator[OpenBackup]:
    """Any fault that shows inside the `with` block becomes one refusal."""
    try:
        plain = _decrypt(path, passphrase, scratch, reporter) if is_encrypted(path) else path
        with open(plain, "rb") as file:
            yield OpenBackup(file)
    except (BadBackup, BadZip, snapshot.BadEntry) as problem:
        raise StrongroomError(
            "backup_invalid",
            f"{path} is damaged, or is no backup.",
            expected="a whole backup, as Strongroom wrote it",
            found=str(problem),
            hint="Copy the file again, or use another backup.",
        ) from None


def _decrypt(path: str, passphrase: str | None, scratch: str, reporter: Reporter) -> str:
    from strongroom.lifecycle import age

    if passphrase is None:
        raise StrongroomError("usage", f"{path} is encrypted.", hint="Give its passphrase.")
    plain = os.path.join(scratch, "decrypted")
    with (
        open(path, "rb") as source,
        open(files.create_private(plain), "wb") as target,
        reporter.progress("Decrypting", os.path.getsize(path)) as advance,
    ):
        try:
            target.writelines(counted(age.decrypt(source, passphrase), advance))
        except age.WrongPassphrase:
            message = f"The passphrase is wrong for {path}, or the start of the file was altered."
            raise StrongroomError(
                "wrong_passphrase", message, hint="Try the passphrase again."
            ) from None
    return plain
