"""Owner-only files and folders, syncs, and the one atomic write.

The launcher imports this module, so it imports only `os`.
"""

import errno
import os
import stat
import sys

from strongroom.system.errors import StrongroomError

PRIVATE_FILE = 0o600
PRIVATE_PROGRAM = 0o700
PRIVATE_FOLDER = 0o700
TEMPORARY_PREFIX = ".strongroom-tmp-"


def unique_suffix() -> str:
    return os.urandom(4).hex()


def make_private_folder(path: str) -> None:
    os.mkdir(path, PRIVATE_FOLDER)
    os.chmod(path, PRIVATE_FOLDER)  # mkdir obeys the umask


def make_folders(path: str) -> None:
    """Make what is missing of a path that the user chose, following links on the way."""
    if not os.path.isdir(path):
        make_folders(os.path.dirname(path))
        if os.path.lexists(path) and not os.path.isdir(path):
            raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), path)
        ensure_private_folder(path)


def ensure_private_folder(path: str) -> None:
    """Make the folder durably, or accept ours that is there already."""
    try:
        make_private_folder(path)
    except FileExistsError:
        if is_own_folder(path) and stat.S_IMODE(os.lstat(path).st_mode) != PRIVATE_FOLDER:
            os.chmod(path, PRIVATE_FOLDER)
    else:
        sync_folder(os.path.dirname(path))


def is_own_folder(path: str) -> bool:
    """False if nothing is there. A link, a file or another user's folder is refused."""
    try:
        found = os.lstat(path)
    except FileNotFoundError:
        return False
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid():
        return True
    kind = "a link" if stat.S_ISLNK(found.st_mode) else "a file"
    raise StrongroomError(
        "unsafe_home",
        f"{path} is not Strongroom's own folder.",
        expected="a real folder that belongs to you",
        found=f"a folder of user {found.st_uid}" if stat.S_ISDIR(found.st_mode) else kind,
        hint="Put the real folder back. To keep Strongroom elsewhere, move the whole home and "
        "set STRONGROOM_HOME.",
    )


def create_private(path: str, mode: int = PRIVATE_FILE) -> int:
    """A descriptor for a new inode. Fails if anything, even a dangling link, has the name."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL | os.O_NOFOLLOW, mode)
    os.fchmod(descriptor, mode)
    return descriptor


def open_unfollowed(path: str, *, create: bool = False) -> int:
    # O_NONBLOCK keeps a FIFO in a file's place from hanging us; files ignore it.
    access = os.O_RDWR | os.O_CREAT if create else os.O_RDONLY
    descriptor = os.open(path, access | os.O_NOFOLLOW | os.O_NONBLOCK, PRIVATE_FILE)
    if create and stat.S_IMODE(os.fstat(descriptor).st_mode) != PRIVATE_FILE:
        os.fchmod(descriptor, PRIVATE_FILE)
    return descriptor


def read_unfollowed(path: str) -> bytes:
    with open(open_unfollowed(path), "rb", buffering=0) as file:
        return file.readall()


def sync_file(descriptor: int) -> None:
    if sys.platform == "darwin":
        import fcntl

        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)  # fsync stops at the drive's cache there
    else:
        os.fsync(descriptor)


def sync_folder(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_file(descriptor)
    finally:
        os.close(descriptor)


def move(source: str, target: str) -> None:
    """Rename durably, within one filesystem."""
    os.rename(source, target)
    sync_folder(os.path.dirname(target))
    if os.path.dirname(source) != os.path.dirname(target):
        sync_folder(os.path.dirname(source))


def remove_file(path: str) -> None:
    """Unlink durably. A file that is gone already is fine."""
    try:
        os.unlink(path)
    except FileNotFoundError:
        return
    sync_folder(os.path.dirname(path))


class AtomicFile:
    """A file that gets its name only when it is whole and synced, as the `with` block ends.

    With `replace=False`, a name that is taken raises FileExistsError.
    """

    def __init__(self, path: str, mode: int = PRIVATE_FILE, *, replace: bool = True) -> None:
        self._path = os.path.abspath(path)
        self._folder = os.path.dirname(self._path)
        self._temporary = os.path.join(self._folder, TEMPORARY_PREFIX + unique_suffix())
        self._replace = replace
        nameless = _open_nameless(self._folder, mode)
        self._is_nameless = nameless is not None
        descriptor = create_private(self._temporary, mode) if nameless is None else nameless
        self.file = open(descriptor, "wb")  # noqa: SIM115 - closed in __exit__

    def __enter__(self) -> "AtomicFile":
        return self

    def __exit__(self, failure: object, *_details: object) -> None:
        try:
            with self.file:
                if failure is None:
                    self._publish()
        finally:
            if os.path.lexists(self._temporary):
                os.unlink(self._temporary)

    def _publish(self) -> None:
        self.file.flush()
        sync_file(self.file.fileno())
        if self._is_nameless:
            _give_name(self.file.fileno(), self._temporary if self._replace else self._path)
        if self._replace:
            os.replace(self._temporary, self._path)
        elif not self._is_nameless:
            # Filesystems without nameless files (FAT, some shares) lack hard links too.
            if os.path.lexists(self._path):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), self._path)
            os.rename(self._temporary, self._path)
        sync_folder(self._folder)


def write_atomic(path: str, data: bytes, mode: int = PRIVATE_FILE, *, replace: bool = True) -> None:
    with AtomicFile(path, mode, replace=replace) as target:
        target.file.write(data)


def _open_nameless(folder: str, mode: int) -> int | None:
    """A file that a kill cannot leave behind, where the OS and the filesystem have them."""
    if sys.platform != "linux" or not os.path.isdir("/proc/self/fd"):
        return None
    try:
        descriptor = os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode)
    except OSError as error:
        if error.errno in (errno.EOPNOTSUPP, errno.EISDIR):
            return None
        raise
    os.fchmod(descriptor, mode)
    return descriptor


def _give_name(descriptor: int, path: str) -> None:
    # Python follows the link in /proc only when it is also given a folder descriptor.
    descriptors = os.open("/proc/self/fd", os.O_RDONLY)
    try:
        os.link(str(descriptor), path, src_dir_fd=descriptors, follow_symlinks=True)
    finally:
        os.close(descriptors)
