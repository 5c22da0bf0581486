"""Files and folders under Windows' rules: access lists, reparse points, holds and long paths."""

import _thread
import _winapi
import errno
import msvcrt
import os
import stat
import time
from ctypes import byref, c_longlong, c_ulong, sizeof

from strongroom.system import limits
from strongroom.system.windows import access, api
from strongroom.system.windows.api import Handle, call, kernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    Result = TypeVar("Result")

HAS_MODES = False
HAS_LINKS = False  # Making one needs a privilege that most users lack.

# The arguments of CreateFileW: rights, sharing, dispositions and flags.
_READ = 0x80000000
_WRITE = 0x40000000
_READ_ATTRIBUTES = 0x80
_SHARE_ALL = 0x7
_CREATE_NEW = 1
_OPEN_EXISTING = 3
_OPEN_ALWAYS = 4
_OPEN_FOLDERS = 0x02000000
_OPEN_REPARSE_POINT = 0x00200000

_NAMES_ANOTHER_PATH = 0x20000000  # in a reparse tag: links and junctions, but not cloud files
_REMOTE_DRIVE = 4

# Windows' error codes.
_HELD = (5, 32, 33, 145)  # denied, shared, locked, and a folder whose files are not gone yet
_NO_PRIVILEGE = 1314
_CANNOT_FLUSH = (1, 5, 50, 87)  # invalid function, denied, not supported, invalid parameter

_LONGEST_PLAIN_PATH = 240
_reading = _thread.allocate_lock()


def long_path(path: str) -> str:
    return path if len(os.path.abspath(path)) < _LONGEST_PLAIN_PATH else extended_path(path)


def extended_path(path: str) -> str:
    path = os.path.abspath(path)
    if path.startswith("\\\\?\\"):
        return path
    return f"\\\\?\\UNC{path[1:]}" if path.startswith("\\\\") else f"\\\\?\\{path}"


def _retry_while_held(action: "Callable[[], Result]") -> "Result":
    """Run the action, and retry while another program holds the file.

    Virus scanners and indexers hold new files for a moment.
    """
    deadline = time.monotonic() + limits.HELD_FILE_SECONDS
    pause = 0.005
    while True:
        try:
            return action()
        except OSError as error:
            if error.winerror not in _HELD or time.monotonic() > deadline:
                raise
        pause = min(2 * pause, 0.2)
        time.sleep(pause)


def lstat(path: str) -> os.stat_result:
    """Return `os.lstat`, but with a junction as a link, and only the owner's permissions."""
    found = os.lstat(long_path(path))
    is_link = found.st_reparse_tag & _NAMES_ANOTHER_PATH
    kind = stat.S_IFLNK if is_link else stat.S_IFMT(found.st_mode)
    mode = kind | (found.st_mode & 0o700)
    times = {"st_mtime_ns": found.st_mtime_ns, "st_ctime_ns": found.st_ctime_ns}
    return os.stat_result((mode, *found[1:]), times)


def _is_link(path: str) -> bool:
    return os.path.lexists(long_path(path)) and stat.S_ISLNK(lstat(path).st_mode)


def make_private_folder(path: str) -> None:
    call(kernel.CreateDirectoryW, long_path(path), byref(access.PRIVATE_FOLDER), path=path)


def make_owner_only(path: str) -> None:
    if access.is_open_to_others(long_path(path)):
        access.make_owner_only(long_path(path))


def _is_on_share(path: str) -> bool:
    drive = os.path.splitdrive(os.path.abspath(path))[0] + "\\"
    drive_type: int = kernel.GetDriveTypeW(drive)
    return drive_type == _REMOTE_DRIVE


def _open(path: str, rights: int, disposition: int, flags: int = 0) -> int:
    """Open a handle that lets others replace and delete the file, as far as Windows allows."""
    private = None
    # A share may not know this account by its local name, so there the share's own rules hold.
    if disposition != _OPEN_EXISTING and not _is_on_share(path):
        private = byref(access.PRIVATE_FILE)
    handle: int = kernel.CreateFileW(
        long_path(path), c_ulong(rights), _SHARE_ALL, private, disposition, flags, None
    )
    if handle == -1:
        raise api.last_error(path)
    return handle


def create_private(path: str, mode: int) -> int:
    handle = _open(path, _READ | _WRITE, _CREATE_NEW, _OPEN_REPARSE_POINT)
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


def open_unfollowed(path: str, create: bool) -> int:
    if _is_link(path):
        raise OSError(errno.ELOOP, "A link is in the place of the file", path)
    if os.path.isdir(long_path(path)):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    rights = _READ | _WRITE if create else _READ
    disposition = _OPEN_ALWAYS if create else _OPEN_EXISTING
    handle = _retry_while_held(lambda: _open(path, rights, disposition))
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


def open_nameless(folder: str, mode: int) -> int | None:
    return None


