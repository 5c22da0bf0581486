"""`publish`: audit a folder, upload what is new, make it public, and audit what users get."""

import os
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TypedDict
from urllib.parse import quote

from strongroom.installer.sources import download, finding, history
from strongroom.installer.sources.forges import kinds as forges
from strongroom.installer.sources.forges.client import Forge
from strongroom.installer.sources.forges.repositories import Repository
from strongroom.installer.sources.known.local import LocalSource
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.transport import Failure
from strongroom.locks import index as indexes
from strongroom.locks import lock as locks
from strongroom.locks import urls
from strongroom.locks.index import Index
from strongroom.locks.lock import Lock
from strongroom.locks.minisign import PublicKey
from strongroom.release import output
from strongroom.release.history import reading
from strongroom.release.packages import kinds
from strongroom.release.publishing import (
    arranging,
    history_lock,
    install_commands,
    planning,
    selection,
    taps,
    uploading,
)
from strongroom.release.publishing.planning import Job, PublishSettings
from strongroom.release.publishing.selection import Version
from strongroom.release.publishing.uploading import UploadPlan, Wanted
from strongroom.release.site import history_audit, marketplace
from strongroom.system import limits
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.report import Reporter

_RESUMES = "What was uploaded stays. Run the same command to continue."
_STILL_A_DRAFT = "Nothing has gone public. What was uploaded stays as a draft, for the next run."
_OVERTAKEN = "The release is public, but another job may have changed the history meanwhile."
_MOST_ROUNDS = 4  # Gitea may need a second, if it takes another release for the latest.


class Published(TypedDict):
    changed: bool
    dry_run: bool
    name: str
    version: str  # The one that went up. After any other change, the newest.
    tag: str
    pre_release: bool
    address: str  # The folder that its files are served from.
    tags: list[str]  # Of each release that changed.
    uploaded: list[str]
    already_there: list[str]
    signed_by: str | None
    lines: list[str]  # What users paste.
    committed_to: list[str]  # The tap and the bucket, if they changed or would.
    package_commands: dict[str, list[str]]  # What uploads each other kind of package.
    warnings: list[str]


def publish(
    folder: Path, repository: Repository, settings: PublishSettings, reporter: Reporter
) -> Published:
    with ExitStack() as held:
        if os.access(folder, os.W_OK) and not settings.dry_run:
            held.enter_context(output.locked(folder, reporter))
        return _publish(folder, repository, settings, reporter)


def _publish(
    folder: Path, repository: Repository, settings: PublishSettings, reporter: Reporter
) -> Published:
    forge = forges.forge_of(repository)
    known = reading.stated_at(LocalSource(str(folder)))
    versions = selection.versions_in(folder, known.index)
    key = settings.key or (known.keys[-1][1] if known.roots and known.index else None)
    fit, warnings = _fit_for_upload(folder, versions, repository, forge, settings.notes)
    job = Job(folder, repository, forge, known, fit, settings._replace(key=key), {}, set())
    commits = [
        taps.plan(kind, address, folder, known.index) for kind, address in settings.taps.items()
    ]
    reporter.warn_all(warnings)
    warnings += _audit_folder(job, key, reporter)
    plans, is_private = _upload(job, reporter)
    result = _describe(job, plans, is_private)
    lock = versions[-1].locks[0] if versions else None
    late_warnings = _marketplace_warnings(folder)
    if not settings.dry_run:
        with ErrorContext("The release is public, but users may not be able to install it."):
            _audit_published(job, plans, key, reporter)
        if lock and any(not plan.is_pre_release for plan in plans):
            late_warnings += _updates_warnings(repository, known.index, lock)
    with ErrorContext("The release is public."):
        for commit in commits:
            if settings.dry_run or taps.push(commit, repository, forge.token, reporter):
                result["committed_to"].append(urls.shown(commit.address))
                result["changed"] = True
    reporter.warn_all(late_warnings)
    result["warnings"] = warnings + late_warnings
    return result


def _fit_for_upload(
    folder: Path, versions: list[Version], repository: Repository, forge: Forge, notes: str | None
) -> tuple[list[tuple[Version, Wanted]], list[str]]:
    """Keep the versions that can be uploaded, and warn of the rest. The last one must be fit.

    An earlier version may have been made for another host, or have lost files.
    """
    fit = []
    warnings = []
    for version in versions[:-1]:
        try:
            fit.append((version, arranging.for_version(folder, version, repository, forge, None)))
        except StrongroomError as error:
            warnings.append(f"{version.locks[0].version} is passed over. {error.summary}")
    for version in versions[-1:]:
        fit.append((version, arranging.for_version(folder, version, repository, forge, notes)))
    return fit, warnings


