"""`release --from`: gather what `pack` made on several machines, and check that it agrees."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.chain import unpacking
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.spool import Spool
from strongroom.locks import checksums, platforms
from strongroom.locks import lock as locks
from strongroom.locks.lock import Lock
from strongroom.locks.table import Table
from strongroom.release import output, source_commit
from strongroom.release.pythons import archives
from strongroom.release.recipes import site_settings
from strongroom.release.recipes.site_settings import SiteSettings
from strongroom.system.archives.zip import entries as zip_entries
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, documents
from strongroom.system.report import Reporter

# What a recipe says once for all of its platforms.
_SHARED_KEYS = (
    "name",
    "version",
    "updates",
    "profile",
    "env",
    "data",
    "writable",
    "self_command",
    "update_notice",
    "plugin",
    "options",
    "components",
)
_SAME_RECIPE = "Pack every platform from the same commit, with the same --version."


class Part(NamedTuple):
    folder: Path
    lock: Lock

    @property
    def settings(self) -> SiteSettings:
        path = self.folder / output.settings_file_name(self.lock)
        text = documents.read(str(path), "usage") if path.is_file() else b""
        return site_settings.read(Table.parse(text, str(path), "usage"))


def find(folders: Sequence[Path], only: Sequence[str], version: str | None) -> list[Part]:
    """Return one part for each platform, or for those named."""
    parts: dict[str, Part] = {}
    for folder in folders:
        for part in _parts_in(folder):
            first = parts.setdefault(part.lock.platform, part)
            if first.lock != part.lock:
                raise _disagreement(first, part, f"the core for {part.lock.platform}", None, None)
    for platform in only:
        if platform not in parts:
            message = f"No folder after --from holds {platform}."
            raise StrongroomError(
                "usage", message, found=", ".join(parts), hint="Correct --platform."
            )
    first, *others = chosen = [parts[each] for each in sorted(set(only) or parts)]
    for other in others:
        _require_agreement(first, other)
    if version not in (None, first.lock.version):
        message = f"The parts are of version {first.lock.version}, not {version}."
        raise StrongroomError("usage", message, hint=_SAME_RECIPE)
    return chosen


def _parts_in(folder: Path) -> list[Part]:
    parts = []
    for platform in platforms.PLATFORMS:
        path = output.lock_path(folder, platform)
        if path.is_file():
            lock = locks.parse(documents.read(str(path), "invalid_lock"), str(path))
            if lock.platform != platform or not (folder / lock.core_name).is_file():
                message = f"{folder} has {path.name}, but not its core, {lock.core_name}."
                raise StrongroomError("usage", message, hint="Bring all that `pack` wrote.")
            parts.append(Part(folder, lock))
    if not parts:
        hint = "Name the folders that `strongroom pack --out` wrote."
        raise StrongroomError("usage", f"{folder} has no locks/PLATFORM.toml.", hint=hint)
    return parts


def _require_agreement(one: Part, other: Part) -> None:
    ours, theirs = _shared_values(one), _shared_values(other)
    for key in ours:
        # A value may name its platform. "any" may also occur by chance, so both ways are tried.
        as_theirs = ours[key].replace(one.lock.platform, other.lock.platform)
        as_ours = theirs[key].replace(other.lock.platform, one.lock.platform)
        if ours[key] != theirs[key] and as_theirs != theirs[key] and as_ours != ours[key]:
            raise _disagreement(one, other, key, ours[key], theirs[key])


def _shared_values(part: Part) -> dict[str, str]:
    table = locks.to_table(part.lock)
    values = {key: table.get(key) for key in _SHARED_KEYS}
    values |= {"url": part.lock.archive.url, "mirrors": part.lock.archive.mirrors}
    values |= part.settings._asdict()
    values["trust"] = values.pop("expires_after")
    if part.lock.plugin and (tools := part.lock.plugin.tools):
        with (part.folder / part.lock.core_name).open("rb") as core:
            found = unpacking.read_files(zip_entries.read_entries(core), lambda e: e.name == tools)
        values["the plugin's tools"] = found.get(tools, b"").decode(errors="replace")
    return {key: json.dumps(value, sort_keys=True) for key, value in values.items()}


def _disagreement(
    one: Part, other: Part, what: str, expected: str | None, found: str | None
) -> StrongroomError:
    return StrongroomError(
        "usage",
        f"{one.lock.platform} in {one.folder} and {other.lock.platform} in {other.folder} "
        f"disagree about {what}.",
        expected=expected and expected[:300],
        found=found and found[:300],
        hint=_SAME_RECIPE,
    )


def copy_into(folder: Path, parts: Sequence[Part], reporter: Reporter) -> None:
    """Check each file as it is copied, since the release will sign it."""
    for part in parts:
        lock = part.lock
        core = LocalSource(str(part.folder / lock.core_name))
        with (folder / lock.core_name).open("w+b") as file:
            spool = Spool(file, lock.archive)
            core.copy_to(spool, reporter)
            spool.require_pinned(core.shown)
        output.write_lock_and_checksum(lock, folder)
        source_commit.write(folder, [lock], source_commit.read(part.folder, lock))
        for python in archives.beside(part.folder, lock):
            name = python.path.name
            shutil.copyfile(python.path, folder / name)
            sidecar = documents.read(f"{python.path}{checksums.SUFFIX}", "usage")
            sha256 = digests.sha256_of_file(str(folder / name))
            checksums.check(sidecar, name, sha256)
            (folder / f"{name}{checksums.SUFFIX}").write_bytes(checksums.dump(sha256, name))
