"""Owner-only files and folders, syncs, and the one atomic write.

The launcher imports this module, so it imports next to nothing.
"""

import errno
import os
import stat

from strongroom.system.errors import StrongroomError
from strongroom.system.native import disk

PRIVATE_FILE = 0o600
PRIVATE_PROGRAM = 0o700
PRIVATE_FOLDER = 0o700
TEMPORARY_PREFIX = ".strongroom-tmp-"


def unique_suffix() -> str:
    return os.urandom(4).hex()


def scratch_name(folder: str) -> str:
    """Return a new temporary path in the folder. Nothing is created."""
    return os.path.join(folder, TEMPORARY_PREFIX + unique_suffix())


def make_private_folder(path: str) -> None:
    disk.make_private_folder(path)


def make_folders(path: str) -> None:
    """Create a folder that the user chose, and its missing parents. Links are followed."""
    if os.path.isdir(disk.long_path(path)):
        return
    parent = os.path.dirname(path)
    if parent != path:  # a missing drive is its own parent
        make_folders(parent)
    if os.path.lexists(path) and not os.path.isdir(path):
        raise NotADirectoryError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), path)
    ensure_private_folder(path)


def ensure_private_folder(path: str) -> None:
    """Create an owner-only folder durably. If the user has it already, make it owner-only."""
    try:
        make_private_folder(path)
    except FileExistsError:
        if is_own_folder(path):
            disk.make_owner_only(path)
    else:
        sync_folder(os.path.dirname(path))


def is_own_folder(path: str) -> bool:
    """Return whether the folder exists. Raise for a link, a file or another user's folder."""
    try:
        found = disk.lstat(path)
    except FileNotFoundError:
        return False
    hint = (
        "Put the real folder back. To keep Strongroom elsewhere, move the whole home and "
        "set STRONGROOM_HOME."
    )
    if stat.S_ISDIR(found.st_mode):
        owner = disk.other_owner(path, found)
        if owner is None:
            return True
        description = f"a folder of user {owner}"
        hint = disk.advice_on_owner(path)
    elif stat.S_ISLNK(found.st_mode):
        description = "a link"
    else:
        description = "a file"
    raise StrongroomError(
        "unsafe_home",
        f"{path} is not Strongroom's own folder.",
        expected="a real folder that belongs to you",
        found=description,
        hint=hint,
    )


def is_link(path: str) -> bool:
    try:
        return stat.S_ISLNK(disk.lstat(path).st_mode)
    except OSError:
        return False


def is_real_folder(path: str) -> bool:
    return os.path.isdir(path) and not is_link(path)


def is_within(path: str, folder: str) -> bool:
    """Return whether the path is the folder or lies below it. Links are not resolved."""
    # The closing separator keeps /a/bc from counting as within /a/b.
    path = os.path.normcase(os.path.join(path, ""))
    folder = os.path.normcase(os.path.join(folder, ""))
    return path.startswith(folder)


def create_private(path: str, mode: int = PRIVATE_FILE) -> int:
    """Create a file and return its descriptor. Fail if the name is taken, even by a dead link."""
    return disk.create_private(path, mode)


def open_unfollowed(path: str, *, create: bool = False) -> int:
    """Open a file and return its descriptor. Fail if the path is a link."""
    return disk.open_unfollowed(path, create)


def read_unfollowed(path: str) -> bytes:
    with open(open_unfollowed(path), "rb", buffering=0) as file:
        return file.readall()


def sync_folder(path: str) -> None:
    disk.sync(path)


def move(source: str, target: str) -> None:
    """Rename durably, within one filesystem."""
    disk.replace(source, target)
    sync_folder(os.path.dirname(target))
    if os.path.dirname(source) != os.path.dirname(target):
        sync_folder(os.path.dirname(source))


def remove_file(path: str) -> None:
    """Unlink durably. A file that is gone already is fine."""
    try:
        disk.unlink(path)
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
        self._temporary = scratch_name(self._folder)
        self._mode = mode
        self._replace = replace
        nameless = disk.open_nameless(self._folder, mode)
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
            if os.path.lexists(disk.long_path(self._temporary)):
                disk.unlink(self._temporary)

    def _publish(self) -> None:
        self.file.flush()
        disk.sync_file(self.file.fileno())
        if self._is_nameless:
            self._give_name()
        self.file.close()  # Windows does not rename over, or run, a file that is being written
        if self._replace:
            disk.replace(self._temporary, self._path)
        elif not self._is_nameless:
            # Filesystems without nameless files (FAT, some shares) lack hard links too.
            if os.path.lexists(self._path):
                raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), self._path)
            disk.replace(self._temporary, self._path)
        sync_folder(self._folder)

    def _give_name(self) -> None:
        """Link the file to a name or, on a filesystem without hard links, copy it there."""
        try:
            _link(self.file.fileno(), self._temporary if self._replace else self._path)
        except OSError as error:
            if not disk.is_unsupported(error):
                raise
            import shutil

            self._is_nameless = False
            with (
                open(self.file.fileno(), "rb", closefd=False) as written,
                open(create_private(self._temporary, self._mode), "wb") as copy,
            ):
                written.seek(0)
                shutil.copyfileobj(written, copy)
                copy.flush()
                disk.sync_file(copy.fileno())


def write_atomic(path: str, data: bytes, mode: int = PRIVATE_FILE, *, replace: bool = True) -> None:
    with AtomicFile(path, mode, replace=replace) as target:
        target.file.write(data)


def _link(descriptor: int, path: str) -> None:
    """Link a file that was opened without a name to the path."""
    # Python follows the link in /proc only when it is also given a folder descriptor.
    descriptors = os.open("/proc/self/fd", os.O_RDONLY)
    try:
        os.link(str(descriptor), path, src_dir_fd=descriptors, follow_symlinks=True)
    finally:
        os.close(descriptors)
