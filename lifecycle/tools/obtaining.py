"""Get the runtime of one pin into the home, through an app's checks. Nothing of it is run."""

import os
import posixpath
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from strongroom.installer.chain import (
    admission,
    fetch,
    requirements,
    reuse,
    staging,
    virtual_environment,
)
from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import Runtime
from strongroom.installer.launch.tools import ToolPaths
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import Offer, Source
from strongroom.installer.sources.spool import NotAsPinned
from strongroom.installer.trust.policies import NoKey
from strongroom.lifecycle.tools import projects
from strongroom.locks import lock as locks
from strongroom.locks import platforms, urls
from strongroom.locks.lock import Lock
from strongroom.locks.tools_file import Tool
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import files, trees
from strongroom.system.report import Reporter


class Fetching(NamedTuple):
    """Where files may be had, before their own addresses are asked."""

    mirror: str | None = None  # The default is STRONGROOM_MIRROR.
    mirror_only: bool = False
    local_files: Mapping[str, str] = {}  # Paths, by SHA-256.

    def checked_mirror(self) -> str | None:
        mirror = self.mirror or os.environ.get("STRONGROOM_MIRROR") or None
        hint = "Correct --mirror or STRONGROOM_MIRROR."
        if mirror and urls.is_url(mirror):
            urls.require_secure(mirror)
        elif mirror:
            mirror = os.path.expanduser(mirror)
            if not os.path.isdir(mirror):
                message = f"The mirror {mirror} is neither a folder nor a URL."
                raise StrongroomError("usage", message, hint=hint)
        elif self.mirror_only:
            hint = "Name one with --mirror or STRONGROOM_MIRROR."
            raise StrongroomError("usage", "--mirror-only has no mirror.", hint=hint)
        return mirror


def needed(contents: projects.ToolsFile, names: Sequence[str]) -> list[Tool]:
    """Return the named tools, or else all but those that are meant for other platforms."""
    if names:
        return contents.named(names)
    return [tool for tool in contents.tools.values() if not is_for_other_platforms(tool)]


def is_for_other_platforms(tool: Tool) -> bool:
    """Say whether a tool is limited to other platforms, or has no build for this system at all."""
    runnable = platforms.runnable_on(machine.this_machine())
    is_of_this_system = platforms.system_of(runnable[0]) in map(platforms.system_of, tool.pins)
    is_pinned = any(platform in tool.pins for platform in runnable)
    return not is_pinned and bool(tool.upstream.only or not is_of_this_system)


def folder_in_archive(lock: Lock) -> str:
    """Return a tool's own top folder: the one of its main command, or the one above its `bin`."""
    folder = posixpath.dirname(lock.executable.link or lock.executable.path)
    return posixpath.dirname(folder) if posixpath.basename(folder) == "bin" else folder


def lock_for_here(tool: Tool) -> Lock:
    """Return the best pin whose requirements this machine meets."""
    tool.require_version_as_pinned()
    runnable = platforms.runnable_on(machine.this_machine())
    candidates = [tool.pins[platform].lock for platform in runnable if platform in tool.pins]
    if not candidates:
        raise StrongroomError(
            "unsupported_platform",
            f"{tool.name} {tool.version} is not pinned for this machine.",
            expected=runnable[0],
            found=", ".join(tool.pins),
            hint=f"If it has such a file, pin that with `strongroom tools add {tool.name} --asset "
            f"{runnable[0]}=PATTERN`. "
            "The other tools work with `exec`, or if you name them after `sync`.",
        )
    refusals = []
    for lock in candidates:
        # A script's interpreter may be another of the project's tools, which is not there yet.
        is_loader = "ld-musl" in (lock.requires.interpreter or "")
        needs = lock.requires if is_loader else lock.requires._replace(interpreter=None)
        unmet = requirements.first_unmet(lock._replace(requires=needs), None)
        if unmet is None:
            return lock
        refusals.append(unmet)
    raise refusals[0]


