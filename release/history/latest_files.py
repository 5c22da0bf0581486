"""The files with no version in their names: `locks/`, scripts, formulae and the marketplace.

They follow the newest stable version, for users who start from a script or a lock.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.chain import fetch
from strongroom.installer.sources.source import NotFound, Source
from strongroom.locks import lock as locks
from strongroom.locks.index import IndexEntry
from strongroom.locks.lock import Lock
from strongroom.locks.platforms import PLATFORMS
from strongroom.release import output
from strongroom.release.history.reading import History
from strongroom.release.packages import kinds
from strongroom.release.site import embedded, marketplace
from strongroom.release.site.install_scripts import install_script
from strongroom.release.site.keys import SecretKey
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter


class LatestFiles(NamedTuple):
    scripts: list[str]  # Those that were written.
    stale: list[Path]  # What the output folder must lose, once the rest is in place.
    warnings: list[str]


def write(
    folder: Path, out: Path, history: History, key: SecretKey | None, reporter: Reporter
) -> LatestFiles:
    """Write them into `folder`, which is staged for `out`."""
    index = history.index
    assert index
    trees.remove(str(folder / "locks"))
    (folder / "locks").mkdir()
    latest = LatestFiles([], [], [])
    newest = index.newest()
    of_newest = []
    for platform in PLATFORMS:
        path = output.lock_path(folder, platform)
        entry = index.newest(platforms=[platform])
        if entry and (found := _lock_of(history, entry, path.name, is_needed=entry == newest)):
            data, location = found
            _write_signed(path, data, key)
            if entry == newest:
                of_newest.append((locks.parse(data, location.shown), location))
        elif any(platform in entry.locks for entry in index.entries):
            latest.stale.append(output.lock_path(out, platform))
    for name in install_script.SCRIPTS:
        _write_script(folder / name, out / name, history, newest, key, latest)
    _write_formulae(folder, out, history, newest, latest)
    earlier_plugin_files = marketplace.files_in(out, index.name)
    if of_newest and of_newest[0][0].plugin:
        _write_marketplace(folder, of_newest, key, reporter)
    kept = {out / path.relative_to(folder) for path in marketplace.files_in(folder, index.name)}
    if kept or newest is None:
        latest.stale.extend(earlier_plugin_files - kept)
    return latest


def _lock_of(
    history: History, entry: IndexEntry, name: str, *, is_needed: bool
) -> tuple[bytes, Source] | None:
    """Return a version's lock, or None if it was deleted and is not needed."""
    try:
        return history.read(entry, name, entry.locks[name.removesuffix(".toml")])
    except NotFound:
        if is_needed:
            raise
        return None


def _write_signed(path: Path, data: bytes, key: SecretKey | None) -> None:
    path.write_bytes(data)
    if key:
        key.sign_file(path)


def _write_script(
    path: Path,
    final: Path,
    history: History,
    newest: IndexEntry | None,
    key: SecretKey | None,
    latest: LatestFiles,
) -> None:
    is_not_ours = final.is_file() and install_script.release_of(final.read_bytes()) is None
    if newest is None or path.name not in newest.scripts:
        if not is_not_ours:
            latest.stale.append(final)
    elif is_not_ours:
        latest.warnings.append(
            f"{final} is not Strongroom's, and was left as it is. To get the script, move it "
            "away and release again."
        )
    else:
        script, _location = history.read(newest, path.name, newest.scripts[path.name])
        _write_signed(path, install_script.with_key(script, key.public if key else None), key)
        latest.scripts.append(path.name)


def _write_formulae(
    folder: Path, out: Path, history: History, newest: IndexEntry | None, latest: LatestFiles
) -> None:
    """Copy the newest version's Homebrew formula and Scoop manifest to their plain names."""
    assert history.index
    listed = (kinds.latest_path(each) for entry in history.index.entries for each in entry.packages)
    stale = set(filter(None, listed))
    for package in newest.packages if newest else ():
        if newest and (path := kinds.latest_path(package)):
            ending = package.path.removeprefix(history.index.file_name(newest, ""))
            try:
                content, _location = history.read(newest, ending, package.sha256)
            except NotFound:
                latest.warnings.append(f"{package.path} is gone, so there is no {path}.")
                continue
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
            stale.remove(path)
    latest.stale.extend(out / path for path in stale)


def _write_marketplace(
    folder: Path, found: list[tuple[Lock, Source]], key: SecretKey | None, reporter: Reporter
) -> None:
    """Write the marketplace from the cores, and fetch those that are not staged."""
    borrowed = []
    for lock, location in found:
        core = folder / lock.core_name
        if core.exists():
            continue
        sources = fetch.sources_of(lock.archive, location) or location.near(lock.core_name)[:1]
        with (
            trees.scratch_folder(str(folder)) as scratch,
            fetch.fetch_pinned(lock.archive, sources, scratch, reporter) as pinned,
            core.open("wb") as copy,
        ):
            shutil.copyfileobj(pinned.file, copy)
        borrowed.append(core)
    ordered = sorted((lock for lock, _location in found), key=lambda lock: lock.platform)
    marketplace.write(folder, ordered, embedded.build(key.public if key else None))
    for core in borrowed:
        core.unlink()
