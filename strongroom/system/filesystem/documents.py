"""Small text files that people write: recipes, locks, keys, signatures."""

from strongroom.system import limits
from strongroom.system.errors import StrongroomError


def read(path: str, code: str, limit: int = limits.DOCUMENT_BYTES) -> bytes:
    """Read a file within the size limit. `code` is the error code for a refusal."""
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError) as error:
        raise StrongroomError(
            code, f"{path} cannot be read: {error.strerror}.", hint="Check the path."
        ) from None
    if len(data) > limit:
        raise too_large(path, code, limit)
    return data


def too_large(name: str, code: str, limit: int) -> StrongroomError:
    return StrongroomError(
        code,
        f"{name} is too large.",
        expected=f"at most {limits.describe_size(limit)}, the limit",
        found="more",
        hint="Check that this is the file you meant.",
    )


def decode(data: bytes, name: str, code: str) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise StrongroomError(
            code,
            f"{name} is not UTF-8 text.",
            expected="UTF-8",
            found=f"the byte 0x{data[error.start]:02x} at offset {error.start}",
            hint="Save the file as UTF-8, not as UTF-16 ('Unicode') or a legacy encoding.",
        ) from None


def first_line(path: str) -> str:
    """Read a passphrase from its file."""
    line = decode(read(path, "usage"), path, "usage").partition("\n")[0].removesuffix("\r")
    if not line:
        message = f"The first line of {path} is empty."
        raise StrongroomError("usage", message, hint="Put the passphrase there.")
    return line
