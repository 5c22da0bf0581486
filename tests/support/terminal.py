"""Answer a program's hidden prompts at a real terminal."""

import os
from contextlib import suppress

import pytest

from support.machine import WINDOWS, run, wait_until


def at_a_terminal(user, command, *answers):
    if WINDOWS:
        pytest.skip("not on Windows: it has no pseudo-terminal files")
    import termios

    ours, theirs = os.openpty()
    run("stty", "cols", "80", "rows", "24", "-F", os.ttyname(theirs))
    process = user.start(
        "setsid", "--ctty", *command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=user.folder
    )
    os.close(theirs)
    screen = b""
    with open(ours, "r+b", buffering=0) as terminal:
        for number, answer in enumerate(answers, 1):
            while screen.count(b": ") + screen.count(b":\x1b") < number:
                screen += terminal.read(4096)
            wait_until(lambda: not termios.tcgetattr(ours)[3] & termios.ECHO)
            terminal.write(f"{answer}\n".encode())
        with suppress(OSError):
            while piece := terminal.read(4096):
                screen += piece
    return process.wait(), screen.decode()