def _audit_folder(job: Job, key: PublicKey | None, reporter: Reporter) -> list[str]:
    site = LocalSource(str(job.folder))
    try:
        opened = history_audit.open_site(site, key, reporter)
        newest = opened.index.newest() if opened else None
        # After --previous, the newest version's files may be on the forge alone.
        if opened and not any(version.entry == newest for version, _wanted in job.versions):
            return opened.warnings
        latest = history_audit.audit_latest_files(site, opened, key, None, reporter)
        return (opened.warnings if opened else []) + latest.warnings
    except StrongroomError as error:
        if error.code == "signature_invalid":
            error.hint = "Check --key, or run your last `release` into that folder again."
        raise


def _upload(job: Job, reporter: Reporter) -> tuple[list[UploadPlan], bool]:
    """Return what there was to do, and whether the repository is private.

    After a failure, look again, since the call may have worked.
    """
    done: dict[str, UploadPlan] = {}  # The first plan for each release.
    fewest_left = None
    fruitless_attempts = 0
    while True:
        try:
            plans = planning.plan(job, reporter)
            done = {plan.wanted.tag: plan for plan in plans} | done
            left = sum(len(plan.to_upload) for plan in plans)
            if fewest_left is None or left < fewest_left:
                fewest_left, fruitless_attempts = left, 0
            if not job.settings.dry_run and any(plan.changes_anything for plan in plans):
                _carry_out(job, plans, done, reporter)
            return list(done.values()), job.forge.is_private()
        except Failure as failure:
            fruitless_attempts += 1
            pause = max(failure.wait, download.backoff(fruitless_attempts))
            is_spent = fruitless_attempts >= limits.FRUITLESS_ATTEMPTS
            if not failure.retry or is_spent or pause > limits.PUBLISH_WAIT_SECONDS:
                raise _failed(job.forge, failure, has_begun=bool(done)) from None
            if failure.wait:
                reporter.note(f"Waiting {pause:.0f} s, as {job.forge.title} asks")
            time.sleep(pause)


def _carry_out(
    job: Job, plans: list[UploadPlan], done: dict[str, UploadPlan], reporter: Reporter
) -> None:
    """Upload the drafts. Then take the turn, and check the history before and after each change."""
    for plan in plans:
        if plan.is_new:
            uploading.upload(job.forge, plan, reporter)
    with history_lock.held(job.forge, selection.history_id(job.folder), reporter):
        untouched = _STILL_A_DRAFT
        for _round in range(_MOST_ROUNDS):
            with ErrorContext(untouched):
                plans = planning.plan(job, reporter)
            if not any(plan.changes_anything for plan in plans):
                return
            for plan in plans:
                done.setdefault(plan.wanted.tag, plan)
            _go_public(job.forge, plans, reporter)
            untouched = _OVERTAKEN
    raise Failure("its releases keep changing", retry=False, hint="Run the command again.")


def _go_public(forge: Forge, plans: list[UploadPlan], reporter: Reporter) -> None:
    """Publish the drafts. Each new version goes public before a public index names it."""
    drafts = [(plan, uploading.upload(forge, plan, reporter)) for plan in plans if plan.is_new]
    # The latest goes last, since Gitea takes the last one made for that.
    for plan, release in sorted(drafts, key=lambda each: each[0].wanted.is_latest):
        forge.make_public(release, plan.is_pre_release, plan.wanted.is_latest, plan.wanted.commit)
    public = [(plan, uploading.upload(forge, plan, reporter)) for plan in plans if not plan.is_new]
    # Only now may "latest" move to an older release, which has the present history.
    for plan, release in public:
        if plan.changes_release:
            forge.make_public(release, plan.is_pre_release, plan.wanted.is_latest, None)
        if plan.new_notes:
            forge.set_notes(release, plan.new_notes)


def _failed(forge: Forge, failure: Failure, *, has_begun: bool) -> StrongroomError:
    hint = failure.hint
    if failure.status in (401, 403, 404):
        hint = (
            "Check that the repository exists at that address, and that the token may write to it."
        )
    elif failure.status // 100 == 3:
        hint = "The repository has moved. Give its new address, here and in the recipe."
    elif failure.status and not failure.retry:
        hint = "Fix that on the server. The repository needs a commit, and must allow such files."
    error = StrongroomError(
        "publish_failed", f"Could not publish to {forge.address}: {failure}.", hint=hint
    )
    error.untouched = _RESUMES if has_begun else None
    return error


