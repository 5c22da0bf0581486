"""Write a store's two folders, as they were at one instant, in the backup format."""

import os
import time
from collections.abc import Callable, Iterable, Iterator

from strongroom.installer.installed.state import Release
from strongroom.installer.launch import store
from strongroom.installer.launch.home import App
from strongroom.lifecycle.backups import custody, manifest
from strongroom.lifecycle.backups.manifest import Manifest, Saved
from strongroom.system.archives.zip.writer import ZipWriter
from strongroom.system.filesystem import digests, files, names, records, snapshot, trees
from strongroom.system.filesystem.snapshot import SnapshotEntry
from strongroom.system.filesystem.steadiness import Watch, changed_meanwhile
from strongroom.system.report import Advance, Reporter, counted


def write_backup(
    app: App, active: Release, data: str, write: Callable[[bytes], object], reporter: Reporter
) -> int:
    """Return the size of what was saved. `data` is the data folder at rest, or a snapshot of it."""
    with trees.scratch_folder(app.folder) as scratch:
        roots = {"data": data, "custody": app.store.custody}
        if active.lock.data.export_args:
            roots["custody"] = custody.run_export(app, active, scratch)
        # The store's lock stops the app. A writer that was started some other way shows here.
        try:
            watch = Watch([data, app.store.custody])
            with (
                reporter.progress("Backing up", watch.size) as advance,
                ZipWriter(write, quick=True) as writer,
            ):
                saved = _save_parts(writer, roots, watch, advance)
                entries_sha256 = _add_entries(
                    writer, saved, os.path.join(scratch, manifest.ENTRIES)
                )
                _add_manifest(writer, app, active, entries_sha256)
            watch.require_unchanged()
        except FileNotFoundError:
            raise changed_meanwhile([app.store.folder]) from None
    return watch.size


def _add_manifest(writer: ZipWriter, app: App, active: Release, entries_sha256: str) -> None:
    about = Manifest(
        app=app.name,
        version=active.lock.version,
        created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()),
        store_format=store.marked_format(app.store),
        custody_exported=bool(active.lock.data.export_args),
        entries_sha256=entries_sha256,
    )
    record = records.encode({"format": manifest.FORMAT, **about._asdict()})
    writer.add_bytes(manifest.MANIFEST, record, files.PRIVATE_FILE)


def _save_parts(
    writer: ZipWriter, roots: dict[str, str], watch: Watch, advance: Advance
) -> Iterator[Saved]:
    taken = names.Tree()
    renamed = 0
    for part, root in roots.items():
        yield Saved(SnapshotEntry(part, "folder", files.PRIVATE_FOLDER, os.lstat(root).st_mtime_ns))
    for entry, path in snapshot.scan_together({f"{part}/": root for part, root in roots.items()}):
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
