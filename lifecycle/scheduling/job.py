"""The job's settings and its last run, in two owner-only files of the home."""

import os
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, TypedDict

from strongroom.system.filesystem import records
from strongroom.system.filesystem.filelock import FileLock

HOUR = 3600
_FORMAT = 1


class Job(NamedTuple):
    scheduler: str
    created: float
    every: int  # In seconds.
    updates: bool
    repository: str | None  # As it is shown. The whole address is in `for_restic`.
    keep: int | None
    variables: Mapping[str, str]  # Such as PATH, as the user had set them.
    for_restic: Mapping[str, str]  # These may hold secrets, so no other program gets them.
    passphrase_file: str | None


class LastRun(NamedTuple):
    started: float
    failures: list[str] | None  # None until it has ended.
    succeeded: float | None  # When the last run without a failure started.
    done: Mapping[str, float]  # When each task last worked, so that a retry repeats no other.


class ScheduleStatus(TypedDict):
    scheduler: str
    every_hours: int
    repository: str | None
    keep: int | None
    updates: bool
    last_run: str | None  # In UTC, as ISO 8601.
    last_success: str | None
    failures: list[str]  # Of the last run.
    is_running: bool
    is_overdue: bool


def settings_path(home: str) -> str:
    return os.path.join(home, "schedule.json")


def last_run_path(home: str) -> str:
    return os.path.join(home, "schedule-run.json")


def lock_of(home: str) -> FileLock:
    return FileLock(os.path.join(home, "schedule.lock"))


def load(home: str) -> Job | None:
    values = _read(settings_path(home), Job._fields)
    return Job(*values) if values else None


def load_last_run(home: str) -> LastRun | None:
    values = _read(last_run_path(home), LastRun._fields)
    return LastRun(*values) if values else None


def save(path: str, record: Job | LastRun) -> None:
    records.write(path, {"format": _FORMAT, **record._asdict()})


def is_due(job: Job, last_done: float | None) -> bool:
    """Return True if that was long enough ago, or by a clock that was ahead."""
    return last_done is None or not 0 <= time.time() - last_done < job.every - HOUR / 2


def status(home: str) -> ScheduleStatus | None:
    job = load(home)
    return describe(home, job, load_last_run(home)) if job else None


def describe(home: str, job: Job, last: LastRun | None) -> ScheduleStatus:
    failures = (last.failures if last else None) or []
    is_running = False
    if last and last.failures is None:
        lock = lock_of(home)
        is_running = not lock.acquire(shared=True, seconds=0)
        lock.release()
        failures = [] if is_running else ["It was interrupted."]
    expected = last.started + job.every if last else job.created
    return ScheduleStatus(
        scheduler=job.scheduler,
        every_hours=job.every // HOUR,
        repository=job.repository,
        keep=job.keep,
        updates=job.updates,
        last_run=_shown(last.started) if last else None,
        last_success=_shown(last.succeeded) if last and last.succeeded else None,
        failures=failures,
        is_running=is_running,
        is_overdue=not is_running and time.time() > expected + 2 * HOUR,
    )


def _read(path: str, fields: tuple[str, ...]) -> list[Any] | None:
    record = records.read(path, _FORMAT)
    if record and not set(fields) <= record.keys():
        raise records.damaged(path)
    return [record[field] for field in fields] if record else None


def _shown(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))
