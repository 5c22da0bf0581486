"""Secret keys in minisign's format: make one, open one, and sign with it."""

import base64
import hashlib
import os
import struct
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypedDict

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from strongroom.locks import index as indexes
from strongroom.locks import minisign
from strongroom.locks.minisign import HASHED_ALGORITHM, KEY_ALGORITHM, TRUSTED, UNTRUSTED, PublicKey
from strongroom.release import source_commit
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, documents, files
from strongroom.system.handover import PASSPHRASE_VARIABLE

# Algorithms for signing, stretching and the checksum; salt; scrypt's limits; the masked secret.
_LAYOUT = struct.Struct("<2s2s2s32sQQ104s")
_SCRYPT = b"Sc"
_NO_STRETCHING = b"\0\0"
_BLAKE2 = b"B2"
_KNOWN_STARTS = (KEY_ALGORITHM + _SCRYPT + _BLAKE2, KEY_ALGORITHM + _NO_STRETCHING + _BLAKE2)
# scrypt's limits. These are minisign's own, and the most that we accept.
OPERATIONS = 2**25
MEMORY = 2**30


class Generated(TypedDict):
    changed: bool
    dry_run: bool
    secret_key: str
    public_key: str
    key: str | None  # the public key's one line; None in a dry run
    encrypted: bool


class SecretKey(NamedTuple):
    number: bytes
    signer: Ed25519PrivateKey

    @property
    def public(self) -> PublicKey:
        return PublicKey(self.number, self.signer.public_key().public_bytes_raw())

    def sign_file(self, path: Path) -> None:
        """Write the file's signature beside it."""
        with path.open("rb") as file:
            signature = self.signer.sign(minisign.prehash(digests.pieces_of(file)))
        # The comment has no time in it, so that a release stays reproducible.
        comment = f"file:{path.name}\thashed"
        lines = [
            f"{minisign.OUR_COMMENT} {self.public.id}",
            base64.b64encode(HASHED_ALGORITHM + self.number + signature).decode(),
            TRUSTED + comment,
            base64.b64encode(self.signer.sign(signature + comment.encode())).decode(),
        ]
        Path(f"{path}{minisign.SUFFIX}").write_bytes("\n".join([*lines, ""]).encode())


def generate(stem: Path, passphrase: str | None, *, dry_run: bool) -> Generated:
    """Make a key pair, in the files STEM.key and STEM.pub."""
    if stem.suffix in (".key", ".pub"):
        stem = stem.with_suffix("")
    secret_path = f"{stem}.key"
    public_path = f"{stem}.pub"
    taken = [path for path in (secret_path, public_path) if os.path.lexists(path)]
    if taken:
        raise StrongroomError(
            "path_taken",
            f"{taken[0]} exists, and a key is never overwritten.",
            hint="Choose another --out.",
        )
    _require_private_place(Path(secret_path))
    key = SecretKey(os.urandom(8), Ed25519PrivateKey.generate())
    if not dry_run:
        files.make_folders(str(stem.parent))
        files.write_atomic(secret_path, _secret_file(key, passphrase), replace=False)
        files.write_atomic(public_path, key.public.dump(), 0o644, replace=False)
    return Generated(
        changed=True,
        dry_run=dry_run,
        secret_key=secret_path,
        public_key=public_path,
        key=None if dry_run else key.public.text,
        encrypted=bool(passphrase),
    )


def _require_private_place(path: Path) -> None:
    """Refuse a place from which the key would be uploaded, committed or packed."""
    folder = next(each for each in path.parents if each.is_dir())
    elsewhere = Path.home() / ".keys" / path.stem
    hint = f"Keep it outside the project, as with --out {elsewhere}"
    if site := next(filter(indexes.is_in, path.parents), None):
        danger = f"{site} holds a release, and all of it may be uploaded"
    elif (folder / "package.json").is_file() and folder != Path.home():
        danger = f"npm may pack it with the project in {folder}"
    elif source_commit.would_be_added(folder, path):
        danger = "it lies in a Git checkout that does not ignore it"
        if source_commit.would_be_added(Path.home(), elsewhere.with_name(path.name)):
            hint = f"Add the line {path.name} to {Path.home() / '.gitignore'}, and run this again."
    else:
        return
    raise StrongroomError(
        "destination_refused",
        f"{path} is no place for a secret key: {danger}.",
        hint=hint,
    )


