"""The embedded installer: this code and its pure-Python dependencies, in one file."""

import io
from functools import cache
from importlib import metadata, resources
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, NamedTuple

from packaging.specifiers import SpecifierSet

import strongroom
from strongroom.installer.installed import toolkit
from strongroom.locks.minisign import PublicKey
from strongroom.sbom import distributions, notices
from strongroom.system.archives.zip.writer import ZipWriter
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import records

if TYPE_CHECKING:
    from importlib.resources.abc import Traversable

FILE_NAME = toolkit.EMBEDDED_INSTALLER
VERSION = strongroom.__version__
OLDEST_PYTHON = "3.10"
_ROOT_FOLDERS = ("release", "lifecycle", "installer", "locks", "sbom")
# These need libraries that only the full toolkit has.
_LEFT_OUT = tuple(
    f"strongroom/release/{name}"
    for name in (
        "cores/",
        "history/",
        "packages/",
        "publishing/",
        "release.py",
        "amend.py",
        "version_files.py",
    )
)
# Each distribution, with the package or module that it installs.
LIBRARIES = {
    "certifi": "certifi",
    "distlib": "distlib",
    "idna": "idna",
    "packaging": "packaging",
    "PySocks": "socks.py",
    "requests": "requests",
    "securesystemslib": "securesystemslib",
    "tomli": "tomli",
    "tomli-w": "tomli_w",
    "tqdm": "tqdm",
    "truststore": "truststore",
    "tuf": "tuf",
    "urllib3": "urllib3",
}
_MAIN = b"""\
import sys

if sys.version_info < (3, 10) and sys.argv[1:2] == ["--serve"] and sys.platform != "win32":
    import os

    # A host starts whichever `python3` comes first. This script searches for a newer one.
    script = os.path.join(os.path.dirname(sys.argv[0]), "server.sh")
    os.execv("/bin/sh", ["sh", script] + sys.argv[2:])
if sys.version_info < (3, 10):
    sys.stderr.write("strongroom: Python 3.10 or newer is needed, not %s\\n" % sys.executable)
    sys.exit(7)
if sys.argv[1:2] == ["--serve"]:
    from strongroom.hosts.first_launch.server import main

    sys.exit(main(sys.argv[0], sys.argv[2]))
try:
    from strongroom.embedded.first_run import embedded_main
except KeyboardInterrupt:
    sys.exit(130)
sys.exit(embedded_main())
"""


class Embedded(NamedTuple):
    archive: bytes
    notices: bytes
    key: PublicKey | None  # The one that it is to pin.

    def files(self) -> dict[str, bytes]:
        """Return what lies side by side in a bundle or a plugin, apart from the notices."""
        if self.key is None:
            return {FILE_NAME: self.archive}
        return {FILE_NAME: self.archive, toolkit.PUBLISHERS_KEY: self.key.dump()}


def build(key: PublicKey | None = None) -> Embedded:
    return Embedded(*_archive_and_notices(), key)


@cache
def _archive_and_notices() -> tuple[bytes, bytes]:
    """Pack the sources alone, which run on every supported Python."""
    # Without an __init__.py, that folder would not be found in a ZIP.
    members = {"__main__.py": _MAIN, "securesystemslib/_internal/__init__.py": b""}
    members[toolkit.ABOUT] = records.encode({"version": VERSION, "python": OLDEST_PYTHON})
    members |= _sources(resources.files("strongroom"), "strongroom")
    for layer in _ROOT_FOLDERS:  # In a clone, they lie outside the package's folder.
        members |= _sources(resources.files(f"strongroom.{layer}"), f"strongroom/{layer}")
    members = {name: code for name, code in members.items() if not name.startswith(_LEFT_OUT)}
    described: dict[str, Path] = {}
    for name in ("strongroom", *LIBRARIES):
        distribution = _portable(name)
        for file in distribution.files or []:
            if file.parts[0].endswith(".dist-info"):
                described[file.as_posix()] = Path(str(file.locate()))
            elif file.parts[0] == LIBRARIES.get(name) and _is_needed(name, file):
                members[file.as_posix()] = file.read_binary()
    members[notices.FILE_NAME] = notices.write(FILE_NAME, distributions.find(described).parts)
    archive = io.BytesIO()
    with ZipWriter(archive.write) as writer:
        for name in sorted(members):
            writer.add_bytes(name, members[name])
    return archive.getvalue(), members[notices.FILE_NAME]


def _sources(folder: "Traversable", name: str) -> dict[str, bytes]:
    sources: dict[str, bytes] = {}
    for entry in folder.iterdir():
        if entry.is_dir():
            sources |= _sources(entry, f"{name}/{entry.name}")
        elif entry.name.endswith((".py", ".toml", ".bin")):  # The last are the native launcher.
            sources[f"{name}/{entry.name}"] = entry.read_bytes()
    return sources


def _is_needed(library: str, file: PurePosixPath) -> bool:
    if library == "distlib":  # only for its launchers, of which Windows' commands are made
        return file.name in ("__init__.py", "t64.exe", "t64-arm.exe")
    if file.parent.name == "ed25519":  # Its other files are tests.
        return file.name in ("__init__.py", "ed25519.py", "LICENSE")
    return file.name.endswith((".py", ".pem"))


def _portable(name: str) -> metadata.Distribution:
    # A checkout on sys.path may hold leftover build metadata, which lists no installed files.
    installed = [found for found in metadata.distributions(name=name) if found.read_text("RECORD")]
    supported = installed[0].metadata.get_all("Requires-Python", [""])[0] if installed else ""
    if not installed or OLDEST_PYTHON not in SpecifierSet(supported):
        raise StrongroomError(
            "requirement_unmet",
            f"The installed {name} cannot go into the embedded installer.",
            expected=f"a version that pip installed, and that runs on Python {OLDEST_PYTHON}",
            found=f"one for Python {supported}" if installed else "none from pip",
            hint="Install Strongroom with pip into a new virtual environment, which gets the "
            "versions that fit.",
        )
    return installed[0]
