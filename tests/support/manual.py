"""Runs the commands that the manual shows."""

import os
import re

from support.machine import BIN, ROOT, run


def follow(script, user):
    path = f"{user.command.parent}:{BIN}:{os.environ['PATH']}"
    done = run(
        "sh", "-ec", script, cwd=ROOT, env={**os.environ, "PATH": path, "TMPDIR": str(user.folder)}
    )
    assert done.returncode == 0, done
    assert set(re.findall("# prints: (.*)", script)) <= set(done.stdout.splitlines())
    return done.stdout


def assert_shown_is_said(example, user):
    """Run an example's commands. Each line that it shows, up to any dots, must be printed."""
    lines = example.splitlines()
    said = follow("\n".join(['cd "$HOME"', *(line[2:] for line in lines if line[0] == "$")]), user)
    for line in lines:
        assert line[0] == "$" or line.partition("...")[0] in said
