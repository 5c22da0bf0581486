"""Bring one release on a forge to hold our files, from whatever state a kill left it in."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.sources.forges.client import Asset, Forge, ForgeRelease
from strongroom.installer.sources.forges.repositories import HISTORY_TAG
from strongroom.installer.sources.transport import Failure
from strongroom.locks import checksums, index, metadata, minisign
from strongroom.release import output
from strongroom.release.publishing import selection
from strongroom.release.site.install_scripts import install_script
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests
from strongroom.system.report import Reporter

_NOTICE = "**This version was withdrawn.** Its publisher says:\n\n"
_END_OF_NOTICE = "\n\n---"


class Wanted(NamedTuple):
    tag: str
    title: str
    files: Mapping[str, Path]  # By the name under which each is served.
    is_pre_release: bool
    is_latest: bool
    notes: str | None = None  # For a new release.
    commit: str | None = None  # Where its tag is made, if the forge lacks it.
    withdrawn: str | None = None  # The reason, for its page.
    downloads: str = ""  # For a new release's page, below the notes.


class UploadPlan(NamedTuple):
    wanted: Wanted
    release: ForgeRelease | None
    assets: Mapping[str, Asset]  # The whole ones that are there.
    to_upload: list[str]  # In their order. Some replace one of their name.
    to_finish: list[Asset]  # Those that a kill left under their interim name.
    to_delete: list[Asset]
    becomes_latest: bool = False  # Whether a public release must be marked so.

    @property
    def is_new(self) -> bool:
        return self.release is None or self.release.is_draft

    @property
    def is_pre_release(self) -> bool:
        """Whether it is to be a pre-release. A person's mark stays, as does an immutable one."""
        if self.release and self.release.is_immutable:
            return self.release.is_pre_release
        return self.wanted.is_pre_release or bool(self.release and self.release.is_pre_release)

    @property
    def changes_release(self) -> bool:
        if self.release is None or self.release.is_draft:
            return True
        return self.becomes_latest or self.release.is_pre_release != self.is_pre_release

    @property
    def new_notes(self) -> str | None:
        """Return the page's text with the withdrawal on top, or None if the text stays."""
        if self.release is None or self.wanted.withdrawn is None:
            return None
        notes = self.release.notes.replace("\r\n", "\n")
        rest = notes.partition(_END_OF_NOTICE)[2] if notes.startswith(_NOTICE) else notes
        # Markdown shows an indented line as it is.
        new = f"{_NOTICE}    {self.wanted.withdrawn}{_END_OF_NOTICE}\n\n{rest.strip()}".strip()
        return None if new == notes.strip() else new

    @property
    def changes_anything(self) -> bool:
        changes_files = bool(self.to_upload or self.to_finish or self.to_delete)
        return self.changes_release or changes_files or self.new_notes is not None


def find(releases: list[ForgeRelease], tag: str) -> ForgeRelease | None:
    """Find the release with a tag. On GitHub drafts may share it, and the public one wins."""
    same_tag = [each for each in releases if each.tag == tag]
    return min(same_tag, key=lambda each: each.is_draft, default=None)


