"""`doctor`: gather everything that is wrong, each with what fixes it, and on request fix it."""

import os
from contextlib import suppress
from typing import TypedDict

from strongroom.hosts.status import HostStatus
from strongroom.installer.installed import state as states
from strongroom.installer.installed import toolkit
from strongroom.installer.launch import advice
from strongroom.installer.launch.home import App
from strongroom.lifecycle.health import examinations, fixing
from strongroom.lifecycle.health.findings import Finding
from strongroom.lifecycle.scheduling import job
from strongroom.lifecycle.toolkit import toolkit_building
from strongroom.system import machine
from strongroom.system.errors import StrongroomError, from_os_error
from strongroom.system.report import Reporter

_TOOLKIT = "strongroom"  # What a finding about the home's own toolkit has for its app.


class Diagnosis(TypedDict):
    changed: bool
    dry_run: bool
    healthy: bool
    apps: list[str]
    findings: list[Finding]  # What is wrong now.
    fixed: list[Finding]  # What was fixed, or would be.
    hosts: dict[str, list[HostStatus]]  # By app.


def diagnose(home: str, only: App | None) -> Diagnosis:
    apps = [only] if only else states.all_apps(home)
    findings = _examine_toolkit(home) + _examine_schedule(home)
    hosts = {}
    for app in apps:
        found, hosts[app.name] = examinations.examine(app)
        findings += found
    return Diagnosis(
        changed=False,
        dry_run=False,
        healthy=not any(finding["is_problem"] for finding in findings),
        apps=[app.name for app in apps],
        findings=findings,
        fixed=[],
        hosts=hosts,
    )


def fix(home: str, only: App | None, reporter: Reporter, *, dry_run: bool) -> Diagnosis:
    before = diagnose(home, only)
    fixable = [finding for finding in before["findings"] if finding["fixable"]]
    if dry_run or not fixable:
        return {**before, "dry_run": dry_run, "fixed": fixable, "changed": bool(fixable)}
    for name in sorted({finding["app"] for finding in fixable}.intersection(before["apps"])):
        try:
            fixing.fix(App(home, name), reporter)
        except (StrongroomError, OSError) as error:  # One app must not keep the others unfixed.
            failure = from_os_error(error) if isinstance(error, OSError) else error
            reporter.warn(f"{name} was not fully fixed. {failure.summary}")
    of_toolkit = [finding["code"] for finding in fixable if finding["app"] == _TOOLKIT]
    if "home_moved" in of_toolkit:
        toolkit.catch_up(home, _command_folders(home))
    if "python_replaced" in of_toolkit:
        toolkit_building.rebuild(home, reporter)
    result = diagnose(home, only)
    left = {
        (finding["app"], finding["code"]) for finding in result["findings"] if finding["fixable"]
    }
    result["fixed"] = [each for each in fixable if (each["app"], each["code"]) not in left]
    result["changed"] = bool(result["fixed"])
    return result


def _examine_toolkit(home: str) -> list[Finding]:
    messages = {}
    with suppress(StrongroomError, OSError):  # The install script writes that record again.
        if toolkit.current(home) and (move := toolkit.pending_move(home)):
            messages["home_moved"] = (
                f"The strongroom command may still look for its code in {move.former_home}."
            )
        if toolkit_building.needs_rebuilding(home):
            messages["python_replaced"] = (
                "Strongroom's libraries were installed for a Python that has been replaced. The "
                "fix downloads them again, with pip."
            )
    fix = advice.command(home, "doctor", "--fix")
    return [
        Finding(app=_TOOLKIT, code=code, is_problem=True, message=message, fix=fix, fixable=True)
        for code, message in messages.items()
    ]


def _examine_schedule(home: str) -> list[Finding]:
    code, fix = "schedule_failed", advice.command(home, "schedule", "--run")
    try:
        status = job.status(home)
    except StrongroomError as error:
        message, fix = error.summary, "Run `schedule` again, with the options that you want."
    else:
        if status and status["failures"]:
            message = " ".join(["The last scheduled run failed.", *status["failures"]])
        elif status and status["is_overdue"]:
            code = "schedule_overdue"
            message = (
                f"The scheduled job has not run since {status['last_run'] or 'it was added'}. "
                f"Unless this machine was off, check that {status['scheduler']} is running."
            )
        else:
            return []
    return [
        Finding(app=_TOOLKIT, code=code, is_problem=True, message=message, fix=fix, fixable=False)
    ]


def _command_folders(home: str) -> set[str]:
    """List the folders that may hold a `strongroom` command, including those of the apps."""
    folders = {machine.user_command_folder(), *map(os.path.abspath, os.get_exec_path())}
    for app in states.all_apps(home):
        with suppress(StrongroomError, OSError):
            if command := states.require(app).command:
                folders.add(os.path.dirname(command))
    return folders
