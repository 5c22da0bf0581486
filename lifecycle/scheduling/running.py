"""Run the scheduled job: back every app up, then update every app."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypedDict

from strongroom.lifecycle.all_apps import ForAll
from strongroom.lifecycle.scheduling import job as jobs
from strongroom.lifecycle.scheduling.job import Job, LastRun
from strongroom.system.errors import ErrorContext, StrongroomError
from strongroom.system.filesystem import documents
from strongroom.system.report import Reporter


class Ran(TypedDict):
    changed: bool
    has_run: bool  # False if it was not due, or is running already.
    failures: list[str]


def run(home: str, reporter: Reporter, *, only_if_due: bool) -> Ran:
    job = jobs.load(home)
    if job is None:
        hint = "Run `strongroom schedule --help` to see how to add a job."
        raise StrongroomError("usage", f"Nothing is scheduled for {home}.", hint=hint)
    lock = jobs.lock_of(home)
    if not lock.acquire(seconds=1 if only_if_due else None):
        return Ran(changed=False, has_run=False, failures=[])
    try:
        last = jobs.load_last_run(home)
        if only_if_due and not jobs.is_due(job, last):
            return Ran(changed=False, has_run=False, failures=[])
        this = LastRun(time.time(), None, last.succeeded if last else None)
        jobs.save(jobs.last_run_path(home), this)
        failures = []
        with _environment(job.variables):
            if job.repository:
                failures += _failures("backup", lambda: _back_up(home, job, reporter))
            if job.updates:
                failures += _failures("update", lambda: _update(home, reporter))
        succeeded = this.succeeded if failures else this.started
        jobs.save(jobs.last_run_path(home), LastRun(this.started, failures, succeeded))
    finally:
        lock.release()
    return Ran(changed=True, has_run=True, failures=failures)


def _back_up(home: str, job: Job, reporter: Reporter) -> ForAll:
    from strongroom.lifecycle import backup
    from strongroom.lifecycle.backups.restic import Repository

    passphrase = documents.first_line(job.passphrase_file) if job.passphrase_file else None
    repository = Repository(home, job.for_restic["RESTIC_REPOSITORY"], passphrase, job.for_restic)
    target = backup.ToRepository(repository, job.keep)
    return backup.backup_all(home, target, reporter, dry_run=False)


def _update(home: str, reporter: Reporter) -> ForAll:
    from strongroom.lifecycle import update_all

    return update_all.update_all(home, reporter, dry_run=False)


def _failures(what: str, work: Callable[[], ForAll]) -> list[str]:
    try:
        with ErrorContext(""):
            apps = work()["apps"]
    except StrongroomError as error:
        return [f"The {what} failed: {error.summary} {error.hint}"]
    return [
        f"The {what} of {each['name']} failed: {each['error']['message']} {each['error']['hint']}"
        for each in apps
        if not each["ok"]
    ]


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
