"""Files and folders, where the systems differ."""

import errno
import os
import stat
import sys
import time

assert sys.platform != "win32"

_FICLONE = 0x40049409
HAS_MODES = True
HAS_LINKS = True
_SECOND_NS = 10**9
# What exFAT, SMB, WebDAV and other filesystems answer to a call that they do not have.
_UNSUPPORTED = (errno.EPERM, errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


def long_path(path: str) -> str:
    """Return the path in a form that works at its length. Only Windows needs another form."""
    return path


def extended_path(path: str) -> str:
    """Return a folder's path in a form that works however long the paths below it are."""
    return path


def lstat(path: str) -> os.stat_result:
    return os.lstat(path)


def make_private_folder(path: str) -> None:
    os.mkdir(path, 0o700)
    _set_mode(path, 0o700)


def make_owner_only(path: str) -> None:
    """Make a folder of ours owner-only."""
    if stat.S_IMODE(os.lstat(path).st_mode) != 0o700:
        os.chmod(path, 0o700)


def create_private(path: str, mode: int) -> int:
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW, mode)
    _set_mode(descriptor, mode)
    return descriptor


def open_unfollowed(path: str, create: bool) -> int:
    # O_NONBLOCK keeps a FIFO in a file's place from hanging us; files ignore it.
    access = os.O_RDWR | os.O_CREAT if create else os.O_RDONLY
    descriptor = os.open(path, access | os.O_NOFOLLOW | os.O_NONBLOCK, 0o600)
    if create and stat.S_IMODE(os.fstat(descriptor).st_mode) != 0o600:
        _set_mode(descriptor, 0o600)
    return descriptor


def open_nameless(folder: str, mode: int) -> int | None:
    """Create a file without a name, which a kill cannot leave behind.

    Return None if the OS or the filesystem has no such files.
    """
    if sys.platform != "linux" or not os.path.isdir("/proc/self/fd"):
        return None
    try:
        descriptor = os.open(folder, os.O_TMPFILE | os.O_RDWR, mode)
    except OSError as error:
        if is_unsupported(error) or error.errno == errno.EISDIR:
            return None
        raise
    _set_mode(descriptor, mode)
    return descriptor


def read_at(descriptor: int, offset: int, length: int) -> bytes:
    """Read at an offset without moving the file's position. Any thread may call this."""
    return os.pread(descriptor, length, offset)


def other_owner(path: str, found: os.stat_result) -> str | None:
    """Name the path's owner, or return None if that is this user."""
    return None if found.st_uid == os.geteuid() else str(found.st_uid)


def advice_on_owner(path: str) -> str:
    """Say what to do about a folder of ours that belongs to another user."""
    import shlex

    if os.geteuid() == 0:
        return "Strongroom works for one user, not for root. Run it as that user, without sudo."
    chown = shlex.join(["sudo", "chown", "-R", str(os.geteuid()), path])
    return f"If it is yours, and was made under sudo or came from a backup, run `{chown}`."


def is_open_to_others(path: str, found: os.stat_result) -> bool:
    return bool(found.st_mode & 0o077)


def has_holes(found: os.stat_result) -> bool:
    return found.st_blocks * 512 < found.st_size


def stamps(folder: str, paths: list[str]) -> list[int]:
    """Return a number for each path below the folder. Any change to the path alters it."""
    descriptor = open_unfollowed(folder, create=False)
    lstat = os.lstat  # looked up once, since every launch runs this loop over every file
    try:
        return [
            (found := lstat(path, dir_fd=descriptor)).st_ctime_ns ^ (found.st_ino << 32)
            for path in paths
        ]
    finally:
        os.close(descriptor)


