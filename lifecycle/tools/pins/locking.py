"""`tools lock`: pin again each tool whose `version` was edited, by a person or a bot."""

from collections.abc import Sequence

from strongroom.installer.launch.tools import Project, ToolPaths
from strongroom.installer.resolve import addresses
from strongroom.installer.selection import Constraint
from strongroom.lifecycle.tools import bin_folder, projects
from strongroom.lifecycle.tools.pins import pinning
from strongroom.lifecycle.tools.pins.upgrading import Upgraded
from strongroom.locks import versions
from strongroom.locks.tools_file import Tool
from strongroom.locks.upstream import PinRequest
from strongroom.system.report import Reporter

_EARLIER = "an earlier version"


def lock(
    tool_paths: ToolPaths, found: Sequence[Project], reporter: Reporter, *, dry_run: bool
) -> Upgraded:
    """Do so for a project, and for those that it inherits from."""
    result, *others = (_lock_one(tool_paths, each, reporter, dry_run) for each in found)
    for other in others:
        if other["changed"] and not result["changed"]:
            result["changed"], result["file"] = True, other["file"]
        result["upgraded"] += other["upgraded"]
        result["warnings"] += other["warnings"]
    return result


def _lock_one(
    tool_paths: ToolPaths, project: Project, reporter: Reporter, dry_run: bool
) -> Upgraded:
    """Pin them all or none. No other tool is touched, so a replaced file is never accepted here."""
    with projects.held(tool_paths, project, reporter, dry_run=dry_run) as contents:
        bin_folder.require_only_ours(project)
        picked = []
        for tool in contents.tools.values():
            if not tool.is_as_pinned:
                with projects.about_tool(tool.name):
                    picked.append(_pick(tool))
        _changed, tools, warnings = pinning.apply(
            tool_paths, project, contents, picked, reporter, dry_run=dry_run
        )
    for each in tools:
        each["previous"] = None
    return Upgraded(
        changed=bool(picked), dry_run=dry_run, file=project.file, upgraded=tools, warnings=warnings
    )


def _pick(tool: Tool) -> pinning.Picked:
    index = addresses.index_of(tool.upstream, name=tool.name)
    release = index.require(Constraint(version=tool.version)).release
    assert release is not None
    upstream = tool.upstream._replace(tag=release.tag)
    if upstream.wanted and not versions.starts_with(release.version, upstream.wanted):
        numbers = versions.release_numbers(release.version)[: len(upstream.wanted.split("."))]
        upstream = upstream._replace(wanted=".".join(map(str, numbers)) or None)
    # The pins were read with the new version's number, but their digests are the old one's.
    before = {
        platform: pin._replace(lock=pin.lock._replace(version=_EARLIER))
        for platform, pin in tool.pins.items()
    }
    return pinning.pick(index, release, PinRequest(tool.name, upstream, before))