def read_at(descriptor: int, offset: int, length: int) -> bytes:
    with _reading:
        position = os.lseek(descriptor, 0, os.SEEK_CUR)
        try:
            os.lseek(descriptor, offset, os.SEEK_SET)
            return os.read(descriptor, length)
        finally:
            os.lseek(descriptor, position, os.SEEK_SET)


def other_owner(path: str, found: os.stat_result) -> str | None:
    return access.other_owner(long_path(path))


def advice_on_owner(path: str) -> str:
    return "Run Strongroom as that user or, if the folder is yours, take ownership of it."


def is_open_to_others(path: str, found: os.stat_result) -> bool:
    return access.is_open_to_others(long_path(path))


def has_holes(found: os.stat_result) -> bool:
    return False  # A file that we write would have to be marked as sparse first.


def stamps(folder: str, paths: list[str]) -> list[int]:
    # Python's `st_ctime` is the creation time here, so ask Windows for the real change time.
    found = []
    basics = (c_longlong * 5)()  # FILE_BASIC_INFO: created, read, written, changed, attributes
    flags = _OPEN_FOLDERS | _OPEN_REPARSE_POINT
    for path in paths:
        handle = Handle(_open(os.path.join(folder, path), _READ_ATTRIBUTES, _OPEN_EXISTING, flags))
        try:
            call(kernel.GetFileInformationByHandleEx, handle, 0, basics, sizeof(basics), path=path)
        finally:
            kernel.CloseHandle(handle)
        found.append(basics[3] ^ (basics[2] << 32))
    return found


def stamps_to_keep(folder: str, paths: list[str]) -> list[int]:
    return stamps(folder, paths)  # Access lists need NTFS or ReFS, whose times are fine enough.


def mounts_in(folder: str) -> list[str]:
    return []  # A mounted volume is a junction here, and is treated as a link.


def is_unsupported(error: OSError) -> bool:
    return False  # No call that a filesystem may lack is made here.


def replace(source: str, target: str) -> None:
    _retry_while_held(lambda: os.replace(long_path(source), long_path(target)))


def unlink(path: str) -> None:
    mode = lstat(path).st_mode
    if not mode & stat.S_IWUSR and not stat.S_ISLNK(mode):
        os.chmod(long_path(path), stat.S_IWUSR)
    _retry_while_held(lambda: os.unlink(long_path(path)))


def remove_folder(path: str) -> None:
    _retry_while_held(lambda: os.rmdir(long_path(path)))


def set_aside(path: str, spare_name: str) -> None:
    """Rename a program's file. While it runs, it can be renamed but not replaced or deleted."""
    replace(path, spare_name)


def make_link(target: str, path: str) -> None:
    """Make a symbolic link, or else a junction if the target is a local folder's full path.

    A symbolic link needs Developer Mode or an administrator. Anyone may make a junction.
    """
    target = target.replace("/", "\\")
    try:
        os.symlink(target, long_path(path))
    except OSError as error:
        if error.winerror != _NO_PRIVILEGE:
            raise
        local = target.removeprefix("\\\\?\\")
        if local[1:3] == ":\\" and os.path.isdir(local):
            _winapi.CreateJunction(local, path)
    if not os.path.lexists(long_path(path)):
        raise NotImplementedError("is a link, which this account may not make")


def make_fifo(path: str) -> None:
    raise NotImplementedError("is a FIFO, which Windows does not have")


def set_time(path: str, mtime_ns: int) -> None:
    if not _is_link(path):
        os.utime(long_path(path), ns=(mtime_ns, mtime_ns))


def sync_file(descriptor: int) -> None:
    os.fsync(descriptor)


def sync(path: str) -> None:
    """Flush a file, or a folder if its filesystem can do that."""
    mode = os.stat(long_path(path)).st_mode
    try:
        if stat.S_ISDIR(mode):
            _flush(path)
        elif mode & stat.S_IWUSR:
            _retry_while_held(lambda: _flush(path))
        else:
            # Only a handle that may write can flush, so lift the read-only mark meanwhile.
            os.chmod(long_path(path), stat.S_IWUSR)
            _retry_while_held(lambda: _flush(path))
            os.chmod(long_path(path), stat.S_IRUSR)
    except OSError as error:
        if not stat.S_ISDIR(mode) or error.winerror not in _CANNOT_FLUSH:
            raise


def write_out(path: str) -> None:
    sync(path)


def _flush(path: str) -> None:
    handle = Handle(_open(path, _WRITE, _OPEN_EXISTING, _OPEN_FOLDERS))
    try:
        call(kernel.FlushFileBuffers, handle, path=path)
    finally:
        kernel.CloseHandle(handle)


def sync_filesystem(path: str) -> bool:
    return False


def start_writing_out(descriptor: int, offset: int, length: int) -> None:
    return None


def clone(source: str, empty_file: str) -> bool:
    """Return False, since files share no blocks on NTFS."""
    return False


def change_owner(path: str, like: os.stat_result) -> None:
    """Do nothing, since `stat` shows no owner here."""
