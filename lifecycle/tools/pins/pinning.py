"""Pin one release of a tool for all of its platforms, and save pins in a project."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from strongroom.installer.guards import withdrawn
from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.installer.resolve.addresses import AnyIndex
from strongroom.installer.selection import Candidate
from strongroom.lifecycle.tools import obtaining, projects, sync
from strongroom.lifecycle.tools.obtaining import Fetching
from strongroom.lifecycle.tools.pins import rewriting
from strongroom.lifecycle.tools.projects import ToolsFile
from strongroom.lifecycle.upstream import guards, pinning
from strongroom.locks import platforms
from strongroom.locks.tools_file import Tool
from strongroom.locks.upstream import PinRequest
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter


class PinnedTool(TypedDict):
    name: str
    version: str
    previous: str | None
    source: str
    tag: str | None
    wanted: str | None
    held: bool
    assets: dict[str, str]  # Each platform's file.
    left_out: dict[str, str]  # Why a platform that may have a file was not pinned.
    commands: list[str]  # This and the next are empty in a dry run.
    vouched_by: dict[str, list[str]]


class Picked(NamedTuple):
    """The files to pin. None has been downloaded yet."""

    releases: AnyIndex
    release: Candidate
    request: PinRequest
    assets: dict[str, str]
    left_out: dict[str, StrongroomError]
    only: Sequence[str]  # The platforms that the user has named, if any.


class NewPin(NamedTuple):
    tool: Tool
    described: PinnedTool
    files: Mapping[str, Path]
    warnings: list[str]


def pick(
    index: AnyIndex, release: Candidate, request: PinRequest, this_time: Sequence[str] = ()
) -> Picked:
    """Pick each platform's file. `this_time` overrides the platforms that are remembered."""
    if release.withdrawn:
        raise withdrawn(request.name, release.version, release.withdrawn, "Pin another version.")
    picks = index.pick(release, request)
    only = this_time or request.upstream.only or platforms.PLATFORMS
    assets = {each: picks.assets[each] for each in only if each in picks.assets}
    if platforms.ANY in picks.assets and set(only) - assets.keys():
        assets[platforms.ANY] = picks.assets[platforms.ANY]
    left_out = {
        platform: guards.in_doubt(request.name, release, platform, doubt)
        for platform, doubt in picks.doubts.items()
        if platform in only
    }
    picked = Picked(index, release, request, assets, left_out, this_time or request.upstream.only)
    _require_enough(picked, list(assets), left_out)
    return picked


def apply(
    tool_paths: ToolPaths,
    project: Project,
    contents: ToolsFile,
    picked: Sequence[Picked],
    reporter: Reporter,
    *,
    dry_run: bool,
) -> tuple[bool, list[PinnedTool], list[str]]:
    """Pin every release or none. Return whether the file changes, the tools, and any warnings."""
    if dry_run or not picked:
        before = {(tool.name, tool.version): tool.upstream for tool in contents.tools.values()}
        changes = any(
            before.get((each.request.name, each.release.version)) != each.request.upstream
            or each.only != each.request.upstream.only
            or each.request.replace_publisher
            for each in picked
        )
        return changes, list(map(_describe, picked)), []
    with trees.scratch_folder(tool_paths.work) as scratch:
        made = []
        for each in picked:
            (folder := Path(scratch, each.request.name)).mkdir()
            with projects.about_tool(each.request.name):
                made.append(_pin(each, folder, reporter))
        changed, warnings = _save(tool_paths, project, contents, made, reporter)
    return changed, [each.described for each in made], warnings


def _describe(picked: Picked) -> PinnedTool:
    upstream = picked.request.upstream
    return PinnedTool(
        name=picked.request.name,
        version=picked.release.version,
        previous=next((pin.lock.version for pin in picked.request.before.values()), None),
        source=upstream.source,
        tag=upstream.tag,
        wanted=upstream.wanted,
        held=upstream.held,
        assets=picked.assets,
        left_out={platform: _reason(error) for platform, error in picked.left_out.items()},
        commands=[],
        vouched_by={},
    )


