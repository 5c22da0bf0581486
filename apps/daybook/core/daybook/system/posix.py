"""Locks, files and processes on Linux and macOS."""

import os
import sys

assert sys.platform != "win32"

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from typing import Any

DETACHED: "dict[str, Any]" = {"start_new_session": True}  # options of Popen, for the broker
BASIC_VARIABLES = ("HOME", "PATH", "LANG", "TMPDIR")


def try_lock(path: str, *, shared: bool = False) -> int | None:
    """Return a descriptor that holds the lock until it is closed, or None if it is taken."""
    import fcntl

    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def flush(descriptor: int) -> None:
    if sys.platform == "darwin":
        import errno
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # fsync stops at the drive's cache there.
            return
        except OSError as error:
            # A network share has no such call. Any other failure may have lost data.
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY):
                raise
    os.fsync(descriptor)


def replace_durably(source: str, target: str) -> None:
    os.replace(source, target)
    folder = os.open(os.path.dirname(target), os.O_RDONLY)
    try:
        flush(folder)
    finally:
        os.close(folder)


def has_terminal() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def wrap(secret: bytes) -> bytes | None:
    """Encrypt a secret for this account alone, or return None where the system cannot."""
    return None


def unwrap(wrapped: bytes) -> bytes | None:
    return None


def identity_of(folder: str) -> str | None:
    """Return what a folder keeps when it is renamed, and no later folder gets, if there is such."""
    found = os.stat(folder)
    born = getattr(found, "st_birthtime", None) or _birth_on_linux(folder)
    return f"{found.st_ino} {born}" if born else None  # An inode alone is soon used again.


def _birth_on_linux(path: str) -> str | None:
    """Call statx(2), which Python does not offer."""
    import ctypes
    import struct

    at_working_folder, birth_time, offset_of_birth = -100, 0x800, 80
    answer = ctypes.create_string_buffer(256)
    statx = getattr(ctypes.CDLL(None), "statx", None)
    if statx is None or statx(at_working_folder, os.fsencode(path), 0, birth_time, answer):
        return None
    (known,) = struct.unpack_from("I", answer)
    seconds, nanoseconds = struct.unpack_from("qI", answer, offset_of_birth)
    return f"{seconds}.{nanoseconds:09}" if known & birth_time and seconds else None
