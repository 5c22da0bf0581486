"""The broker's socket and locks. Every hook imports this, so it uses the bare `_socket`."""

import _socket
import os

from daybook.errors import DaybookError

# A socket's address holds about 100 bytes, so both ends work from its folder.
NAME = "broker.sock"
Connection = _socket.socket


def listen(folder: str) -> Connection:
    """Only the holder of the owner's lock may, so any socket that is there is stale."""
    _enter(folder)
    if os.path.lexists(NAME):
        os.remove(NAME)
    listener = _socket.socket(_socket.AF_UNIX)
    listener.bind(NAME)
    listener.listen(256)
    return listener


def accept(listener: Connection) -> Connection:
    return _socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]


def connect(folder: str, seconds: float) -> Connection | None:
    """None if no broker listens."""
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        _enter(folder)
        _require_private(os.path.join(folder, NAME))
        connection.settimeout(seconds)
        connection.connect(NAME)
    except (FileNotFoundError, ConnectionError, BlockingIOError):
        connection.close()
        return None
    return connection


def _enter(folder: str) -> None:
    _require_private(folder)
    os.chdir(folder)


def _require_private(path: str) -> None:
    found = os.lstat(path)
    if found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise DaybookError(
            "unsafe_endpoint",
            f"{path} is not yours alone, so it was not used.",
            "Make it yours and run `chmod go-rwx` on it.",
        )


def try_lock(path: str, *, shared: bool = False) -> int | None:
    """A descriptor that holds the lock until it is closed, or None if another holds it."""
    import fcntl

    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return None
    return descriptor


def is_free(path: str, *, shared: bool = False) -> bool:
    descriptor = try_lock(path, shared=shared)
    if descriptor is not None:
        os.close(descriptor)
    return descriptor is not None
