"""Check 1: public keys and signatures in minisign's formats."""

import base64
import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents

SUFFIX = ".minisig"
KEY_ALGORITHM, HASHED_ALGORITHM = b"Ed", b"ED"
UNTRUSTED, TRUSTED = "untrusted comment: ", "trusted comment: "
OUR_COMMENT = f"{UNTRUSTED}signed by strongroom with key"
_PUBLIC_KEY_BYTES = 42


class PublicKey(NamedTuple):
    number: bytes
    key: bytes

    @property
    def id(self) -> str:
        return key_id(self.number)

    @property
    def text(self) -> str:
        return base64.b64encode(KEY_ALGORITHM + self.number + self.key).decode()

    def dump(self) -> bytes:
        """Return the key as a .pub file."""
        return f"{UNTRUSTED}minisign public key {self.id}\n{self.text}\n".encode()


def key_id(number: bytes) -> str:
    return number[::-1].hex().upper()


def holds_secret_key(start: bytes) -> bool:
    """Recognise a secret key by its line's start, which names its algorithms in Base64."""
    return re.search(rb"(?m)^\s*RW(RTY0|QAAE)Iy[A-Za-z0-9+/]{200}", start[:512]) is not None


def content_lines(data: bytes, name: str, code: str) -> list[str]:
    """Return the lines that count, without blank ones and the untrusted comment."""
    lines = [line.removesuffix("\r") for line in documents.decode(data, name, code).split("\n")]
    return [line for line in lines if line.strip() and not line.startswith(UNTRUSTED.rstrip())]


def decoded(line: str) -> bytes:
    """Decode a line of Base64. Anything else gives no bytes."""
    try:
        return base64.b64decode(line.strip(), validate=True)
    except ValueError:
        return b""


def load_public_key(given: str) -> PublicKey:
    """Read a key from its one line, or from the file with that path."""
    if len(decoded(given)) == _PUBLIC_KEY_BYTES:
        return public_key_of(given)
    return public_key_of(
        "\n".join(content_lines(documents.read(given, "usage"), given, "usage")), given
    )


def public_key_of(line: str, name: str = "The key") -> PublicKey:
    raw = decoded(line)
    if len(raw) != _PUBLIC_KEY_BYTES or raw[:2] != KEY_ALGORITHM:
        hint = "Give the publisher's .pub file, or the line in it that starts with RW."
        raise StrongroomError("usage", f"{name} is not a minisign public key.", hint=hint)
    return PublicKey(raw[2:10], raw[10:])


def prehash(pieces: Iterable[bytes]) -> bytes:
    digest = hashlib.blake2b()
    for piece in pieces:
        digest.update(piece)
    return digest.digest()


def verify(key: PublicKey, pieces: Iterable[bytes], signature_file: bytes | None, name: str) -> str:
    """Return the key's id, once both the file's and the trusted comment's signatures hold."""
    if signature_file is None:
        raise _invalid(key, name, f"no {SUFFIX} file beside it")
    lines = content_lines(signature_file, name + SUFFIX, "signature_invalid")
    raw = decoded(lines[0]) if len(lines) == 3 and lines[1].startswith(TRUSTED) else b""
    algorithm, number, signature = raw[:2], raw[2:10], raw[10:]
    if len(signature) != 64 or algorithm not in (KEY_ALGORITHM, HASHED_ALGORITHM):
        raise _invalid(key, name, f"a {SUFFIX} file that is not in minisign's format")
    if number != key.number:
        raise _invalid(key, name, f"a signature by key {key_id(number)}")
    # Old signers sign the file itself.
    signed = prehash(pieces) if algorithm == HASHED_ALGORITHM else b"".join(pieces)
    if not is_signature(key.key, signature, signed):
        raise _invalid(
            key, name, "a file that changed after it was signed, if only in its line ends"
        )
    comment = lines[1].removeprefix(TRUSTED).encode()
    if not is_signature(key.key, decoded(lines[2]), signature + comment):
        raise _invalid(key, name, "a trusted comment that changed after it was signed")
    return key.id


def signer_of(signature_file: bytes, name: str) -> bytes:
    """Return the number of the key that a signature claims to be by."""
    lines = content_lines(signature_file, name + SUFFIX, "signature_invalid")
    return decoded(lines[0])[2:10] if lines else b""


def is_signature(key: bytes, signature: bytes, message: bytes) -> bool:
    """Check an Ed25519 signature. Without `cryptography`, the library does so in pure Python."""
    from securesystemslib.exceptions import UnverifiedSignatureError
    from securesystemslib.signer import Signature, SSlibKey

    try:
        public = SSlibKey("", "ed25519", "ed25519", {"public": key.hex()})
        public.verify_signature(Signature("", signature.hex()), message)
    except UnverifiedSignatureError:
        return False
    return True


def _invalid(key: PublicKey, name: str, found: str) -> StrongroomError:
    return StrongroomError(
        "signature_invalid",
        f"{name} is not signed by the pinned key.",
        expected=f"a signature by key {key.id}",
        found=found,
        hint="Get the files from the publisher again. If they have a new key that you trust, "
        "add --key NEW_KEY --replace-publisher.",
    )
