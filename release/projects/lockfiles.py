"""Find a project's lockfile, and refuse a core that disagrees with it."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli
from packaging.utils import canonicalize_name, canonicalize_version

from strongroom.release.recipes.recipe import Recipe
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents

# The first that a project has counts. An exported file comes before the lockfile of its tool.
_FOR_PYTHON = (
    "uv.lock",
    "pylock.toml",
    "poetry.lock",
    "requirements.txt",
    "pdm.lock",
    "Pipfile.lock",
)
FOR_NPM = ("npm-shrinkwrap.json", "package-lock.json")
_FOR_NODE = (*FOR_NPM, "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb")
_PIN = re.compile(r"([A-Za-z0-9][\w.-]*)\s*(\[[^\]]*\])?\s*===?\s*([^\s;,*\\]+)(?=[\s;\\]|$)")
_NODE_PACKAGE = re.compile(r"(^|/)node_modules/(?P<name>(@[^/]+/)?[^/.][^/]*)/package\.json$")
_SHOWN = 5


def for_python(folder: Path) -> Path | None:
    """Return a Python project's lockfile. A member of a uv workspace has its root's."""
    for path in (folder / name for name in _FOR_PYTHON):
        if path.is_file() and (path.name != "requirements.txt" or _is_pinned(text_of(path))):
            return path
    for parent in () if (folder / ".git").exists() else folder.parents:
        if (parent / "uv.lock").is_file():
            members = _parsed(parent / "uv.lock").get("package", [])
            relative = folder.relative_to(parent).as_posix()
            is_member = any(relative in each.get("source", {}).values() for each in members)
            return parent / "uv.lock" if is_member else None
        if (parent / ".git").exists():
            break
    return None


def for_node(folder: Path) -> Path | None:
    return next((folder / name for name in _FOR_NODE if (folder / name).is_file()), None)


def text_of(path: Path) -> str:
    data = documents.read(str(path), "invalid_recipe", limits.SBOM_BYTES)
    # PowerShell's `pip freeze >` writes UTF-16, which pip reads too.
    return data.decode(json.detect_encoding(data), "replace")


def _requirements(text: str) -> list[str]:
    lines = (re.sub(r"(^|\s)#.*", "", line).strip() for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("-")]


def _is_pinned(text: str) -> bool:
    """Return True if every requirement has one version, or an address. Otherwise it is no lock."""
    lines = _requirements(text)
    return any(map(_PIN.match, lines)) and all(_PIN.match(each) or " @ " in each for each in lines)


def _parsed(path: Path) -> Any:
    is_json = path.suffix == ".json" or path.name == "Pipfile.lock"
    try:
        found = (json.loads if is_json else tomli.loads)(text_of(path))
        if not isinstance(found, dict):
            raise ValueError("it holds no table")
    except (ValueError, RecursionError) as error:
        raise _unreadable(path, error) from None
    return found


def _unreadable(path: Path, error: Exception) -> StrongroomError:
    hint = "Write it again with its own tool, and test the result."
    return StrongroomError("invalid_recipe", f"{path} cannot be read.", found=error, hint=hint)


def packages_in(path: Path) -> list[Any]:
    """Return the tables of a `pylock.toml`, or of npm's lockfile with each one's `path` added."""
    listed = _parsed(path).get("packages", [])
    if isinstance(listed, dict):
        listed = [{**each, "path": name} for name, each in listed.items() if isinstance(each, dict)]
    return [each for each in listed if isinstance(each, dict)]


def require_agreement(recipe: Recipe, folder: Path, files: Mapping[str, Path]) -> None:
    """Refuse a core that holds a package in a version that the lockfile in `folder` does not."""
    python = dict(_python_packages(files))
    if python and (path := for_python(folder)):
        locked = _locked(path)
        differing = [
            f"{name} {version}, not {' or '.join(sorted(locked[name]))}"
            for name, version in python.items()
            if name in locked
            and canonicalize_version(version) not in map(canonicalize_version, locked[name])
        ]
        _require_none(recipe, path, differing)
    if (node := sorted(set(_node_packages(files)))) and (path := for_node(folder)):
        _require_none(recipe, path, _differing_from_node_lock(path, node))


def _require_none(recipe: Recipe, lockfile: Path, differing: list[str]) -> None:
    if differing:
        raise StrongroomError(
            "build_failed",
            f"The core of {recipe.name} does not have the dependencies that {lockfile} pins.",
            expected="the versions that were tested",
            found="; ".join(differing[:_SHOWN]),
            hint='In the platform\'s table, put project = "." in place of `build` and `from`. Or '
            "have your build install from that file.",
        )


def _python_packages(files: Mapping[str, Path]) -> Iterator[tuple[str, str]]:
    """Yield the installed packages. Those that a package has vendored lie deeper."""
    for name in files:
        if found := re.fullmatch(r"(.*site-packages/)?([^/-]+)-([^/]+)\.dist-info/METADATA", name):
            yield canonicalize_name(found[2]), found[3]


def _locked(path: Path) -> dict[str, set[str]]:
    """Return each package's versions. The project's own and its neighbours' are left out."""
    try:
        if path.name == "requirements.txt":
            pins = filter(None, map(_PIN.match, _requirements(text_of(path))))
            pairs = [(found[1], found[3]) for found in pins]
        elif path.name == "Pipfile.lock":
            listed = _parsed(path).get("default", {}).items()
            pairs = [
                (name, each["version"].lstrip("=")) for name, each in listed if "version" in each
            ]
        else:
            table = _parsed(path)
            pairs = [
                (each["name"], each["version"])
                for each in table.get("package") or table.get("packages", [])
                if "version" in each
                and not {"editable", "virtual", "directory"} & {*each, *each.get("source", {})}
            ]
        locked: dict[str, set[str]] = {}
        for name, version in pairs:
            locked.setdefault(canonicalize_name(name), set()).add(str(version))
    except (LookupError, TypeError, AttributeError) as error:
        raise _unreadable(path, error) from None
    return locked


def _node_packages(files: Mapping[str, Path]) -> Iterator[tuple[str, str]]:
    for name, path in files.items():
        if found := _NODE_PACKAGE.search(name):
            try:
                about = json.loads(path.read_bytes())
                if about["name"] == found["name"]:  # Otherwise it is an alias, or a test's file.
                    yield found["name"], str(about["version"])
            except (ValueError, LookupError, TypeError, RecursionError):
                continue  # The SBOM's warning names it.


def _differing_from_node_lock(path: Path, packages: list[tuple[str, str]]) -> list[str]:
    if path.name in FOR_NPM and (listed := packages_in(path)):
        pins = {
            (each["path"].rpartition("node_modules/")[2], each.get("version")) for each in listed
        }
        names = {name for name, version in pins if version}
        return [" ".join(each) for each in packages if each[0] in names and each not in pins]
    # The other tools' files, and npm's oldest, each name a package in one of these ways.
    text = text_of(path)
    return [
        f"{name} {version}"
        for name, version in packages
        if re.search(rf"""[\s"'/]{re.escape(name)}[@"]""", text)
        and not any(
            form in text
            for form in (
                f"{name}@{version}",
                f"{name}@npm:{version}",
                f"{name.rpartition('/')[2]}-{version}.tgz",
            )
        )
    ]
