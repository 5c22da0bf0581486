"""Write a project as a recipe that a person will read and edit."""

import re
import textwrap
from collections.abc import Mapping
from pathlib import Path

import tomli_w

from strongroom.installer.sources.forges.repositories import Repository
from strongroom.locks.programs import COMMAND_NAME
from strongroom.release.init.project import Project, Target, literal
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import names

_SBOMS = ("*.cdx.json", "*.cyclonedx.json", "bom.json")
_WIDTH = 100
_LICENSE_HINT = '# license = "MIT"  # licence files beside this recipe are shipped by themselves'
_CHANGELOG = re.compile(r"(?i)(changelog|changes|history|news)(\.md|\.rst)?")
_URL_HINT = (
    "# Where users fetch the core, if not from beside the lock:",
    '# url = "https://github.com/OWNER/REPO/releases/download/v{version}/{archive}"',
    "# Where they look for a newer version:",
    '# updates = "https://github.com/OWNER/REPO/releases/latest/download/"',
)


def write(project: Project, folder: Path, out: str | None, repository: Repository | None) -> str:
    """Return the recipe's text. `out` is None if a workflow makes the releases."""
    tables = dict(project.targets)
    first, *others = tables.values()
    if others and all(each == first for each in others):
        tables = {"default": first}
    blocks = [
        [*_top(project, folder, out), *(address_lines(repository) if repository else _URL_HINT)],
        [_pair("targets", list(project.targets))] if "default" in tables else [],
        *(_platform(project, name, target) for name, target in tables.items()),
        _requires(project),
        _profile(project),
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


def notes_of(project: Project) -> list[str]:
    """Return what the publisher should look at, apart from the profile."""
    return [_one_line(note) for note in (project.version.note, *project.notes) if note]


def address_lines(repository: Repository) -> list[str]:
    return [_pair("url", repository.core_template), _pair("updates", repository.latest)]


def _top(project: Project, folder: Path, out: str | None) -> list[str]:
    version = project.version
    how = f"with `strongroom release --out {out}`" if out else "by pushing a tag such as v1.2.0"
    lines = _comment(f"Try it with `strongroom install .`, and publish {how}.")
    for note in notes_of(project):
        lines += _comment(note)
    lines.append(_pair("name", project.app_name))
    lines.append(_pair("version", {"from": version.source} if version.source else version.text))
    if description := _one_line(project.description):
        lines.append(_pair("description", description))
    license_name = _one_line(project.license)
    lines.append(_pair("license", license_name) if license_name else _LICENSE_HINT)
    sboms = sorted(path.name for pattern in _SBOMS for path in folder.glob(pattern))
    if sboms:
        lines.append(_pair("sbom", literal(sboms[0])))
    if changelogs := sorted(
        path.name for path in folder.iterdir() if _CHANGELOG.fullmatch(path.name) and path.is_file()
    ):
        lines.append(_pair("changelog", changelogs[0]))
    lines.append("update_notice = true")
    lines.append('# self_command = "self"    # adds `self update`, `self uninstall` and more')
    if project.cargo_lock:
        lines.append(_pair("cargo_lock", project.cargo_lock))
    if project.keeps_links:
        lines.append(_pair("links", "keep"))
    return lines


def _platform(project: Project, platform: str, target: Target) -> list[str]:
    for command, path in target.commands.items():
        _require_fit(command, path)
    lines = [f"[platforms.{platform}]"]
    if target.build:
        lines.append(_pair("build", target.build))
    if target.build_env:
        lines.append(_pair("build_env", target.build_env))
    lines.append(_pair("project" if target.is_project else "from", target.source))
    if target.python_version:
        lines.append(_pair("python", {"version": target.python_version}))
    if target.interpreter:
        lines.append(_pair("interpreter", target.interpreter))
    executable = target.commands[project.main]
    if not f"/{target.source}".endswith(f"/{executable}"):
        lines.append(_pair("executable", executable))
    if target.man:
        lines.append(_pair("man", target.man))
    if target.completions:
        lines.append(_pair("completions", target.completions))
    if list(target.commands) != [project.app_name]:
        lines += ["", f"[platforms.{platform}.commands]"]
        lines += [_pair(command, path) for command, path in target.commands.items()]
    return lines


def _require_fit(command: str, path: str) -> None:
    hint = "Rename it, or write the recipe by hand."
    if not COMMAND_NAME.fits(command) or command == "strongroom":
        message = f"{command!r} cannot be the name of a command."
        raise StrongroomError("usage", message, expected=COMMAND_NAME.description, hint=hint)
    if problem := names.objection(path):
        raise StrongroomError("usage", f"The path of {command}, {path!r}, {problem}.", hint=hint)


def _requires(project: Project) -> list[str]:
    if project.python:
        return ["[requires]", _pair("python", project.python)]
    if project.node:
        return ["[requires]", _pair("programs", {"node": project.node})]
    return []


def _profile(project: Project) -> list[str]:
    probe = project.probe
    lines = [
        *_comment(f"Each install runs {project.main} like this once, and refuses it if it fails."),
        *_comment(f"The arguments are a guess: {probe.reason}."),
        "[profile]",
        _pair("args", probe.args),
    ]
    if probe.prints_version and (project.version.source or not project.version.note):
        lines.append(_pair("mentions", ["{version}"]))
    return lines


def _one_line(text: object) -> str:
    if not isinstance(text, str):
        return ""
    return "".join(filter(str.isprintable, " ".join(text.split())))


def _comment(text: str) -> list[str]:

    return [f"# {line}" for line in textwrap.wrap(_one_line(text), _WIDTH - 2)]


def _pair(key: str, value: object) -> str:
    """Write a key on one line where it fits, as a person would. tomli_w never does for a list."""
    key = key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _value(key)
    line = f"{key} = {_value(value)}"
    if len(line) > _WIDTH and "\n" not in line and isinstance(value, list | tuple):
        items = "".join(f"    {_value(item)},\n" for item in value)
        return f"{key} = [\n{items}]"
    return line


def _value(value: object) -> str:
    if isinstance(value, Mapping):
        pairs = (f"{key} = {_value(item)}" for key, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    text = str(value)
    if re.search("[\ud800-\udfff]", text):
        raise StrongroomError("usage", f"{text!r} is not UTF-8 text.", hint="Rename it.")
    return tomli_w.dumps({"v": text}, multiline_strings=True).removeprefix("v = ").rstrip("\n")
