"""Add the job to the user's scheduler, and take it out again."""

import os
import re
import sys
import time
from contextlib import suppress
from datetime import timedelta
from typing import NamedTuple, TypedDict

from strongroom.installer.launch.home import make_home
from strongroom.lifecycle.backups.restic import Repository
from strongroom.lifecycle.scheduling import job as jobs
from strongroom.lifecycle.scheduling import schedulers
from strongroom.lifecycle.scheduling.job import Job, ScheduleStatus
from strongroom.system import machine
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import digests, documents, files
from strongroom.system.native import disk, programs
from strongroom.system.report import Reporter
from strongroom.system.shell import scripts
from strongroom.system.subprocesses import process

# A scheduler starts its jobs with next to no environment.
_NEEDED = re.compile(r"PATH|XDG_\w+_HOME|(HTTPS?|ALL|NO)_PROXY|SSL_CERT_\w+|\w+_CA_BUNDLE", re.I)


class Wanted(NamedTuple):
    """The command's options."""

    repository: str | None
    keep: int | None
    updates: bool
    every: timedelta
    passphrase: str | None
    passphrase_file: str | None


class Scheduled(TypedDict):
    changed: bool
    dry_run: bool
    schedule: ScheduleStatus | None  # What is scheduled now.
    settings: str  # The owner-only file that the job reads.
    warnings: list[str]


def add(home: str, wanted: Wanted, version: str, reporter: Reporter, *, dry_run: bool) -> Scheduled:
    """Schedule the job, in place of any earlier one. `version` is Strongroom's own."""
    if not (wanted.repository or wanted.updates) or (wanted.keep and not wanted.repository):
        hint = "Add --backup REPO, which --keep goes with, or --update, or both."
        raise StrongroomError("usage", "The job would have nothing to do.", hint=hint)
    if wanted.every < timedelta(hours=1):
        raise StrongroomError("usage", "--every must be 1h or more.", hint="Correct it.")
    command = [*_own_command(home, version), "--home", home, "schedule", "--run", "--if-due"]
    if not "".join(command).isprintable():
        message = f"A scheduler cannot run a command that has a control character: {command}"
        raise StrongroomError("usage", message, hint="Use a home whose path has none.")
    scheduler = schedulers.for_this_system(_label(home))
    if not dry_run:
        make_home(home)
    job = _job_for(home, wanted, scheduler, reporter, dry_run=dry_run)
    earlier = None
    with suppress(StrongroomError):  # A damaged file is replaced.
        earlier = jobs.load(home)
    changed = earlier is None or earlier._replace(created=job.created) != job
    if earlier and earlier.repository and not job.repository:
        raise StrongroomError(
            "usage",
            f"A home has one job, so this would end its backups to {earlier.repository}.",
            hint="Add --backup too. Or, to end them, run `strongroom schedule --remove` first.",
        )
    if dry_run:
        return _result(home, jobs.describe(home, job, None), [], changed=changed, dry_run=True)
    warnings = scheduler.add(command)  # Also if nothing has changed, since it may be gone.
    if changed:
        files.remove_file(jobs.last_run_path(home))
        jobs.save(jobs.settings_path(home), job)
    if earlier and earlier.scheduler != job.scheduler:
        try:
            _remove_from_scheduler(earlier, home)
        except StrongroomError as error:
            warnings.append(f"The earlier job may still be in {earlier.scheduler}. {error.summary}")
    reporter.warn_all(warnings)
    return _result(home, jobs.status(home), warnings, changed=changed, dry_run=False)


def show(home: str) -> Scheduled:
    return _result(home, jobs.status(home), [], changed=False, dry_run=False)


def remove(home: str, *, dry_run: bool) -> Scheduled:
    job = jobs.load(home)
    if job and not dry_run:
        _remove_from_scheduler(job, home)
        files.remove_file(jobs.settings_path(home))
        files.remove_file(jobs.last_run_path(home))
    return _result(home, None, [], changed=job is not None, dry_run=dry_run)


def _remove_from_scheduler(job: Job, home: str) -> None:
    # By the home's own label, since a copy of a home must leave the job of the original alone.
    schedulers.BY_NAME[job.scheduler](_label(home)).remove()


def _label(home: str) -> str:
    return f"strongroom-{digests.sha256_of([os.fsencode(home)])[:8]}"


def _job_for(
    home: str, wanted: Wanted, scheduler: schedulers.Scheduler, reporter: Reporter, *, dry_run: bool
) -> Job:
    """Gather the job's settings, and try them on the repository now."""
    variables = {name: value for name, value in os.environ.items() if _NEEDED.fullmatch(name)}
    shown = file = None
    for_restic = {}
    if wanted.repository:
        passphrase = wanted.passphrase
        if wanted.passphrase_file:
            file = _owner_only(wanted.passphrase_file)
            passphrase = documents.first_line(file)
        repository = Repository(home, wanted.repository, passphrase)
        if repository.is_local and files.is_within(repository.address, home):
            message = f"{repository.shown} is inside Strongroom's home."
            raise StrongroomError("destination_refused", message, hint="Choose another place.")
        if repository.is_known():
            repository.require_open()
        elif repository.open_or_create(dry_run=dry_run):
            reporter.note(
                f"{'Would create' if dry_run else 'Created'} the repository {repository.shown}"
            )
        shown = repository.shown
        for_restic = repository.own_variables()
        if file:
            del for_restic["RESTIC_PASSWORD"]
    every = int(wanted.every.total_seconds())
    return Job(
        scheduler.name,
        time.time(),
        every,
        wanted.updates,
        shown,
        wanted.keep,
        variables,
        for_restic,
        file,
    )


def _owner_only(given: str) -> str:
    path = os.path.abspath(os.path.expanduser(given))
    if os.path.exists(path) and disk.is_open_to_others(path, os.stat(path)):
        hint = f"Make it yours alone, as with {scripts.shell.line('chmod', '600', path)}"
        raise StrongroomError("unsafe_home", f"Other users can read {path}.", hint=hint)
    return path


def _own_command(home: str, version: str) -> list[str]:
    """Return a command for this Strongroom, at best one that an upgrade will keep up to date."""
    installed = [
        programs.find("strongroom"),
        scripts.path_in(machine.user_command_folder(), "strongroom"),
    ]
    candidates = [[os.path.abspath(path)] for path in installed if path]
    for command in [*candidates, [sys.executable, "-I", "-m", "strongroom"]]:
        with suppress(OSError, process.OverLimit):
            said = process.run([*command, "--home", home, "--version"], seconds=30).stdout
            if said.split() == ["strongroom", version]:
                return command
    message = "The job needs a `strongroom` command of this version, and PATH has none."
    raise StrongroomError("requirement_unmet", message, hint="Add its folder to PATH.")


def _result(
    home: str, status: ScheduleStatus | None, warnings: list[str], *, changed: bool, dry_run: bool
) -> Scheduled:
    return Scheduled(
        changed=changed,
        dry_run=dry_run,
        schedule=status,
        settings=jobs.settings_path(home),
        warnings=warnings,
    )
