"""Runs the commands that the manual shows."""

import os
import re
import signal
import subprocess
from typing import NamedTuple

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


# What differs between runs: keys, times, digests and ids, sizes, platforms, Strongroom's version.
_VARYING = re.compile(
    r"RW[\w+/]{54}|\d{4}-?\d\d-?\d\d[T ][\d:.]+Z?|\b[0-9a-fA-F]{8,}\b| *\b[\d.,]+ (?:bytes|B|.iB)\b"
    r"|\b(?:linux|macos)-(?:x86_64|aarch64)|(?<=[Ss]trongroom )\d+\.\d+\.\d+"
)


class Example(NamedTuple):
    heading: str
    command: str
    shown: str


def examples(page):
    """List a page's commands.

    In a `console` block, each `$` line is a command, and its output follows. An `sh` block is one
    command, and a `text` block straight after it is its output. With no output shown, a command
    must print nothing.
    """
    found, heading = [], ""
    parts = r"^#+ ([^\n]*)|^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?"
    for part in re.finditer(parts, (ROOT / page).read_text("utf-8"), re.DOTALL | re.MULTILINE):
        heading = part[1] or heading
        if part[2] == "sh":
            found.append(Example(heading, part[3].rstrip(), part[4] or ""))
        elif part[2] == "console":
            steps = re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", part[3], re.MULTILINE)
            found += [Example(heading, *step) for step in steps]
    return found


def assert_output(command, shown, said):
    """The output must be what is shown, line for line. `...` stands for any text, or any lines."""
    pattern = ""
    for line in _VARYING.sub("*", shown).splitlines():
        if line.strip() == "...":
            pattern += r"(?:.*\n)*"
        else:
            pattern += ".*".join(map(re.escape, line.rstrip().split("..."))) + r" *\n"
    assert re.fullmatch(pattern, _VARYING.sub("*", said)), f"$ {command}\n{said}\nShown:\n{shown}"


class Shell:
    """One shell that stays open, in a new home that the pages call /home/jo.

    `stand_ins` maps text of the pages, such as an address, to what takes its place in the test.
    """

    def __init__(self, home, stand_ins=(), path=None):
        home.mkdir()
        self.home = home
        self.stand_ins = {"/home/jo": home, **dict(stand_ins)}
        path = path or f"{home}/.local/bin:{BIN}:{os.environ['PATH']}"
        self._process = subprocess.Popen(
            ["sh"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            cwd=home,
            env={**os.environ, "HOME": str(home), "PATH": path, "SHELL": "/bin/sh"},
            start_new_session=True,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self._process:
            os.killpg(self._process.pid, signal.SIGKILL)  # With its background jobs.

    def run(self, command, fails=False):
        """Run a command, check its exit status, and return stdout and stderr together."""
        self._process.stdin.write(f'{{ {command}\n}} </dev/null; echo "\x1e$?"\n')
        self._process.stdin.flush()
        said = ""
        while "\x1e" not in said:
            line = self._process.stdout.readline()
            assert line, f"The shell ended.\n$ {command}\n{said}"
            said += line
        said, _, status = said.partition("\x1e")
        assert (int(status) != 0) == fails, f"$ {command}\n{said}\nExit status: {status}"
        return said

    def follow(self, page, before=()):
        """Run every command of a page in order, and compare its output with what the page shows.

        `before` maps a heading or a command to a script or function that first sets the scene.
        A command must succeed, unless the page shows an error for it.
        """
        before, found = dict(before), examples(page)
        assert found, f"{page} has no commands"
        for heading, command, shown in found:
            for scene in filter(None, [before.pop(heading, None), before.pop(command, None)]):
                scene() if callable(scene) else self.run(scene)
            fails = bool(re.search(r"^(error\b|strongroom: )", shown, re.MULTILINE))
            assert_output(command, self.real(shown), self.run(self.real(command), fails))
        assert not before, f"{page} lacks {list(before)}"

    def real(self, text):
        """Put the stand-ins into text from a page."""
        names = "|".join(map(re.escape, self.stand_ins))
        return re.sub(names, lambda name: str(self.stand_ins[name[0]]), text)
