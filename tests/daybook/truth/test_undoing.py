"""Waiting changes, `revert`, the agent's `withdraw`, and whole topics."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.agents.daybook import Memory, fails, note


def revise(memory, title, key="cap", **fields):
    return memory.note(key, title, "decision", supersedes=[key], **fields)


@pytest.fixture
def waiting(memory):
    memory.confirmed("region", "Deploy to us-east-1", "decision", paths=["deploy.sh"])
    memory.hook("SessionStart", session="running")
    return revise(memory, "Deploy to Frankfurt", "region", body="Data residency")["id"]


def test_a_waiting_change_is_shown_wherever_its_note_is(memory, waiting):
    shown = [
        memory.brief(),
        memory.context("SessionStart", session="running", source="resume"),
        memory.context("UserPromptSubmit", prompt="deploy to us-east-1", session="a"),
        memory.context("UserPromptSubmit", prompt="is Frankfurt about residency?", session="b"),
        memory.edit("deploy.sh", session="c"),
        str(memory.search("us-east-1")),
        str(memory.read("region")),
        str(memory.read("/")),
        str(memory.ask("memory_brief")),
    ]
    assert [text for text in shown if not ("us-east-1" in text and "Frankfurt" in text)] == []


def test_a_change_by_a_teammates_file_is_shown_too(memory):
    memory.put(".daybook/notes/region.decision.md", "# Deploy to us-east-1")
    memory.ask("confirm", ids=["region"])
    memory.put(".daybook/notes/region.decision.md", "# Deploy to Frankfurt")
    assert "waits for the user" in (brief := memory.brief()) and "Frankfurt" in brief


@pytest.mark.parametrize(("verb", "holds"), [("confirm", "Frankfurt"), ("retire", "us-east-1")])
def test_the_user_is_told_once_and_answers_with_a_prompt(memory, waiting, verb, holds):
    assert f"daybook {verb} {waiting}" in memory.hook("Stop")["systemMessage"]
    assert memory.hook("Stop") is None
    memory.hook("UserPromptSubmit", prompt=f"daybook {verb} {waiting}", agent_id="child")
    memory.hook("UserPromptSubmit", prompt=f"what does daybook {verb} {waiting} do?")
    assert memory.titles() == ["Deploy to Frankfurt?", "Deploy to us-east-1!"]
    assert (
        waiting
        in memory.hook("UserPromptSubmit", prompt=f"daybook {verb} {waiting}\n")["systemMessage"]
    )
    assert memory.titles() == [f"Deploy to {holds}!"]


def test_a_prompt_confirms_nothing_but_a_waiting_change(memory):
    memory.hook("UserPromptSubmit", prompt=f"daybook confirm {memory.note()['id']}")
    assert memory.titles() == ["A title"]


def test_forgetting_one_revision_makes_the_one_before_current(memory):
    memory.note("cap", "cap 128", "decision")
    second = revise(memory, "cap 512")["id"]
    assert memory.forget(second)["forgotten"] == [second]
    assert memory.titles() == ["cap 128"]


def test_revert_goes_back_step_by_step_with_the_trust_that_each_had(memory):
    memory.confirmed("cap", "cap 128", "decision", cues=["ceiling"])
    for title in ("cap 256", "cap 512"):
        memory.ask("confirm", ids=[revise(memory, title, cues=["other"])["id"]])
    for title in ("cap 256!", "cap 128!"):
        memory.ask("revert", key="cap")
        assert memory.titles() == [title]
    assert memory.keys("ceiling") == ["cap"] and len(memory.read("cap")["revisions"]) == 5
    with fails("not_found", "no earlier revision"):
        memory.ask("revert", key="cap")


def test_revert_brings_back_a_note_of_another_key_and_never_a_rejected_one(memory):
    memory.confirmed("mysql", "MySQL", "decision")
    memory.ask("retire", ids=[revise(memory, "Oracle", "mysql")["id"]])
    memory.confirmed("sqlite", "SQLite", "decision", supersedes=["mysql"])
    memory.ask("revert", key="sqlite")
    assert memory.titles() == ["MySQL!"]


def test_an_agent_withdraws_its_own_unreviewed_notes_and_no_others(memory, waiting):
    memory.ask("memory_note", by="command line", notes=[note("cap", "cap 128", "decision")])
    revise(memory, "cap 512")
    memory.note("guess", "A guess")
    memory.ask("memory_note", withdraw=["cap", "guess", "region"])
    assert memory.titles() == ["Deploy to us-east-1!", "cap 128"]
    for key in ("cap", "region"):
        with fails("conflict", "no unreviewed note"):
            memory.ask("memory_note", withdraw=[key])


def test_a_topic_is_confirmed_and_retired_whole(memory):
    memory.write(note("db/a", "A"), note("db/deep/b", "B"), note("dbx", "C"))
    memory.ask("confirm", ids=["db/"])
    assert memory.titles() == ["A!", "B!", "C"]
    memory.ask("retire", ids=["db/deep/"])
    assert memory.titles() == ["A!", "C"]
    with fails("not_found"):
        memory.ask("retire", ids=["none/"])


def test_a_note_that_the_user_types_is_confirmed_but_not_an_agents(daybook, monkeypatch):
    def trust(key, *flags):
        return daybook.at_terminal("note", "--key", key, "--title", "T", *flags)["receipts"][0][
            "trust"
        ]

    assert (trust("a"), trust("b", "--no-confirm")) == ("confirmed", "candidate")
    assert daybook.json("note", "--key", "c", "--title", "T")["receipts"][0]["trust"] == "candidate"
    assert daybook.json("revert", "a", code=6)["error"]["code"] == "terminal_required"
    monkeypatch.setenv("CODEX_THREAD_ID", "1")
    assert trust("d") == "candidate"


@settings(max_examples=25)
@given(st.lists(st.sampled_from(["write", "revert", "forget last", "forget first"]), max_size=10))
def test_after_any_changes_the_right_revision_is_current_and_alone(steps):
    with tempfile.TemporaryDirectory() as folder:
        memory = Memory(Path(folder))
        held = [(memory.note("cap", "first", "decision")["id"], "first")]
        has_reverted = False
        for number, step in enumerate(steps):
            if step == "write":
                held.append((revise(memory, f"text {number}")["id"], f"text {number}"))
            elif len(held) > 1 and step == "revert":
                memory.ask("revert", key="cap")
                held.pop()
                has_reverted = True
            elif len(held) > 1 and not has_reverted:
                memory.forget(held.pop(-1 if step == "forget last" else 0)[0])
            assert memory.titles() == [held[-1][1]]
        assert memory.problems() == ""
        memory.service.close()
