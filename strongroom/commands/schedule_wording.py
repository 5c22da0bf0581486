"""How `schedule` and `status` describe the scheduled job."""

from strongroom.lifecycle.scheduling.job import ScheduleStatus


def describe_schedule(status: ScheduleStatus, verb: str = "Scheduled") -> list[str]:
    work = [f"a backup to {status['repository']}"] if status["repository"] else []
    work += ["an update"] if status["updates"] else []
    days, hours = divmod(status["every_hours"], 24)
    every = f"{status['every_hours']}h" if hours else f"{days}d"
    if status["last_run"] is None:
        last = "It has not run yet."
    elif status["is_running"]:
        last = f"It has been running since {status['last_run']}."
    else:
        outcome = "FAILED" if status["failures"] else "worked"
        last = f"Its last run, at {status['last_run']}, {outcome}."
    return [
        f"{verb} in {status['scheduler']}, every {every}: {' and '.join(work)}.",
        f"{last} It is OVERDUE." if status["is_overdue"] else last,
        *status["failures"],
    ]
