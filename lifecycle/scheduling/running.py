"""Run the scheduled job: back every app up, then update every app."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, TypedDict

from strongroom.installer.launch.home import App
from strongroom.lifecycle import all_apps
from strongroom.lifecycle.scheduling import job as jobs
from strongroom.lifecycle.scheduling.job import Job, LastRun
from strongroom.system.errors import StrongroomError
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
        last = jobs.load_last_run(home) or LastRun(0, [], None, {})
        if only_if_due and not jobs.is_due(job, last.succeeded):
            return Ran(changed=False, has_run=False, failures=[])
        started = time.time()
        jobs.save(jobs.last_run_path(home), last._replace(started=started, failures=None))
        failures, done = [], {}
        with _environment(job.variables):
            for task, work in _tasks(home, job, reporter).items():
                if only_if_due and not jobs.is_due(job, last.done.get(task)):
                    done[task] = last.done[task]
                    failures += [
                        each for each in last.failures or () if f"The {task} lacks" in each
                    ]
                    continue
                outcome = work()
                if outcome["ok"]:
                    done[task] = started
                failures += _failures(task, outcome)
        succeeded = last.succeeded if failures else min(done.values(), default=started)
        jobs.save(jobs.last_run_path(home), LastRun(started, failures, succeeded, done))
    finally:
        lock.release()
    return Ran(changed=True, has_run=True, failures=failures)


def _tasks(home: str, job: Job, reporter: Reporter) -> dict[str, Callable[[], Mapping[str, Any]]]:
    """Return the job's work in its order, by a name such as "backup of demo"."""
    from strongroom.installer.request import Options
    from strongroom.lifecycle.backups.restic import Repository
    from strongroom.lifecycle.data import backup
    from strongroom.lifecycle.updates import update

    def back_up(app: App) -> Mapping[str, Any]:
        passphrase = documents.first_line(job.passphrase_file) if job.passphrase_file else None
        address = job.for_restic["RESTIC_REPOSITORY"]
        target = backup.ToRepository(
            Repository(home, address, passphrase, job.for_restic), job.keep
        )
        return backup.backup(app, target, reporter, dry_run=False)

    def bring_up_to_date(app: App) -> Mapping[str, Any]:
        return update.update(app, Options(may_build=False), reporter, dry_run=False)

    kinds = [("backup", back_up, job.repository), ("update", bring_up_to_date, job.updates)]
    return {
        f"{kind} of {app.name}": partial(all_apps.attempt, app, work, "")
        for kind, work, is_wanted in kinds
        if is_wanted
        for app in all_apps.installed(home)
    }


def _failures(task: str, outcome: Mapping[str, Any]) -> list[str]:
    if not outcome["ok"]:
        return [f"The {task} failed: {outcome['error']['message']} {outcome['error']['hint']}"]
    return [f"The {task} lacks {path}, which is missing." for path in outcome.get("missing", ())]


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
