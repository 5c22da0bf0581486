"""The manual says what the code does."""

import os
import re
import shutil

import pytest

from strongroom.system.errors import EXIT_CODES
from support.machine import BIN, ROOT, posix, run


def block(page, language, number=0):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)[number]


def follow(script, user):
    path = f"{user.command.parent}:{BIN}:{os.environ['PATH']}"
    done = run(
        "sh", "-ec", script, cwd=ROOT, env={**os.environ, "PATH": path, "TMPDIR": str(user.folder)}
    )
    assert done.returncode == 0, done
    assert set(re.findall("# prints: (.*)", script)) <= set(done.stdout.splitlines())


@posix("it runs a POSIX shell")
def test_the_lifecycle_walk(user):
    follow(block("docs/lifecycle.md", "sh"), user)
    assert os.listdir(user.home / "apps") == []


def test_every_error_code_is_listed_under_its_exit_code():
    rows = re.findall(
        r"^\| (\d+) \|.*\|(.*)\|$", (ROOT / "docs/commands.md").read_text(), re.MULTILINE
    )
    assert {
        code: int(number) for number, codes in rows for code in re.findall("`(.*?)`", codes)
    } == EXIT_CODES


@pytest.mark.slow
@pytest.mark.parametrize("program", ["rg", "uv"])
def test_a_first_release_of_a_real_program(program, user, tool):
    shutil.copy(BIN / program, user.folder)
    follow(f'cd "$HOME"\n{block("docs/publishing.md", "sh")}', user)
    (lock,) = user.folder.glob("dist/locks/*.toml")
    assert run(tool("minisign"), "-Vm", lock, "-p", user.folder / "signing.pub").returncode == 0
    steps = block("docs/publishing.md", "sh", 1).replace(
        "demo-1.2.0-linux-x86_64", f"{program}-0.1.0-{lock.stem}"
    )
    follow(f'cd "$HOME/dist"\n{steps}\n"$HOME/.local/bin/{program}" --version', user)
