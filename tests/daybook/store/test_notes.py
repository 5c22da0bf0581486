"""Identity, successors, trust and projects."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daybook.errors import DaybookError
from support.agents.daybook import Memory, fails, git, note, repository


def test_a_retry_converges_on_the_same_note(memory):
    first = memory.note("Build/Zlib Link", body="a\nb")
    again = memory.note(" build//zlib_link ", body="a\r\nb\r\n")
    assert (first["status"], again["status"]) == ("created", "unchanged")
    assert (again["id"], again["key"]) == (first["id"], "build/zlib-link")
    assert memory.read(first["id"])["about"] == ["build"]
    with fails("conflict", "a note of the kind fact"):
        memory.note("build/zlib-link", kind="goal")


def test_other_content_is_a_conflict_until_it_names_the_current_note(memory):
    first = memory.note(body="old")
    with fails("conflict", "notes[1].key") as caught:
        memory.write(note("other"), note(body="new"))
    assert caught.value.details["current"]["body"] == "old"
    assert memory.keys("title") == ["build/zlib"]
    second = memory.note(body="new", supersedes=first["id"])
    assert memory.note(body="new", supersedes=first["id"])["id"] == second["id"]
    assert (second["note"], second["revision"]) == (first["note"], 2)
    assert memory.search("old") == []
    assert memory.search("old", history=True)[0]["state"] == "superseded"
    assert memory.read(first["note"])["body"] == "new"
    with fails("conflict", "already superseded") as caught:
        memory.note("another", supersedes=first["id"])
    assert caught.value.details["current"]["id"] == second["id"]


def test_a_receipt_names_similar_notes(memory):
    first = memory.note("a", "Link zlib statically")
    memory.note("b", "Paint the shed")
    assert [each["id"] for each in memory.note("c", "zlib is linked last")["similar"]] == [
        first["id"]
    ]


def test_a_successor_to_a_confirmed_note_waits_for_the_user(memory):
    first = memory.note(kind="decision", body="old")
    assert first["trust"] == "candidate"
    memory.ask("confirm", ids=[first["id"]])
    proposal = memory.note(kind="decision", body="new", supersedes=first["id"])
    later = memory.note("elsewhere", kind="decision", supersedes=proposal["id"])
    assert (proposal["status"], later["status"]) == ("proposed", "proposed")
    assert [each["id"] for each in memory.ask("memory_brief")["notes"]] == [first["id"]]
    with fails("conflict", "superseded"):
        memory.ask("confirm", ids=[proposal["id"]])
    memory.ask("confirm", ids=[later["id"]])
    assert [each["id"] for each in memory.ask("memory_brief")["notes"]] == [later["id"]]


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"kind": "rumour"}, "kind"),
        ({"title": " \n"}, "title"),
        ({"title": None}, "title"),
        ({"key": "/-/"}, "key"),
        ({"body": 7}, "body"),
        ({"body": "x" * 200_001}, "body"),
        ({"trust": "confirmed"}, "trust"),
        ({"about": [f"t{n}" for n in range(16)]}, "about"),
        ({"cites": ["o_0000000000000000"]}, "cites"),
        ({"supersedes": ["n_0000000000000000.1"]}, "supersedes"),
    ],
)
def test_an_invalid_note_fails_its_batch_by_field(wrong, field, memory):
    with pytest.raises(DaybookError) as caught:
        memory.write(note("good"), note() | wrong)
    assert f"notes[1].{field}" in caught.value.message
    assert memory.ask("verify", accept=False)["entries"] == 0


def test_reading_gives_the_evidence_and_flags_changed_files(memory):
    for name in "abc":
        (memory.folder / name).write_text(name)
    memory.shell("3 passed", "pytest")
    paths = ["a", str(memory.folder / "b"), "c"]
    id_ = memory.note(paths=paths, cites=memory.observations()[0]["id"], body="é" * 20_000)["id"]
    (memory.folder / "b").write_text("other")
    (memory.folder / "c").unlink()
    found = memory.ask("memory_read", ids=[id_, "n_1"])
    assert found["entries"][0]["body"] == "é" * 20_000
    assert found["entries"][0]["changed_files"] == [
        {"path": "b", "change": "modified"},
        {"path": "c", "change": "missing"},
    ]
    assert (found["evidence"][0]["output"], found["missing"]) == ("3 passed", ["n_1"])


def test_worktrees_and_moves_share_a_project_and_namesakes_do_not(memory, tmp_path):
    memory.folder = tmp_path / "one/app"
    memory.folder.mkdir(parents=True)
    memory.note("before-git")
    git(repository(memory.folder), "commit", "--allow-empty", "-m", "first")
    id_ = memory.note("in-git")["id"]
    assert memory.read(id_)["source"]["git"]["head"] == git(memory.folder, "rev-parse", "HEAD")
    git(memory.folder, "worktree", "add", tmp_path / "tree")
    memory.folder = tmp_path / "tree/deep"
    memory.folder.mkdir()
    assert sorted(memory.keys("title")) == ["before-git", "in-git"]
    memory.folder = Path(shutil.move(tmp_path / "one/app", tmp_path / "moved"))
    assert len(memory.keys("title")) == 2
    for namesake in (tmp_path / "one/app", tmp_path / "two/app"):
        memory.folder = repository(namesake)
        assert memory.keys("title") == []
        assert memory.ask("memory_read", ids=[id_])["missing"] == [id_]
        assert not (namesake / ".git/daybook-project").exists()
    memory.ask("projects", adopt=memory.ask("projects", adopt=None)["projects"][0]["id"])
    assert len(memory.keys("title")) == 2


def test_adopting_a_project_brings_the_clones_own_notes_along(memory, tmp_path):
    memory.write(note("db/same", body="first clone"), note("db/first"))
    first, wanted = memory.folder, memory.ask("projects", adopt=None)["current"]
    memory.folder = repository(tmp_path / "clone")
    memory.hook("SessionStart")
    memory.shell("3 passed")
    old = memory.note("db/own", cites=memory.observations()[0]["id"])["id"]
    memory.ask("confirm", ids=[memory.note("db/own", body="quokka", supersedes=old)["id"]])
    memory.write(note("db/same", body="second clone"), note("db/same-2"))
    copy = shutil.copytree(memory.folder, tmp_path / "copy")
    result = memory.ask("projects", adopt=wanted)
    assert (result["merged"], result["renamed"], len(result["projects"])) == (3, ["db/same-3"], 1)
    memory.ask("memory_note", notes=[note("late")], _conversation={"session": "s"})
    for folder in (memory.folder, first, copy):
        memory.folder = folder
        assert len(memory.keys("title")) == 6
    own = memory.read("db/own")
    assert (own["trust"], own["about"], len(own["revisions"])) == ("confirmed", ["db"], 2)
    assert memory.ask("memory_read", ids=own["supersedes"])["evidence"][0]["output"] == "3 passed"
    assert memory.read("db/same")["body"] == "first clone"
    memory.forget("db/own")
    assert b"quokka" not in memory.bytes_on_disk()
    assert memory.problems() == ""


def test_a_user_note_is_everywhere_but_its_evidence_stays(memory):
    memory.variables["DAYBOOK_PROJECT"] = "one"
    memory.shell("private output")
    id_ = memory.note("tabs", scope="user", cites=memory.observations()[0]["id"])["id"]
    memory.note("local")
    memory.variables["DAYBOOK_PROJECT"] = "two"
    assert memory.keys("title") == ["tabs"]
    assert "private" not in str(memory.ask("memory_read", ids=[id_]))
    with fails("invalid", "another scope"):
        memory.note("mine", supersedes=id_)


def test_forgetting_leaves_no_trace_and_a_sound_chain(memory):
    memory.note("kept")
    memory.shell("quokkaevidence")
    cites = memory.observations()[0]["id"]
    first = memory.note("quokkatopic/a", "quokkatitle", symptom="quokkasymptom failed", cites=cites)
    memory.ask("confirm", ids=[first["id"]])
    memory.note("quokkatopic/a", "quokkasecond", supersedes=first["id"])
    memory.note("citing", cites=first["id"])
    assert b"quokka" in memory.bytes_on_disk()
    assert len(memory.forget(first["note"], with_evidence=True)["forgotten"]) == 3
    assert b"quokka" not in memory.bytes_on_disk()
    assert memory.problems() == ""
    assert sorted(memory.keys("title")) == ["citing", "kept"]


def test_forgetting_the_middle_of_three_leaves_the_first_superseded(memory):
    first = memory.note("a", body="quokka")["id"]
    middle = memory.note("b", supersedes=first)["id"]
    memory.note("c", supersedes=middle)
    memory.forget(middle)
    memory.ask("compact", dry_run=False, why=None)
    assert (memory.keys("title"), memory.read(first)["state"]) == (["c"], "superseded")
    with fails("conflict", "already superseded") as caught:
        memory.note("d", supersedes=first)
    assert caught.value.hint == "Leave that id out."
    assert memory.note("a", body="anew")["state"] == "current"
    memory.forget("a")
    assert memory.ask("log", limit=9, kinds=["retirement"])["entries"] == []
    assert memory.problems() == ""


def test_forgetting_a_correction_that_stands_takes_it_back(memory):
    memory.forget(memory.note("b", supersedes=memory.note("a")["id"])["id"])
    assert memory.keys("title") == ["a"]


def test_a_waiting_proposal_is_named_as_one(memory):
    first = memory.note()["id"]
    memory.ask("confirm", ids=[first])
    memory.note(body="withdrawn", supersedes=first)
    proposal = memory.note(body="new", supersedes=first)["id"]
    waiting = memory.read(first)
    assert (waiting["state"], waiting["proposal"]) == ("current", [proposal])
    assert "superseded_by" not in waiting
    memory.ask("confirm", ids=[proposal])
    assert "proposal" not in memory.read(first)
    assert proposal in memory.read(first)["superseded_by"]


STEPS = st.tuples(st.sampled_from("wwwcf"), st.sampled_from("ab"), st.integers(0, 9))


@settings(max_examples=40)
@given(st.lists(STEPS, max_size=14))
def test_no_writes_displace_a_confirmed_note_or_fork_a_key(steps):
    with tempfile.TemporaryDirectory() as root:
        memory, before = Memory(Path(root)), []
        for action, key, number in steps:
            named = [each["id"] for each in before][number % (len(before) + 1) :][:1]
            try:
                if action == "w":
                    memory.note(key, body=str(number), supersedes=named)
                elif named:
                    memory.ask("confirm", ids=named) if action == "c" else memory.forget(*named)
            except DaybookError as error:
                assert error.code == "conflict"
            notes = memory.ask("page", after=0, types=["note"])["entries"]
            current = [each for each in notes if each["state"] == "current"]
            assert len({each["key"] for each in current}) == len(current)
            held = [n["id"] for n in before if (n["trust"], n["state"]) == ("confirmed", "current")]
            assert action != "w" or set(held) <= {each["id"] for each in current}
            before = notes
        assert memory.problems() == ""
        memory.service.close()


def test_a_key_names_its_note_and_an_old_revision_does_not_erase_it(memory):
    first = memory.note("Money/Type")["id"]
    second = memory.note("money/type", "Better", supersedes=["money/type"])["id"]
    assert memory.read("money/type")["id"] == second
    assert memory.forget(first)["forgotten"] == [first]
    assert memory.titles() == ["Better"]


def test_a_receipt_tells_of_every_change_that_the_redactor_makes(memory):
    assert memory.note("a", body="password: hunter2")["masked"]
    assert memory.note("b", body="see /home/jo/.ssh/config")["masked"]
    assert memory.note("c", paths=["/home/jo/.ssh/config"])["masked"]
    assert not memory.note("d", body="password: never", paths=[str(memory.folder / "a")])["masked"]


def test_a_route_is_no_home_so_another_route_is_other_content(memory):
    route = {"body": "GET /home/dashboard returns 500", "paths": ["app/(tabs)/home/index.tsx"]}
    assert memory.read(memory.note(**route)["id"]).items() >= route.items()
    with fails("conflict"):
        memory.note(**route | {"body": "GET /home/settings returns 500"})


def test_a_folder_outside_git_keeps_its_notes_when_the_users_folder_is_renamed(
    memory, user, monkeypatch
):
    memory.folder = user.folder / "plans"
    memory.folder.mkdir()
    memory.note()
    renamed = user.folder.rename(user.folder.with_name("renamed"))
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(renamed))
    memory.folder = renamed / "plans"
    assert memory.keys("title") == ["build/zlib"]


def test_arguments_that_came_as_json_text_are_understood(memory):
    written = note(kind="decision", paths='["a", "b"]')
    memory.ask("memory_note", notes=json.dumps([written, note("other", paths="[1]")]))
    assert (memory.read("build/zlib")["paths"], memory.read("other")["paths"]) == (
        ["a", "b"],
        ["[1]"],
    )
    assert memory.keys("title", kinds='["decision"]', history="true") == ["build/zlib"]
    assert len(memory.keys("title", limit="1")) == len(memory.keys("title", limit=1.0)) == 1
    for wrong in (1.5, "many", "true", "NaN"):
        with fails("invalid", "limit must be of type integer"):
            memory.search("title", limit=wrong)
