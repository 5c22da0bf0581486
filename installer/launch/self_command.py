"""`demo self update`: hand over to Strongroom. The launcher imports this when it is needed."""

import os
import sys

from strongroom.installer.launch.home import App
from strongroom.system.errors import StrongroomError
from strongroom.system.filesystem import records
from strongroom.system.native import programs

VERBS = {
    "update": "install the newest version",
    "rollback": "go back to the previous version",
    "backup": "save its data",
    "restore": "put a backup in place",
    "status": "show its versions and paths",
    "uninstall": "remove it, and keep its data",
}
# `demo self strongroom ...` runs any other command, for a user who has no `strongroom` on PATH.
TOOLKIT = "strongroom"
# Strongroom words its advice with the command that this names, as "APP COMMAND WORD".
# APP is empty after TOOLKIT, whose commands may concern another home's app of the same name.
VARIABLE = "STRONGROOM_SELF_COMMAND"
START_TOOLKIT = """\
import sys
sys.path.insert(0, sys.argv.pop(1))
try:
    from strongroom.__main__ import main
except Exception:
    sys.exit(
        f"strongroom: {sys.path[0]} is missing or damaged. Run the install script again. "
        "If the home was moved, set STRONGROOM_HOME to its new place instead."
    )
sys.exit(main())"""


def run(app: App, command: str, word: str, arguments: list[str]) -> int:
    """Become Strongroom's command for this app. Return an exit code if there is none to run."""
    if arguments[:1] == [TOOLKIT]:
        environment = {**os.environ, VARIABLE: f" {command} {word}"}
        return programs.become([*_strongroom(app), *arguments[1:]], environment)
    if not arguments or arguments[0] not in VERBS:
        wants_help = arguments[:1] in ([], ["--help"], ["-h"], ["help"])
        lines = [f"usage: {command} {word} COMMAND [OPTIONS]    (each has its own --help)", ""]
        lines += [f"  {verb:<10} {summary}" for verb, summary in VERBS.items()]
        lines.append(f"  {TOOLKIT:<10} run any other command of Strongroom, which installed it")
        print("\n".join(lines), file=sys.stdout if wants_help else sys.stderr)
        return 0 if wants_help else 2
    verb, *options = arguments
    environment = {**os.environ, VARIABLE: f"{app.name} {command} {word}"}
    return programs.become([*strongroom_for(app, verb), *options], environment)


def strongroom_for(app: App, verb: str) -> list[str]:
    """Return the command line that applies one of Strongroom's commands to the app."""
    return [*_strongroom(app), "--home", app.home, verb, app.name]


def _strongroom(app: App) -> list[str]:
    """Return the words that start the Strongroom that installed the app, or else the home's."""
    for path in (app.installed_by, os.path.join(app.home, "toolkit", "toolkit.json")):
        record = records.read(path, 1) or {}
        python, code = str(record.get("python")), str(record.get("code"))
        if _is_trusted(python) and _is_trusted(code):
            return [python, "-I", "-c", START_TOOLKIT, code]
    if on_path := programs.find("strongroom"):
        return [os.path.abspath(on_path)]
    raise StrongroomError(
        "toolkit_required",
        f"The Strongroom that installed {app.name} is gone.",
        hint="Run the app's install script again.",
    )


def _is_trusted(path: str) -> bool:
    """Return True if a path is there, and is not another user's in the place of a deleted one."""
    if not (os.path.isabs(path) and os.path.exists(path)):
        return False
    return sys.platform == "win32" or os.stat(path).st_uid in (0, os.geteuid())
