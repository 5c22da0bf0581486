"""Commands as small programs, and command lines for people to paste into cmd or PowerShell.

A batch file cannot pass its arguments on exactly. So a command is distlib's launcher, which pip
uses too, followed by our heading, a line of Python, and the `#!` line and ZIP that it looks for.
"""

import os
import re
import sys

MOVE = "move"  # Both cmd and PowerShell know it.
PATH_ADVICE = 'Run this, and add it under "Edit environment variables for your account"'
# A command may be copied to where another user can put a home beside it.
IS_NEAR_HOME_OURS = (
    "own.startswith(near + os.sep) or "
    "near.startswith(os.path.realpath(os.path.expanduser('~')) + os.sep)"
)
_PARTS = rb'MZ.*?\n(# Made by [^\n]*)\n[^\n]*\n#!"([^"\n]*)"'
# Running the ZIP, as pip's commands do, would import `runpy` and take a third longer.
_RUN_OWN_LINE = r"import sys;exec(open(sys.argv[1],'rb',0).read().split(b'\n')[-3])"
_EMPTY_ZIP = b"PK\5\6" + bytes(18)


def python_command(
    heading: str,
    python: str,
    _moved_python: tuple[str, str] | None,
    flags: list[str],
    code: str,
    arguments: list[str],
    advice: str | None,
) -> bytes:
    from importlib import resources

    launcher = resources.files("distlib") / ("t64-arm.exe" if "ARM64" in sys.version else "t64.exe")
    program = f"sys.argv[2:2] = {arguments!a}; exec({code!a})"
    lines = f'\n{heading}\n{program}\n#!"{python}" {" ".join(flags)} -c "{_RUN_OWN_LINE}"\n'
    return launcher.read_bytes() + lines.encode() + _EMPTY_ZIP


def heading_of(command: bytes) -> str:
    found = re.match(_PARTS, command, re.DOTALL)
    return found[1].decode(errors="replace") if found else ""


def python_of(command: bytes) -> str:
    found = re.match(_PARTS, command, re.DOTALL)
    return found[2].decode(errors="replace") if found else ""


def _is_in_powershell() -> bool:
    """Return True in PowerShell, which adds a folder of the user's to PSModulePath."""
    profile = os.path.normcase(os.path.join(os.path.expanduser("~"), ""))
    folders = os.environ.get("PSMODULEPATH", "").split(";")
    return any(os.path.normcase(folder).startswith(profile) for folder in folders)


def line(*words: str) -> str:
    """Quote the words and join them into a command line, for the user's shell."""
    return " ".join(
        word if re.fullmatch(r"[\w.:/\\*-]+", word) else _quoted(word) for word in words
    )


def program_line(program: str, *arguments: str) -> str:
    """Return a command line that starts with a path. PowerShell takes a quoted one for text."""
    words = line(program, *arguments)
    return f"& {words}" if words[0] in "\"'" and _is_in_powershell() else words


def _quoted(word: str) -> str:
    # Both shells read double quotes, but PowerShell fills in variables between them.
    if re.search("[$`]", word) and _is_in_powershell():
        return _for_powershell(word)
    return f'"{word}"'


def _for_powershell(text: str) -> str:
    return "'" + re.sub("['\u2018\u2019\u201a\u201b]", r"\g<0>\g<0>", text) + "'"


def one_after_another(first: str, second: str) -> str:
    """Join two command lines, so that the second runs only if the first succeeds."""
    return f"{first}; if ($?) {{ {second} }}" if _is_in_powershell() else f"{first} && {second}"


def to_extend_path(folder: str) -> str:
    """Return the line that puts a folder first on PATH, in the user's shell."""
    if _is_in_powershell():
        return f"$env:Path = {_for_powershell(folder + ';')} + $env:Path"
    return f'set "PATH={folder};%PATH%"'


def to_set(name: str, value: str) -> str:
    """Return the line that sets a variable, in the user's shell."""
    if _is_in_powershell():
        return f"$env:{name} = {_for_powershell(value)}"
    return f'set "{name}={value}"'
