"""`withdraw`, `rotate` and `renew`: change what a site says of releases that it has already."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple, TypedDict

from strongroom.installer.sources.source import Source
from strongroom.locks import index as indexes
from strongroom.locks.index import Index, IndexEntry
from strongroom.locks.minisign import PublicKey
from strongroom.locks.table import Table
from strongroom.release import output
from strongroom.release.history import published_site, reading, signing, writing
from strongroom.release.history.reading import History
from strongroom.release.packages import kinds
from strongroom.release.site.keys import SecretKey
from strongroom.system import limits
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter

_KEEP_THE_HISTORY = (
    "From now on each release needs this history: release into this folder, or add --previous "
    "with the site's address."
)
_LONGEST_REASON = 500


class Amended(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    folder: str
    newest: str | None  # The version that a plain install now gets.
    key: str | None  # The release key.
    recovery_key: str | None
    expires: str | None
    take_back: dict[str, list[str]]  # After a withdrawal: what to do for each kind of package.
    warnings: list[str]


class Site(NamedTuple):
    folder: Path
    previous: Sequence[Source]
    key: SecretKey | None  # The one after --sign.
    dry_run: bool


@contextmanager
def locked(site: Site, reporter: Reporter) -> Iterator[None]:
    """Keep other commands out of the folder. Hold this around each of the functions below."""
    with ExitStack() as held:
        if not site.dry_run:
            held.enter_context(output.locked(site.folder, reporter))
        yield


def withdraw(site: Site, version: str, reason: str, reporter: Reporter) -> Amended:
    history, index = _load(site, reporter)
    _require_release_key(history, site.key)
    given = Table({"reason": " ".join(reason.split())}, "The command line", "usage", "--")
    if len(reason := given.text("reason")) > _LONGEST_REASON:
        raise given.error("reason", f"is longer than {_LONGEST_REASON} characters")
    entry = index.entry(version) or index.entry(version.removeprefix("v"))
    if entry is None:
        known = ", ".join(each.version for each in index.entries[-12:])
        message = f"The history of {index.name} has no version {version}."
        raise StrongroomError("no_such_version", message, found=known, hint="Correct --version.")
    entries = [each._replace(withdrawn=reason) if each == entry else each for each in index.entries]
    index = index._replace(entries=tuple(entries))
    warnings = [_KEEP_THE_HISTORY]
    newest = index.newest()
    if newest and _has_lost_its_cores(site.folder, index, newest):
        warnings.append(
            f"Users will now get {newest.version}, whose cores are gone from this folder. Make "
            "sure that the site has them, or release a fixed version."
        )
    if newest is None:
        warnings.append("No version is left, so nobody can install it until you release another.")
    result = _apply(site, history._replace(index=index), site.key, warnings, reporter)
    result["changed"] = entry.withdrawn != reason
    result["take_back"] = kinds.how_to_take_back(entry, reason)
    return result


def _has_lost_its_cores(folder: Path, index: Index, entry: IndexEntry) -> bool:
    return any(
        (folder / index.file_name(entry, f"{platform}.toml")).is_file()
        and not (folder / index.file_name(entry, f"{platform}.zip")).is_file()
        for platform in entry.locks
    )


def rotate(
    site: Site,
    new: SecretKey | None,
    recovery: SecretKey | None,
    reporter: Reporter,
    *,
    disown: bool = False,
) -> Amended:
    """Name a new release key, or a recovery key that alone may do so from then on, or both.

    With `disown`, whatever the published site lists and the folder lacks is dropped.
    """
    if disown and (site.previous or not new):
        raise StrongroomError(
            "usage",
            "--disown needs a new key, and cannot be used with --previous.",
            hint="Give --to, and leave --previous out.",
        )
    history, _index = _load(site, reporter, disown=disown)
    pairs = _signed_keys(history)
    signer = site.key
    assert signer
    root_key, release_key = pairs[-1]
    if _is_done_already(pairs, new, recovery):
        result = _apply(site, history, new or signer, [], reporter)
        result["changed"] = False
        return result
    has_recovery_key = root_key != release_key
    if signer.public != root_key:
        kind = "recovery" if has_recovery_key else "present"
        raise _wrong_key(f"Only the {kind} key can change this site's keys.", root_key.id, signer)
    if recovery and has_recovery_key:
        raise StrongroomError(
            "usage",
            "This site has its recovery key, which is named once.",
            hint="Leave --recovery out.",
        )
    if len(pairs) >= limits.ROOTS:
        raise StrongroomError(
            "usage",
            f"This site has had {len(pairs) - 1} changes of keys, and installers follow no more.",
            hint="Keep the present key. Or start again in an empty folder, for a new address.",
        )
    fresh = [key.public for key in (new, recovery) if key]
    if len(set(fresh)) < len(fresh) or any(key in pair for key in fresh for pair in pairs):
        message = "A key serves only once, and in one role."
        raise StrongroomError("usage", message, hint="Make another with `strongroom keygen`.")
    releasing = new or signer
    rotating = recovery or (signer if has_recovery_key else releasing)
    # The release key signs too, so that a newcomer who pins it can start at this root.
    root = signing.new_root(
        len(pairs) + 1, rotating.public, releasing.public, [signer, rotating, releasing]
    )
    warnings = [_KEEP_THE_HISTORY]
    if new:
        warnings.append(
            "Existing bundles still contain the old key. Make a new release after you rotate, so "
            "that offline users get the new one."
        )
    return _apply(
        site, history._replace(roots=(*history.roots, root)), releasing, warnings, reporter
    )


def _is_done_already(
    pairs: list[tuple[PublicKey, PublicKey]], new: SecretKey | None, recovery: SecretKey | None
) -> bool:
    """Return True if the root has these keys already. A kill may have left the rest undone."""
    root_key, release_key = pairs[-1]
    has_new = new is None or new.public == release_key
    has_recovery = recovery is None or recovery.public == root_key != release_key
    return len(pairs) > 1 and has_new and has_recovery


def renew(site: Site, reporter: Reporter) -> Amended:
    history, index = _load(site, reporter)
    _require_release_key(history, site.key)
    if index.expires_after is None:
        result = _describe(site, history, [])
        result["changed"] = False
        return result
    return _apply(site, history, site.key, [], reporter)


def _load(site: Site, reporter: Reporter, *, disown: bool = False) -> tuple[History, Index]:
    history = reading.load(site.folder, site.previous, site.key.public if site.key else None)
    if history.index is None or reading.is_not_ours(site.folder):
        raise StrongroomError(
            "usage",
            f"{site.folder} has no {indexes.FILE_NAME} of Strongroom's, so its history is unknown.",
            hint="Name the folder that `release` wrote, or add --previous with the site's "
            "address. A site from before Strongroom 0.2.0 needs one new release first.",
        )
    index = history.index
    updates = published_site.updates_of(history)
    history, warnings = published_site.require_nothing_lost(
        updates, index.name, history, disown=disown
    )
    reporter.warn_all(warnings)
    return history, index


def _signed_keys(history: History) -> list[tuple[PublicKey, PublicKey]]:
    if not history.roots:
        raise StrongroomError(
            "usage", "This site is not signed.", hint="Release with --sign first."
        )
    return history.keys


def _require_release_key(history: History, key: SecretKey | None) -> None:
    if key or history.roots:
        wanted = _signed_keys(history)[-1][1]
        if key is None or key.public != wanted:
            raise _wrong_key("This needs the site's present release key.", wanted.id, key)


def _wrong_key(message: str, wanted: str, key: SecretKey | None) -> StrongroomError:
    found = f"key {key.public.id}" if key else "no key"
    return StrongroomError(
        "usage", message, expected=f"key {wanted}", found=found, hint="Give that to --sign."
    )


def _apply(
    site: Site, history: History, key: SecretKey | None, warnings: list[str], reporter: Reporter
) -> Amended:
    _require_release_key(history, key)
    former_key = (
        site.key
        if any(site.key and site.key.public == pair[1] for pair in history.keys[-2:])
        else None
    )
    result = _describe(site, history, warnings)
    if not site.dry_run:
        with output.staged(site.folder) as staged:
            placed = writing.put_in_place(staged, history, key, reporter, former_key=former_key)
        result["expires"] = placed.expires.isoformat() if placed.expires else None
        result["warnings"] = warnings + placed.warnings
    reporter.warn_all(warnings)
    return result


def _describe(site: Site, history: History, warnings: list[str]) -> Amended:
    assert history.index
    newest = history.index.newest()
    root_key, release_key = history.keys[-1] if history.roots else (None, None)
    return Amended(
        changed=True,
        dry_run=site.dry_run,
        name=history.index.name,
        folder=str(site.folder),
        newest=newest.version if newest else None,
        key=release_key.text if release_key else None,
        recovery_key=root_key.text if root_key and root_key != release_key else None,
        expires=None,
        take_back={},
        warnings=warnings,
    )
