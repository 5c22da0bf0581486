"""The `.sha256` file beside each ZIP."""


def dump(sha256: str, name: str) -> bytes:
    """The one form that both `sha256sum --check` and `shasum --check` take."""
    return f"{sha256}  {name}\n".encode()
