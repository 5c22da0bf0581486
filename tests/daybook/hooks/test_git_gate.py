"""The Git hooks, with the real Git."""

import json
import os
import re

import pytest

import strongroom
from support.agents.daybook import git, note, repository
from support.machine import ROOT, missing, posix, run, tree


@pytest.fixture
def repo(daybook):
    return repository(daybook.folder)


@pytest.fixture
def gated(daybook, repo):
    assert daybook.json("hooks-install", "--enforce-checkpoints")["state"] == "current"
    return repo


def stage(folder, name, text="a"):
    (folder / name).write_text(text)
    git(folder, "add", name)


def bind(daybook, key, *more):
    id_ = daybook.write(note(key))["id"]
    daybook.json("checkpoint", "--prepare-commit", id_, *more)
    return id_


def notes_of_head(daybook):
    newest = daybook.json("log", "--kind", "commit")["entries"][0]
    assert newest["summary"].startswith(git(daybook.folder, "rev-parse", "HEAD"))
    return {id_ for id_ in newest["cites"] if id_.startswith("n_")}


def own_hook(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def test_a_commit_passes_only_with_a_note_bound_to_its_parent_and_tree(daybook, gated):
    stage(gated, "a")
    assert "No note is bound" in git(gated, "commit", "-m", "first", code=1)
    bind(daybook, "stale")
    stage(gated, "b")
    git(gated, "commit", "-m", "first", code=1)
    first = bind(daybook, "first")
    daybook.json("compact")
    git(gated, "commit", "-m", "$(touch pwned) first")
    assert notes_of_head(daybook) == {first}
    git(gated, "commit", "--allow-empty", "-m", "the same tree on another parent", code=1)
    stage(gated, "b", "amended")
    git(gated, "commit", "--amend", "--no-edit", code=1)
    second = bind(daybook, "second")
    git(gated, "commit", "--amend", "--no-edit")
    assert notes_of_head(daybook) == {first, second}
    assert not (gated / "pwned").exists()


def test_a_partial_commit_is_bound_by_the_tree_that_the_gate_names(daybook, gated):
    stage(gated, "a")
    stage(gated, "b")
    bind(daybook, "whole")
    named = re.search(r"--tree (\w+)", git(gated, "commit", "-m", "part", "a", code=1))[1]
    part = bind(daybook, "part", "--tree", named)
    git(gated, "commit", "-m", "part", "a")
    assert notes_of_head(daybook) == {part}
    daybook.json("checkpoint", "--prepare-commit", part, "--tree", "0" * 40, code=2)


def test_worktrees_and_merges(daybook, gated, user):
    git(gated, "commit", "--allow-empty", "--no-verify", "-m", "first")
    git(gated, "worktree", "add", user.folder / "side")
    daybook.folder = side = user.folder / "side"
    stage(side, "a")
    git(side, "commit", "-m", "side", code=1)
    on_side = bind(daybook, "side")
    git(side, "commit", "-m", "side")
    assert notes_of_head(daybook) == {on_side}
    daybook.folder = gated
    git(gated, "commit", "--allow-empty", "--no-verify", "-m", "second")
    assert "No note is bound" in git(gated, "merge", "--no-ff", "--no-edit", "side", code=1)
    merged = bind(daybook, "merge")
    git(gated, "merge", "--abort")
    git(gated, "merge", "--no-ff", "--no-edit", "side")
    assert notes_of_head(daybook) == {merged}


def test_without_the_gate_a_commit_gets_the_notes_since_the_one_before(daybook, repo):
    assert daybook.json("hooks-status")["state"] == "missing"
    daybook.json("hooks-install")
    for key in ("first", "second"):
        id_ = daybook.write(note(key))["id"]
        git(repo, "commit", "--allow-empty", "-m", key)
        assert notes_of_head(daybook) == {id_}


@pytest.mark.parametrize("folder", [".git/hooks", "my hooks"])
def test_the_users_hooks_run_under_their_own_names_and_come_back(folder, daybook, repo):
    hooks = repo / folder
    git(repo, "config", "core.hooksPath", folder)
    own_hook(hooks / "pre-commit", '#!/usr/bin/env bash\nbasename "$0" >>ran; [[ ! -e veto ]]\n')
    own_hook(hooks / "post-commit", "#!/usr/bin/env python3\nopen('ran', 'a').write('after')\n")
    before = tree(hooks)
    assert daybook.json("hooks-status")["hooks"]["pre-commit"] == "needs-review"
    for _ in range(2):
        assert daybook.json("hooks-install")["state"] == "current"
    git(repo, "commit", "--allow-empty", "-m", "first")
    assert (repo / "ran").read_text() == "pre-commit\nafter"
    assert notes_of_head(daybook) == set()
    (repo / "veto").touch()
    git(repo, "commit", "--allow-empty", "-m", "second", code=1)
    daybook.json("hooks-remove")
    assert tree(hooks) == before


def test_a_committed_or_modified_hook_is_left_for_the_user(daybook, repo):
    tracked, text = repo / "hooks/pre-commit", "#!/bin/sh\ntrue\n"
    own_hook(tracked, text)
    git(repo, "add", "hooks")
    git(repo, "config", "core.hooksPath", "hooks")
    result = daybook.json("hooks-install", "--enforce-checkpoints", code=3)
    assert (result["state"], tracked.read_text()) == ("needs-review", text)
    tracked.write_text(text + result["lines"]["pre-commit"])
    assert daybook.json("hooks-status")["state"] == "current"
    git(repo, "commit", "-m", "first", code=1)
    with (repo / "hooks/post-commit").open("a") as stub:
        stub.write("echo mine\n")
    assert daybook.json("hooks-install", code=3)["state"] == "modified"
    daybook.json("hooks-remove")
    assert "echo mine" in (repo / "hooks/post-commit").read_text()


def test_the_gate_holds_without_a_broker_and_opens_once_daybook_is_removed(daybook, gated):
    (daybook.app / "store/custody/key").mkdir()
    assert "was stopped" in git(gated, "commit", "--allow-empty", "-m", "a", code=1)
    strongroom.uninstall("daybook")
    git(gated, "commit", "--allow-empty", "-m", "a")
    strongroom.uninstall("daybook", purge_data=True, purge_runtime=True, confirm="DELETE-DAYBOOK")
    git(gated, "commit", "--allow-empty", "-m", "b")
    assert git(gated, "rev-list", "--count", "HEAD") == "2"


def test_a_repair_keeps_the_gate_and_a_line_that_is_never_reached_does_not_count(daybook, gated):
    assert daybook.json("hooks-install")["enforce_checkpoints"]
    hook = gated / ".git/hooks/pre-commit"
    hook.write_text(f"#!/bin/sh\nexit 0\n{hook.read_text().splitlines()[-1]}\n")
    assert daybook.json("hooks-status")["hooks"]["pre-commit"] == "needs-review"
    assert "commits may pass" in daybook.run("hooks-status").stdout
    assert not daybook.json("hooks-install", "--no-enforce-checkpoints")["enforce_checkpoints"]


@posix("it copies with cp")
@pytest.mark.parametrize("how", ["cp -a", "mv"])
def test_the_hooks_follow_the_users_folder(how, daybook, gated, user, monkeypatch):
    daybook.json("stop")
    old = user.folder
    user.move_to(old.with_name("new name"), how, monkeypatch)
    left_behind = tree(old)
    repo = user.folder / gated.relative_to(old)

    def ask(*arguments):
        return run(user.command.with_name("daybook"), *arguments, cwd=repo).stdout

    try:
        stage(repo, "a")
        assert "No note is bound" in git(repo, "commit", "-m", "first", code=1)
        assert tree(old) == left_behind
        assert "Run `daybook hooks-install`" in ask("doctor")
        ask("hooks-install")
        assert "Problem" not in ask("doctor")
    finally:
        ask("stop")


def test_a_bridge_that_0_1_0_wrote_keeps_its_gate_when_it_is_installed_again(daybook, gated):
    bridge = gated / ".git/daybook-bridge"
    lines = bridge.read_bytes().splitlines(keepends=True)
    bridge.write_bytes(b"".join(line for line in lines if b"moved" not in line or b"#" in line))
    assert daybook.json("hooks-status")["state"] == "modified"
    assert daybook.json("hooks-install")["enforce_checkpoints"]


@pytest.mark.slow
@posix("it needs Codex's sandbox")
def test_in_codexs_sandbox_only_a_bound_commit_passes_and_the_rest_says_why(daybook, gated, user):
    codex = ROOT / "build/tools/codex-oldest/node_modules/.bin/codex"
    codex.exists() or missing("codex-oldest, from scripts/fetch-tools,")
    roots = json.dumps([str(gated / ".git")])
    writing = f"exclude_slash_tmp=true, exclude_tmpdir_env_var=true, writable_roots={roots}"
    settings = [
        "-c",
        "sandbox_mode=workspace-write",
        "-c",
        f"sandbox_workspace_write={{{writing}}}",
    ]
    (home := user.folder / "codex").mkdir()

    def sandboxed(*command):
        environment = {**os.environ, "CODEX_HOME": str(home)}
        return run(codex, "sandbox", *settings, "--", *command, cwd=gated, env=environment)

    assert sandboxed("touch", daybook.app / "a").returncode != 0
    commit = ["git", "-c", "user.name=T", "-c", "user.email=t@example.test", "commit", "-m", "a"]
    bind(daybook, "another tree")
    stage(gated, "a")
    refused = sandboxed(*commit)
    assert (refused.returncode, "inside this sandbox" in refused.stderr) == (1, True), refused
    bind(daybook, "first", "--tree", re.search(r"and tree (\w+)", refused.stderr)[1])
    assert sandboxed(*commit).returncode == 0
    assert "in a sandbox" in sandboxed(daybook.command, "search", "a").stderr
    daybook.stop()
    assert "in a sandbox" in sandboxed(daybook.command, "search", "a").stderr
