"""Work out what must change on a forge, and refuse what would lose any of its history."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from strongroom.installer.sources.forges.client import Forge
from strongroom.installer.sources.forges.repositories import Repository
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.trust.policies import NoKey
from strongroom.locks.minisign import PublicKey
from strongroom.release.history.reading import History
from strongroom.release.publishing import arranging, commits, published, uploading
from strongroom.release.publishing.arranging import OnForge
from strongroom.release.publishing.selection import Version
from strongroom.release.publishing.uploading import UploadPlan, Wanted
from strongroom.release.site import audit, history_audit
from strongroom.system.errors import StrongroomError
from strongroom.system.report import Reporter


class PublishSettings(NamedTuple):
    key: PublicKey | None  # To audit against.
    notes: str | None
    allow_dirty: bool
    unsigned: bool
    disown: bool
    dry_run: bool
    taps: Mapping[str, str] = {}  # The repository for Homebrew, and that for Scoop.


class Job(NamedTuple):
    folder: Path
    repository: Repository
    forge: Forge
    history: History
    versions: list[tuple[Version, Wanted]]  # Those whose files the folder holds.
    settings: PublishSettings
    checked: dict[str, str | None]  # The commit for each tag whose version has been checked.
    compared: set[frozenset[int]]  # Each state of the forge's histories that lost nothing.


def plan(job: Job, reporter: Reporter) -> list[UploadPlan]:
    """Return a plan for each release that matters. The one that will be the latest comes first."""
    forge, index = job.forge, job.history.index
    now = OnForge(forge, job.repository, forge.releases(), forge.latest())
    histories = frozenset(each.history_order for each in now.releases if not each.is_draft)
    if histories not in job.compared:  # Otherwise none has changed since it was last compared.
        sites = published.history_sites(now.releases, now.latest, job.repository)
        published.require_nothing_lost(
            sites,
            job.history,
            job.repository,
            unsigned=job.settings.unsigned,
            disown=job.settings.disown,
        )
        job.compared.add(histories)
    own = []
    for version, wanted in job.versions:
        release = now.public(wanted.tag)
        is_last = version is job.versions[-1][0]
        if version.entry and version.entry.withdrawn and not release:
            continue
        # A release that was made by hand is public already, but has none of our files.
        is_to_go_up = release is None or (is_last and not release.history_order)
        if is_to_go_up and wanted.tag not in job.checked:
            job.checked[wanted.tag] = _check(job, version, wanted.tag, reporter)
        if is_to_go_up or is_last:
            own.append(wanted._replace(commit=job.checked.get(wanted.tag)))
    if index:
        every = arranging.with_history(job.folder, index, own, now)
    else:
        every = [arranging.as_latest(own[0], job.versions[0][0].locks[0].version, now.releases, ())]
    plans = []
    for wanted in every:
        planned = uploading.plan(forge, uploading.find(now.releases, wanted.tag), wanted)
        is_passed_over = now.latest is None or now.latest.tag != wanted.tag
        becomes_latest = forge.chooses_latest and wanted.is_latest and not planned.is_pre_release
        plans.append(planned._replace(becomes_latest=becomes_latest and is_passed_over))
    return plans


def _check(job: Job, version: Version, tag: str, reporter: Reporter) -> str | None:
    """Audit a version that is about to go up. Return the commit for its tag."""
    index = job.history.index
    if index and version.entry != index.newest():  # The newest was audited with the folder.
        for offer in version.offers:
            audit.check_lock(offer, None, NoKey(), reporter)
    if version.entry:
        history_audit.check_packages(LocalSource(str(job.folder)), version.entry, reporter)
    found = commits.commit_to_tag(job.folder, version, tag, job.forge, job.repository)
    if found.problem and not job.settings.allow_dirty:
        first, fix = version.locks[0], found.fix
        if version is not job.versions[-1][0]:  # The recipe no longer builds that version.
            fix = (
                "If it was only a trial, run `strongroom withdraw` on this folder, with "
                f"--version {first.version}."
            )
        raise StrongroomError(
            "destination_refused",
            f"{first.name} {first.version} {found.problem}. Its tag would not show what users get.",
            hint=f"{fix} To publish it as it is, add --allow-dirty.",
        )
    return found.commit
