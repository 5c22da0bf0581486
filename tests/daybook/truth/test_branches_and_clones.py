"""Notes follow branches, squash merges, clones and renamed folders."""

import shutil

import pytest

from support.agents.daybook import commit, git, note, repository
from support.machine import posix

ORIGIN = "https://example.test/acme/shop.git"


@pytest.fixture
def folder(memory):
    commit(repository(memory.folder), "a.txt", "\n".join(map(str, range(30))))
    memory.note("cap", "cap 128", "decision")
    return memory.folder


def change_on(memory, branch, title):
    git(memory.folder, "switch", "-qc", branch)
    return memory.note("cap", title, "decision", supersedes=["cap"])


def seen_on(memory, branch):
    git(memory.folder, "switch", "-q", branch)
    return memory.titles()


def squash(folder, branch):
    git(folder, "merge", "-q", "--squash", branch)
    git(folder, "commit", "-qm", "Squashed")


@pytest.mark.parametrize("has_commits", [False, True])
def test_a_spike_changes_a_note_on_its_own_branch_alone(memory, folder, has_commits):
    change_on(memory, "spike", "cap 512")
    if has_commits:
        commit(folder, "b.txt", "spike")
    assert seen_on(memory, "main") == ["cap 128"] and "512" not in memory.brief()
    assert seen_on(memory, "spike") == ["cap 512"]
    git(folder, "switch", "-q", "main")
    git(folder, "branch", "-D", "spike")
    commit(folder, "c.txt", "later")
    memory.ask("compact", dry_run=False, why=None)
    assert memory.titles() == ["cap 128"]
    memory.ask("confirm", ids=[memory.read("cap")["revisions"][-1]["id"]])
    assert memory.titles() == ["cap 512!"]


@pytest.mark.parametrize("how", ["merge", "squash", "squash beside another change", "rebase"])
def test_a_merge_of_any_kind_brings_the_change(memory, folder, how):
    change_on(memory, "work", "cap 512")
    commit(folder, "a.txt", (folder / "a.txt").read_text() + "\nmore")
    memory.note("plain", "A plain note", "decision")
    commit(folder, "b.txt", "second")
    git(folder, "switch", "-q", "main")
    if how != "merge":
        beside = how.endswith("change")
        commit(folder, "a.txt" if beside else "c.txt", "top\n" + (folder / "a.txt").read_text())
    if how.startswith("squash"):
        squash(folder, "work")
    else:
        git(folder, *(["merge", "-q", "work"] if how == "merge" else ["cherry-pick", "..work"]))
    git(folder, "branch", "-D", "work")
    assert memory.titles() == ["A plain note", "cap 512"] and "STALE" not in memory.brief()


def test_two_spikes_and_main_each_have_one_value(memory, folder):
    for branch in ("one", "two"):
        change_on(memory, branch, f"cap {branch}")
        commit(folder, branch, branch)
        git(folder, "switch", "-q", "main")
    assert [seen_on(memory, each) for each in ("one", "two")] == [["cap one"], ["cap two"]]
    git(folder, "switch", "-q", "main")
    memory.note("cap", "cap 64", "decision", supersedes=["cap"])
    assert [seen_on(memory, each) for each in ("one", "two", "main")] == [["cap 64"]] * 3


def clone(memory, source, name, origin=ORIGIN):
    memory.folder = memory.root / name
    git(memory.root, "clone", "-q", source, memory.folder)
    if origin:
        git(memory.folder, "remote", "set-url", "origin", origin)
    return memory.folder


@pytest.fixture
def published(memory, folder):
    git(folder, "remote", "add", "origin", "git@example.test:acme/shop")
    memory.brief()
    return folder


@pytest.mark.parametrize("origin", [ORIGIN, None])
def test_a_new_clone_joins_its_project_and_says_so_once(memory, published, origin):
    clone(memory, published, "second", origin)
    started = memory.hook("SessionStart")
    assert "joined" in started["systemMessage"] and "cap 128" in str(started)
    assert "systemMessage" not in memory.hook("SessionStart")


def test_another_repository_at_the_same_address_does_not_join(memory, published):
    memory.folder = repository(memory.root / "other")
    commit(memory.folder, "b.txt", "Another root")
    git(memory.folder, "remote", "add", "origin", ORIGIN)
    assert memory.titles() == []