def prefix_of(lock: Lock) -> str:
    """Return the start of a pin's folder name. Projects with the same pin share that folder."""
    return f"{lock.name}-{lock.version}-{lock.identity()[:16]}-"


def find_intact(tool_paths: ToolPaths, lock: Lock, *, hashes_all: bool = False) -> Runtime | None:
    check = partial(reuse.prove_again, lock=lock) if hashes_all else integrity.require_intact
    found = tree_store.tools_in(tool_paths).find(prefix_of(lock), check)
    return None if found is None or virtual_environment.has_lost_its_python(found) else found


def obtain(
    tool_paths: ToolPaths, lock: Lock, fetching: Fetching, reporter: Reporter
) -> tuple[Runtime, list[str]]:
    """Return the runtime, and any warnings."""
    mirror, local_files = fetching.checked_mirror(), fetching.local_files
    work = os.path.join(tool_paths.work, lock.identity()[:16])
    with projects.waiting_for(f"{work}.lock", reporter):
        if runtime := find_intact(tool_paths, lock):
            return runtime, []  # Another project has just fetched it.
        store = tree_store.tools_in(tool_paths, work)
        damaged = store.copies(prefix_of(lock))
        warnings = []
        files.ensure_private_folder(work)
        for leftover in trees.scratch_in(work):
            trees.remove(leftover)
        location = source_at(lock.archive.url)
        offer = Offer(locks.dump(lock), location, location.address)
        admitted = admission.admit_for_audit(NoKey().trust(offer, reporter))
        first = _places_in(mirror, lock) if mirror else []
        if lock.archive.sha256 in local_files:
            first = [LocalSource(local_files[lock.archive.sha256])]
        lacking = f"The mirror {urls.shown(mirror or '')} lacks {lock.name} {lock.version}"
        if fetching.mirror_only and not first:
            hint = "Fill it with `strongroom tools mirror`, on a machine that has a network."
            raise StrongroomError("download_failed", f"{lacking}.", hint=hint)
        with trees.scratch_folder(work) as scratch:
            try:
                downloads = os.path.join(work, "downloads")
                with fetch.fetch_core(
                    admitted, None, downloads, reporter, first, only_first=fetching.mirror_only
                ) as archive:
                    if mirror and archive.source not in first:
                        warnings.append(f"{lacking}, so it came from its own address.")
                    staged = staging.stage(archive, scratch, None, reporter)
            except StrongroomError as error:
                error.summary = f"{lock.name}: {error.summary}"
                error.subject = lock.name
                if fetching.mirror_only and isinstance(error, NotAsPinned):
                    hint = "Delete that file, and fill the mirror with `strongroom tools mirror`."
                    raise StrongroomError(
                        error.code,
                        error.summary,
                        expected=error.expected,
                        found=error.found,
                        hint=hint,
                    ) from None
                raise
            runtime, kept_files = store.add(scratch, prefix_of(lock))
        for old in damaged:
            if old.identifier != runtime.identifier:
                kept_files += store.remove_unless_in_use(old)
        trees.remove(work)
    return runtime, [*staged.warnings, *warnings, *kept_files]


def names_in_mirror(url: str) -> list[str]:
    """List where a mirror may have a file: under its whole path, or under its name alone."""
    path = posixpath.normpath("/" + urlsplit(url).path).lstrip("/")
    return list(dict.fromkeys([path, posixpath.basename(path)]))


def path_in_mirror(folder: str, name: str) -> str | None:
    """Return None for a name that would leave the folder."""
    path = os.path.abspath(os.path.join(folder, unquote(name)))
    return path if files.is_within(os.path.dirname(path), os.path.abspath(folder)) else None


def _places_in(mirror: str, lock: Lock) -> list[Source]:
    names = names_in_mirror(lock.archive.url)
    if urls.is_url(mirror):
        return [source_at(mirror).child(name) for name in names]
    found = (path_in_mirror(mirror, name) for name in names)
    return [LocalSource(path) for path in found if path and os.path.isfile(path)]
