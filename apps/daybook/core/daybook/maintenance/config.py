"""The command for settings. It tries a new model folder itself, before the broker saves it."""

import os
from argparse import Namespace
from collections.abc import Iterator

from daybook.clients.commands import printing
from daybook.clients.commands.command import Command, Result, ask, flag, option
from daybook.errors import DaybookError
from daybook.meaning import process


def _config(options: Namespace) -> Result:
    if not options.name:
        return ask("config", name=None, value="")
    name = options.name.replace("-", "_")
    value = options.value
    if not value:
        raise DaybookError("usage", f"{name} needs a value.", "`daybook config` shows them all.")
    if name == "model_folder" and value.lower() not in ("none", "default") and not options.project:
        value = os.path.abspath(value)
        process.self_test(value)
    return ask("config", name=name, value=value, for_project=options.project)


def _render(result: Result) -> Iterator[str]:
    for name, line in zip(result["settings"], printing.settings(result["settings"]), strict=True):
        yield f"{line}  (set for this project)" if name in result["of_this_project"] else line


CONFIG = Command(
    "config",
    "show the settings, or change one; the value `default` takes a change back",
    _config,
    _render,
    (
        option("name", nargs="?"),
        option("value", nargs="?", default=""),
        flag("--project", "for this project alone"),
    ),
)
COMMANDS = (CONFIG,)
