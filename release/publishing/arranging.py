"""Decide what each release on a forge must hold, so that "latest" always has the whole history."""

import re
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from strongroom.installer.sources.forges.client import Forge, ForgeRelease
from strongroom.installer.sources.forges.repositories import HISTORY_TAG, Repository
from strongroom.locks import metadata, urls, versions
from strongroom.locks.index import STABLE, Index, IndexEntry
from strongroom.locks.lock import Lock
from strongroom.release.publishing import page, selection, uploading
from strongroom.release.publishing.selection import Version
from strongroom.release.publishing.uploading import Wanted
from strongroom.system import limits
from strongroom.system.errors import StrongroomError

_BAD_IN_A_TAG = r"[\s~^:?*\[\\]|\.\.|@\{|\.$|\.lock$"
_HISTORY_NOTES = (
    "This release tells installers which versions there are, and holds the install scripts of the "
    "newest. Each version's own files are in its own release."
)


class OnForge(NamedTuple):
    """What a repository has now."""

    forge: Forge
    repository: Repository
    releases: list[ForgeRelease]  # The newest first.
    latest: ForgeRelease | None

    def public(self, tag: str | None) -> ForgeRelease | None:
        return next((each for each in self.releases if each.tag == tag and not each.is_draft), None)


def for_version(
    folder: Path, version: Version, repository: Repository, forge: Forge, notes: str | None
) -> Wanted:
    """Return a version's own release, as far as the folder alone tells."""
    first = version.locks[0]
    titles = sorted({f"{lock.name} {lock.version}" for lock in version.locks})
    tags = sorted({_tag_of(lock, repository) for lock in version.locks})
    if len(titles) > 1 or len(tags) > 1:
        raise StrongroomError(
            "usage",
            f"The locks in {folder} are not of one release.",
            found=", ".join(titles if len(titles) > 1 else tags),
            hint="Release every platform again, into an empty folder.",
        )
    entry = version.entry
    is_pre_release = entry.channel != STABLE if entry else versions.is_pre_release(first.version)
    notes = notes or (entry.notes if entry else None)
    wanted = Wanted(
        tags[0], titles[0], selection.files_of(folder, version), is_pre_release, False, notes
    )
    address = repository.folder_of(quote(wanted.tag))
    wanted = wanted._replace(downloads=page.downloads(version, wanted.files, address))
    _require_fit_names(forge, wanted, first.version)
    _require_fit_sizes(forge, wanted)
    return wanted


def as_latest(
    wanted: Wanted, version: str, releases: list[ForgeRelease], gone: Container[str]
) -> Wanted:
    """Make it the latest, unless there is a higher release that the history does not know."""
    # Only tags of its form count, since a repository may release several apps.
    prefix, found, _suffix = wanted.tag.partition(version)
    others = [
        each.tag.removeprefix(prefix)
        for each in releases
        if found
        and each.tag.startswith(prefix)
        and not (each.is_draft or each.is_pre_release or each.tag in gone)
    ]
    has_higher = any(versions.is_surely_lower(version, other) for other in others)
    return wanted._replace(is_latest=not wanted.is_pre_release and not has_higher)


def tag_of(entry: IndexEntry, repository: Repository) -> str:
    in_address = repository.tag_in(f"{entry.folder}file", "file") if entry.folder else None
    return in_address or f"v{entry.version}"


def with_history(folder: Path, index: Index, own: list[Wanted], now: OnForge) -> list[Wanted]:
    """Return each release that must change, with the one that will be the latest first.

    A withdrawn version becomes a pre-release, and its page says why.
    """
    reasons = {tag_of(entry, now.repository): entry.withdrawn for entry in index.entries}
    gone = {tag for tag, reason in reasons.items() if reason}
    wanted = {each.tag: each for each in own}
    latest = _next_latest(folder, index, wanted, gone, now)
    # The oldest comes first, so that Gitea's "latest" moves in one step, at the end.
    for release in reversed(now.releases):
        if release.tag in gone and not release.is_draft:
            known = wanted.pop(release.tag, None) or _as_it_is(release.tag)
            wanted[release.tag] = known._replace(
                is_pre_release=True, withdrawn=reasons[release.tag]
            )
    history = selection.history_files(folder)
    arranged = []
    for each in [latest, *(each for each in wanted.values() if each.tag != latest.tag)]:
        there = now.public(each.tag)
        # A version that was withdrawn earlier has had the history that says so.
        is_settled = there and there.is_pre_release and each.withdrawn and not each.files
        arranged.append(each if is_settled else each._replace(files={**each.files, **history}))
    return arranged


