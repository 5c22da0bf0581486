"""`tools outdated` and `tools upgrade`."""

import time
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple, TypedDict

from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.installer.resolve import addresses
from strongroom.installer.resolve.addresses import AnyIndex
from strongroom.installer.selection import Candidate, Constraint, Current
from strongroom.lifecycle.tools import bin_folder, projects
from strongroom.lifecycle.tools.pins import pinning
from strongroom.lifecycle.tools.pins.pinning import Picked, PinnedTool
from strongroom.lifecycle.tools.projects import ToolsFile
from strongroom.lifecycle.upstream import guards
from strongroom.locks.tools_file import Tool
from strongroom.locks.upstream import PinRequest
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


class UpgradeOptions(NamedTuple):
    """The command line's options. The last four go with one name."""

    names: Sequence[str] = ()
    min_age: timedelta | None = None
    replace_publisher: bool = False
    platforms: Sequence[str] = ()
    assets: Mapping[str, str] = {}
    commands: Mapping[str, str] = {}

    @property
    def is_for_one_tool(self) -> bool:
        return bool(self.replace_publisher or self.platforms or self.assets or self.commands)


class OutdatedTool(TypedDict):
    name: str
    version: str
    wanted: str | None
    held: bool
    upgrade: str | None  # What `upgrade` would take.
    newest: str | None  # Whatever the range. None if its source lists no versions.
    withdrawn: str | None
    error: dict[str, str | None] | None


class Outdated(TypedDict):
    file: str
    tools: list[OutdatedTool]


class Upgraded(TypedDict):
    changed: bool
    dry_run: bool
    file: str
    upgraded: list[PinnedTool]
    warnings: list[str]


def outdated(project: Project, min_age: timedelta | None) -> Outdated:
    """List each tool's newer releases, or its error. They take turns, as GitHub's API asks."""
    found = []
    for tool in projects.read(project).tools.values():
        row = OutdatedTool(
            name=tool.name,
            version=tool.version,
            wanted=tool.upstream.wanted,
            held=tool.upstream.held,
            upgrade=None,
            newest=None,
            withdrawn=None,
            error=None,
        )
        try:
            tool.require_version_as_pinned()
            index = addresses.index_of(tool.upstream, name=tool.name)
            newest = index.select(Constraint()).release
            upgrade = _next_release(index, tool, min_age)
            row["newest"] = newest.version if newest else None
            row["upgrade"] = upgrade.version if upgrade else None
            if pinned := _pinned_release(index, tool):
                row["withdrawn"] = pinned.withdrawn
                request = PinRequest(tool.name, tool.upstream, tool.pins)
                guards.require_still_as_pinned(index, pinned, request)
        except StrongroomError as error:
            row["error"] = error.details()
        found.append(row)
    return Outdated(file=project.file, tools=found)


def upgrade(
    tool_paths: ToolPaths,
    project: Project,
    wanted: UpgradeOptions,
    reporter: Reporter,
    *,
    dry_run: bool,
) -> Upgraded:
    """Upgrade every tool, or none if one fails."""
    with projects.held(tool_paths, project, reporter, dry_run=dry_run) as contents:
        bin_folder.require_only_ours(project)
        picked, warnings = _pick_all(contents, wanted, reporter)
        changed, tools, later_warnings = pinning.apply(
            tool_paths, project, contents, picked, reporter, dry_run=dry_run
        )
    return Upgraded(
        changed=changed,
        dry_run=dry_run,
        file=project.file,
        upgraded=tools if changed else [],
        warnings=warnings + later_warnings,
    )


def _pick_all(
    contents: ToolsFile, wanted: UpgradeOptions, reporter: Reporter
) -> tuple[list[Picked], list[str]]:
    tools = contents.named(wanted.names) if wanted.names else list(contents.tools.values())
    if wanted.is_for_one_tool and len(tools) > 1:
        message = "--platform, --asset, --command and --replace-publisher are for one tool."
        raise StrongroomError("usage", message, hint="Name it: `strongroom tools upgrade NAME`.")
    picked = []
    warnings: list[str] = []
    for tool in tools:
        with projects.about_tool(tool.name):
            picked += _pick_one(tool, wanted, warnings)
    reporter.warn_all(warnings)
    return picked, warnings


def _pick_one(tool: Tool, wanted: UpgradeOptions, warnings: list[str]) -> list[Picked]:
    tool.require_version_as_pinned()
    index = addresses.index_of(tool.upstream, name=tool.name)
    request = PinRequest(
        tool.name, tool.upstream, tool.pins, replace_publisher=wanted.replace_publisher
    )
    release = _next_release(index, tool, wanted.min_age)
    if tool.upstream.held and wanted.names:
        other = "latest" if index.can_list else "VERSION"
        warnings.append(
            f"{tool.name} is held at {tool.version}. To move it, run: "
            f"strongroom tools add {tool.name}@{other}"
        )
    elif not index.can_list:
        warnings.append(f"{tool.name} was not checked, since nothing lists its versions.")
    if wanted.min_age and (newest := _next_release(index, tool, None)) and newest != release:
        reason = "is too young" if newest.published_at else "has no date"
        warnings.append(f"{tool.name} {newest.version} {reason}, and is passed over.")
    if release is None and wanted.is_for_one_tool:
        release = index.require(Constraint(version=tool.upstream.tag or tool.version)).release
    if release is None:
        if not tool.upstream.held and (pinned := _pinned_release(index, tool)):
            guards.require_still_as_pinned(index, pinned, request)
        return []
    upstream = addresses.with_patterns(
        tool.upstream, wanted.assets, wanted.commands, release.version
    )
    request = request._replace(upstream=upstream._replace(tag=release.tag))
    return [pinning.pick(index, release, request, wanted.platforms)]


def _next_release(index: AnyIndex, tool: Tool, min_age: timedelta | None) -> Candidate | None:
    """Return the release that an upgrade would take, if there is one."""
    if tool.upstream.held:
        return None
    before = time.time() - min_age.total_seconds() if min_age else None
    pinned = _pinned_release(index, tool)
    current = Current(tool.version, is_withdrawn=bool(pinned and pinned.withdrawn))
    constraint = Constraint(range=tool.upstream.wanted, published_before=before)
    release = index.select(constraint, current).release_to_take
    return release if release and release.version != tool.version else None


def _pinned_release(index: AnyIndex, tool: Tool) -> Candidate | None:
    """Find the pinned release among the recent ones, which costs no further request."""
    pinned = (tool.upstream.tag, tool.version)
    return next((each for each in index.recent() if (each.tag, each.version) == pinned), None)