def _pin(picked: Picked, scratch: Path, reporter: Reporter) -> NewPin:
    request = picked.request
    reporter.note(f"Pinning {request.name} {picked.release.version} for {', '.join(picked.assets)}")
    pinned = pinning.pin(picked.releases, picked.release, request, picked.assets, scratch, reporter)
    left_out = picked.left_out | pinned.left_out
    _require_enough(picked, list(pinned.pins), left_out)
    guards.require_same_publisher(request, pinned.pins)
    tool = Tool(
        request.name, picked.release.version, request.upstream._replace(key=pinned.key), pinned.pins
    )
    # A build that turned out to need musl is pinned under that name.
    assets = {
        each: picked.assets.get(each) or picked.assets[each.removesuffix("-musl")]
        for each in pinned.pins
    }
    described = _describe(picked._replace(assets=assets, left_out=left_out))
    described["commands"] = tool.command_names
    described["vouched_by"] = {
        platform: list(each.vouched_by) for platform, each in tool.pins.items()
    }
    return NewPin(tool, described, pinned.files, [*pinned.warnings, *_losses(request, tool)])


def _save(
    tool_paths: ToolPaths,
    project: Project,
    old: ToolsFile,
    made: Sequence[NewPin],
    reporter: Reporter,
) -> tuple[bool, list[str]]:
    """Write the pins, and sync those tools. Return whether the file changed, and any warnings."""
    new = rewriting.edited(old, project.file, {each.tool.name: each.tool for each in made})
    warnings = [warning for each in made for warning in each.warnings]
    needed = []
    for each in made:
        try:
            obtaining.lock_for_here(new.tools[each.tool.name])
        except StrongroomError as error:
            is_skipped = obtaining.is_for_other_platforms(each.tool)
            result = "It is skipped here." if is_skipped else "A whole sync fails here."
            warnings.append(f"{error.summary} {result}")
        else:
            needed.append(new.tools[each.tool.name])
    local_files = {sha256: str(path) for each in made for sha256, path in each.files.items()}
    synced = sync.apply(
        tool_paths, project, old, new, needed, Fetching(local_files=local_files), reporter
    )
    reporter.warn_all(warnings)
    return new.data != old.data, [*synced["warnings"], *warnings]


def _require_enough(
    picked: Picked, found: list[str], left_out: Mapping[str, StrongroomError]
) -> None:
    """Require each platform that the user has named, or that someone may be using."""
    request, release = picked.request, picked.release
    required = picked.only or (*request.before, *request.upstream.assets)
    here = platforms.runnable_on(machine.this_machine())[0]
    for platform in (
        required if found else (*required, *sorted(left_out, key=lambda each: each != here), here)
    ):
        if platform in found or platforms.ANY in found:
            continue
        if (
            platform.endswith("-musl")
            and platform.removesuffix("-musl") in picked.assets
            and platform not in picked.assets
        ):
            continue  # One musl build may serve both, which only its header shows.
        error = left_out.get(platform) or guards.no_file_for(
            platform, picked.releases, release, request
        )
        if request.before and found:
            rest = " ".join(f"--platform {each}" for each in found)
            hint = f"{error.hint} To go on without it, add {rest}"
            raise StrongroomError(
                error.code, error.summary, expected=error.expected, found=error.found, hint=hint
            )
        raise error


def _losses(request: PinRequest, tool: Tool) -> list[str]:
    before = request.before.values()
    warnings = []
    if gone := {name for pin in before for name in pin.lock.commands} - set(tool.command_names):
        warnings.append(f"{tool.name} no longer has the command {', '.join(sorted(gone))}.")
    if dropped := [platform for platform in request.before if platform not in tool.pins]:
        warnings.append(f"{tool.name} is no longer pinned for {', '.join(dropped)}.")
    return warnings + guards.lost_checks(request, tool.pins)


def _reason(error: StrongroomError) -> str:
    found = f" Found: {error.found}." if error.found else ""
    return f"{error.summary}{found} {error.hint}"
