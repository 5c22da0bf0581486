"""Command lines for a host's manifests, in which a recipe's text stays text."""

import shlex
from collections.abc import Sequence

from strongroom.installer.launch import invocation

# This is a whole path, or Windows would first look for a `cmd` in the user's project.
CMD = "C:\\Windows\\System32\\cmd.exe"


def shell_words(*words: str) -> str:
    # The hosts paste values over `${NAME}` before any shell sees the quotes around it.
    return shlex.join(words).replace("${", "$''{")


def cmd_words(script: str, arguments: Sequence[str]) -> list[str]:
    """Return the arguments that make `cmd` run a script if it is there.

    The script's path must hold a space, so that whoever passes it on quotes it. It comes late
    in the line, since cmd strips the quotes of a first word.
    """
    return ["/d", "/c", "if", "exist", script, script, *map(invocation.plain_word, arguments)]
