"""`tools add` and `tools remove`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypedDict

from strongroom.installer.launch.tools import FILE_NAME, Project, Shelf
from strongroom.lifecycle.tools import bin_folder, pinning, projects, rewriting, sync
from strongroom.lifecycle.tools.pinning import Picked, PinnedTool
from strongroom.lifecycle.tools.projects import Contents
from strongroom.locks import urls
from strongroom.locks.tools_file import Tool
from strongroom.locks.upstream import Upstream
from strongroom.release.upstream import guards, selecting, sources
from strongroom.release.upstream.catalog import Catalog, Published, Wish
from strongroom.release.upstream.catalogs.repository import (
    NoRepository,
    RepositoryCatalog,
    is_made_by_strongroom,
)
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import trees
from strongroom.system.report import Reporter

ALL = "all"  # As a platform, it ends a limit to some.


class Wanted(NamedTuple):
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


def add(shelf: Shelf, project: Project, wanted: Wanted, reporter: Reporter) -> Added:
    with (
        projects.held(shelf, project, reporter) as contents,
        trees.scratch_folder(shelf.work) as scratch,
    ):
        bin_folder.require_only_ours(project)
        made = pinning.pin(_pick(contents, wanted), Path(scratch), reporter)
        changed, warnings = pinning.save(shelf, project, contents, [made], reporter)
    return Added(
        **made.described,
        changed=changed,
        dry_run=False,
        file=project.file,
        bin=project.bin,
        warnings=warnings,
    )


def preview_add(project: Project, wanted: Wanted) -> Added:
    contents = projects.read(project)
    picked = _pick(contents, wanted)
    old = contents.tools.get(picked.wish.name)
    is_there = old is not None and (old.version, old.upstream) == (
        picked.release.version,
        picked.wish.upstream,
    )
    return Added(
        **pinning.describe(picked),
        changed=not is_there,
        dry_run=True,
        file=project.file,
        bin=project.bin,
        warnings=[],
    )


def remove(shelf: Shelf, project: Project, names: Sequence[str], reporter: Reporter) -> Removed:
    with projects.held(shelf, project, reporter) as contents:
        removed = [tool.name for tool in contents.named(names)]
        new = rewriting.edited(contents, project.file, dict.fromkeys(removed))
        sync.apply(shelf, project, contents, new, [], sync.Fetching(), reporter)
    return Removed(changed=True, dry_run=False, file=project.file, removed=removed)


def preview_remove(project: Project, names: Sequence[str]) -> Removed:
    removed = [tool.name for tool in projects.read(project).named(names)]
    return Removed(changed=True, dry_run=True, file=project.file, removed=removed)


def _pick(contents: Contents, wanted: Wanted) -> Picked:
    """A tool that is there already keeps its version, unless another is asked for."""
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
        typed = sources.Typed(contents.tools[known].upstream.source, after_name or None)
        wanted = wanted._replace(name=wanted.name or known)
    else:
        typed = sources.parse(wanted.source)
    if typed.asked and wanted.version:
        raise StrongroomError("usage", "The version is given twice.", hint="Leave --version out.")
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


def _pick_from(contents: Contents, typed: sources.Typed, wanted: Wanted) -> Picked:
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
    catalog = sources.catalog_of(upstream)
    upstream, release = _select(catalog, upstream, old, typed.asked, wanted)
    if isinstance(catalog, RepositoryCatalog) and is_made_by_strongroom(release):
        asked = release.version if upstream.held else upstream.wanted
        return _pick_from(
            contents, sources.Typed(catalog.site_of(release), asked), wanted._replace(version=None)
        )

    name = old.name if old else sources.name_for(catalog, release, wanted.name)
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
    upstream = sources.settled(upstream, wanted.assets, wanted.commands, release.version)
    if upstream.only:
        upstream = upstream._replace(only=tuple(dict.fromkeys([*upstream.only, *wanted.assets])))
    wish = Wish(
        name=name,
        upstream=upstream._replace(tag=release.tag),
        before=old.pins if old else {},
        is_named=wanted.name is not None and old is None,
        key_is_given=wanted.key is not None,
        replace_publisher=wanted.replace_publisher,
    )
    return pinning.pick(catalog, release, wish)


def _pinned_from(contents: Contents, source: str, name: str | None) -> Tool | None:
    tool = contents.tools.get(name or "")
    return tool if tool and tool.upstream.source.lower() == source.lower() else None


def _select(
    catalog: Catalog, upstream: Upstream, old: Tool | None, asked: str | None, wanted: Wanted
) -> tuple[Upstream, Published]:
    if asked:
        return selecting.asked_for(catalog, upstream, asked, wanted.name)
    if wanted.version:
        release = selecting.exactly(catalog, upstream, wanted.version, wanted.name)
        return upstream._replace(wanted=None, held=True), release
    if old and upstream.wanted and not selecting.is_in_range(old.version, upstream.wanted):
        return upstream, selecting.newest(catalog, selecting.filter_of(upstream), wanted.name)
    if old:
        return upstream, selecting.exactly(
            catalog, upstream, upstream.tag or old.version, wanted.name
        )
    return upstream, selecting.newest(catalog, selecting.Filter(), wanted.name)
