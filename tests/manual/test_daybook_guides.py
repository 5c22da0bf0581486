"""The commands in Daybook's guides work as shown.

Other files run the commands that take long: test_packaging.py runs `sh install.sh`, test_meaning.py
installs a model, and test_repository_plugin.py uninstalls the marketplace's plugin.
"""

import json
import os
import re
import shlex
import subprocess

import pytest

import strongroom
from daybook.protocol.tools import STAMP
from support.agents.daybook import Installed
from support.machine import BIN, ROOT, block, clone, posix, run
from support.manual import assert_output, examples

pytestmark = [pytest.mark.slow, posix("the guides need sh and a terminal")]
DOCS = "apps/daybook/docs"
PLUGIN = "daybook"
RUN_ELSEWHERE = ("sh install.sh", "strongroom update daybook --with")
PROJECT = {
    "CLAUDE.md": "- Never log card numbers.\n"
    "- Run the tests with `make test` before each commit.\n",
    "docs/design.md": "- Keep all modules small.\n",
    "docs/runbooks/queue.md": "# Restart the queue\n\n1. Stop the workers.\n2. Start the queue.\n",
    "src/money.py": "",
}


@pytest.fixture
def daybook(packed_daybook, user, monkeypatch):
    """Daybook, installed and on PATH, with the guides' project as its working folder."""
    for name in list(os.environ):
        if name.startswith(("DAYBOOK_", "GIT_", "CLAUDECODE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{user.command.parent}:{BIN}", prepend=os.pathsep)
    strongroom.install(packed_daybook, host="none")
    installed = Installed(user)
    for name, text in PROJECT.items():
        write(installed.folder / name, text)
    write(user.folder / ".gitconfig", "[user]\nname = t\nemail = t@t.test\n")
    commit = "git init -qb main && git add . && git commit -qm start"
    subprocess.run(commit, shell=True, cwd=installed.folder, check=True)
    yield installed
    installed.stop()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def steps(page):
    found = [each for each in examples(page) if not each.command.startswith(RUN_ELSEWHERE)]
    assert found
    return found


def follow_at_a_terminal(steps, folder, typed=""):
    """Run each command with a terminal as its input, and compare its output with the page's."""
    ours, theirs = os.openpty()
    with open(ours, "w") as keyboard, open(theirs) as terminal:
        print(typed, end="", file=keyboard, flush=True)
        for _, command, shown in steps:
            done = run("sh", "-c", f"exec 2>&1; {command}", cwd=folder, input=None, stdin=terminal)
            assert (done.returncode != 0) == shown.startswith("daybook: "), done
            assert_output(command, shown, done.stdout)


def test_the_first_five_minutes(daybook):
    follow_at_a_terminal(steps("apps/daybook/README.md"), daybook.folder, typed="c\ns\n")
    assert "integer cents" in (daybook.folder / "notes.html").read_text()


def test_the_guide_to_notes(daybook):
    page = f"{DOCS}/notes.md"
    *before, sync = steps(page)
    follow_at_a_terminal(before, daybook.folder)
    write(daybook.folder / ".daybook/notes/by-hand.md", block(page, "markdown"))
    follow_at_a_terminal([sync], daybook.folder)
    assert daybook.keys("FloatField") == ["money/rounding"]


def test_the_guides_to_the_agent_search_privacy_and_backups(daybook):
    follow_at_a_terminal(steps(f"{DOCS}/agent.md"), daybook.folder)
    daybook.json("import")
    follow_at_a_terminal(steps(f"{DOCS}/search.md"), daybook.folder)
    follow_at_a_terminal(steps(f"{DOCS}/privacy.md"), daybook.folder)
    follow_at_a_terminal(steps(f"{DOCS}/backups.md"), daybook.folder)
    assert not daybook.app.exists()


def test_opencodes_command_offers_the_tools_that_the_reference_lists(daybook):
    opencode = json.loads(block(f"{DOCS}/hosts.md", "json"))["mcp"]["daybook"]["command"]
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
    reply = json.loads(run(*opencode, cwd=daybook.folder, input=f"{request}\n").stdout)
    reference = (ROOT / DOCS / "reference.md").read_text("utf-8")
    listed = re.findall(r"^\| `(memory_\w+)\((.*?)\)`", reference, re.MULTILINE)
    assert {name: set(re.findall(r"\w+", arguments)) for name, arguments in listed} == {
        tool["name"]: tool["inputSchema"]["properties"].keys() - {STAMP}
        for tool in reply["result"]["tools"]
    }


@pytest.mark.parametrize(("name", "number"), [("codex", 0), ("claude", 1)])
def test_the_marketplace_commands(name, number, real_host, tmp_path):
    host = real_host(name)
    repository = shlex.quote(str(clone(tmp_path / "clone")))
    done = run("sh", "-ec", block(f"{DOCS}/hosts.md", "sh", number).replace("REPO", repository))
    assert done.returncode == 0, done
    assert host.plugins() == {"daybook@daybook": True}
