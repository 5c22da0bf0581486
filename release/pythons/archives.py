"""A bundled Python's archive: a ZIP for Windows, and elsewhere what every `tar` can unpack."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, NamedTuple

from strongroom.installer.installed.runtimes import bundled_pythons
from strongroom.installer.installed.runtimes.bundled_pythons import Description
from strongroom.installer.launch.home import BUNDLED_PYTHON
from strongroom.locks import checksums, platforms
from strongroom.locks.lock import Lock
from strongroom.system.archives import registry, tar_writer
from strongroom.system.archives.entries import BadArchive, Entry
from strongroom.system.archives.zip.writer import ZipWriter
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests

TOP = bundled_pythons.ARCHIVE_TOP


class BundledPython(NamedTuple):
    path: Path
    description: Description

    @property
    def is_for_windows(self) -> bool:
        return self.path.suffix == ".zip"

    def entries(self) -> Iterator[Entry]:
        with self.path.open("rb") as file:
            yield from _entries_of(file, self.path.name)


def file_name(lock: Lock, python_platform: str) -> str:
    stem = lock.core_name.removesuffix(".zip")
    own = "" if python_platform == lock.platform else f"-{python_platform}"
    return f"{stem}-python{own}{'.zip' if python_platform.startswith('windows') else '.tar.gz'}"


def write(path: Path, description: Description, members: Mapping[str, bytes]) -> None:
    """Write the archive and its checksum file. The same members give the same bytes."""
    # The description comes first, so that it can be read without unpacking the rest.
    ordered = [(BUNDLED_PYTHON, bundled_pythons.dump_description(description))]
    ordered += sorted(members.items())
    with path.open("xb") as file:
        if path.suffix == ".zip":
            with ZipWriter(file.write) as writer:
                for name, content in ordered:
                    writer.add_bytes(f"{TOP}/{name}", content)
        else:
            _write_tar(file, ordered)
    write_checksum(path)


def write_checksum(path: Path) -> None:
    sidecar = checksums.dump(digests.sha256_of_file(str(path)), path.name)
    Path(f"{path}{checksums.SUFFIX}").write_bytes(sidecar)


def _write_tar(file: IO[bytes], members: list[tuple[str, bytes]]) -> None:
    entries = (
        Entry(f"{TOP}/{name}", "file", len(data), [data], name == bundled_pythons.POSIX_EXECUTABLE)
        for name, data in members
    )
    tar_writer.write(file, entries, modes=0o700)


def beside(folder: Path, lock: Lock) -> list[BundledPython]:
    """Find the Pythons that were packed with a core."""
    paths = [folder / file_name(lock, platform) for platform in platforms.PLATFORMS[:-1]]
    for path in paths:
        if Path(f"{path}{checksums.SUFFIX}").exists() and not path.is_file():
            message = f"{folder} has the checksum of {path.name}, but not that file."
            raise StrongroomError("evidence_mismatch", message, hint="Bring all that `pack` wrote.")
    return [BundledPython(path, _description_in(path)) for path in paths if path.is_file()]


def _description_in(path: Path) -> Description:
    description = None
    with path.open("rb") as file:
        try:
            first = next(_entries_of(file, path.name), None)
            if first and first.name == f"{TOP}/{BUNDLED_PYTHON}":
                description = bundled_pythons.read_description(next(iter(first.content), b""))
        except BadArchive:
            pass
    if description is None:
        message = f"{path} is damaged, or is no Python from `strongroom pack`."
        raise StrongroomError("unsafe_layout", message, hint="Pack that platform again.")
    return description


def _entries_of(file: IO[bytes], name: str) -> Iterator[Entry]:
    return registry.of_file(file, name).read_entries(file, "")
