"""The public functions for publishers."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from strongroom.api.arguments import READ_ONLY, PathLike, absolute, as_text, public_key
from strongroom.system import libraries
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.report import Reporter

if TYPE_CHECKING:
    from strongroom.installer.sources.source import Source
    from strongroom.lifecycle.upstream.lock_file import Locked
    from strongroom.release.amend import Amended
    from strongroom.release.init import Started
    from strongroom.release.pack import Packed
    from strongroom.release.publishing.publish import Published
    from strongroom.release.release import Released
    from strongroom.release.site.keys import Generated, SecretKey

Passphrase = str | Callable[[], str] | None  # A function is called only if a key needs it.


def pack(
    recipe: PathLike = ".",
    *,
    out: PathLike,
    platforms: Sequence[str] = (),
    version: str | None = None,
    dry_run: bool = False,
    reporter: Reporter | None = None,
) -> Packed:
    """Write a core, its checksum file and its lock for each platform, or for those named."""
    libraries.require_for_publishing()
    from strongroom.release import pack
    from strongroom.release.recipes import recipe as recipes

    with ErrorContext(READ_ONLY):
        loaded = recipes.load(os.fspath(recipe), version)
        return pack.pack(loaded, absolute(out), platforms, reporter or Reporter(), dry_run=dry_run)


def init(
    path: PathLike = ".",
    *,
    github: bool = False,
    repository: str | None = None,
    dry_run: bool = False,
) -> Started:
    """Write a first recipe from what a folder holds, and with `github` a release workflow."""
    libraries.require_for_publishing()
    from strongroom.installer.sources.forges import repositories
    from strongroom.release import init

    with ErrorContext(READ_ONLY):
        named = repositories.parse(repository) if repository else None
        return init.init(absolute(path), github=github, repository=named, dry_run=dry_run)


def keygen(*, out: PathLike, passphrase: str | None = None, dry_run: bool = False) -> Generated:
    """Write a minisign key pair: `out` with .key and with .pub."""
    libraries.require_for_publishing()
    from strongroom.release.site import keys

    with ErrorContext("No key was overwritten."):
        return keys.generate(absolute(out), passphrase, dry_run=dry_run)


def build_release(
    recipe: PathLike = ".",
    *,
    out: PathLike,
    platforms: Sequence[str] = (),
    version: str | None = None,
    parts: Sequence[PathLike] = (),
    bundle_python: bool = False,
    channel: str | None = None,
    previous: PathLike | None = None,
    replace: bool = False,
    unsigned: bool = False,
    break_updates: bool = False,
    sign: PathLike | None = None,
    passphrase: Passphrase = None,
    dry_run: bool = False,
    reporter: Reporter | None = None,
) -> Released:
    """Make, sign and rehearse a release. A `passphrase` function is called only if needed.

    `parts` are folders that `pack` wrote, which then take the recipe's place.
    """
    libraries.require_for_publishing()
    from strongroom.release import parts as packed
    from strongroom.release import release
    from strongroom.release.recipes import recipe as recipes

    def settings() -> release.Settings:
        return release.Settings(
            out=absolute(out),
            key=_secret_key(sign, passphrase),
            bundles_python=bundle_python,
            channel=channel,
            previous=_previous(previous),
            replace=replace,
            unsigned=unsigned,
            break_updates=break_updates,
            dry_run=dry_run,
        )

    with ErrorContext(READ_ONLY):
        if parts and os.fspath(recipe) != ".":
            message = "--from takes the place of a recipe."
            raise StrongroomError("usage", message, hint=f"Leave {os.fspath(recipe)} out.")
        if parts:
            found = packed.find([absolute(folder) for folder in parts], platforms, version)
            return release.release_parts(found, settings(), reporter or Reporter())
        loaded = recipes.load(os.fspath(recipe), version)
        return release.release(loaded, platforms, settings(), reporter or Reporter())


def withdraw(
    folder: PathLike,
    *,
    version: str,
    reason: str,
    sign: PathLike | None = None,
    passphrase: Passphrase = None,
    previous: PathLike | None = None,
    dry_run: bool = False,
    reporter: Reporter | None = None,
) -> Amended:
    """Mark a version as withdrawn, so that nobody installs it and its users move off it."""
    libraries.require_for_publishing()
    from strongroom.release import amend

    with ErrorContext(READ_ONLY):
        site = amend.Site(
            absolute(folder), _previous(previous), _secret_key(sign, passphrase), dry_run
        )
        with amend.locked(site, reporter or Reporter()):
            return amend.withdraw(site, version, reason, reporter or Reporter())


def rotate(
    folder: PathLike,
    *,
    sign: PathLike,
    to: PathLike | None = None,
    recovery: PathLike | None = None,
    passphrase: Passphrase = None,
    to_passphrase: Passphrase = None,
    recovery_passphrase: Passphrase = None,
    previous: PathLike | None = None,
    disown: bool = False,
    dry_run: bool = False,
    reporter: Reporter | None = None,
) -> Amended:
    """Move a site's users to a new key, or name the offline key that alone may do so."""
    libraries.require_for_publishing()
    from strongroom.release import amend

    with ErrorContext(READ_ONLY):
        if to is None and recovery is None:
            raise StrongroomError("usage", "There is no new key.", hint="Add --to or --recovery.")
        site = amend.Site(
            absolute(folder), _previous(previous), _secret_key(sign, passphrase), dry_run
        )
        new, offline = _secret_key(to, to_passphrase), _secret_key(recovery, recovery_passphrase)
        with amend.locked(site, reporter or Reporter()):
            return amend.rotate(site, new, offline, reporter or Reporter(), disown=disown)


