"""A recipe's platforms: `targets`, `[platforms.default]` and each platform's own table."""

import glob
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.launch.invocation import fill
from strongroom.locks import platforms, programs, sections, urls
from strongroom.locks.platforms import PLATFORMS
from strongroom.locks.table import ANY_TEXT, Shape, Table

# These may stand at the top, or in a platform's table, which then wins.
KEYS_FOR_ANY_PLATFORM = ("links", "commands", "man", "completions")
_KEYS = (
    *("from", "sha256", "project", "executable", "interpreter", "build", "build_env", "files"),
    *("sign", "sbom", "python", *KEYS_FOR_ANY_PLATFORM),
)
_DEFAULT = "default"
_PYTHON_VERSION = Shape(
    r"3\.(1[0-9]|[2-9][0-9])(\.[0-9]+)?", 'a version from 3.10 on, such as "3.13"'
)


class Command(NamedTuple):
    path: str
    args: tuple[str, ...] = ()


class Input(NamedTuple):
    """A folder, a file or an address."""

    source: str
    sha256: str | None


class Target(NamedTuple):
    """One `[platforms.NAME]` table."""

    platform: str
    source: str
    executable: str | None
    interpreter: str | None
    build: tuple[str, ...]
    sbom: str | None
    sha256: str | None  # Of the file or the download that `source` names.
    keeps_links: bool
    commands: Mapping[str, Command]
    man: tuple[str, ...]  # Patterns.
    completions: Mapping[str, tuple[str, ...]]
    pythons: tuple[Input, ...] = ()  # For users who have none.
    python_version: str | None = None  # Of a Python to obtain, in place of those.
    project: str | None = None  # A Python or Node project to install into `source`.
    build_env: Mapping[str, str] = {}
    files: Mapping[str, str] = {}  # Each further file's source, by its path in the core.
    sign: tuple[str, ...] = ()
    builds_apart: bool = False  # Whether its build may run while another target's does.
    local_binary: Path | None = None  # A developer's, in place of the build.


def read(recipe: Table) -> dict[str, Target]:
    listed = recipe.table("platforms")
    listed.allow(*PLATFORMS, _DEFAULT)
    listed.table(_DEFAULT).allow(*_KEYS)
    named = [
        recipe.with_values({"targets": each}).choice("targets", PLATFORMS)
        for each in recipe.texts("targets")
    ]
    chosen = sorted({*named, *listed.values} - {_DEFAULT})
    if not chosen and _DEFAULT in listed:
        raise recipe.error("targets", "is missing", expected='a list such as ["linux-x86_64"]')
    if not chosen:
        expected = "a table such as [platforms.linux-x86_64]"
        raise recipe.error("platforms", "is missing", expected=expected)
    found = {}
    for platform in chosen:
        own = listed.table(platform)
        table = own.with_values(_merged(listed.table(_DEFAULT).values, own.values))
        found[platform] = _read_target(recipe, table, platform, is_named=platform in named)
    return found


def _merged(default: Mapping[str, object], own: Mapping[str, object]) -> dict[str, object]:
    """Let a platform's keys override the default's. Its own input replaces the default's whole."""
    replaced = {"from": ("sha256", "project"), "project": ("from", "sha256")}
    dropped = {key for given in own.keys() & replaced for key in replaced[given]}
    return {**{key: value for key, value in default.items() if key not in dropped}, **own}