def load(path: str, passphrase: Callable[[], str | None]) -> SecretKey:
    """Read a secret key. `passphrase` is called only if the key is encrypted."""
    # `keygen --out NAME` writes NAME.key and NAME.pub.
    beside = f"{path.removesuffix('.pub')}.key"
    advice = f"Give the secret key: {beside}" if os.path.isfile(beside) else None
    try:
        lines = minisign.content_lines(documents.read(path, "usage"), path, "usage")
    except StrongroomError as error:
        error.hint = advice or error.hint
        raise
    raw = minisign.decoded(lines[0]) if len(lines) == 1 else b""
    if len(raw) != _LAYOUT.size or not raw.startswith(_KNOWN_STARTS):
        hint = advice or "Give the .key file from `strongroom keygen` or `minisign -G`."
        raise StrongroomError("usage", f"{path} is not a minisign secret key.", hint=hint)
    _, stretching, _, salt, operations, memory, secret = _LAYOUT.unpack(raw)
    given = None
    if stretching == _SCRYPT:
        if operations > OPERATIONS or memory > MEMORY:
            limit = limits.describe_size(MEMORY)
            raise StrongroomError(
                "usage",
                f"{path} asks for more work than the limit, scrypt in {limit}.",
                hint="Check the file.",
            )
        given = passphrase() or ""  # minisign encrypts a key under an empty password too.
        secret = _masked(secret, given, salt, operations, memory)
    key = SecretKey(secret[:8], Ed25519PrivateKey.from_private_bytes(secret[8:40]))
    # minisign leaves the checksum empty where there is no passphrase, so check the public half.
    is_whole = key.public.key == secret[40:72]
    if not is_whole and given == "":
        hint = f"Name a file with --passphrase-file, or set {PASSPHRASE_VARIABLE}."
        raise StrongroomError("usage", f"{path} has a passphrase, and none was given.", hint=hint)
    if not is_whole:
        raise StrongroomError(
            "wrong_passphrase",
            f"The passphrase is wrong for {path}, or the file is damaged.",
            hint="Try again.",
        )
    return key


def _secret_file(key: SecretKey, passphrase: str | None) -> bytes:
    secret = key.number + key.signer.private_bytes_raw() + key.public.key
    secret += hashlib.blake2b(KEY_ALGORITHM + secret, digest_size=32).digest()
    if passphrase:
        salt = os.urandom(32)
        masked = _masked(secret, passphrase, salt, OPERATIONS, MEMORY)
        raw = _LAYOUT.pack(KEY_ALGORITHM, _SCRYPT, _BLAKE2, salt, OPERATIONS, MEMORY, masked)
    else:
        raw = _LAYOUT.pack(KEY_ALGORITHM, _NO_STRETCHING, _BLAKE2, b"", 0, 0, secret)
    return f"{UNTRUSTED}minisign secret key\n{base64.b64encode(raw).decode()}\n".encode()


def _masked(secret: bytes, passphrase: str, salt: bytes, operations: int, memory: int) -> bytes:
    """Encrypt or decrypt the secret, by XOR with bytes derived from the passphrase."""
    # scrypt's N and p follow from the two limits as in libsodium, with r = 8.
    operations = max(operations, 32768)
    if operations < memory // 32:
        n = _power_of_two_within(operations // 32)
        p = 1
    else:
        n = _power_of_two_within(memory // 1024)
        p = max(1, operations // 4 // n // 8)
    mask = Scrypt(salt, len(secret), n, 8, p).derive(passphrase.encode(errors="surrogateescape"))
    return bytes(a ^ b for a, b in zip(secret, mask, strict=True))


def _power_of_two_within(limit: int) -> int:
    """Return the largest power of two up to the limit, but at least 2."""
    return 1 << max(1, limit.bit_length() - 1)
