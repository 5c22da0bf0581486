"""Fetch, check and keep a component as a runtime is kept. Versions that pin it alike share it."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, NamedTuple
from urllib.parse import quote

from strongroom.installer.chain import fetch
from strongroom.installer.chain.admission import AdmittedLock
from strongroom.installer.chain.fetch import PinnedFile
from strongroom.installer.chain.layout import Layout
from strongroom.installer.chain.unpacking import Unpacker
from strongroom.installer.components import pip
from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.launch import integrity
from strongroom.installer.launch.home import App, Runtime
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import Source
from strongroom.locks import urls
from strongroom.locks.lock import Archive, Sha256
from strongroom.locks.options import Component, Wheel
from strongroom.system.archives.entries import Entry
from strongroom.system.archives.zip import entries as zip_entries
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, files, trees
from strongroom.system.report import Reporter

_INSTALLED_DATA = re.compile(r"[^/]+\.data/(?:purelib|platlib)/")
_OTHER_DATA = re.compile(r"[^/]+\.data/")  # Scripts and headers, which nothing imports.


class ProvenComponent(NamedTuple):
    """A component whose every file has its pinned digest."""

    copy: Runtime
    checks: tuple[str, ...] = ()  # Those that it passed just now.
    warnings: tuple[str, ...] = ()


def prove_again(copy: Runtime) -> ProvenComponent:
    integrity.require_every_digest(copy)
    return ProvenComponent(copy)


def find_intact(
    app: App, name: str, component: Component, preferred: str | None
) -> ProvenComponent | None:
    found = tree_store.components_of(app).find(_prefix(name, component), prove_again, preferred)
    return ProvenComponent(found) if found else None


def obtain(
    app: App, admitted: AdmittedLock, name: str, component: Component, reporter: Reporter
) -> ProvenComponent:
    """Fetch a component into the app's folder. It is not used until an activation names it."""
    warnings = []
    with trees.scratch_folder(app.folder) as scratch:
        unpacker = Unpacker(Runtime(scratch), Layout())
        for file in sorted(component.files, key=lambda file: file.size):
            pin = Archive(file.url, file.size, Sha256(file.sha256))
            with _naming_stage(name, "download"):
                sources = [source_at(file.url)]
                with _fetched(app, pin, sources, reporter) as pinned:
                    unpacker.add(
                        [Entry(file.path, "file", file.size, digests.pieces_of(pinned.file))]
                    )
            warnings += pinned.warnings
        for wheel in component.wheels:
            with ExitStack() as stack:
                with _naming_stage(name, "download"):
                    pinned = stack.enter_context(_fetched_wheel(app, admitted, wheel, reporter))
                with _naming_stage(name, "unpack"):
                    unpacker.add(_importable_files(pinned.file))
            warnings += pinned.warnings
        unpacker.write_receipt({"name": name, "launch": {}})
        reporter.passed("component", f"{name}, by length and SHA-256")
        copy, kept_files = tree_store.components_of(app).add(scratch, _prefix(name, component))
    reporter.warn_all(kept_files)
    with suppress(OSError):  # It may hold another component's unfinished download.
        os.rmdir(app.downloads)
    return ProvenComponent(copy, ("component",), (*warnings, *kept_files))


def _prefix(name: str, component: Component) -> str:
    """Name a component by its content alone, so that a new address does not make a new copy."""
    pins = [(file.path, file.sha256) for file in component.files]
    pins += [(wheel.file, wheel.sha256) for wheel in component.wheels]
    return f"{name}-{hashlib.sha256(repr(sorted(pins)).encode()).hexdigest()[:16]}-"


@contextmanager
def _naming_stage(name: str, stage: str) -> Iterator[None]:
    try:
        yield
    except StrongroomError as error:
        error.summary = f"The component {name} failed at its {stage}: {error.summary}"
        raise


@contextmanager
def _fetched(
    app: App, pin: Archive, sources: list[Source], reporter: Reporter
) -> Iterator[PinnedFile]:
    # Each file has a folder of its own, so that fetching one keeps another's progress.
    files.ensure_private_folder(app.downloads)
    folder = os.path.join(app.downloads, pin.sha256)
    with fetch.fetch_pinned(pin, sources, folder, reporter) as pinned:
        yield pinned


@contextmanager
def _fetched_wheel(
    app: App, admitted: AdmittedLock, wheel: Wheel, reporter: Reporter
) -> Iterator[PinnedFile]:
    """Fetch a wheel from beside the core, or with pip if the release does not serve it."""
    offer = admitted.offer
    pin = _pin_beside(admitted.lock.archive, wheel)
    sources = fetch.sources_of(pin, offer.location)
    is_at_hand = any(source.is_local for source in sources)
    is_served = urls.is_url(pin.url) or not offer.location.is_local
    with trees.scratch_folder(app.folder) as scratch:
        # A recipe's `url` says where a release will be, which is not yet there when we build it.
        if not is_at_hand and (offer.is_built_here or not is_served):
            reporter.note(f"Fetching {wheel.file} with pip")
            sources = [LocalSource(pip.download(wheel.file, scratch))]
        with _fetched(app, pin, sources, reporter) as pinned:
            yield pinned


def _pin_beside(core: Archive, wheel: Wheel) -> Archive:
    name = quote(wheel.file)
    if urls.is_url(core.url):
        url = source_at(core.url).relative(name).address
    else:
        url = posixpath.join(posixpath.dirname(core.url), name)
    mirrors = tuple(source_at(mirror).relative(name).address for mirror in core.mirrors)
    return Archive(url, wheel.size, Sha256(wheel.sha256), mirrors)


def _importable_files(wheel: IO[bytes]) -> Iterator[Entry]:
    """Yield a wheel's files where pip would put them, without its scripts and headers."""
    for entry in zip_entries.read_entries(wheel):
        if entry.type == "folder":
            continue
        if moved := _INSTALLED_DATA.match(entry.name):
            yield entry._replace(name=entry.name[moved.end() :])
        elif not _OTHER_DATA.match(entry.name):
            yield entry
