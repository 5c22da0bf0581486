"""Where the parts of a relocatable CPython lie, in conda's layout or python-build-standalone's."""

import re
from pathlib import Path
from typing import NamedTuple

from strongroom.locks import versions
from strongroom.release.recipes import binaries
from strongroom.release.recipes.inputs import BadInput, Inputs
from strongroom.system.filesystem.links import BadLink

_OLDEST = "3.10"


class Installation(NamedTuple):
    files: dict[str, Path]  # A link to a file within it counts as that file.
    executable: str
    stdlib: str
    version: str
    platforms: tuple[str, ...]  # Where it runs, the most natural first.

    @property
    def is_for_windows(self) -> bool:
        return self.platforms[0].startswith("windows")


def recognise(contents: Inputs) -> Installation:
    """Recognise a Python from its files alone, since it may not run here. Raises BadInput."""
    if "pyvenv.cfg" in contents.files:
        raise BadInput("it is a virtual environment, which only points at a Python")
    files = _with_links_followed(contents)
    stdlibs = [
        name.removesuffix("/os.py")
        for name in contents.files
        if re.fullmatch(r"(Lib|lib/python3\.[0-9]+)/os\.py", name)
    ]
    if len(stdlibs) != 1:
        raise BadInput(f"it has {len(stdlibs)} standard libraries, as lib/python3.N or Lib")
    (stdlib,) = stdlibs
    if stdlib == "Lib":
        executable, header = "python.exe", "include/patchlevel.h"
    else:
        versioned = stdlib.removeprefix("lib/")
        executable, header = f"bin/{versioned}", f"include/{versioned}/patchlevel.h"
    for name in (executable, header):
        if name not in files:
            raise BadInput(f"it has no {name}")
    platforms = binaries.platforms_of(files[executable])
    if not platforms or not binaries.is_native(_start_of(files[executable])):
        raise BadInput(f"its {executable} is no program for a platform that Strongroom knows")
    return Installation(files, executable, stdlib, _version_in(files[header]), platforms)


def _with_links_followed(contents: Inputs) -> dict[str, Path]:
    files = dict(contents.files)
    resolver = contents.resolver()
    for link in contents.links:
        try:
            target = resolver.target_of(link)
        except BadLink:
            continue  # If it is needed, its absence is reported.
        if target in contents.files:
            files[link] = contents.files[target]
    return files


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(256)


def _version_in(header: Path) -> str:
    found = re.search(rb'#define\s+PY_VERSION\s+"(3\.[0-9]+\.[0-9]+)', header.read_bytes())
    if found is None:
        raise BadInput("its patchlevel.h names no version of Python 3")
    version = found[1].decode()
    if not versions.is_at_least(version, _OLDEST):
        raise BadInput(f"it is Python {version}, and the installer needs {_OLDEST} or newer")
    return version
