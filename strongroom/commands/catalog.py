"""Which commands there are, and the parser of each."""

import argparse
import importlib
import os
from types import ModuleType
from typing import Any, NoReturn

from strongroom.system.errors import StrongroomError

COMMANDS = {
    "For users": {
        "install": "check a release and install it",
        "run": "start an installed app",
        "status": "show what is installed",
        "verify": "check an installed app, or a release, and change nothing",
        "sbom": "print an installed app's SBOM",
        "doctor": "find what is wrong, and say how to fix it",
        "update": "install the newest version",
        "rollback": "go back to the previous version",
        "backup": "save an app's data and keys in a file or a repository",
        "restore": "put a backup or a recovery copy in place",
        "schedule": "back up and update regularly",
        "reset": "start with an empty store, and keep the old one",
        "prune": "delete the recovery copies and snapshots",
        "uninstall": "remove an app, and on request its data",
        "self": "`self uninstall` removes Strongroom itself",
        "completion": "print the completion script for a shell",
    },
    "For projects": {
        "tools": "pin the programs that a project needs, for all who work on it",
    },
    "For publishers": {
        "init": "write a first recipe from the files in a folder",
        "keygen": "make a key pair for signing releases",
        "release": "make, sign and rehearse everything to upload",
        "publish": "upload a release to GitHub or Gitea",
        "withdraw": "take a bad version back, and move its users off it",
        "rotate": "move users to a new signing key",
        "renew": "sign a site's metadata anew, before it expires",
        "pack": "make a core and a lock for each platform of a recipe",
        "lock": "pin an archive or a program as it was published",
    },
}
TOOLS_COMMANDS = {
    "add": "pin a published program for every platform",
    "import": "pin the tools of a mise.toml, .tool-versions or aqua.yaml",
    "lock": "pin again each tool whose version was edited",
    "remove": "take tools out of the project",
    "list": "show what is pinned",
    "sync": "fetch exactly what is pinned, and put its commands in .strongroom/bin",
    "exec": "run any command with the project's tools first on PATH",
    "run": "run one of the project's commands, and fetch only that tool",
    "where": "print a tool's folder",
    "env": "print the shell lines that set PATH and the tools' variables",
    "vendor": "put Strongroom into the project, for clones that have only Python",
    "mirror": "fill a folder with every platform's files",
    "outdated": "show the newer releases",
    "upgrade": "pin the newest release in each tool's range",
    "clean": "remove the runtimes that no known project pins",
    "sbom": "print one CycloneDX file for the project's tools",
}
SUMMARIES = {name: summary for group in COMMANDS.values() for name, summary in group.items()}


class _OneValue(argparse.Action):
    """Take an option's value. argparse itself would let a second one replace it silently."""

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        options: argparse.Namespace,
        value: object,
        flag: str | None = None,
    ) -> None:
        if flag and isinstance(value, str) and value.startswith("~/"):
            value = os.path.expanduser(value)  # A shell leaves it as it is in `--flag=~/path`.
        if flag and getattr(options, self.dest) not in (self.default, value):
            parser.error(f"option {flag} takes one value, and was given two")
        setattr(options, self.dest, value)


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, description: str | None, **settings: Any) -> None:
        formatter = argparse.RawDescriptionHelpFormatter
        super().__init__(
            prog, description=description, formatter_class=formatter, allow_abbrev=False, **settings
        )
        self.register("action", None, _OneValue)
        self.add_argument(
            "--home",
            action="store",  # An alias may hold one, which a later one then overrides.
            metavar="DIR",
            help="Strongroom's folder (default: STRONGROOM_HOME, else your data folder)",
        )
        self.add_argument("--json", action="store_true", help="print one JSON object on stdout")
        self.add_argument("--quiet", action="store_true", help="print only errors")

    def error(self, message: str) -> NoReturn:
        raise StrongroomError(
            "usage", f"{message[0].upper()}{message[1:]}.", hint=f"See `{self.prog} --help`."
        )


def load(name: str) -> tuple[ModuleType, Parser]:
    """Import a command, such as "install" or "tools add", and build its parser."""
    if name.startswith("tools "):
        module = name.replace(" ", ".").replace("import", "import_")  # It is a word of Python's.
    else:
        module = f"{'user' if name in COMMANDS['For users'] else 'publisher'}.{name}"
    command = importlib.import_module(f"strongroom.commands.{module}")
    parser = Parser(f"strongroom {name}", command.__doc__)
    command.configure(parser)
    return command, parser