def plan(forge: Forge, release: ForgeRelease | None, wanted: Wanted) -> UploadPlan:
    """Compare every file that is there already, so that a conflict shows before any upload."""
    names = sorted(sorted(wanted.files), key=output.order_of_upload)
    if release is None:
        return UploadPlan(wanted, None, {}, names, [], [])
    listed = forge.assets(release)
    is_for_history = wanted.tag.startswith(HISTORY_TAG)
    whole = {asset.name: asset for asset in listed if asset.is_whole}
    to_finish = []
    to_delete = []
    for asset in listed:
        name = asset.name.removeprefix(metadata.NEXT)
        if name not in wanted.files:
            if is_for_history and not metadata.is_of_a_generation(name):
                to_delete.append(asset)  # It belongs to a version that is no longer the newest.
            continue
        if asset.is_whole and name not in whole:
            to_finish.append(asset)
            whole[name] = asset
        elif not asset.is_whole or name != asset.name:
            to_delete.append(asset)
    to_upload = [
        name
        for name in names
        if name not in whole or not _is_same(forge, whole[name], wanted.files[name])
    ]
    for name in to_upload:
        if name in whole and not _may_change(name) and not is_for_history:
            raise _conflict(release, name)
    if release.is_immutable:
        if lacking := [
            name for name in to_upload if not _may_change(name) and not selection.is_history(name)
        ]:
            raise StrongroomError(
                "destination_refused",
                f"The release {release.tag} is immutable, and it lacks {lacking[0]}.",
                hint="Release under a new version. Push only its tag, and let `publish` make the "
                "release.",
            )
        versioned = {name: path for name, path in wanted.files.items() if name not in to_upload}
        return UploadPlan(wanted._replace(files=versioned), release, whole, [], [], [])
    return UploadPlan(wanted, release, whole, to_upload, to_finish, to_delete)


def holds(forge: Forge, release: ForgeRelease, named: Mapping[str, Path]) -> bool:
    """Return True if the release has all these files already, with the same bytes."""
    there = {asset.name: asset for asset in forge.assets(release)}
    return all(name in there and _is_same(forge, there[name], path) for name, path in named.items())


def _may_change(name: str) -> bool:
    """Return True for a file that follows the history or the key, and that nothing pins."""
    follows = (index.FILE_NAME, metadata.TIMESTAMP, metadata.root_name(1), *install_script.SCRIPTS)
    return name in (*follows, checksums.LIST) or name.endswith(minisign.SUFFIX)


def _is_same(forge: Forge, asset: Asset, path: Path) -> bool:
    is_same_size = asset.size == path.stat().st_size
    return is_same_size and forge.sha256_of(asset) == digests.sha256_of_file(str(path))


def upload(forge: Forge, planned: UploadPlan, reporter: Reporter) -> ForgeRelease:
    wanted = planned.wanted
    release = planned.release or forge.create_draft(
        wanted.tag, wanted.title, wanted.notes, planned.is_pre_release, wanted.downloads
    )
    for asset in planned.to_delete:
        forge.delete(release, asset)
    for asset in planned.to_finish:
        forge.rename(release, asset, asset.name.removeprefix(metadata.NEXT))
    for name in planned.to_upload:
        if name not in planned.assets:
            _upload_one(forge, release, name, wanted.files[name], reporter)
            continue
        new = _upload_one(forge, release, metadata.NEXT + name, wanted.files[name], reporter)
        forge.delete(release, planned.assets[name])
        forge.rename(release, new, name)
    if metadata.TIMESTAMP in wanted.files and not release.is_immutable:
        for name, asset in planned.assets.items():
            if metadata.is_of_a_generation(name) and name not in wanted.files:
                forge.delete(release, asset)
    return release


def _upload_one(
    forge: Forge, release: ForgeRelease, name: str, path: Path, reporter: Reporter
) -> Asset:
    reporter.note(f"Uploading {name}")
    size = path.stat().st_size
    with reporter.progress("Uploading", size) as advance:
        asset = forge.upload(release, name, path, advance)
    if (asset.name, asset.size) != (name, size):
        cause = f"it stored {name} as {asset.name}, with {asset.size:,} of {size:,} bytes"
        raise Failure(cause, retry=False, hint=f"Delete that file at {release.page}.")
    return asset


def _conflict(release: ForgeRelease, name: str) -> StrongroomError:
    if release.is_draft:
        hint = f"It is not public yet. Delete the draft at {release.page}, then run this again."
    else:
        hint = "Users may have pinned it. Release this under a new version."
    message = f"The release {release.tag} has another {name}, and such a file is never replaced."
    return StrongroomError("destination_refused", message, hint=hint)
