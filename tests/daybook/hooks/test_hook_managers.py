"""The Git gate beside the real pre-commit and the real Husky."""

import pytest

from support.agents.daybook import event, git, note, repository
from support.machine import ROOT, missing, run

pytestmark = pytest.mark.slow
CONFIG = """repos:
- repo: local
  hooks:
  - {id: a, name: a, entry: touch ran, language: system, always_run: true, pass_filenames: false}
"""
STUB_OF_0_1_0 = """#!/bin/sh
# Daybook's hook. `daybook hooks-remove` puts back what was here.
test ! -x SAVED || /usr/bin/env bash -c '. SAVED' "$0" "$@" || exit
""".replace("SAVED", '"$(dirname -- "$0")/pre-commit.before-daybook"')


def tool(folder, *command):
    if not command[0].exists():
        missing(f"{command[0].name}, from scripts/fetch-tools,")
    done = run(*command, cwd=folder)
    assert done.returncode == 0, done


def pre_commit(repo, *arguments):
    tool(repo, ROOT / "build/tools/pre-commit/bin/pre-commit", *arguments)


def husky(repo):
    """This is what `npm install` runs, as the package's `prepare` script."""
    tool(repo, ROOT / "build/tools/husky/node_modules/.bin/husky")


def check_that_both_run(daybook, repo):
    assert daybook.json("hooks-status")["state"] == "current"
    assert "No note is bound" in git(repo, "commit", "-m", "first", code=1)
    daybook.json("checkpoint", "--prepare-commit", daybook.write(note())["id"])
    (repo / "ran").unlink(missing_ok=True)
    git(repo, "commit", "-m", "first")
    assert (repo / "ran").exists()


@pytest.fixture
def repo(daybook):
    (repository(daybook.folder) / ".pre-commit-config.yaml").write_text(CONFIG)
    git(daybook.folder, "add", ".")
    return daybook.folder


@pytest.mark.parametrize("is_there_first", [True, False])
def test_pre_commit_may_be_installed_again_and_again(is_there_first, daybook, repo):
    if is_there_first:
        pre_commit(repo, "install")
    for _ in range(2):
        daybook.json("hooks-install", "--enforce-checkpoints")
        pre_commit(repo, "install")
    check_that_both_run(daybook, repo)
    daybook.json("hooks-remove")
    assert not list((repo / ".git/hooks").glob("*.legacy"))


def test_hooks_that_call_each_other_are_named_and_fixed(daybook, repo):
    daybook.json("hooks-install", "--enforce-checkpoints")
    hook = repo / ".git/hooks/pre-commit"
    call = hook.read_text().splitlines()[-1]
    pre_commit(repo, "install", "--overwrite")
    hook.rename(hook.with_suffix(".before-daybook"))
    hook.write_text(f"{STUB_OF_0_1_0}{call}\n")
    hook.chmod(0o755)
    pre_commit(repo, "install")
    assert "migration mode" in git(repo, "commit", "-m", "first", code=1)
    assert "Run `daybook hooks-install`" in daybook.json("doctor", code=3)["problems"][0]
    daybook.json("hooks-install")
    check_that_both_run(daybook, repo)


def test_the_gate_says_that_husky_took_it_and_then_lives_in_its_folder(daybook, repo):
    daybook.json("hooks-install", "--enforce-checkpoints")
    assert "gate is off" not in daybook.hook(event("SessionStart", repo))
    husky(repo)
    own = repo / ".husky/pre-commit"
    own.write_text("touch ran\n")
    assert "gate is off" in daybook.json("doctor", code=3)["problems"][0]
    assert "gate is off" in daybook.hook(event("SessionStart", repo))
    line = daybook.json("hooks-install", code=3)["lines"]["pre-commit"]
    own.write_text(f"{own.read_text()}{line}\n")
    husky(repo)
    assert daybook.json("doctor")["problems"] == []
    check_that_both_run(daybook, repo)
