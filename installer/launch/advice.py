"""Commands that we print for people to paste. Each must act on the home in question.

The launcher imports this module only when it has something to say.
"""

import os
import sys

from strongroom.installer.launch import self_command
from strongroom.installer.launch.home import App, resolve_home

if sys.platform == "win32":
    from strongroom.system.windows import shell
else:
    from strongroom.system.posix import shell


def command(home: str, *arguments: str) -> str:
    app, *own = os.environ.get(self_command.VARIABLE, "").split(" ")
    if own and arguments[1:2] == (app,) and arguments[0] in self_command.VERBS:
        return shell.line(*own, arguments[0], *arguments[2:])
    if home == resolve_home(None):
        return shell.line("strongroom", *arguments)
    return shell.line("strongroom", "--home", home, *arguments)


def doctor_fix(app: App) -> str:
    return command(app.home, "doctor", app.name, "--fix")


def for_home(hint: str, home: str) -> str:
    """Complete the commands that an error's hint has in backquotes. Give this no other text."""
    return hint.replace("`strongroom ", f"`{command(home)} ")
