"""Get the runtime of one pin into the home, through an app's checks. Nothing of it is run."""

import os
import posixpath
from collections.abc import Mapping
from functools import partial
from urllib.parse import unquote, urlsplit

from strongroom.installer.chain import (
    admission,
    fetch,
    requirements,
    reuse,
    staging,
    virtual_environment,
)
from strongroom.installer.installed import added_files, tree_store
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import Runtime
from strongroom.installer.launch.tools import ToolPaths
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import Offer, Source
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
    tool_paths: ToolPaths,
    lock: Lock,
    mirror: str | None,
    local_files: Mapping[str, str],
    reporter: Reporter,
) -> tuple[Runtime, list[str]]:
    """Return the runtime, and any warnings. `local_files` has paths of files, by their SHA-256."""
    work = os.path.join(tool_paths.work, lock.identity()[:16])
    with projects.waiting_for(f"{work}.lock", reporter):
        if runtime := find_intact(tool_paths, lock):
            return runtime, []  # Another project has just fetched it.
        store = tree_store.tools_in(tool_paths, work)
        damaged = store.copies(prefix_of(lock))
        warnings = [
            text for each in damaged for text in added_files.repair(each, tool_paths.recovery)
        ]
        if warnings and (runtime := find_intact(tool_paths, lock)):
            return runtime, warnings
        files.ensure_private_folder(work)
        for leftover in trees.scratch_in(work):
            trees.remove(leftover)
        location = source_at(lock.archive.url)
        offer = Offer(locks.dump(lock), location, location.address)
        admitted = admission.admit_for_audit(NoKey().trust(offer, reporter))
        first = _places_in(mirror, lock) if mirror else []
        if lock.archive.sha256 in local_files:
            first = [LocalSource(local_files[lock.archive.sha256])]
        with trees.scratch_folder(work) as scratch:
            try:
                downloads = os.path.join(work, "downloads")
                with fetch.fetch_core(admitted, None, downloads, reporter, first) as archive:
                    staged = staging.stage(archive, scratch, None, reporter)
            except StrongroomError as error:
                error.summary = f"{lock.name}: {error.summary}"
                error.subject = lock.name
                raise
            runtime, kept_files = store.add(scratch, prefix_of(lock))
        for old in damaged:
            if old.identifier != runtime.identifier:
                kept_files += store.remove_unless_in_use(old)
        trees.remove(work)
    return runtime, [*staged.warnings, *warnings, *kept_files]


def _places_in(mirror: str, lock: Lock) -> list[Source]:
    """List where a mirror may have a file: under its whole path, or under its name alone."""
    path = posixpath.normpath("/" + urlsplit(lock.archive.url).path).lstrip("/")
    names = list(dict.fromkeys([path, posixpath.basename(path)]))
    if urls.is_url(mirror):
        return [source_at(mirror).child(name) for name in names]
    folder = os.path.abspath(mirror)
    found = [os.path.abspath(os.path.join(folder, unquote(name))) for name in names]
    return [
        LocalSource(each)
        for each in found
        if files.is_within(each, folder) and os.path.isfile(each)
    ]
