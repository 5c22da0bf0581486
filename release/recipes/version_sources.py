"""`version = { from = SOURCE }`: read a version where the project keeps it, running none of it."""

import ast
import json
import os
import re
import subprocess
from pathlib import Path

from strongroom.locks import sections, versions
from strongroom.locks.table import Table
from strongroom.release.recipes import cargo_workspace
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents
from strongroom.system.subprocesses import process

GIT = "git"
_OR_STATE_IT = "Write the version in the recipe, or pass --version."
_TAG = re.compile(r"(?:(?P<prefix>.+?)[/@_-])??(?:v|(?=[0-9]+\.[0-9]))(?P<version>[0-9][^/]*)")
_HATCH_PATTERN = r"""(?i)^(__version__|VERSION) *(: *str *)?= *(['"])v?(?P<version>.+?)\3"""
_SCM_PLUGINS = re.compile(r"(?i)scm|vcs|versioning|versioneer|versioningit")
_LONGEST_CHAIN_OF_IMPORTS = 4
_GIT_SECONDS = 60


class NoVersion(Exception):
    """Says why a source gives no version, as the end of a sentence."""

    def __init__(self, problem: str, hint: str = _OR_STATE_IT) -> None:
        super().__init__(problem)
        self.hint = hint


class VersionIsInGit(NoVersion):
    """The project's own build takes its version from a tag."""


class NotTagged(NoVersion):
    """The repository has version tags, but none at HEAD. `newest` is the last one's version."""

    def __init__(self, newest: str) -> None:
        super().__init__(
            f"finds no version tag at HEAD; the newest tag is for {newest}",
            "Tag this commit, check out a tag, or pass --version.",
        )
        self.newest = newest


def read_version(source: str, folder: Path) -> str:
    """Read the version from "git", or from a manifest in `folder`. Raises NoVersion."""
    version = _from_git(folder) if source == GIT else _from_manifest(folder / source)
    if not sections.VERSION.fits(version):
        raise NoVersion(f"gives {version[:80]!r}, which is not {sections.VERSION.description}")
    return version


def read_toml(path: Path) -> Table:
    return Table.parse(documents.read(str(path), "usage"), str(path), "usage")


def read_json(path: Path, shown: str | None = None) -> Table:
    """Read a JSON manifest. Errors call it `shown`, since `path` may be a temporary copy."""
    shown = shown or str(path)
    try:
        values = json.loads(_read_text(path))
    except (ValueError, RecursionError) as error:
        message = f"{shown} is not valid JSON: {error}"
        raise StrongroomError("usage", message, hint="Fix the file.") from None
    if not isinstance(values, dict):
        raise StrongroomError("usage", f"{shown} holds no JSON object.", hint="Fix the file.")
    return Table(values, shown, "usage")


def _read_text(path: Path) -> str:
    text = documents.decode(documents.read(str(path), "usage"), str(path), "usage")
    return text.replace("\r\n", "\n")


def _from_manifest(path: Path) -> str:
    readers = {
        cargo_workspace.FILE_NAME: _from_cargo,
        "pyproject.toml": _from_pyproject,
        "package.json": _from_package_json,
    }
    if path.name not in readers:
        hint = f'Name a {", a ".join(readers)} or "{GIT}".'
        raise NoVersion(f"names {path.name!r}, which is not a known source", hint)
    try:
        return readers[path.name](Path(os.path.abspath(path)))
    except StrongroomError as error:
        raise NoVersion(f"gives no version: {error.summary.rstrip('.')}", error.hint) from None


def _from_cargo(path: Path) -> str:
    manifest = cargo_workspace.read(path.parent)
    holder = cargo_workspace.holder_of(manifest, "version")
    if "version" in holder:
        return holder.text("version")
    if "package" not in manifest.table:
        hint = "Name the Cargo.toml of the member that you ship."
        raise NoVersion(f"names {path}, a workspace that shares no version", hint)
    raise NoVersion(f"finds no version in {holder.file}")


def _from_package_json(path: Path) -> str:
    package = read_json(path)
    if "version" not in package:
        raise NoVersion(f"finds no version in {path}")
    return package.text("version").removeprefix("v")


def _from_pyproject(path: Path) -> str:
    table = read_toml(path)
    project, tool = table.table("project"), table.table("tool")
    if "version" in project:
        return project.text("version")
    setuptools = tool.table("setuptools").table("dynamic").table("version")
    hatch = tool.table("hatch").table("version")
    pdm = tool.table("pdm").table("version")
    backend = table.table("build-system").optional_text("build-backend") or ""
    if "attr" in setuptools:
        module, _, name = setuptools.text("attr").rpartition(".")
        return _constant(_module_file(module, _source_folders(path.parent, tool)), name)
    if "file" in setuptools:
        is_list = isinstance(setuptools.values["file"], list)
        names = setuptools.texts("file") if is_list else [setuptools.text("file")]
        return "".join(_read_text(path.parent / name) for name in names).strip()
    if _is_versioned_by_tags(table):
        raise VersionIsInGit(
            f"names {path}, whose build takes the version from a Git tag",
            f'Write version = {{ from = "{GIT}" }}.',
        )
    for keys in (hatch, pdm):
        if "path" in keys:
            return _matched(path.parent / keys.text("path"), keys)
    if "version" in tool.table("poetry"):
        return tool.table("poetry").text("version")
    if backend.startswith("flit"):
        named = tool.table("flit").table("module").optional_text("name")
        module = named or project.text("name").replace("-", "_")
        return _constant(_module_file(module, _source_folders(path.parent, tool)), "__version__")
    if backend == "maturin":
        manifest = tool.table("maturin").optional_text("manifest-path")
        return _from_cargo(path.parent / (manifest or cargo_workspace.FILE_NAME))
    raise NoVersion(f"finds no version in {path} that can be read without running its build")


