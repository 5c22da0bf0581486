"""Read a published file under an install's limits, and make its lock. Nothing in it is run."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from strongroom.installer.chain import unpacking
from strongroom.installer.chain.layout import Layout, refusing_bad_archives
from strongroom.installer.chain.unpacking import Contents
from strongroom.installer.sources.source import Source
from strongroom.installer.sources.spool import Spool
from strongroom.locks import platforms
from strongroom.locks.lock import Executable, Lock, Sha256
from strongroom.locks.sections import Requires
from strongroom.release.recipes.binaries import Binary
from strongroom.system.archives import registry
from strongroom.system.archives.entries import BadArchive, Entry
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter

_START_BYTES = 64


class Opened(NamedTuple):
    """The file to pin, once all of it has passed the layout's rules."""

    file: IO[bytes]
    kind: registry.Kind
    single_name: str
    layout: Layout
    contents: Contents
    starts: Mapping[str, bytes]  # The first bytes of each regular file, by its digest.
    marked_executable: set[str]

    def entries(self) -> Iterator[Entry]:
        return self.kind.read_entries(self.file, self.single_name)

    def program_at(self, path: str) -> Executable | None:
        real = self.contents.resolver.find_file(path)
        if real is None:
            return None
        return Executable(
            real, Sha256(self.contents.sha256s[real]), link=None if real == path else path
        )


def obtain(source: Source, file: IO[bytes], reporter: Reporter) -> Spool:
    spool = Spool(file, None)
    source.copy_to(spool, reporter)
    if spool.holds_web_page:
        hint = "Give the file's own address, one that needs no sign-in."
        message = f"{source.shown} is a web page, not an archive."
        raise StrongroomError("unsafe_layout", message, hint=hint)
    return spool


def open_file(file: IO[bytes], file_name: str, single_name: str) -> Opened:
    with refusing_bad_archives():
        kind = registry.of_file(file, file_name)
    starts: dict[str, bytes] = {}
    marked_executable = set()

    def noted(entries: Iterable[Entry]) -> Iterator[Entry]:
        for entry in entries:
            if entry.is_executable:
                marked_executable.add(entry.name)
            yield entry._replace(content=noted_content(entry))

    def noted_content(entry: Entry) -> Iterator[bytes]:
        pieces = iter(entry.content)
        start = b""
        while len(start) < _START_BYTES and (piece := next(pieces, None)) is not None:
            start += piece
        starts[entry.name] = start[:_START_BYTES]
        yield from chain([start], pieces)

    # The platform is not known yet, so the names meet the most lenient rules first.
    layout = Layout(allows_links=True, system="linux")
    contents = unpacking.inspect(noted(kind.read_entries(file, single_name)), layout)
    by_digest = {contents.sha256s[name]: start for name, start in starts.items()}
    return Opened(file, kind, single_name, layout, contents, by_digest, marked_executable)


def extract(opened: Opened, wanted: Iterable[Executable], scratch: Path) -> dict[str, Path]:
    """Copy the programs out, and return each copy by its digest, which hard links share."""
    digests = {program.sha256 for program in wanted}
    copies: dict[str, Path] = {}
    for entry in opened.entries():
        sha256 = opened.contents.sha256s.get(entry.name, "")
        if entry.type == "file" and sha256 in digests:
            copies[sha256] = scratch / sha256
            with copies[sha256].open("wb") as copy:
                copy.writelines(entry.content)
    return copies


def requirements_of(binaries: Iterable[Binary]) -> Requires:
    requires = Requires({})
    for binary in binaries:
        requires = binary.added_to(requires)
    return requires


def finished(lock: Lock, opened: Opened) -> Lock:
    """Check the archive's names against the lock's platform, and record whether it has links."""
    if misfit := opened.layout.tree.misfit_on(platforms.system_of(lock.platform)):
        with refusing_bad_archives():
            raise BadArchive(misfit)
    return lock._replace(links="keep" if opened.layout.links else None)
