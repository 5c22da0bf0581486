"""`tools mirror`: fill a folder with every platform's files, for machines that have no network."""

import os
from collections.abc import Sequence
from typing import TypedDict

from strongroom.installer.chain import fetch
from strongroom.installer.plain import tree
from strongroom.installer.sources.known.registry import source_at
from strongroom.lifecycle.tools import obtaining, projects
from strongroom.locks import urls
from strongroom.locks.lock import Archive
from strongroom.locks.tools_file import Tool
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files, trees
from strongroom.system.report import Reporter


class Mirrored(TypedDict):
    changed: bool
    dry_run: bool
    folder: str
    added: list[str]
    were_there: list[str]


def fill(tools: Sequence[Tool], folder: str, reporter: Reporter, *, dry_run: bool) -> Mirrored:
    """Add what the folder lacks. Nothing in it is replaced, so that many projects can share it."""
    wanted: dict[str, tuple[str, Archive]] = {}
    for tool in tools:
        tool.require_version_as_pinned()
        for archive in (pin.lock.archive for pin in tool.pins.values()):
            path = _path_of(archive, folder)
            there = digests.sha256_of_file(path) if os.path.lexists(path) else archive.sha256
            if {there, wanted.setdefault(path, (tool.name, archive))[1].sha256} != {archive.sha256}:
                message = f"{path} is taken by another file than the one that {tool.name} pins."
                hint = "Move it away, or choose another folder."
                raise StrongroomError("path_taken", message, hint=hint)
    missing = [path for path in wanted if not os.path.lexists(path)]
    for path in () if dry_run else missing:
        name, archive = wanted[path]
        tree.make_folders(os.path.dirname(path))
        with projects.about_tool(name), trees.scratch_folder(os.path.dirname(path)) as scratch:
            draft, downloads = os.path.join(scratch, "file"), os.path.join(scratch, "downloads")
            with fetch.fetch_pinned(archive, [source_at(archive.url)], downloads, reporter) as got:
                digests.write_new_file(draft, digests.pieces_of(got.file), tree.PUBLIC_FILE)
            trees.sync(scratch)
            files.move(draft, path)
    return Mirrored(
        changed=bool(missing),
        dry_run=dry_run,
        folder=folder,
        added=missing,
        were_there=[path for path in wanted if path not in missing],
    )


def _path_of(archive: Archive, folder: str) -> str:
    path = obtaining.path_in_mirror(folder, obtaining.names_in_mirror(archive.url)[0])
    if path is None:
        message = f"{urls.shown(archive.url)} has no path that a mirror could hold."
        raise StrongroomError("invalid_lock", message, hint="Correct it in the project's file.")
    return path