def _is_versioned_by_tags(table: Table) -> bool:
    tool = table.table("tool")
    sources = [
        tool.table(name).table("version").optional_text("source") for name in ("hatch", "pdm")
    ]
    words = [*table.table("build-system").texts("requires"), *tool.values, *filter(None, sources)]
    return any(_SCM_PLUGINS.search(word) for word in words)


def _matched(path: Path, keys: Table) -> str:
    try:
        pattern = re.compile(keys.optional_text("pattern") or _HATCH_PATTERN, re.MULTILINE)
    except re.error as error:
        raise keys.error("pattern", f"is not a regular expression ({error})") from None
    match = pattern.search(_read_text(path))
    if match and match.groupdict().get("version"):
        return match["version"]
    raise NoVersion(f"finds no version written out in {path}")


def _source_folders(folder: Path, tool: Table) -> list[Path]:
    setuptools = tool.table("setuptools")
    names = [setuptools.table("package-dir").optional_text("") or ".", "src"]
    if isinstance(setuptools.values.get("packages"), dict):
        names += setuptools.table("packages").table("find").texts("where")
    return [folder / name for name in names]


def _module_file(module: str, folders: list[Path]) -> Path:
    for folder in folders:
        stem = folder.joinpath(*module.split("."))
        for path in (stem / "__init__.py", Path(f"{stem}.py")):
            if path.is_file():
                return path
    raise NoVersion(f"finds no module {module!r}, which should hold the version")


def _constant(path: Path, name: str, imports_left: int = _LONGEST_CHAIN_OF_IMPORTS) -> str:
    """Read a text that a module assigns to `name`, or imports from another of its package."""
    try:
        statements = ast.parse(_read_text(path)).body
    except (SyntaxError, ValueError, RecursionError) as error:
        raise NoVersion(f"cannot read {path} as Python ({error})") from None
    # The last statement that binds the name is the one that counts.
    for statement in reversed(statements):
        if isinstance(statement, ast.ImportFrom) and imports_left:
            for alias in statement.names:
                if name == (alias.asname or alias.name):
                    folders = list(path.parents)[max(statement.level - 1, 0) :]
                    module = _module_file(statement.module or "", folders[:2])
                    return _constant(module, alias.name, imports_left - 1)
        if name in _assigned_names(statement):
            value = getattr(statement, "value", None)
            is_plain = not isinstance(statement, ast.AugAssign)
            if is_plain and isinstance(value, ast.Constant) and isinstance(value.value, str):
                return value.value
            break
    raise NoVersion(f"finds no plain text assigned to {name} in {path}, and runs no code")


def _assigned_names(statement: ast.stmt) -> list[str]:
    targets: list[ast.expr] = []
    if isinstance(statement, ast.Assign):
        targets = statement.targets
    elif isinstance(statement, ast.AnnAssign | ast.AugAssign):
        targets = [statement.target]
    return [target.id for target in targets if isinstance(target, ast.Name)]


def _from_git(folder: Path) -> str:
    place = ask_git(folder, "rev-parse", "--show-prefix").strip().rstrip("/")
    listing = ("for-each-ref", "--format=%(refname:strip=2)", "refs/tags")
    everything = _versions_by_prefix(ask_git(folder, *listing))
    if not everything:
        hint = "Tag the commit, as in `git tag v1.0.0`, or pass --version. In CI, fetch the tags."
        raise NoVersion("finds no version tag in the repository", hint)
    at_head = _versions_by_prefix(ask_git(folder, *listing, "--points-at=HEAD"))
    # Where this folder has tags of its own, those of its neighbours say nothing about it.
    own = [prefix for prefix in (place, place.rpartition("/")[2]) if prefix in everything]
    if own and place:
        everything = {own[0]: everything[own[0]]}
        at_head = {prefix: at_head[prefix] for prefix in own[:1] if prefix in at_head}
    if not at_head:
        raise NotTagged(everything.get("") or next(iter(everything.values())))
    if "" in at_head:
        return at_head[""]
    found = sorted(set(at_head.values()))
    if len(found) > 1:
        hint = "Pass --version, or keep the recipe in the folder that its tags are named after."
        raise NoVersion(f"finds tags for several versions at HEAD: {', '.join(found)}", hint)
    return found[0]


def _versions_by_prefix(tags: str) -> dict[str, str]:
    """Keep the highest version of each prefix, since a release often shares its last candidate."""
    highest: dict[str, str] = {}
    for tag in tags.split():
        if match := _TAG.fullmatch(tag):
            prefix, version = match["prefix"] or "", match["version"]
            if prefix not in highest or _is_lower(highest[prefix], version):
                highest[prefix] = version
    return highest


def _is_lower(version: str, other: str) -> bool:
    try:
        return versions.is_lower(version, other)
    except versions.Unordered:
        return versions.release_numbers(version) < versions.release_numbers(other)


def ask_git(folder: Path, *arguments: str) -> str:
    try:
        done = subprocess.run(
            **process.popen_arguments(["git", "-C", str(folder), *arguments]),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise NoVersion(f"needs git, which did not run ({error})") from None
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise NoVersion(f"gets no tags from git in {folder} ({said})")
    return str(done.stdout.decode(errors="replace"))
