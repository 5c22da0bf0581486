"""Choose a profile's arguments from what a program's files show, without running it."""

import mmap
import os
import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

_MOST_FILES = 2000
_MOST_BYTES = 2 * 2**20
_NOT_THE_PROGRAM = (
    *("node_modules", "vendor", "_vendor", "target", "venv", "__pycache__", "testdata"),
    *("test", "tests", "examples", "docs", "scripts", "benches"),
)
# A program that asks another for its version, as in ["git", "--version"], proves nothing.
_CALL_TO_ANOTHER = re.compile(
    r"""(\.args?\(&?\[?|Command\([^()]*|[\[(]\s*(["'][^-"'][^"']*["']|[\w.]+),\s*\[?)"""
    r"""\s*["']--version["']"""
)


class Probe(NamedTuple):
    args: tuple[str, ...]
    reason: str
    prints_version: bool = False


class Sign(NamedTuple):
    """A pattern in source code which shows that the program takes `args`."""

    pattern: str
    meaning: str
    args: tuple[str, ...] = ("--version",)


FLAG = Sign(r"""["']--version["']|[ (|]--version\)""", "its source has the text --version")
HELP = Probe(("--help",), "nothing shows that it takes --version, and most programs take --help")


def from_source(text: str, signs: Iterable[Sign], *, knows_version: bool) -> Probe:
    """Choose a profile from the options that a program's source mentions.

    `knows_version` says that the source reads or holds the version that the recipe gives.
    """
    text = _CALL_TO_ANOTHER.sub("", text)
    for sign in (*signs, FLAG):
        if re.search(sign.pattern, text):
            return Probe(sign.args, sign.meaning, knows_version)
    return HELP


def from_program(path: Path, version: str | None) -> Probe:
    """Judge a built program or a script by the texts in it."""
    if path.stat().st_size == 0:  # An empty file cannot be mapped.
        return HELP
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        knows_version = version is not None and content.find(version.encode()) >= 0
        if content[:2] == b"#!" or path.suffix == ".py":
            return from_source(read_all([path]), (), knows_version=knows_version)
        if content.find(b"--version") >= 0:
            return Probe(("--version",), "the program has the text --version", knows_version)
    return HELP


def source_files(
    folder: Path, endings: tuple[str, ...], leave_out: Collection[Path] = ()
) -> Iterator[Path]:
    """Yield the files below a folder that may be part of the program."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(
            name
            for name in folders
            if name not in _NOT_THE_PROGRAM
            and not name.startswith(".")
            and Path(parent, name) not in leave_out
        )
        for name in sorted(files):
            if name.endswith(endings) and Path(parent, name) not in leave_out:
                yield Path(parent, name)


def read_all(paths: Iterable[Path]) -> str:
    texts = []
    for path in islice(filter(os.path.isfile, paths), _MOST_FILES):
        with path.open("rb") as file:
            texts.append(file.read(_MOST_BYTES).decode("utf-8-sig", errors="replace"))
    return "\n".join(texts)
