"""The store's key. On Windows its file is wrapped for the account, and a backup holds it bare."""

import os

from daybook.errors import DaybookError
from daybook.system import files, native

_SIZE = 32
_WRAPPED = b"DPAPI\n"  # what a wrapped key's file starts with


def read(path: str) -> bytes:
    """Return the bare key, or no bytes if there is none yet."""
    stored = files.read(path) or b""
    if len(stored) == _SIZE or not stored.startswith(_WRAPPED):
        return stored
    key = native.unwrap(stored[len(_WRAPPED) :])
    if key is None:
        raise DaybookError(
            "store_damaged",
            f"{path} is tied to a Windows account, and this one cannot open it.",
            "Make a backup under that account, and restore it here.",
        )
    return key


def read_or_create(path: str) -> bytes:
    if not files.read(path):
        _write(path, os.urandom(_SIZE))
    tie_to_account(path)
    return read(path)


def tie_to_account(path: str) -> None:
    """Wrap a bare key, on a system that can."""
    stored = files.read(path) or b""
    if len(stored) == _SIZE and native.wrap(stored):
        _write(path, stored)


def make_portable(path: str) -> None:
    if key := read(path):
        files.write_atomic(path, key)


def _write(path: str, key: bytes) -> None:
    wrapped = native.wrap(key)
    files.write_atomic(path, _WRAPPED + wrapped if wrapped else key)
