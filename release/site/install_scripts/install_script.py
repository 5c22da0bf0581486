"""The install scripts for POSIX and Windows, and an installer that holds the locks."""

import io
import re
import shlex
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from strongroom.installer.installed import toolkit
from strongroom.installer.sources.known.registry import source_at
from strongroom.locks import index as indexes
from strongroom.locks import minisign, urls
from strongroom.locks.lock import Lock
from strongroom.locks.minisign import PublicKey
from strongroom.release import output
from strongroom.release.pythons.archives import BundledPython
from strongroom.release.site.install_scripts import machines, posix, powershell
from strongroom.system.archives.zip.writer import ZipWriter

if TYPE_CHECKING:  # An audit imports this module, also where the publisher's libraries are missing.
    from strongroom.release.site.embedded import Embedded

SCRIPTS = (posix.FILE_NAME, powershell.FILE_NAME)


def is_possible(locks: Sequence[Lock]) -> bool:
    """Return True if every core has a whole address, which a piped script needs."""
    return all(urls.is_url(lock.archive.url) for lock in locks)


def installer_name(lock: Lock) -> str:
    return versioned_name(lock, indexes.INSTALLER)


def versioned_name(lock: Lock, ending: str) -> str:
    return f"{lock.name}-{lock.version}-{ending}"


def release_of(script: bytes) -> str | None:
    """Return the name and version that a script of ours installs, or None for any other file."""
    for line in script.decode("ascii", "replace").splitlines()[:2]:
        if line.startswith(machines.HEADING):
            return line.removeprefix(machines.HEADING)
    return None


def with_key(script: bytes, key: PublicKey | None) -> bytes:
    """Return a script that pins this key, and is otherwise the same."""
    text = (key.text if key else toolkit.UNSIGNED).encode()
    return re.sub(rb"(?m)^(key=|\$key = )'.*'$", lambda found: b"%s'%s'" % (found[1], text), script)


def write(
    folder: Path,
    locks: Sequence[Lock],
    bundled: Mapping[str, list[BundledPython]],
    tarballs: Mapping[str, Path],
    installer: "Embedded",
) -> list[str]:
    """Write this version's own scripts into `folder`, which holds the locks. Return their kinds."""
    path = folder / installer_name(locks[0])
    _write_installer(path, locks, installer)
    key = installer.key.text if installer.key else toolkit.UNSIGNED
    for_posix = machines.rows(locks, bundled, for_windows=False)
    for_windows = machines.rows(locks, bundled, for_windows=True)
    scripts = {}
    if for_posix:
        scripts[posix.FILE_NAME] = posix.for_line(
            for_posix, path, tarballs, key, has_twin=bool(for_windows)
        )
    if for_windows:
        scripts[powershell.FILE_NAME] = powershell.for_line(for_windows, path, key)
    for name, script in scripts.items():
        (folder / versioned_name(locks[0], name)).write_bytes(script)
    return list(scripts)


def _write_installer(path: Path, locks: Sequence[Lock], installer: "Embedded") -> None:
    """Write the installer with the locks inside, so that its digest pins all that it installs."""
    with zipfile.ZipFile(io.BytesIO(installer.archive)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for lock in locks:
        file = output.lock_path(path.parent, lock.platform)
        for each in filter(Path.exists, (file, Path(f"{file}{minisign.SUFFIX}"))):
            members[f"locks/{each.name}"] = each.read_bytes()
    with path.open("xb") as file_out, ZipWriter(file_out.write) as writer:
        for name in sorted(members):
            writer.add_bytes(name, members[name])


def line_for(script: str, lock: Lock) -> str:
    """Return what a user pastes. The place of updates always has the newest script."""
    address = machines.addresses_beside(lock, script)[0]
    if script in SCRIPTS and lock.updates and source_at(lock.updates).is_folder():
        address = source_at(lock.updates).child(script).address
    address = machines.encoded(address)
    if script.endswith(posix.FILE_NAME):
        return f"curl -fsSL {shlex.quote(address)} | sh"
    return f"powershell -ExecutionPolicy Bypass -c \"irm '{address}' | iex\""