def _read_target(recipe: Table, table: Table, platform: str, *, is_named: bool) -> Target:
    table.allow(*_KEYS)

    def holder_of(key: str) -> Table:
        return table if key in table else recipe

    def for_platform(path: str) -> str:
        return fill(path, platforms.placeholders_of(platform))

    python_version = _read_python_version(table)
    project = _read_project(table, python_version)
    given = Input("{scratch}", None) if project else _read_input(table)
    interpreter = programs.read_interpreter(table)
    if project and interpreter is None:
        is_node = (
            not python_version
            and Path(recipe.file).parent.joinpath(project, "package.json").is_file()
        )
        interpreter = "node" if is_node else "python"
    executable = None
    if "executable" in table:
        executable = for_platform(sections.read_member_path(table, "executable"))
    commands = _read_commands(holder_of("commands"))
    files = _read_files(table.table("files"))
    pages = tuple(name for name in files if name.startswith("share/man/"))
    return Target(
        platform=platform,
        source=given.source,
        executable=executable,
        interpreter=interpreter,
        build=table.texts("build"),
        sbom=holder_of("sbom").optional_text("sbom"),
        sha256=given.sha256,
        keeps_links=sections.read_keeps_links(holder_of("links")),
        commands={
            name: each._replace(path=for_platform(each.path)) for name, each in commands.items()
        },
        man=read_patterns(holder_of("man"), "man") or tuple(map(glob.escape, pages)),
        completions=programs.read_completions(holder_of("completions")),
        pythons=() if python_version else _read_pythons(table),
        python_version=python_version,
        project=project,
        build_env=_read_variables(table.table("build_env")),
        files={for_platform(name): source for name, source in files.items()},
        sign=_read_sign(table),
        # Any other build may write to the same files as the next one.
        builds_apart="build" not in table
        or (is_named and not project and "{scratch}" in given.source),
    )


def _read_project(table: Table, python_version: str | None) -> str | None:
    """Read `project`. With a Python to obtain and no `from`, it is the recipe's own folder."""
    if "project" in table and "from" in table:
        raise table.error("project", "cannot go with `from`", hint="Keep one of the two.")
    return table.optional_text("project") or (
        "." if python_version and "from" not in table else None
    )


def _read_python_version(target: Table) -> str | None:
    given = target.values.get("python")
    if not isinstance(given, dict) or "version" not in given:
        return None
    target.table("python").allow("version")
    return target.table("python").text("version", _PYTHON_VERSION)


def _read_variables(table: Table) -> dict[str, str]:
    for name in table.values:
        if not sections.VARIABLE.fits(name):
            raise table.error(name, "is not valid", expected=sections.VARIABLE.description)
    return {name: table.text(name, ANY_TEXT) for name in table.values}


def _read_files(table: Table) -> dict[str, str]:
    return {
        sections.checked_member_path(table, name, name.rstrip("/"), "linux"): table.text(name)
        for name in table.values
    }


def _read_sign(table: Table) -> tuple[str, ...]:
    command = table.texts("sign")
    if command and not any("{file}" in word for word in command):
        raise table.error("sign", "does not name the program", expected="{file} among its words")
    return command


def read_patterns(table: Table, key: str) -> tuple[str, ...]:
    """Read one pattern, or a list of them."""
    return (table.text(key),) if isinstance(table.values.get(key), str) else table.texts(key)


def _read_input(table: Table) -> Input:
    source = table.text("from")
    if urls.is_url(source) and "sha256" not in table:
        hint = "Add it beside `from`. Take it from the checksum file of that file's publisher."
        raise table.error("sha256", "is missing", expected="the download's SHA-256", hint=hint)
    return Input(source, sections.read_sha256(table) if "sha256" in table else None)


def _read_pythons(target: Table) -> tuple[Input, ...]:
    """Read a path, a table with `from` and `sha256`, or a list of those."""
    given = target.values.get("python", [])
    pythons = []
    for each in given if isinstance(given, list) else [given]:
        holder = target.with_values({"python": each})
        if isinstance(each, dict):
            table = holder.table("python")
            table.allow("from", "sha256", "version")
            pythons.append(_read_input(table))
        elif urls.is_url(holder.text("python")):
            hint = 'Write python = { from = "ADDRESS", sha256 = "DIGEST" }.'
            raise target.error("python", "is a download without its SHA-256", hint=hint)
        else:
            pythons.append(Input(holder.text("python"), None))
    return tuple(pythons)


def _read_commands(parent: Table) -> dict[str, Command]:
    listed = parent.table("commands")
    if "commands" in parent and not listed.values:
        raise parent.error(
            "commands", "is empty", expected='names and paths, as { demo = "bin/demo" }'
        )
    commands = {}
    for name in programs.command_names(listed):
        if isinstance(listed.values[name], dict):
            table = listed.table(name)
            table.allow(*Command._fields)
            commands[name] = Command(sections.read_member_path(table, "path"), table.texts("args"))
        else:
            commands[name] = Command(sections.read_member_path(listed, name))
    return commands
