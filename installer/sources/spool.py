"""Checks 4 and 5: a file that counts and hashes what goes into it, up to a size limit."""

import hashlib
import os
from typing import IO

from strongroom.locks.lock import Archive
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests


class NotAsPinned(StrongroomError):
    """A file has another length or digest than its pin."""


class Spool:
    """Collects a download in an open file.

    `pin` is the size and digest that the lock expects. With a pin, the file's present content
    is kept, so that a download resumes. Without one, the file is emptied and `limit` applies.
    A large download may keep its later parts in files whose paths start with `parts_prefix`.
    """

    def __init__(
        self,
        file: IO[bytes],
        pin: Archive | None,
        limit: int = limits.CORE_BYTES,
        parts_prefix: str | None = None,
    ) -> None:
        self.parts_prefix = parts_prefix
        self.has_joined_parts = False
        self.file = file
        self.pin = pin
        self.limit = pin.size if pin else limit
        self.size = 0
        self._digest = hashlib.sha256()
        self._start = b""
        if pin and file.seek(0, os.SEEK_END) <= pin.size:
            file.seek(0)
            for piece in digests.pieces_of(file):
                self._count(piece)
        else:
            self.restart()

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    @property
    def is_full(self) -> bool:
        return self.pin is not None and self.size == self.pin.size

    def restart(self) -> None:
        self.file.seek(0)
        self.file.truncate()
        self.has_joined_parts = False
        self.size = 0
        self._digest = hashlib.sha256()
        self._start = b""

    def write(self, piece: bytes, source: str) -> None:
        if self.size + len(piece) > self.limit:
            self.remember_start(piece)
            raise self.wrong_size(source, f"more than {self.limit:,} bytes")
        self.file.write(piece)
        self.file.flush()  # so that a kill loses nothing that arrived
        self._count(piece)

    def require_pinned(self, source: str) -> None:
        """Require the content to have the pinned size and digest, if there is a pin."""
        if self.pin and self.size != self.pin.size:
            raise self.wrong_size(source, f"{self.size:,} bytes")
        if self.pin and self.sha256 != self.pin.sha256:
            raise self._refusal(
                "digest_mismatch", source, f"SHA-256 {self.pin.sha256}", f"SHA-256 {self.sha256}"
            )

    def wrong_size(self, source: str, found: str) -> StrongroomError:
        if self.pin:
            return self._refusal("size_mismatch", source, f"{self.limit:,} bytes", found)
        return StrongroomError(
            "size_mismatch",
            f"{source} is too large.",
            expected=f"at most {limits.describe_size(self.limit)}, the limit for such a file",
            found=found,
            hint="Check that this is the file you meant.",
        )

    def remember_start(self, piece: bytes) -> None:
        """Remember how the content starts, to tell a web page from a wrong ZIP."""
        if not self._start:
            self._start = piece[:256]

    @property
    def holds_web_page(self) -> bool:
        return self._start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")

    def _count(self, piece: bytes) -> None:
        self.remember_start(piece)
        self._digest.update(piece)
        self.size += len(piece)

    def _refusal(self, code: str, source: str, expected: str, found: str) -> StrongroomError:
        problem = "is not the archive that the lock pins"
        hint = "It is damaged, or was replaced after the lock was made. Tell the publisher."
        if self.holds_web_page:
            problem = "gave a web page in place of the archive"
            hint = "A sign-in page or a proxy is in the way. Sign in, or use the offline bundle."
        elif self._start.startswith(b"\x1f\x8b") and not self._expects_gzip():
            hint = "It arrived compressed with gzip. The server must send the file as it is."
        return NotAsPinned(code, f"{source} {problem}.", expected=expected, found=found, hint=hint)

    def _expects_gzip(self) -> bool:
        return self.pin is not None and self.pin.kind in ("gz", "tar.gz")
