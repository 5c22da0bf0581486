"""One thing that `doctor` has found, with what to do about it."""

from typing import TypedDict

from strongroom.installer.launch import advice
from strongroom.installer.launch.home import App


class Finding(TypedDict):
    app: str
    code: str
    is_problem: bool  # Otherwise it is only worth knowing.
    message: str
    fix: str  # A command line or, where only a person can fix it, a sentence.
    fixable: bool  # Whether `doctor --fix` fixes it.


def problem(app: App, code: str, message: str, fix: str) -> Finding:
    fixable = fix == advice.doctor_fix(app)
    return Finding(
        app=app.name, code=code, is_problem=True, message=message, fix=fix, fixable=fixable
    )


def remark(app: App, code: str, message: str, fix: str) -> Finding:
    finding = problem(app, code, message, fix)
    finding["is_problem"] = False
    return finding
