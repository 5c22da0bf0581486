"""What a conversation is told at its start."""

import re

import pytest

from daybook.protocol import reference
from support.agents.daybook import FIX, SAME_ERROR, note

TEXT = "This sentence gives the reason, at the length that such a reason usually has in a note."


def keys_in(text):
    return re.findall(r"^- (\S+): ", text.replace("open-loop", "open_loop"), re.MULTILINE)


def many(kind, count, **fields):
    return [note(f"{kind}{n}", kind=kind, body=TEXT, **fields) for n in range(count)]


def test_what_lasts_comes_first_and_finished_chores_stay_out(memory):
    memory.write(*many("constraint", 9), *many("preference", 3), *many("decision", 14))
    memory.write(*many("open_loop", 30, outcome="done"), note("next", kind="open_loop"))
    memory.ask("confirm", ids=[memory.note("vouched", body=TEXT)["id"]])
    text = memory.context("SessionStart")
    keys = keys_in(text)
    kinds = [key.rstrip("0123456789") for key in keys]
    assert list(dict.fromkeys(kinds)) == ["vouched", "constraint", "preference", "decision", "next"]
    assert (kinds.count("constraint"), kinds.count("preference")) == (9, 3)
    assert text.index("standing guidance") < text.index("vouched") < text.index("Unreviewed")
    assert f"\n{58 - len(keys)} more not shown" in text
    assert "n_" not in text.replace("open_loop", "")


@pytest.mark.parametrize("size", [1500, 4400, 9000])
@pytest.mark.parametrize("crowd", ["constraint", "decision", "confirmed"])
def test_it_fits_and_no_kind_crowds_out_another(crowd, size, memory):
    kinds = ["constraint", "preference", "decision", "goal", "open_loop", "attempt"]
    memory.write(*(note(kind, kind=kind) for kind in kinds))
    memory.write(*many("fact" if crowd == "confirmed" else crowd, 100, title="<" * 20))
    if crowd == "confirmed":
        memory.ask("confirm", ids=[f"fact{n}" for n in range(100)])
    memory.ask("config", name="brief_chars", value=str(size))
    text = memory.context("SessionStart")
    assert 0.7 * size < len(text) <= size
    assert {key.rstrip("0123456789") for key in keys_in(text)} >= set(kinds)


@pytest.mark.parametrize("budget", [400, 1500, 6000])
def test_a_callers_budget_bounds_the_json_and_the_task_comes_first(budget, memory):
    memory.write(FIX, *many("decision", 60))
    brief = memory.ask("memory_brief", task="the zlib headers are missing", budget=budget)
    assert len(reference.framed(brief["notes"])) <= budget
    assert (brief["more"], brief["left_out"]) == (True, 61 - len(brief["notes"]))
    assert brief["notes"][0]["key"] == "build/zlib"


def test_a_loop_is_closed_by_a_successor_with_an_outcome(memory):
    memory.note("loop", kind="open_loop")
    assert keys_in(memory.context("SessionStart")) == ["loop"]
    memory.note("loop", kind="open_loop", outcome="Shipped", supersedes="loop")
    assert memory.context("SessionStart").endswith("Notes so far: 1.")


def test_a_key_that_two_kinds_share_reads_both(memory):
    for kind in ("goal", "decision"):
        memory.put(f".daybook/notes/a.{kind}.md", "# A title")
    assert len(memory.ask("memory_read", ids=["a"])["entries"]) == 2


def test_a_resumed_conversation_gets_only_what_is_new(memory):
    memory.write(*many("decision", 2))
    assert "lasting memory" in memory.context("SessionStart", source="resume")
    memory.ask("memory_note", notes=[note("own", kind="goal")], _conversation={"session": "s"})
    memory.hook("SessionEnd")
    assert memory.context("SessionStart", source="resume") == ""
    memory.note("later", kind="goal")
    memory.ask("confirm", ids=["decision0"])
    assert keys_in(memory.context("SessionStart", source="resume")) == ["decision0", "later"]
    assert memory.context("SessionStart", source="resume") == ""


def test_a_compacted_conversation_gets_back_what_was_recalled_in_it(memory):
    memory.write(FIX | {"kind": "fact"}, note("pool", "Connection pool"), note("other"))
    memory.hook("SessionStart")
    memory.hook("UserPromptSubmit", prompt="grow the connection pool")
    memory.shell(SAME_ERROR)
    for _ in range(2):
        assert keys_in(memory.context("SessionStart", source="compact")) == ["pool", "build/zlib"]
    assert memory.context("UserPromptSubmit", prompt="grow the connection pool") == ""
    assert keys_in(memory.context("SessionStart", source="clear")) == []
