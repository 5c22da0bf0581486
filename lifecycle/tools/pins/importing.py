"""`tools import`: pin what another tool's list names. What is in doubt is listed, never guessed."""

import os
import re
import subprocess
from contextlib import suppress
from typing import TypedDict

from strongroom.installer.launch import tools as launching
from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.installer.resolve import short_names
from strongroom.lifecycle.tools import bin_folder, projects
from strongroom.lifecycle.tools.pins import editing, foreign_files, pinning
from strongroom.lifecycle.tools.pins.editing import AddOptions
from strongroom.lifecycle.tools.pins.foreign_files import Wanted
from strongroom.lifecycle.tools.pins.pinning import PinnedTool
from strongroom.locks.upstream import RANGE
from strongroom.system import limits
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter

_ON_GITHUB = re.compile(
    r"(aqua|github|ubi):(?P<repository>[\w-]+/[\w.-]+)(/(?P<program>[\w./-]+))?"
)
# Their publishers release no archive that runs where it is unpacked.
_OWN_INSTALLER = {
    "rust": "rustup",
    **dict.fromkeys(("ruby", "erlang", "elixir"), "its version manager"),
}
_ADD_IT = "If it is released on GitHub, run `strongroom tools add github:OWNER/REPO`."
_OWN_TOOL = {
    "npm": "npm",
    "pipx": "uv",
    "pypi": "uv",
    "cargo": "Cargo",
    "gem": "Bundler",
    "go": "`go tool`",
}


class LeftOut(TypedDict):
    name: str
    version: str
    reason: str


class Imported(TypedDict):
    changed: bool
    dry_run: bool
    file: str
    read: str
    pinned: list[PinnedTool]
    left_out: list[LeftOut]
    warnings: list[str]


def import_list(
    tool_paths: ToolPaths,
    project: Project,
    path: str | None,
    platforms: list[str],
    reporter: Reporter,
    *,
    dry_run: bool,
) -> Imported:
    """Pin each tool by itself, so that one which fails costs no other."""
    path = path or _find(project)
    listed = foreign_files.read(path)
    result = Imported(
        changed=False,
        dry_run=dry_run,
        file=project.file,
        read=path,
        pinned=[],
        left_out=[],
        warnings=list(listed.warnings),
    )
    reporter.warn_all(listed.warnings)
    with (
        ErrorContext("The tools that were pinned so far stay pinned."),
        projects.held(tool_paths, project, reporter, dry_run=dry_run),
    ):
        bin_folder.require_only_ours(project)
        for entry in listed.entries:
            contents = projects.read(project)
            try:
                picked = _pick(contents, entry, platforms)
                changed, tools, warnings = pinning.apply(
                    tool_paths, project, contents, [picked], reporter, dry_run=dry_run
                )
            except StrongroomError as error:
                reason = f"{error.summary} {error.hint}".strip()
                result["left_out"].append(
                    LeftOut(name=entry.name, version=entry.version, reason=reason)
                )
            else:
                result["changed"] |= changed
                result["pinned"] += tools
                result["warnings"] += warnings
    return result


def _find(project: Project) -> str:
    for name in foreign_files.FILE_NAMES:
        if os.path.isfile(path := os.path.join(project.folder, name)):
            return path
    message = f"{project.folder} has no mise.toml, mise.lock, .tool-versions or aqua.yaml."
    raise StrongroomError("usage", message, hint="Go to the project's folder, or name the file.")


def _pick(contents: projects.ToolsFile, entry: Wanted, platforms: list[str]) -> pinning.Picked:
    source, name = source_of(entry)
    version = version_of(entry, source)
    wanted = AddOptions(source, name, platforms=platforms)
    is_range = version in _words_for_ranges(source) or (RANGE.fits(version) and not entry.is_exact)
    if not is_range:
        return editing.pick(contents, wanted._replace(version=version))
    if entry.is_exact is None and source not in short_names.rows():
        with suppress(StrongroomError):  # There is no such release, so it is a range.
            return editing.pick(contents, wanted._replace(version=version))
    return editing.pick(contents, wanted._replace(source=f"{source}@{version}"))


def source_of(entry: Wanted) -> tuple[str, str | None]:
    """Return what `add` takes for an entry: its SOURCE, and any --name."""
    if entry.obstacle:
        raise _left_out(entry.obstacle)
    bare = entry.name.removeprefix("core:")
    if repository := short_names.repositories().get(bare):
        return repository, bare
    if installer := _OWN_INSTALLER.get(bare):
        raise _left_out(f"Strongroom cannot pin {bare}. Go on installing it with {installer}.")
    is_bare = ":" not in entry.name and not short_names.own_spelling(entry.name)
    backends = _ask_mise(entry.name) if is_bare else [entry.name]
    for backend in backends:
        kind, _, name = backend.rpartition(":")
        if kind in ("", "core", "aqua") and (own := short_names.own_spelling(name)):
            return own, None
        if found := _ON_GITHUB.fullmatch(backend):
            program = found["program"] and found["program"].rpartition("/")[2].lower()
            return f"github:{found['repository']}", program
    if own_tool := _OWN_TOOL.get(backends[0].partition(":")[0]):
        raise _left_out(f"It is a package with dependencies. Install it with {own_tool}.")
    raise _left_out(f"Strongroom cannot pin a tool from {backends[0]}. {_ADD_IT}")


def version_of(entry: Wanted, source: str) -> str:
    version = entry.version.removeprefix("prefix:")
    if source == "java":
        # Another vendor's is another program, and a bare number means OpenJDK's own to mise.
        found = re.fullmatch(r"(temurin|adoptopenjdk)-([0-9.]+)(\+.*)?", version)
        if found is None:
            raise _left_out("Only Temurin has a short name. To take it, run `tools add java@N`.")
        return found[2]
    if version in _words_for_ranges(source) or re.fullmatch(r"[\w./+-]*[0-9][\w.+-]*", version):
        return re.sub(r"^(v|go)(?=[0-9])", "", version) if source in short_names.rows() else version
    raise _left_out(f"{version} is not a version. Name one, with `tools add {source}@VERSION`.")


def _words_for_ranges(source: str) -> list[str]:
    row = short_names.rows().get(source)
    return ["latest", *(row.ranges if row else ())]


def _ask_mise(name: str) -> list[str]:
    """Return the places that mise knows for a name. It runs where no project can configure it."""
    mise = launching.find_outside_projects("mise")
    if mise is None:
        raise _left_out(f"Strongroom does not know that name, and cannot ask mise. {_ADD_IT}")
    answer = ""
    with trees.scratch_folder() as folder, suppress(OSError, subprocess.SubprocessError):
        if re.fullmatch(r"\w[\w.+-]*", name):
            answer = subprocess.check_output(
                [mise, "registry", name],
                cwd=folder,
                env={**os.environ, "MISE_NO_CONFIG": "1"},
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=limits.HOST_SECONDS,
                encoding="utf-8",
                errors="replace",
            )
    if not answer.split():
        raise _left_out(f"Neither Strongroom nor mise knows that name. {_ADD_IT}")
    return answer.split()


def _left_out(reason: str) -> StrongroomError:
    return StrongroomError("selection_required", reason, hint="")
