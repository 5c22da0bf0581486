"""`tools add` and `tools remove`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict

from strongroom.installer.launch.tools import FILE_NAME, Project, ToolPaths
from strongroom.installer.resolve import addresses
from strongroom.installer.resolve.forge import ForgeIndex, NoRepository
from strongroom.installer.resolve.short_names import ShortNameIndex
from strongroom.installer.selection import Constraint
from strongroom.lifecycle.tools import bin_folder, projects, sync
from strongroom.lifecycle.tools.obtaining import Fetching
from strongroom.lifecycle.tools.pins import pinning, rewriting
from strongroom.lifecycle.tools.pins.pinning import Picked, PinnedTool
from strongroom.lifecycle.tools.projects import ToolsFile
from strongroom.lifecycle.upstream import guards
from strongroom.locks import urls, versions
from strongroom.locks.tools_file import Tool
from strongroom.locks.upstream import PinRequest, Upstream
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter

ALL = "all"  # As a platform, it ends a limit to some.


class AddOptions(NamedTuple):
    """The command line's options."""

    source: str
    name: str | None = None
    version: str | None = None
    platforms: Sequence[str] = ()
    assets: Mapping[str, str] = {}
    commands: Mapping[str, str] = {}
    key: str | None = None
    replace_publisher: bool = False


class Added(PinnedTool):
    """It describes the first tool."""

    tools: list[PinnedTool]
    changed: bool
    dry_run: bool
    file: str
    bin: str
    warnings: list[str]


class Removed(TypedDict):
    changed: bool
    dry_run: bool
    file: str
    removed: list[str]


def add(
    tool_paths: ToolPaths,
    project: Project,
    wanted: Sequence[AddOptions],
    reporter: Reporter,
    *,
    dry_run: bool,
) -> Added:
    with projects.held(tool_paths, project, reporter, dry_run=dry_run) as contents:
        bin_folder.require_only_ours(project)
        picked = [pick(contents, each) for each in wanted]
        if len({each.request.name for each in picked}) < len(picked):
            raise StrongroomError("usage", "One tool is named twice.", hint="Name each once.")
        changed, tools, warnings = pinning.apply(
            tool_paths, project, contents, picked, reporter, dry_run=dry_run
        )
    return Added(
        **tools[0],
        tools=tools,
        changed=changed,
        dry_run=dry_run,
        file=project.file,
        bin=project.bin,
        warnings=warnings,
    )


def remove(
    tool_paths: ToolPaths,
    project: Project,
    names: Sequence[str],
    reporter: Reporter,
    *,
    dry_run: bool,
) -> Removed:
    with projects.held(tool_paths, project, reporter, dry_run=dry_run) as contents:
        removed = [tool.name for tool in contents.named(names)]
        if not dry_run:
            new = rewriting.edited(contents, project.file, dict.fromkeys(removed))
            sync.apply(tool_paths, project, contents, new, [], Fetching(), reporter)
    return Removed(changed=True, dry_run=dry_run, file=project.file, removed=removed)


def pick(contents: ToolsFile, wanted: AddOptions) -> Picked:
    """Pick the release and files to pin. A pinned tool keeps its version, unless one is named."""
    known, _, after_name = wanted.source.partition("@")
    known = next(
        (
            each.name
            for each in contents.tools.values()
            if known not in contents.tools and known in each.command_names
        ),
        known,
    )
    if known in contents.tools:
        typed = addresses.TypedSource(contents.tools[known].upstream.source, after_name or None)
        wanted = wanted._replace(name=wanted.name or known)
    else:
        typed = addresses.parse(wanted.source)
        wanted = wanted._replace(name=wanted.name or typed.name)
    try:
        return _pick_from(contents, typed, wanted)
    except NoRepository as no_forge:
        # A site's address looks like a repository's, if its last slash is left out.
        if (
            known in contents.tools
            or wanted.source.startswith("github:")
            or "//github.com/" in typed.source
        ):
            raise
        try:
            return _pick_from(contents, typed._replace(source=f"{typed.source}/"), wanted)
        except StrongroomError as error:
            raise no_forge if error.code in ("download_failed", "invalid_lock") else error from None


def _pick_from(contents: ToolsFile, typed: addresses.TypedSource, wanted: AddOptions) -> Picked:
    for address in (typed.source, *wanted.assets.values()):
        urls.require_no_credential(address, FILE_NAME)
    old = _pinned_from(contents, typed.source, wanted.name)
    upstream = old.upstream if old else Upstream(typed.source)
    if upstream.key and wanted.key not in (None, upstream.key) and not wanted.replace_publisher:
        raise guards.other_key(wanted.name or typed.source, upstream.key, wanted.key)
    upstream = upstream._replace(
        key=wanted.key or upstream.key, only=tuple(dict.fromkeys(wanted.platforms)) or upstream.only
    )
    if ALL in upstream.only:
        upstream = upstream._replace(only=())
    index = addresses.index_of(upstream, typed.asked or wanted.version, wanted.name)
    if isinstance(index, ShortNameIndex) and old is None:
        upstream = upstream._replace(exports=index.row.exports)
    upstream, constraint = addresses.constraint_of(index, upstream, typed.asked, wanted.version)
    is_in_range = old and versions.starts_with(old.version, upstream.wanted or "")
    if old and is_in_range and not (typed.asked or wanted.version):
        constraint = Constraint(version=upstream.tag or old.version)
    release = index.require(constraint).release
    assert release is not None
    if isinstance(index, ForgeIndex) and (site := index.site_of(release)):
        asked = release.version if upstream.held else upstream.wanted
        return _pick_from(
            contents, addresses.TypedSource(site, asked), wanted._replace(version=None)
        )

    name = old.name if old else addresses.name_for(index, release, wanted.name)
    namesake = contents.tools.get(name)
    if old is None and namesake and namesake.upstream.source.lower() == upstream.source.lower():
        return _pick_from(contents, typed, wanted._replace(name=name))
    if old is None and namesake and not wanted.replace_publisher:
        raise StrongroomError(
            "publisher_changed",
            f"This project has a tool named {name} already, from another place.",
            expected=namesake.upstream.source,
            found=upstream.source,
            hint="Give this one another --name. To replace that one, add --replace-publisher.",
        )
    upstream = addresses.with_patterns(upstream, wanted.assets, wanted.commands, release.version)
    if upstream.only:
        upstream = upstream._replace(only=tuple(dict.fromkeys([*upstream.only, *wanted.assets])))
    request = PinRequest(
        name=name,
        upstream=upstream._replace(tag=release.tag),
        before=old.pins if old else {},
        is_named=wanted.name is not None and old is None,
        key_is_given=wanted.key is not None,
        replace_publisher=wanted.replace_publisher,
    )
    return pinning.pick(index, release, request)


def _pinned_from(contents: ToolsFile, source: str, name: str | None) -> Tool | None:
    tool = contents.tools.get(name or "")
    return tool if tool and tool.upstream.source.lower() == source.lower() else None
