"""A wheel, with console scripts, native programs or both."""

import configparser
import re
from email.parser import HeaderParser
from pathlib import Path

from packaging import tags
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from strongroom.locks import platforms
from strongroom.release.init import listing, manuals, profiles, project
from strongroom.release.init.kinds import python
from strongroom.release.init.listing import Listing
from strongroom.release.init.project import Project, Target, literal
from strongroom.system.errors import StrongroomError

_PIP_INSTALL = (
    "{python}",
    "-m",
    "pip",
    "install",
    "--quiet",
    "--no-compile",
    "--target",
    "{scratch}",
)
_MAY_BE_COMPILED = (
    "The app or its dependencies may be compiled, so the recipe is for one platform. "
    "If all is pure Python, rename the platform to `any`."
)
_SCRIPT = re.compile(r"[^/]+\.data/scripts/([^/]+)")
_SYSTEMS = {
    "musllinux": "linux-{}-musl",
    "linux": "linux-{}",
    "macosx": "macos-{}",
    "win": "windows-{}",
}


def recognise(path: Path, contents: Listing) -> Project | None:
    try:
        name, _, _, wheel_tags = parse_wheel_filename(path.name)
    except InvalidWheelFilename as error:
        raise _malformed(path, str(error)) from None
    about = HeaderParser().parsestr(_dist_info(contents, "METADATA"))
    if not about["Version"]:
        raise _malformed(path, "it has no .dist-info/METADATA with a version")
    version = project.stated_version(about["Version"], "the wheel")
    scripts = _console_scripts(path, contents)
    files = {
        match[1].removesuffix(".exe"): match[0]
        for match in map(_SCRIPT.fullmatch, sorted(contents.files))
        if match
    }
    if not scripts and not files:
        return None
    main = project.main_command([*scripts, *files], name)
    has_dependencies = _has_dependencies(path, about.get_all("Requires-Dist", []))
    binaries = [listing.program_in(contents.files[file]) for file in files.values()]
    natives = [binary for binary in binaries if binary and not binary.is_script]
    platform = _platform(path, wheel_tags)
    source = literal(path.name)
    notes = []
    if len(natives) == len(files) and not scripts and not has_dependencies:
        # The wheel only carries native programs, so its users need no Python.
        platform = natives[0].platforms[0]
        target = manuals.added_to(Target(source, files), contents)
    else:
        commands = {command: f"bin/{command}" for command in scripts}
        commands |= {command: f"bin/{file.rpartition('/')[2]}" for command, file in files.items()}
        target = Target(source, commands, interpreter="python")
        # Only pip fetches dependencies, and moves the files in NAME.data to their places.
        if has_dependencies or any(".data/" in file for file in contents.files):
            build = [*_PIP_INSTALL, *_foreign_options(wheel_tags), f"./{source}"]
            target = target._replace(source="{scratch}", build=build, man=_man_pages(contents))
        if has_dependencies and platform == platforms.ANY:
            platform = project.this_platform()
            notes.append(_MAY_BE_COMPILED)
    if main in scripts:
        probe = python.probe(scripts, main, contents.files, version.text)
    else:
        probe = profiles.from_program(contents.files[files[main]], version.text)
    python_range = python.valid_range(about["Requires-Python"], f"{path}: Requires-Python")
    return Project(
        name=name,
        main=main,
        version=version,
        targets={platform: target},
        probe=probe,
        description=about["Summary"],
        license=about["License-Expression"],
        python=python_range if target.interpreter else None,
        notes=notes,
    )


def _dist_info(contents: Listing, file: str) -> str:
    pattern = re.compile(rf"[^/]+\.dist-info/{file}")
    return profiles.read_all(
        path for name, path in contents.files.items() if pattern.fullmatch(name)
    )


def _console_scripts(path: Path, contents: Listing) -> dict[str, str]:
    parser = configparser.ConfigParser(delimiters=["="], interpolation=None, strict=False)
    parser.optionxform = str  # type: ignore[assignment,method-assign]  # Names keep their case.
    try:
        parser.read_string(_dist_info(contents, "entry_points.txt"))
    except configparser.Error:
        raise _malformed(path, "its entry_points.txt cannot be read") from None
    return dict(parser["console_scripts"]) if "console_scripts" in parser else {}


def _has_dependencies(path: Path, listed: list[str]) -> bool:
    try:
        markers = [Requirement(line).marker for line in listed]
    except InvalidRequirement:
        raise _malformed(path, "one of its Requires-Dist lines is not valid") from None
    return any("extra ==" not in str(marker) for marker in markers)


def _man_pages(contents: Listing) -> list[str]:
    """Return the patterns of the wheel's man pages, as pip places them."""
    placed = [name.partition(".data/data/")[2] for name in contents.names]
    return manuals.man_pages(placed)


def _platform(path: Path, wheel_tags: frozenset[tags.Tag]) -> str:
    tag = min(each.platform for each in wheel_tags)
    if tag == "any":
        return platforms.ANY
    system = next((pattern for word, pattern in _SYSTEMS.items() if word in tag), None)
    if system and tag.endswith(("x86_64", "amd64")):
        return system.format("x86_64")
    if system and tag.endswith(("aarch64", "arm64", "universal2")):
        return system.format("aarch64")
    message = f"{path} is for {tag}, which is not a platform that Strongroom knows."
    raise StrongroomError("usage", message, hint="Take a wheel for x86_64 or aarch64.")


def _foreign_options(wheel_tags: frozenset[tags.Tag]) -> list[str]:
    """Return what pip needs to install a wheel that is for another machine or another Python."""
    if wheel_tags & set(tags.sys_tags()):
        return []
    options = ["--only-binary=:all:"]
    options += sorted({f"--platform={literal(tag.platform)}" for tag in wheel_tags})
    for tag in wheel_tags:
        if re.fullmatch(r"cp3[0-9]+", tag.abi):
            return [*options, f"--python-version={tag.abi.removeprefix('cp')}"]
    return options


def _malformed(path: Path, problem: str) -> StrongroomError:
    message = f"{path} is not a valid wheel: {problem}."
    return StrongroomError("usage", message, hint="Download or build it again, and keep its name.")
