"""Commands that we print for people to paste. Each must act on the home in question.

The launcher imports this module only when it has something to say.
"""

import os
import sys

from strongroom.installer.launch import self_command
from strongroom.installer.launch.home import App, resolve_home
from strongroom.system.native import programs

if sys.platform == "win32":
    from strongroom.system.windows import shell
else:
    from strongroom.system.posix import shell


def command(home: str, *arguments: str) -> str:
    """Return a line that runs one of Strongroom's commands, in a way that this user has."""
    app, *own = _self_command()
    if own and arguments[1:2] == (app,) and arguments[0] in self_command.VERBS:
        return shell.line(*own, arguments[0], *arguments[2:])
    through_app = own if own and not programs.find("strongroom") else []
    options = [] if home == resolve_home(None) else ["--home", home]
    if not through_app and (script := _vendored_script()):
        return shell.program_line(script, *options, *arguments)
    return shell.line(*through_app, self_command.TOOLKIT, *options, *arguments)


def _vendored_script() -> str | None:
    """Return the path of a project's `./strongroom`, if that runs us and PATH has no other."""
    folder, name = os.path.split(sys.argv[0])
    if name != "strongroom.pyz" or programs.find("strongroom"):
        return None
    from strongroom.installer.launch.tools import FILE_NAME

    if not os.path.isfile(os.path.join(folder, FILE_NAME)):
        return None
    try:
        folder = os.path.relpath(os.path.realpath(folder))
    except (ValueError, OSError):  # It is on another drive, or the working folder is gone.
        folder = os.path.normpath(folder)
    return os.path.join(folder, self_command.TOOLKIT)


def _self_command() -> list[str]:
    """Return the app's name and the words that the user typed, if those were `demo self`."""
    return os.environ.get(self_command.VARIABLE, "").split(" ")


def doctor_fix(app: App) -> str:
    return command(app.home, "doctor", app.name, "--fix")


def for_home(hint: str, home: str) -> str:
    """Complete the commands that an error's hint has in backquotes. Give this no other text."""
    if app := _self_command()[0]:
        for verb in self_command.VERBS:
            for end in " `":
                own = f"`{command(home, verb, app)}{end}"
                hint = hint.replace(f"`strongroom {verb} {app}{end}", own)
    return hint.replace("`strongroom ", f"`{command(home)} ")
