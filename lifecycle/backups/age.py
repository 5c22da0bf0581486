"""Passphrase encryption in the age v1 format (age-encryption.org/v1)."""

import base64
import hmac
import os
import re
from collections.abc import Callable
from functools import lru_cache
from typing import IO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from strongroom.lifecycle.backups.manifest import AGE_START, BadBackup
from strongroom.system import limits
from strongroom.system.archives.zip.index import ReadAt
from strongroom.system.archives.zip.reader import file_reader

WORK_FACTOR = 16  # scrypt's log2(N), which takes 64 MiB
_CHUNK_BYTES = 64 * limits.KIB
_TAG_BYTES = 16
_B64 = rb"[A-Za-z0-9+/]"
_HEADER = re.compile(
    rb"(%s-> scrypt (%s{22}) ([1-9][0-9]?)\n(%s{43})\n---) (%s{43})\n"
    % (re.escape(AGE_START), _B64, _B64, _B64)
)


class WrongPassphrase(Exception):
    pass


class Encryptor:
    """Encrypts a stream. Give it the plain bytes through `write`, then call `finish`."""

    def __init__(self, write: Callable[[bytes], object], passphrase: str) -> None:
        file_key = os.urandom(16)
        salt = os.urandom(16)
        nonce = os.urandom(16)
        wrapped = _wrapper(passphrase, salt, WORK_FACTOR).encrypt(bytes(12), file_key, None)
        stanza = b"-> scrypt %s %d\n%s\n" % (_encode(salt), WORK_FACTOR, _encode(wrapped))
        header = AGE_START + stanza + b"---"
        write(b"%s %s\n%s" % (header, _header_mac(file_key, header), nonce))
        self._write = write
        self._cipher = ChaCha20Poly1305(_derive(file_key, nonce, b"payload"))
        self._pending = bytearray()
        self._count = 0

    def write(self, data: bytes) -> None:
        self._pending += data
        while len(self._pending) > _CHUNK_BYTES:  # a full chunk may yet be the last
            self._seal(is_last=False)

    def finish(self) -> None:
        self._seal(is_last=True)

    def _seal(self, *, is_last: bool) -> None:
        chunk = bytes(self._pending[:_CHUNK_BYTES])
        del self._pending[:_CHUNK_BYTES]
        self._write(self._cipher.encrypt(_nonce(self._count, is_last), chunk, None))
        self._count += 1


def decrypting_reader(file: IO[bytes], passphrase: str) -> tuple[ReadAt, int]:
    """Return a function that decrypts at any offset, and the plaintext's size."""
    file_key = _read_file_key(file, passphrase)
    cipher = ChaCha20Poly1305(_derive(file_key, file.read(16), b"payload"))
    start = file.tell()
    sealed_bytes = _CHUNK_BYTES + _TAG_BYTES
    read_sealed, file_size = file_reader(file.fileno())
    last = max(0, file_size - start - 1) // sealed_bytes

    @lru_cache(maxsize=16)
    def chunk(number: int) -> bytes:
        sealed = read_sealed(start + number * sealed_bytes, sealed_bytes)
        try:
            return cipher.decrypt(_nonce(number, number == last), sealed, None)
        except InvalidTag:
            raise BadBackup("its encrypted content was altered or cut short") from None

    def read_at(offset: int, length: int) -> bytes:
        first, skipped = divmod(offset, _CHUNK_BYTES)
        numbers = range(first, min(last, (offset + length) // _CHUNK_BYTES) + 1)
        return b"".join(map(chunk, numbers))[skipped : skipped + length]

    # Only the real last chunk decrypts as the last, so a file that was cut short fails here.
    return read_at, last * _CHUNK_BYTES + len(chunk(last))


def _read_file_key(file: IO[bytes], passphrase: str) -> bytes:
    """Check the header, and return the file key that the passphrase unwraps from it."""
    found = _HEADER.fullmatch(b"".join(file.readline(128) for _ in range(4)))
    if not found:
        raise BadBackup("its encryption header is damaged, or is not for a passphrase")
    header, salt, work_factor, wrapped, mac = found.groups()
    if int(work_factor) > limits.SCRYPT_WORK_FACTOR:
        raise BadBackup(
            f"its scrypt work factor is {int(work_factor)}, and the limit is "
            f"{limits.SCRYPT_WORK_FACTOR}"
        )
    wrapper = _wrapper(passphrase, _decode(salt), int(work_factor))
    try:
        file_key = wrapper.decrypt(bytes(12), _decode(wrapped), None)
    except InvalidTag:
        raise WrongPassphrase from None
    if not hmac.compare_digest(mac, _header_mac(file_key, header)):
        raise BadBackup("its encryption header was altered")
    return file_key


def _wrapper(passphrase: str, salt: bytes, work_factor: int) -> ChaCha20Poly1305:
    """Return the cipher that encrypts the file key under the passphrase."""
    stretch = Scrypt(b"age-encryption.org/v1/scrypt" + salt, 32, 2**work_factor, 8, 1)
    return ChaCha20Poly1305(stretch.derive(passphrase.encode(errors="surrogateescape")))


def _derive(file_key: bytes, salt: bytes, purpose: bytes) -> bytes:
    return HKDF(SHA256(), 32, salt, purpose).derive(file_key)


def _header_mac(file_key: bytes, header: bytes) -> bytes:
    return _encode(hmac.digest(_derive(file_key, b"", b"header"), header, "sha256"))


def _nonce(count: int, is_last: bool) -> bytes:
    return count.to_bytes(11, "big") + (b"\x01" if is_last else b"\x00")


def _encode(data: bytes) -> bytes:
    return base64.b64encode(data).rstrip(b"=")


def _decode(text: bytes) -> bytes:
    return base64.b64decode(text + b"=" * (-len(text) % 4))