def stamps_to_keep(folder: str, paths: list[str]) -> list[int]:
    """Return the same numbers as `stamps`, but 0 for a path whose next change might not show.

    Where file times are whole seconds, a second change in the same second leaves the same time.
    """
    descriptor = open_unfollowed(folder, create=False)
    too_young = time.time_ns() - 2 * _SECOND_NS
    try:
        return [
            0
            if found.st_ctime_ns % _SECOND_NS == 0 and found.st_ctime_ns > too_young
            else found.st_ctime_ns ^ (found.st_ino << 32)
            for found in (os.lstat(path, dir_fd=descriptor) for path in paths)
        ]
    finally:
        os.close(descriptor)


def mounts_in(folder: str) -> list[str]:
    """List the mount points at or below a folder."""
    real = os.path.join(os.path.realpath(folder), "")
    try:
        with open("/proc/self/mountinfo", "rb") as file:
            # Only this list shows a bind mount from the same filesystem. It escapes in octal.
            fields = [line.split(b" ")[4] for line in file]
    except FileNotFoundError:
        return [path for path, _folders, _files in os.walk(real) if os.path.ismount(path)]
    points = (os.fsdecode(each.decode("unicode_escape").encode("latin-1")) for each in fields)
    return [point for point in points if os.path.join(point, "").startswith(real)]


def is_unsupported(error: OSError) -> bool:
    """Return True if the filesystem has no such call as the one that failed."""
    return error.errno in _UNSUPPORTED


def _set_mode(path_or_descriptor: str | int, mode: int) -> None:
    """Give something new the rights that the umask took away, if its filesystem has modes."""
    try:
        if isinstance(path_or_descriptor, int):
            os.fchmod(path_or_descriptor, mode)
        else:
            os.chmod(path_or_descriptor, mode)
    except OSError as error:
        if not is_unsupported(error):
            raise


def replace(source: str, target: str) -> None:
    os.replace(source, target)


def unlink(path: str) -> None:
    os.unlink(path)


def remove_folder(path: str) -> None:
    os.rmdir(path)


def set_aside(path: str, spare_name: str) -> None:
    """Move a program's file away so that it can be replaced. Only Windows needs this."""


def make_link(target: str, path: str) -> None:
    os.symlink(target, path)


def make_fifo(path: str) -> None:
    os.mkfifo(path)


def set_time(path: str, mtime_ns: int) -> None:
    os.utime(path, ns=(mtime_ns, mtime_ns), follow_symlinks=False)


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # fsync stops at the drive's cache there.
            return
        except OSError as error:
            # A network share has no such call. Any other failure may have lost data.
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY):
                raise
    os.fsync(descriptor)


def sync(path: str) -> None:
    """Flush a file or a folder to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_file(descriptor)
    except OSError as error:
        if not (is_unsupported(error) and os.path.isdir(path)):  # Some shares sync only files.
            raise
    finally:
        os.close(descriptor)


def write_out(path: str) -> None:
    """Hand a file or a folder to the drive. The next `sync` on that drive makes it durable."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_filesystem(path: str) -> bool:
    """Flush the whole filesystem that holds the path. Return False if this OS cannot."""
    if sys.platform != "linux":
        return False
    import ctypes

    descriptor = os.open(path, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor) != 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), path)
    finally:
        os.close(descriptor)
    return True


def start_writing_out(descriptor: int, offset: int, length: int) -> None:
    """Start writing a range to the disk in the background, so that the later sync is short."""
    if sys.platform == "linux":
        # On dirty pages this starts the write-back and drops nothing.
        os.posix_fadvise(descriptor, offset, length, os.POSIX_FADV_DONTNEED)


def clone(source: str, empty_file: str) -> bool:
    """Make a file share the source's blocks, as btrfs and XFS can. Return False if it cannot."""
    import fcntl

    if sys.platform != "linux":
        return False
    with open(open_unfollowed(source, False), "rb") as original, open(empty_file, "r+b") as copy:
        try:
            fcntl.ioctl(copy, _FICLONE, original.fileno())
        except OSError:
            return False
    return True


def change_owner(path: str, like: os.stat_result) -> None:
    os.chown(path, like.st_uid, like.st_gid, follow_symlinks=False)