def renew(
    folder: PathLike,
    *,
    sign: PathLike,
    passphrase: Passphrase = None,
    previous: PathLike | None = None,
    dry_run: bool = False,
    reporter: Reporter | None = None,
) -> Amended:
    """Sign a site's metadata anew, before it expires."""
    libraries.require_for_publishing()
    from strongroom.release import amend

    with ErrorContext(READ_ONLY):
        site = amend.Site(
            absolute(folder), _previous(previous), _secret_key(sign, passphrase), dry_run
        )
        with amend.locked(site, reporter or Reporter()):
            return amend.renew(site, reporter or Reporter())


def publish(
    folder: PathLike,
    *,
    to: str,
    key: PathLike | None = None,
    notes_file: PathLike | None = None,
    tap: str | None = None,
    bucket: str | None = None,
    allow_dirty: bool = False,
    unsigned: bool = False,
    disown: bool = False,
    dry_run: bool = False,
    reporter: Reporter | None = None,
) -> Published:
    """Audit a release, upload it to a repository on GitHub or Gitea, and audit it there."""
    libraries.require_for_publishing()
    from strongroom.installer.sources.forges import repositories
    from strongroom.release.publishing import planning, publish
    from strongroom.system.filesystem import documents

    with ErrorContext(READ_ONLY):
        repository = repositories.parse(to)
        notes = None
        if path := as_text(notes_file):
            notes = documents.decode(documents.read(path, "usage"), path, "usage")
        taps = {
            kind: address for kind, address in (("homebrew", tap), ("scoop", bucket)) if address
        }
        settings = planning.PublishSettings(
            public_key(key), notes, allow_dirty, unsigned, disown, dry_run, taps
        )
        return publish.publish(absolute(folder), repository, settings, reporter or Reporter())


def lock(
    archive: PathLike,
    *,
    name: str,
    version: str,
    executable: str | None = None,
    out: PathLike,
    commands: Mapping[str, str] | None = None,
    platform: str | None = None,
    url: str | None = None,
    interpreter: str | None = None,
    dry_run: bool = False,
    reporter: Reporter | None = None,
) -> Locked:
    """Pin an archive or a single file as it was published, from a path or a URL."""
    libraries.require_for_publishing()
    from strongroom.lifecycle.upstream.lock_file import LockRequest, pin

    wanted = LockRequest(
        name, version, executable, platform, url, interpreter, dict(commands or {})
    )
    with ErrorContext(READ_ONLY):
        return pin(
            os.fspath(archive), wanted, absolute(out), reporter or Reporter(), dry_run=dry_run
        )


def _secret_key(path: PathLike | None, passphrase: Passphrase) -> SecretKey | None:
    from strongroom.release.site import keys

    ask = passphrase if callable(passphrase) else lambda: passphrase
    return None if path is None else keys.load(os.fspath(path), ask)


def _previous(address: PathLike | None) -> list[Source]:
    from strongroom.release.publishing import published

    return [] if address is None else published.sites_at(os.fspath(address))