def test_a_clone_that_gets_another_origin_leaves_with_its_own_notes(memory, published):
    second = clone(memory, published, "second")
    memory.ask("config", name="inject", value="off", for_project=True)
    memory.confirmed("app/name", "It is called Zorblatt", cues=["brand"])
    memory.note("cap", "cap 512", "decision", supersedes=["cap"])
    git(second, "remote", "set-url", "origin", "https://example.test/acme/app.git")
    assert "--adopt" in memory.ask("memory_brief")["news"][0]
    assert memory.titles() == ["It is called Zorblatt!", "cap 512"]
    assert memory.keys("brand") == ["app/name"] and memory.brief() == ""
    memory.folder = published
    assert (memory.titles(), memory.problems()) == (["cap 128"], "")


def test_a_second_app_from_one_template_gets_none_of_the_firsts_notes(memory, published):
    git(published, "remote", "set-url", "origin", "https://example.test/acme/app.git")
    clone(memory, published, "second")
    assert memory.titles() == []


def test_a_squash_in_another_clone_brings_the_change(memory, published):
    second = clone(memory, published, "second")
    memory.folder = published
    change_on(memory, "work", "cap 512")
    commit(published, "b.txt", "work")
    memory.hook("Stop")
    memory.folder = second
    assert memory.titles() == ["cap 128"]
    commit(second, "b.txt", "work")
    assert memory.titles() == ["cap 512"]


def test_equal_notes_merge_when_a_project_is_adopted(memory):
    def set_up():
        memory.put("AGENTS.md", "- Never deploy on a Friday\n- Always round half to even")
        memory.take_in("AGENTS.md")

    set_up()
    first = memory.ask("projects", adopt=None)["current"]
    memory.folder = memory.root / "second"
    set_up()
    memory.ask("confirm", ids=memory.keys("Friday"))
    memory.write(note("own", "Own"))
    assert memory.ask("projects", adopt=first)["renamed"] == []
    assert memory.titles() == ["Always round half to even", "Never deploy on a Friday!", "Own"]


@posix("a folder in use cannot be renamed")
def test_a_folder_outside_git_keeps_its_notes_and_no_later_folder_gets_them(memory):
    memory.note()
    old = memory.folder
    memory.folder = old.rename(memory.root / "renamed")
    assert memory.titles() == ["A title"]
    shutil.rmtree(memory.folder)
    for folder in (old, memory.root / "in the same inode"):
        folder.mkdir()
        memory.folder = folder
        assert memory.titles() == []


def test_an_adoption_loses_no_confirmed_note_and_ends_none_of_the_others(memory):
    memory.note("cap", "cap 512", "decision")
    first = memory.ask("projects", adopt=None)["current"]
    memory.folder = repository(memory.root / "second")
    memory.confirmed("cap", "cap 128", "decision")
    memory.ask("retire", ids=[memory.note("cap", "cap 512", "decision", supersedes=["cap"])["id"]])
    assert memory.ask("projects", adopt=first)["renamed"] == ["cap-2"]
    assert memory.titles() == ["cap 128!", "cap 512"]


def test_a_rebase_alone_merges_nothing(memory, folder):
    change_on(memory, "spike", "cap 512")
    git(folder, "switch", "-q", "main")
    commit(folder, "b.txt", "later")
    git(folder, "rebase", "-q", "main", "spike")
    assert [seen_on(memory, each) for each in ("spike", "main")] == [["cap 512"], ["cap 128"]]


def test_a_later_branch_of_the_same_name_merges_nothing_of_an_abandoned_one(memory, folder):
    change_on(memory, "fix", "cap 512")
    commit(folder, "b.txt", "abandoned")
    git(folder, "switch", "-q", "main")
    git(folder, "branch", "-D", "fix")
    commit(folder, "c.txt", "later")
    git(folder, "switch", "-qc", "fix")
    commit(folder, "d.txt", "another fix")
    assert memory.titles() == ["cap 128"]
    git(folder, "switch", "-q", "main")
    git(folder, "merge", "-q", "fix")
    assert memory.titles() == ["cap 128"]


def test_a_withdrawal_on_a_branch_stays_there_whatever_is_masked(memory, folder):
    memory.note("cap", "cap 256", "decision", supersedes=["cap"])
    memory.ask("redact", literal="zorblatt")
    git(folder, "switch", "-qc", "zorblatt-deal")
    memory.ask("memory_note", withdraw=["cap"])
    assert (memory.titles(), seen_on(memory, "main")) == (["cap 128"], ["cap 256"])


def test_a_renamed_repository_stays_one_project_and_no_outdated_note_leaves(memory, published):
    second = clone(memory, published, "second")
    memory.note("cap", "cap 512", "decision", supersedes=["cap"])
    for each in (published, second):
        git(each, "remote", "set-url", "origin", "https://example.test/acme/renamed.git")
    memory.folder = published
    assert memory.titles() == ["cap 512"]
    git(published, "remote", "set-url", "origin", "https://example.test/acme/other.git")
    assert memory.titles() == []
