"""The third-party parts of a bundled Python, for its notices."""

import json
import posixpath
from collections.abc import Collection
from pathlib import Path

from strongroom.release.pythons import pruning
from strongroom.release.pythons.installation import Installation
from strongroom.sbom import parts
from strongroom.sbom.parts import Part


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
    return found + [Part(name, posixpath.basename(name)) for name in sorted(unexplained)]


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
