"""A Go module, with its programs at the root or in cmd/."""

import re
from pathlib import Path

from strongroom.locks import platforms
from strongroom.release.init import profiles, project
from strongroom.release.init.profiles import Sign
from strongroom.release.init.project import Project, Target, literal
from strongroom.release.recipes import version_sources
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import documents

_SIGNS = (
    Sign(r'\.Bool(Var)?P?\((&[\w.]+,\s*)?"version"', "it defines a version flag"),
    Sign(r'\bUse:\s*"version"', "it has a cobra command named version", ("version",)),
)
# These libraries add --version only when the version is not empty.
_SIGN_OF_A_SET_VERSION = Sign(
    r"(cobra\.Command|cli\.App|cli\.Command)\{[^}]*\bVersion:", "it gives its parser a version"
)
_TEXT_VARIABLE = (
    r"(?m)^(?:var |var \((?:\n[^)\n].*|\n)*?\n\t)({name})\b"
    r' *(?:string *(?:$|//)|(?:string *)?= *")'
)
_FOR_ANY_TARGET = {"GOOS": "{os}", "GOARCH": "{arch}", "CGO_ENABLED": "0"}
# Without cgo that driver still builds, and fails only when it is used.
_NEEDS_A_C_COMPILER = re.compile(r'^import "C"|mattn/go-sqlite3 v\S+$', re.MULTILINE)
_USES_CGO = "It uses cgo, so the recipe is for one platform. Pack each other on its own machine."
_IGNORED = re.compile(r"^// ?(go:build|\+build) (ignore|tools)\b", re.MULTILINE)


def recognise(folder: Path) -> Project | None:
    name = _module_name(folder / "go.mod")
    candidates = {name: folder}
    for path in (folder / "cmd", *sorted(folder.glob("cmd/[!._]*"))):
        if not (path / "go.mod").exists():
            candidates[path.name] = path
    if _main_source(folder):
        # Go would write two programs of one name to the same file.
        candidates[name] = folder
    packages = {command: path for command, path in candidates.items() if _main_source(path)}
    if not packages:
        return None
    main = project.main_command(packages, name)
    variable = _version_variable(_main_source(packages[main]), main)
    build = ["go", "build", "-trimpath", "-o", "{scratch}"]
    signs = list(_SIGNS)
    if variable:
        build.append(f"-ldflags=-X main.{variable}={{version}}")
        signs.append(_SIGN_OF_A_SET_VERSION)
    for path in packages.values():
        relative = literal(path.relative_to(folder).as_posix())
        build.append("." if path == folder else f"./{relative}")
    commands = {command: f"{command}{{exe}}" for command in packages}
    others = [path for path in packages.values() if path != packages[main]]
    if folder in others:
        others = [*others, *folder.glob("*.go")]
    files = profiles.source_files(folder, (".go",), others)
    text = profiles.read_all(path for path in files if not path.name.endswith("_test.go"))
    target = Target("{scratch}", commands, build)
    if _NEEDS_A_C_COMPILER.search(text + profiles.read_all([folder / "go.mod"])):
        targets, notes = {project.this_platform(): target}, [_USES_CGO]
    else:
        targets, notes = (
            dict.fromkeys(platforms.USUAL, target._replace(build_env=_FOR_ANY_TARGET)),
            [],
        )
    return Project(
        name=name,
        notes=notes,
        main=main,
        compiler="go",
        version=project.version_from(version_sources.GIT, folder),
        targets=targets,
        probe=profiles.from_source(text, signs, knows_version=variable is not None),
    )


def _version_variable(source: str, command: str) -> str | None:
    """Find the variable with the program's own version, which `apiVersion` and its like are not."""
    own = re.sub(r"\W", "", command)
    for name in ("[vV]ersion", f"(?i:{own}|app|build)Version"):
        if match := re.search(_TEXT_VARIABLE.format(name=name), source):
            return match[1]
    return None


def _module_name(path: Path) -> str:
    """Return the name that Go gives a program at the module's root."""
    text = documents.decode(documents.read(str(path), "usage"), str(path), "usage")
    match = re.search(r'^\s*module\s+(?:\(\s*)?"?([^\s"]+)', text, re.MULTILINE)
    if match is None:
        raise StrongroomError("usage", f"{path} has no `module` line.", hint="Fix the file.")
    return re.sub(r"/v([2-9]|[1-9][0-9]+)$", "", match[1]).rpartition("/")[2]


def _main_source(folder: Path) -> str:
    """Return the source of the `main` package in a folder, or "" if it holds no program."""
    texts = []
    for path in sorted(folder.glob("[!._]*.go")):
        text = profiles.read_all([path]).replace("\r\n", "\n")
        is_main = re.search(r"^package main\b", text, re.MULTILINE)
        if is_main and not path.name.endswith("_test.go") and not _IGNORED.search(text):
            texts.append(text)
    source = "\n".join(texts)
    return source if re.search(r"^func main\(", source, re.MULTILINE) else ""
