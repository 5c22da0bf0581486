"""A bundle: all that one platform's users need, in one ZIP."""

from pathlib import Path

from strongroom.installer.chain import unpacking
from strongroom.locks import checksums, minisign
from strongroom.locks.lock import Lock
from strongroom.release import output
from strongroom.release.pythons.archives import BundledPython
from strongroom.release.site import embedded
from strongroom.release.site.embedded import Embedded
from strongroom.release.site.install_scripts import entry_scripts, machines, posix
from strongroom.sbom import notices
from strongroom.system.archives.zip import entries as zip_entries
from strongroom.system.archives.zip.writer import ZipWriter
from strongroom.system.filesystem import digests

_START = embedded.FILE_NAME, "--from-bundle"


def write_bundle(
    folder: Path, lock: Lock, installer: Embedded, pythons: list[BundledPython]
) -> Path:
    """Write the bundle from the core, the lock and any signature that `folder` holds already."""
    path, top = folder / lock.bundle_name, lock.bundle_name.removesuffix(".zip")
    lock_file = output.lock_path(folder, lock.platform)
    members = {
        **installer.files(),
        f"INSTALLER-{notices.FILE_NAME}": installer.notices,
    }
    for file in filter(Path.exists, (lock_file, Path(f"{lock_file}{minisign.SUFFIX}"))):
        members[f"locks/{file.name}"] = file.read_bytes()
    with (folder / lock.core_name).open("rb") as core, path.open("xb") as bundle:
        sbom = next(item.path for item in lock.evidence if item.kind == "sbom")
        found = unpacking.read_files(
            zip_entries.read_entries(core), lambda entry: entry.name == sbom
        )
        members[f"sbom/{lock.name}.cdx.json"] = found[sbom]
        with ZipWriter(bundle.write) as writer:
            if lock.suits_posix:
                _add_for_posix(writer, top, lock, pythons)
            if lock.suits_windows:
                _add_for_windows(writer, top, lock, pythons)
            for name in sorted(members):
                writer.add_bytes(f"{top}/{name}", members[name])
            writer.add(f"{top}/{lock.core_name}", digests.pieces_of(core), lock.archive.size)
    Path(f"{path}{checksums.SUFFIX}").write_bytes(
        checksums.dump(digests.sha256_of_file(str(path)), path.name)
    )
    return path


def _add_for_posix(writer: ZipWriter, top: str, lock: Lock, pythons: list[BundledPython]) -> None:
    """Add install.sh and the Pythons. They stay archived, since unzip tools drop execute bits."""
    rows = machines.rows([lock], {lock.platform: pythons}, for_windows=False)
    used = {row.python.path for row in rows if row.python}
    script = posix.for_bundle(rows) if used else entry_scripts.for_posix(*_START)
    writer.add_bytes(f"{top}/install.sh", script, 0o755)
    for path in sorted(used):
        writer.add_bytes(f"{top}/{path.name}", path.read_bytes())


def _add_for_windows(writer: ZipWriter, top: str, lock: Lock, pythons: list[BundledPython]) -> None:
    """Add install.cmd and any Python, unpacked, so that cmd needs no tool for it."""
    rows = machines.rows([lock], {lock.platform: pythons}, for_windows=True)
    row = next((row for row in rows if row.python), None)
    if row is None or row.python is None:
        writer.add_bytes(f"{top}/install.cmd", entry_scripts.for_windows(*_START))
        return
    script = entry_scripts.for_windows(*_START, bundled="first" if row.is_particular else "last")
    writer.add_bytes(f"{top}/install.cmd", script)
    for entry in row.python.entries():
        writer.add_bytes(f"{top}/{entry.name}", b"".join(entry.content))