def _next_latest(
    folder: Path, index: Index, own: dict[str, Wanted], gone: set[str], now: OnForge
) -> Wanted:
    """Choose the release that users' updates will read.

    It is the newest stable version's own where that can be. GitHub may have frozen its files, and
    Gitea takes the last release made for the latest. Then it is a small one for the history alone.
    """
    newest = index.newest()
    latest_uploads = selection.latest_uploads(folder, index, newest) if newest else {}
    newest_release = None
    if newest and newest.channel == STABLE:
        tag = tag_of(newest, now.repository)
        newest_release = as_latest(
            own.get(tag) or _as_it_is(tag), newest.version, now.releases, gone
        )
        newest_release = (
            newest_release._replace(files={**newest_release.files, **latest_uploads})
            if newest_release.is_latest
            else None
        )
    new_stable = [
        tag for tag, each in own.items() if not each.is_pre_release and not now.public(tag)
    ]
    if newest_release and newest_release.tag in new_stable:
        return newest_release
    if newest and newest.folder is None:  # Its locks look for their cores beside themselves.
        latest_uploads = {
            name: path for name, path in latest_uploads.items() if ".toml" not in name
        }
    stable = [each for each in now.releases if not (each.is_draft or each.is_pre_release)]
    stable = [each for each in stable if each.tag not in gone]
    present = next((each for each in stable if now.latest and each.id == now.latest.id), None)
    if not now.forge.chooses_latest:
        present = None if new_stable else present or next(iter(stable), None)
    candidates = []
    can_be_chosen = now.forge.chooses_latest or (
        newest_release and present and present.tag == newest_release.tag
    )
    if newest_release and can_be_chosen and now.public(newest_release.tag) in stable:
        candidates.append(newest_release)
    ours = {tag_of(entry, now.repository) for entry in index.entries}
    if present and present.tag.startswith(HISTORY_TAG):
        candidates.append(_as_it_is(present.tag)._replace(files=latest_uploads, is_latest=True))
    elif present and newest_release is None and present.tag not in ours:
        candidates.append(_as_it_is(present.tag))  # Someone else's release stays the latest.
    for candidate in candidates:
        if _can_hold_history(folder, candidate, now):
            return candidate
    tag = HISTORY_TAG + selection.history_id(folder)
    if now.public(tag):  # It has had that very history before, and has lost its place since.
        tag += "x" * sum(each.tag.startswith(tag) for each in now.releases if not each.is_draft)
    title = f"{index.name} {newest.version}" if newest else index.name
    return Wanted(tag, f"{title} (update information)", latest_uploads, False, True, _HISTORY_NOTES)


def _can_hold_history(folder: Path, wanted: Wanted, now: OnForge) -> bool:
    release = now.public(wanted.tag)
    assert release
    if not release.is_immutable:
        return True
    history = selection.history_files(folder)
    present = {
        name: path for name, path in history.items() if not metadata.is_of_a_generation(name)
    }
    return uploading.holds(now.forge, release, present)


def _as_it_is(tag: str) -> Wanted:
    return Wanted(tag, tag, {}, False, False)


def _tag_of(lock: Lock, repository: Repository) -> str:
    """Return the tag in a lock's address, since users will look for the files there."""
    for address in (lock.archive.url, *lock.archive.mirrors):
        if tag := repository.tag_in(address, lock.core_name):
            return tag
    if not urls.is_url(lock.archive.url) and unquote(lock.archive.url) == lock.core_name:
        return f"v{lock.version}"
    raise StrongroomError(
        "usage",
        f"Users of this release would not look for it in {repository.address}.",
        expected=repository.folder_of("TAG") + lock.core_name,
        found=urls.shown(lock.archive.url),
        hint=f'Put url = "{repository.core_template}" into the recipe, and release again.',
    )


def _require_fit_names(forge: Forge, wanted: Wanted, version: str) -> None:
    plain = re.sub("[~!]", "-", version)
    hint = f"Release again with another version, such as --version {plain}."
    if re.search(_BAD_IN_A_TAG, wanted.tag):
        raise StrongroomError("usage", f"Git allows no tag named {wanted.tag}.", hint=hint)
    for name in sorted(wanted.files):
        if forge.renames(name):
            message = f"{forge.title} would rename {name}, so users would not find it."
            raise StrongroomError("usage", message, hint=hint)


def _require_fit_sizes(forge: Forge, wanted: Wanted) -> None:
    for name, path in sorted(wanted.files.items()):
        if forge.largest_file and path.stat().st_size > forge.largest_file:
            raise StrongroomError(
                "destination_refused",
                f"{name} is too large for {forge.title}.",
                expected=f"less than {limits.describe_size(forge.largest_file + 1)}",
                found=limits.describe_size(path.stat().st_size),
                hint="Make the core smaller, as with `exclude`, or upload it to a static host.",
            )
