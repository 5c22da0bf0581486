"""Run pip with the user's settings for its index, but without those for where it installs."""

import ast
import os
import subprocess

from strongroom.system.subprocesses import process

# These say where pip installs, or whether and what.
_IGNORED_SETTINGS = (
    *("user", "target", "prefix", "root", "python", "dest", "require-virtualenv", "require-venv"),
    *("no-deps", "no-dependencies", "dry-run", "editable", "requirement", "upgrade"),
)


def environment(python: str, command: str) -> dict[str, str]:
    """Return the environment for one of pip's commands, such as `install`, in that Python.

    It turns pip's files off, and holds in variables what they said about anything else.
    """
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith("PIP_") or _setting_of(name) not in _IGNORED_SETTINGS
    }
    command_line = [python, "-I", "-X", "utf8", "-m", "pip", "config", "list"]
    listing = subprocess.run(
        # With `user` set, it would list only the user's own file.
        **process.popen_arguments(command_line, variables | {"PIP_USER": "false"}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
    )
    if listing.returncode:
        return variables  # The command itself will say what is wrong with pip or its files.
    from_files = {}
    for section in ("global", command):  # The later one wins, as in pip.
        for line in listing.stdout.splitlines():
            key, _, value = line.partition("=")
            setting = key.removeprefix(f"{section}.")
            if setting != key and setting not in _IGNORED_SETTINGS:
                from_files[f"PIP_{setting.upper().replace('-', '_')}"] = ast.literal_eval(value)
    return from_files | variables | {"PIP_CONFIG_FILE": os.devnull}


def _setting_of(variable: str) -> str:
    return variable[len("PIP_") :].lower().replace("_", "-")
