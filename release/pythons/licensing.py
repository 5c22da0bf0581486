"""The third-party parts of a bundled Python, for its notices."""

import json
import posixpath
from collections.abc import Collection
from pathlib import Path

from strongroom.release.pythons import pruning
from strongroom.release.pythons.installation import Installation
from strongroom.sbom import parts
from strongroom.sbom.parts import Part

# Each library's licence, and a text that is in its own code and not in Python's module for it.
_LIBRARIES = {
    "OpenSSL": ("Apache-2.0", b"OPENSSLDIR: "),
    "SQLite": ("blessing", b"SQLite format 3"),
    "zlib": ("Zlib", b"invalid stored block lengths"),
    "bzip2": ("bzip2-1.0.6", b"bzip2/libbzip2"),
    "liblzma": ("0BSD", b"lzma_lz_decoder_init"),
    "libffi": ("MIT", b"/ffiXXXXXX"),
    "ncurses": ("X11", b"TERMINFO_DIRS"),
    "libedit": ("BSD-3-Clause", b"EditLine wrapper"),
    "expat": ("MIT", b"not well-formed (invalid token)"),
    "mpdecimal": ("BSD-2-Clause", b"mpd_setminalloc: "),
    "Tcl": ("TCL", b"Tcl_CreateInterp: "),
}


def parts_of(python: Installation, kept: Collection[str]) -> list[Part]:
    """List CPython, each conda package that a kept file came from, and any other library."""
    texts = [
        parts.text_of(path)
        for name, path in sorted(python.files.items())
        if posixpath.dirname(name) in ("", python.stdlib, "licenses")
        and parts.is_license_file(posixpath.basename(name))
    ]
    found = [
        Part("cpython", "CPython", python.version, licenses=("Python-2.0",), texts=tuple(texts))
    ]
    unexplained = {name for name in kept if _is_foreign_library(python, name)}
    for name, path in sorted(python.files.items()):
        if name.startswith("conda-meta/") and name.endswith(".json"):
            part, files = _conda_package(python, path)
            if part and files & unexplained:
                found.append(part)
                unexplained -= files
    if not any(name.startswith("conda-meta/") for name in python.files):
        found += _linked_in(python, kept)
    return found + [Part(name, posixpath.basename(name)) for name in sorted(unexplained)]


def _linked_in(python: Installation, kept: Collection[str]) -> list[Part]:
    """List the libraries that are inside the Python's own files, as in python-build-standalone."""
    present = set()
    for name in filter(pruning.is_compiled, kept):
        content = python.files[name].read_bytes()
        present |= {library for library, (_, sign) in _LIBRARIES.items() if sign in content}
    found = []
    for library in sorted(present):
        paths = [
            path
            for name, path in sorted(python.files.items())
            if posixpath.dirname(name) == "licenses" and library.lower() in name.lower()
        ]
        texts = tuple(map(parts.text_of, paths))
        found.append(Part(library, library, licenses=(_LIBRARIES[library][0],), texts=texts))
    return found


def _is_foreign_library(python: Installation, name: str) -> bool:
    is_own = name.startswith(f"{python.stdlib}/") or name.endswith(".pyd") or "python" in name
    return pruning.is_compiled(name) and not is_own


def _conda_package(python: Installation, path: Path) -> tuple[Part | None, set[str]]:
    try:
        record = json.loads(path.read_bytes())
        part = Part(record["name"], record["name"], record["version"])
        files = {name.replace("\\", "/") for name in record["files"]}
        licenses = (record["license"],) if record.get("license") else ()
        # Conda leaves the texts in its cache of packages, and installs only a few.
        cached = Path(record.get("extracted_package_dir") or path, "info", "licenses")
    except (ValueError, LookupError, TypeError, AttributeError):
        return None, set()
    installed = sorted(name for name in files & python.files.keys() if "/licenses/" in name)
    paths = [*sorted(cached.rglob("*")), *(python.files[name] for name in installed)]
    texts = tuple(parts.text_of(each) for each in paths if each.is_file())
    return part._replace(licenses=licenses, texts=texts), files
