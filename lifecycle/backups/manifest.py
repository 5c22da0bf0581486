"""A backup's description: `manifest.json`, and one line of `entries.jsonl` for each path."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from strongroom.installer.data import contents
from strongroom.installer.data.contents import About
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import records, snapshot
from strongroom.system.filesystem.snapshot import SnapshotEntry

FORMAT = 2
MANIFEST = "manifest.json"
ENTRIES = "entries.jsonl"
AGE_START = b"age-encryption.org/v1\n"
_LONGEST_LINE = 128 * limits.KIB


class BadBackup(Exception):
    """The backup is refused. The text gives the reason, as the end of a sentence."""


class Manifest(NamedTuple):
    about: About
    entries_sha256: str

    def encode(self) -> bytes:
        return records.encode(
            {"format": FORMAT, **self.about._asdict(), "entries_sha256": self.entries_sha256}
        )


class Saved(NamedTuple):
    """One line of `entries.jsonl`."""

    entry: SnapshotEntry
    member: str | None = None  # a file's name in the ZIP
    sha256: str | None = None


def read_manifest(data: bytes) -> Manifest:
    record = _object(data, MANIFEST)
    if _field(record, "format", int) > FORMAT:
        raise StrongroomError(
            "newer_format",
            "The backup was made by a newer Strongroom.",
            expected=f"format {FORMAT} or lower",
            found=f"format {record['format']}",
            hint="Upgrade Strongroom.",
        )
    about = contents.about_in({"core": "", "covered": [], **record})  # Format 1 lacks these two.
    if about is None:
        raise BadBackup(f"a field in {MANIFEST} is missing, or has the wrong type")
    return Manifest(about, _field(record, "entries_sha256", str))


def entry_line(saved: Saved) -> bytes:
    entry = saved.entry
    record = {**entry._asdict(), "member": saved.member, "sha256": saved.sha256}
    # Names are stored by their bytes, as UTF-8 with escapes for the rest, whatever the locale.
    for key, name in (("path", entry.path), ("target", entry.target)):
        if name is not None:
            record[key] = os.fsencode(name).decode(errors="surrogateescape")
    present = {key: value for key, value in record.items() if value is not None}
    return json.dumps(present).encode() + b"\n"


def read_entries(pieces: Iterable[bytes]) -> Iterator[Saved]:
    rest = b""
    for piece in pieces:
        *lines, rest = (rest + piece).split(b"\n")
        yield from map(_read_entry, lines)
        if len(rest) > _LONGEST_LINE:
            break
    if rest:
        raise BadBackup(f"{ENTRIES} has a line without an end")


def _read_entry(line: bytes) -> Saved:
    record = _object(line, ENTRIES)
    kind = _field(record, "kind", str)
    has_target = kind in ("link", "hardlink")
    entry = SnapshotEntry(
        path=_name(record, "path"),
        kind=kind,
        mode=_field(record, "mode", int),
        mtime_ns=_field(record, "mtime_ns", int),
        size=_field(record, "size", int),
        target=_name(record, "target") if has_target else None,
        sparse=_field(record, "sparse", bool | None),
    )
    if kind not in snapshot.KINDS or not 0 <= entry.mode <= 0o7777 or abs(entry.mtime_ns) >= 2**90:
        raise BadBackup(f"the entry for {entry.path!r} is not valid")
    is_core = (entry.path, kind) == (contents.CORE, "file")
    top_folder = entry.path.partition("/")[0]
    if not is_core and (
        top_folder not in contents.PARTS or (entry.path == top_folder and kind != "folder")
    ):
        raise BadBackup(f"{entry.path!r} lies outside the store's folders")
    if kind != "file":
        return Saved(entry)
    return Saved(entry, _field(record, "member", str), _field(record, "sha256", str))


def _name(record: dict[str, object], key: str) -> str:
    name: str = _field(record, key, str)
    try:
        name = os.fsdecode(name.encode(errors="surrogateescape"))
    except UnicodeEncodeError:
        name = ""
    except UnicodeDecodeError:
        pass  # only on Windows, where the name is refused later as one that cannot be created
    if not name or "\0" in name:
        raise BadBackup(f"its manifest has the impossible name {record[key]!r}")
    return name


def _object(data: bytes, member: str) -> dict[str, object]:
    try:
        record = json.loads(data)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise BadBackup(f"{member} is damaged")
    return record


def _field(record: dict[str, object], key: str, kind: Any) -> Any:
    if not isinstance(record.get(key), kind):
        raise BadBackup(f"its manifest has no valid {key!r}")
    return record.get(key)
