"""Read the tool lists of mise, asdf and aqua. Nothing in them is run."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import tomli

from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents

FILE_NAMES = (
    *("mise.toml", ".mise.toml", "mise/config.toml", ".mise/config.toml"),
    *(".config/mise.toml", ".config/mise/config.toml", "mise.lock", ".tool-versions"),
    *("aqua.yaml", "aqua.yml", ".aqua.yaml", ".aqua.yml", "aqua/aqua.yaml", ".aqua/aqua.yaml"),
)
# Any other option may choose another program, file or platform.
_HARMLESS_OPTIONS = {"version", "depends", "install_env"}
_NOT_TOOLS = {
    "tasks": "Tasks are not imported. Move them to make, npm or uv.",
    "env": "The [env] table is not imported.",
}


class Wanted(NamedTuple):
    """One entry, as its file spells it."""

    name: str  # Such as node, or aqua:cli/cli.
    version: str
    is_exact: bool | None  # None where it means that very version if there is one, or else a range.
    obstacle: str | None = None  # Why it cannot be imported.


class ToolList(NamedTuple):
    entries: list[Wanted]
    warnings: list[str]


def read(path: str) -> ToolList:
    name = os.path.basename(path).lower()
    text = _text_of(path)
    try:
        if name.endswith((".yaml", ".yml")):
            return ToolList(list(_of_aqua(text, path, [os.path.realpath(path)])), [])
        if name.endswith(".lock"):
            return ToolList(list(_of_mise_lock(text).values()), [])
        if name.endswith(".toml"):
            return _of_mise(text, path)
        if "tool-versions" in name:
            return ToolList(list(_of_asdf(text)), [])
    except (ValueError, TypeError, AttributeError, LookupError, RecursionError) as error:
        hint = "Check that its own tool can read it."
        raise StrongroomError("usage", f"{path} cannot be read.", found=error, hint=hint) from None
    raise StrongroomError(
        "usage",
        f"{path} is no list of tools that Strongroom knows.",
        expected="mise.toml, mise.lock, .tool-versions or aqua.yaml",
        hint="Name one of those.",
    )


def _text_of(path: str) -> str:
    return documents.decode(documents.read(path, "usage", limits.INDEX_BYTES), path, "usage")


def _of_asdf(text: str) -> Iterator[Wanted]:
    for line in text.splitlines():
        if words := line.partition("#")[0].split():
            yield from _first_of([Wanted(words[0], each, None) for each in words[1:]], words[0])


def _first_of(versions: list[Wanted], name: str) -> Iterator[Wanted]:
    """Of several versions, the first is the one that its commands run."""
    yield from versions[:1] or [Wanted(name, "", None, "It names no version.")]
    obstacle = "A project has one version of each tool, and the first was taken."
    yield from (each._replace(obstacle=obstacle) for each in versions[1:])


def _of_mise(text: str, path: str) -> ToolList:
    config = tomli.loads(text)
    beside = f"{path.removesuffix('.toml')}.lock"
    locked = _of_mise_lock(_text_of(beside)) if os.path.isfile(beside) else {}
    aliases = {
        **config.get("plugins", {}),
        **config.get("alias", {}),
        **config.get("tool_alias", {}),
    }
    entries: list[Wanted] = []
    for name, given in config.get("tools", {}).items():
        versions = [_mise_entry(name, each) for each in _as_list(given)]
        if versions and name in locked and _is_locked_by(versions[0], locked[name]):
            versions[0] = locked[name]._replace(obstacle=versions[0].obstacle)
        if name in aliases:
            obstacle = "The file gives that name a meaning of its own."
            versions = [each._replace(obstacle=obstacle) for each in versions]
        entries += _first_of(versions, name)
    return ToolList(entries, [text for key, text in _NOT_TOOLS.items() if key in config])


def _is_locked_by(wanted: Wanted, locked: Wanted) -> bool:
    """Return False if the version was changed after the lock was written."""
    start = wanted.version.removeprefix("prefix:").removeprefix("v")
    is_within = f"{locked.version.removeprefix('v')}.".startswith(f"{start}.")
    return is_within or not re.search("[0-9]", start)


def _mise_entry(name: str, given: Any) -> Wanted:
    options = given if isinstance(given, Mapping) else {"version": given}
    options = {
        key: value for key, value in options.items() if (key, value) != ("version_prefix", "v")
    }
    version, obstacle = options.get("version", "latest"), None
    if isinstance(version, float):
        obstacle = "Its version is a number, so 1.2 may mean 1.20. Put it in quotes."
    if others := sorted(options.keys() - _HARMLESS_OPTIONS) or re.findall(r"\[(.*)\]", name):
        obstacle = f"It has options that Strongroom does not read: {', '.join(others)}."
    return Wanted(name, str(version), False, obstacle)


def _of_mise_lock(text: str) -> dict[str, Wanted]:
    listed = tomli.loads(text).get("tools", {})
    first = {name: _as_list(given)[0] for name, given in listed.items()}
    return {
        # A plugin's address says less than the tool's name.
        name: Wanted(
            backend if re.match("(aqua|github|ubi|core):", backend) else name,
            str(each["version"]),
            True,
        )
        for name, each in first.items()
        for backend in [each.get("backend", "")]
    }


def _as_list(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def _of_aqua(text: str, path: str, read_files: list[str]) -> Iterator[Wanted]:
    """`read_files` has the real path of each file so far, starting with the user's own list."""
    import yaml

    try:
        config = yaml.load(text, yaml.BaseLoader) or {}  # With only texts, 1.20 stays 1.20.
    except yaml.YAMLError as error:
        raise ValueError(error) from None
    for package in config.get("packages") or []:
        if "import" in package:
            yield from _imported_by_aqua(package["import"], path, read_files)
            continue
        name, _, version = package["name"].partition("@")
        version, obstacle = version or package.get("version", ""), None
        if package.get("registry", "standard") != "standard":
            obstacle = "It is from a registry of the project's own."
        elif not version or not isinstance(version, str):
            version, obstacle = "", "It names no version."
        yield Wanted(f"aqua:{name}", version, True, obstacle)
    if folder := config.get("import_dir"):
        yield from _imported_by_aqua(f"{folder}/*.y*ml", path, read_files)


def _imported_by_aqua(pattern: str, importer: str, read_files: list[str]) -> Iterator[Wanted]:
    """Read each file that matches, once, unless it lies outside the folder of the user's list."""
    top = os.path.join(os.path.dirname(read_files[0]), "")
    folder, pattern = os.path.dirname(os.path.realpath(importer)), os.path.normpath(pattern)
    is_inside = os.path.abspath(os.path.join(folder, pattern)).startswith(top)
    for name in sorted(glob.glob(pattern, root_dir=folder)) if is_inside else [pattern]:
        path = os.path.realpath(os.path.join(folder, name))
        if not path.startswith(top):
            yield Wanted(name, "", True, "It is outside the list's folder. Import it by its name.")
        elif path not in read_files and os.path.isfile(path):
            read_files.append(path)
            yield from _of_aqua(_text_of(path), path, read_files)