def _audit_published(
    job: Job, plans: list[UploadPlan], key: PublicKey | None, reporter: Reporter
) -> None:
    """Read each release as its users will: all of a version that went up, and else its history."""
    ours = {wanted.tag: version for version, wanted in job.versions}
    for plan in plans:
        # An immutable release keeps the history of its day.
        is_current = indexes.FILE_NAME in plan.wanted.files and (
            plan.wanted.is_latest or not (plan.release and plan.release.is_immutable)
        )
        if not (is_current if job.history.index else plan.wanted.files):
            continue
        site = source_at(job.repository.folder_of(quote(plan.wanted.tag)))
        reporter.note(f"Auditing {site.shown}")
        opened = history_audit.open_site(site, key, reporter)
        if opened is None and job.history.index:
            hint = "A private repository needs a login in ~/.netrc, for you and for its users."
            raise StrongroomError("download_failed", f"{site.shown} serves no index.", hint=hint)
        if opened and job.history.index and opened.index != job.history.index:
            if not reading.what_is_lost(job.history, job.history._replace(index=opened.index)):
                continue  # The next job has added to it already.
            raise _not_as_uploaded(f"The index at {site.shown} is not the one that was uploaded.")
        version = ours.get(plan.wanted.tag)
        if version is None or version.locks[0].core_name not in plan.wanted.files:
            continue
        # A release that is not the newest keeps the key of its day.
        its_key = key if plan.wanted.is_latest or not (opened and opened.former_keys) else None
        served = history_audit.audit_latest_files(
            site, opened, its_key, None, reporter, version.entry
        ).locks
        if served and {each.offer.data for each in served} != {
            offer.data for offer in version.offers
        }:
            raise _not_as_uploaded(f"The locks at {site.shown} are not those that were uploaded.")


def _not_as_uploaded(message: str) -> StrongroomError:
    hint = "Try again, in case a cache lags. Then delete any other files from that release."
    return StrongroomError("digest_mismatch", message, hint=hint)


def _describe(job: Job, plans: list[UploadPlan], is_private: bool) -> Published:
    """Describe the version that went up. After any other change, describe the newest."""
    index, key = job.history.index, job.settings.key
    by_tag = {plan.wanted.tag: plan for plan in plans}
    changed = [tag for tag, plan in by_tag.items() if plan.changes_anything]
    lock, scripts, tag = _subject(job, by_tag, bool(changed))
    if lock:
        name, version = lock.name, lock.version
    else:
        assert index
        name, version = index.name, index.entries[-1].version
    own, entry = by_tag.get(tag), index.entry(version) if index else None
    lines = []
    if lock and not (index and version in index.withdrawals):
        newest = index.newest() if index else None
        is_latest = plans[0].wanted.is_latest and (newest is None or newest.version == version)
        lines = install_commands.for_public(lock, scripts, is_latest=is_latest)
        if is_private:
            lines = install_commands.for_private(lines, lock, tag, job.repository, key)
    return Published(
        changed=bool(changed),
        dry_run=job.settings.dry_run,
        name=name,
        version=version,
        tag=tag,
        pre_release=own is not None and own.is_pre_release,
        address=job.repository.folder_of(quote(tag)),
        tags=changed,
        uploaded=list(dict.fromkeys(name for plan in plans for name in plan.to_upload)),
        already_there=sorted(set(own.wanted.files) - set(own.to_upload)) if own else [],
        signed_by=key.id if key else None,
        lines=lines,
        committed_to=[],
        package_commands=kinds.upload_commands(entry, job.folder)
        if entry and not entry.withdrawn
        else {},
        warnings=[],
    )


def _subject(
    job: Job, plans: dict[str, UploadPlan], has_changed: bool
) -> tuple[Lock | None, Collection[str], str]:
    """Return a lock of the version to describe, the names of its scripts, and its tag."""
    index = job.history.index
    newest = index.newest() if index else None
    for version, wanted in job.versions[-1:]:
        lock, plan = version.locks[0], plans.get(wanted.tag)
        went_up = plan is not None and (plan.is_new or lock.core_name in plan.to_upload)
        is_withdrawn = version.entry is not None and version.entry.withdrawn is not None
        if newest is None or went_up or not (has_changed or is_withdrawn):
            return lock, wanted.files, wanted.tag
    assert index
    if newest is None:
        return None, (), arranging.tag_of(index.entries[-1], job.repository)
    path = output.lock_path(job.folder, next(iter(newest.locks)))
    lock = locks.parse(path.read_bytes(), str(path))
    return lock, newest.scripts, arranging.tag_of(newest, job.repository)


def _marketplace_warnings(folder: Path) -> list[str]:
    if not (folder / marketplace.FOLDER).is_dir():
        return []
    return [f"{folder / marketplace.FOLDER} is not uploaded. Push it as a Git repository."]


def _updates_warnings(repository: Repository, index: Index | None, lock: Lock) -> list[str]:
    """Ask as `update` will."""
    if lock.updates is None:
        return []
    site = source_at(lock.updates)
    with suppress(StrongroomError):
        if index and site.is_folder():
            is_offered = history.unsigned_index(site) == index
        else:
            is_offered = any(finding.all_locks(site, [lock.platform]))
        if is_offered:
            return []
    return [
        f"`updates` is {urls.shown(lock.updates)}, which does not offer this release, so users "
        f"will not get it from there. This repository's latest release is at {repository.latest}"
    ]
