"""The latest bindings, in a file. A gate inside a host's sandbox can read it, but not connect."""

from daybook.system import files

_KEPT = 100


def add(path: str, parent: str, tree: str) -> None:
    lines = [*(files.read(path) or b"").splitlines(), _line(parent, tree)]
    files.write_atomic(path, b"\n".join(lines[-_KEPT:]))


def has(path: str, parent: str, tree: str) -> bool:
    return _line(parent, tree) in (files.read(path) or b"").splitlines()


def _line(parent: str, tree: str) -> bytes:
    return f"{tree} on {parent}".encode(errors="replace")
