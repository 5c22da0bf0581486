"""Write an app's data, as it was at one instant, in the backup format."""

import os
from collections.abc import Callable, Iterable, Iterator

from strongroom.installer.data.contents import About
from strongroom.lifecycle.backups import manifest
from strongroom.lifecycle.backups.manifest import Manifest, Saved
from strongroom.system.archives.zip.writer import ZipWriter
from strongroom.system.filesystem import digests, files, names, snapshot
from strongroom.system.filesystem.roots import Roots
from strongroom.system.filesystem.steadiness import Watch, changed_meanwhile
from strongroom.system.report import Advance, Reporter, counted


def write_backup(
    saved: Roots, about: About, scratch: str, write: Callable[[bytes], object], reporter: Reporter
) -> None:
    # The store's lock stops the app. A writer that was started some other way shows here.
    try:
        watch = Watch(saved)
        with (
            reporter.progress("Backing up", watch.size) as advance,
            ZipWriter(write, quick=True) as writer,
        ):
            entries = _save_parts(writer, saved, watch, advance)
            sha256 = _add_entries(writer, entries, os.path.join(scratch, manifest.ENTRIES))
            writer.add_bytes(
                manifest.MANIFEST, Manifest(about, sha256).encode(), files.PRIVATE_FILE
            )
        watch.require_unchanged()
    except FileNotFoundError as error:
        raise changed_meanwhile([os.path.dirname(error.filename)]) from None


def _save_parts(writer: ZipWriter, saved: Roots, watch: Watch, advance: Advance) -> Iterator[Saved]:
    taken = names.Tree()
    renamed = 0
    for entry, path, _found in snapshot.scan_together(saved):
        if entry.kind != "file":
            yield Saved(entry)
            continue
        member = entry.path
        # A name that some system cannot hold is replaced, so that any tool can unpack the ZIP.
        if taken.add(member, is_folder=False) is not None:
            member = f"renamed/{renamed}"
            renamed += 1
        content = counted(snapshot.content_of(path), advance)
        sha256 = writer.add(member, content, entry.size, files.PRIVATE_FILE)
        watch.has_read(path, sha256)
        yield Saved(entry, member, sha256)


def _add_entries(writer: ZipWriter, saved: Iterable[Saved], path: str) -> str:
    with open(files.create_private(path), "w+b") as lines:
        lines.writelines(map(manifest.entry_line, saved))
        size = lines.tell()
        lines.seek(0)
        return writer.add(manifest.ENTRIES, digests.pieces_of(lines), size, files.PRIVATE_FILE)
