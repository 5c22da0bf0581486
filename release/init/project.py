"""What `init` learns about a project, whatever its kind."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from strongroom.locks import platforms, sections
from strongroom.release.init.profiles import Probe
from strongroom.release.recipes import version_sources
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import names

_FIRST_VERSION = "0.1.0"
_PLACEHOLDER = re.compile(r"\{(name|version|platform|archive|scratch|python|os|arch|exe)\}")
_NAMED_VERSION = re.compile(
    r"(?P<name>.*?)[-_]v?(?P<version>[0-9]+(\.[0-9]+)+([-.]?(alpha|beta|rc|dev|a|b)\.?[0-9]+)?)"
    r"(?![0-9])"
)
_NAMED_PLATFORM = re.compile(
    r"(?i)[-_.](linux|darwin|macos|osx|windows|win64|x86[-_]64|amd64|x64|aarch64|arm64)(?![a-z]).*"
)


class Version(NamedTuple):
    text: str
    source: str | None = None  # What `version = { from = ... }` names.
    note: str | None = None  # Why `text` cannot be relied on.


class Target(NamedTuple):
    """One `[platforms.NAME]` table."""

    source: str
    commands: Mapping[str, str]  # Each command's path within `source`.
    build: Sequence[str] = ()
    interpreter: str | None = None
    man: Sequence[str] = ()
    completions: Mapping[str, Sequence[str]] = {}
    build_env: Mapping[str, str] = {}
    is_project: bool = False  # Whether `source` is a project, which Strongroom installs.
    python_version: str | None = None


class Project(NamedTuple):
    name: str
    main: str  # The command that the profile runs.
    version: Version
    targets: Mapping[str, Target]
    probe: Probe
    description: object = None
    license: object = None
    keeps_links: bool = False
    cargo_lock: str | None = None
    python: str | None = None
    node: str | None = None
    would_pack_dist: bool = False  # A release into `dist` would end up in the next core.
    compiler: str | None = None  # "go" or "cargo", whose one build command suits every platform.
    notes: Sequence[str] = ()

    @property
    def app_name(self) -> str:
        """The app's name. An app with one command is named after that command."""
        commands = self.command_names
        name = as_name(commands[0] if len(commands) == 1 else self.name)
        if name == "strongroom" or names.objection(name):
            return f"app-{name}"[:64]
        return name

    @property
    def command_names(self) -> list[str]:
        listed = (name for target in self.targets.values() for name in target.commands)
        return list(dict.fromkeys(listed))


def as_name(text: str) -> str:
    return re.sub("[^a-z0-9._-]+", "-", text.lower())[:64].strip("._-") or "app"


def main_command(commands: Collection[str], project_name: str) -> str:
    """Choose the command that is named like the project, or that others extend, or the first."""
    for command in commands:
        if as_name(command).replace("_", "-") == as_name(project_name).replace("_", "-"):
            return command
    shortest = min(commands, key=len)
    if all(command.startswith(shortest) for command in commands):
        return shortest
    return next(iter(commands))


def this_platform() -> str:
    return platforms.runnable_on(machine.this_machine())[0]


def literal(text: str) -> str:
    """Pass a user's text into `from` or `build`, which have no way to escape a placeholder."""
    if match := _PLACEHOLDER.search(text):
        raise StrongroomError(
            "usage",
            f"A recipe cannot name {text!r}, since it would fill in {match[0]}.",
            hint="Rename it.",
        )
    return text


def in_turn(steps: Sequence[Sequence[str]]) -> list[str]:
    """Make one `build` of several commands. It has no shell, so Python runs them."""
    if len(steps) == 1:
        return list(steps[0])
    lines = ["import shutil, subprocess, sys", "scratch = sys.argv[1]"]
    for program, *arguments in steps:
        words = ["scratch" if word == "{scratch}" else repr(word) for word in arguments]
        found = f"shutil.which({program!r}) or {program!r}"
        lines.append(f"if subprocess.call([{found}, {', '.join(words)}]): sys.exit(1)")
    return ["{python}", "-c", "\n".join(lines) + "\n", "{scratch}"]


def guessed_version(why: str) -> Version:
    return Version(_FIRST_VERSION, note=f"The version is a guess: {why}. Set the program's own.")


def stated_version(text: str | None, where: str) -> Version:
    if text and sections.VERSION.fits(text):
        return Version(text)
    return guessed_version(f"{where} gives none")


def version_from(source: str, folder: Path) -> Version:
    try:
        return Version(version_sources.read_version(source, folder), source)
    except version_sources.VersionIsInGit:
        return version_from(version_sources.GIT, folder)
    except version_sources.NotTagged as problem:
        note = f"The version is the tag at HEAD, and there is none now. {problem.hint}"
        return Version(problem.newest, source, note)
    except version_sources.NoVersion as problem:
        # The recipe is committed, so it must not name this machine's folders.
        why = str(problem).replace(str(folder), ".")
        return guessed_version(f'version = {{ from = "{source}" }} {why}')


def split_name(file_name: str) -> tuple[str, str | None]:
    """Read ("tool", "1.2.3") from a name such as tool-v1.2.3-linux-amd64."""
    match = _NAMED_VERSION.match(file_name)
    if match:
        return _NAMED_PLATFORM.sub("", match["name"]), match["version"]
    return _NAMED_PLATFORM.sub("", file_name), None
