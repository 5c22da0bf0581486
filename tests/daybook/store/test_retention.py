"""`compact`, against a naive model of what it keeps."""

import json
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from daybook.errors import DaybookError
from support.agents.daybook import Memory, event
from support.machine import wait_until

ACTIONS = ["chat", "chat", "check", "note", "note", "replace", "confirm", "waive", "stop", "commit"]
STEPS = st.tuples(st.sampled_from([*ACTIONS, "forget", "compact"]), st.integers(0, 99))


def dump(memory):
    with closing(sqlite3.connect(memory.places.database)) as database:
        entries = database.execute("SELECT seq, id, type, kind, content FROM entries").fetchall()
        return {row[0]: row[1:] for row in entries}, database.execute(
            "SELECT * FROM links"
        ).fetchall()


def naively_kept(memory):
    entries, links = dump(memory)
    notes = {each["id"]: each for each in memory.ask("page", after=0, types=["note"])["entries"]}
    excused = {t for s, _, t in links if entries[s][1] == "note" or entries[s][2] == "waiver"}
    kept = {
        seq
        for seq, (id_, _type, kind, content) in entries.items()
        if kind in ("project", "removal", "commit", "retirement")
        or (
            id_ in notes
            and (notes[id_]["state"] != "superseded" or notes[id_]["trust"] == "confirmed")
        )
        or ("obligation" in json.loads(content) and seq not in excused)
    }
    while more := {t for s, _, t in links if s in kept and t in entries} - kept:
        kept |= more
    kept |= {s for s, _, t in links if t in kept and entries[s][1] == "act"}
    return {seq: entries[seq] for seq in kept}


def act(memory, action, number, at):
    def one_of(type_):
        ids = [entry[0] for entry in dump(memory)[0].values() if entry[1] == type_]
        return [ids[number % len(ids)]] if ids else []

    if action in ("chat", "check"):
        memory.shell("ok", "echo" if action == "chat" else f"pytest -k {number % 3}")
    elif action in ("note", "replace"):
        replaced = one_of("note") * (action == "replace")
        memory.note(f"t{number % 2}/n{at}", cites=one_of("observation"), supersedes=replaced)
    elif action == "confirm":
        memory.ask("confirm", ids=one_of("note"))
    elif action == "waive":
        memory.ask(
            "memory_checkpoint", waive=[{"id": i, "reason": "a"} for i in one_of("observation")]
        )
    elif action == "stop":
        for _ in range(3):
            memory.hook("Stop")
    elif action == "commit":
        memory.service.answer(
            "git-hook", f"commit\0\0sha{at} tree\nwords".encode(), str(memory.folder), {}
        )
    elif action == "forget":
        memory.forget(*one_of("note"))


@settings(max_examples=30)
@given(st.lists(STEPS, min_size=5, max_size=25))
def test_compact_keeps_what_the_model_keeps_and_can_say_why(steps):
    with tempfile.TemporaryDirectory() as root:
        memory = Memory(Path(root))
        memory.variables["DAYBOOK_MODE"] = "enforce"
        memory.hook("SessionStart")
        for at, (action, number) in enumerate([*steps, ("compact", 0)]):
            with suppress(DaybookError):  # such as a successor to a superseded note
                act(memory, action, number, at)
            if action == "compact":
                before, expected = dump(memory)[0], naively_kept(memory)
                owed = memory.ask("memory_checkpoint")
                for seq, entry in before.items():
                    if entry[2] != "removal":
                        why = memory.ask("compact", dry_run=True, why=entry[0])
                        assert why["is_kept"] == (seq in expected), why
                assert memory.ask("compact", dry_run=True, why=None)["kept"] == len(expected)
                assert dump(memory)[0] == before
                memory.ask("compact", dry_run=False, why=None)
                assert {s: e for s, e in dump(memory)[0].items() if s in before} == expected
                assert memory.ask("memory_checkpoint") == owed
                assert memory.problems() == ""
        memory.service.close()


@pytest.mark.slow
def test_the_broker_compacts_by_itself_past_its_budget(daybook):
    daybook.json("config", "budget_mib", "1")
    call = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": "é " * 8000}
    for _ in range(50):
        daybook.hook(event("PostToolUse", daybook.folder, **call))
    newest = daybook.json("log", "--limit", "5")["entries"]
    database = daybook.app / "store/data/daybook.db"
    wait_until(lambda: sum(path.stat().st_size for path in database.parent.iterdir()) < 1_000_000)
    assert daybook.json("log", "--limit", "5")["entries"] == newest
    assert daybook.json("verify")["problems"] == []


def test_past_its_budget_the_oldest_go_first_and_a_running_conversations_last(memory):
    memory.ask("config", name="budget_mib", value="1")
    for session, count in (("running", 5), ("over", 100)):
        for number in range(count):
            memory.shell("word " * 3000, f"{session} {number}", session=session)
    memory.hook("SessionEnd", session="over")
    memory.service.keep_within_budget()
    left = [each["command"] for each in memory.observations()]
    assert left[:5] == [f"running {number}" for number in range(5)] and 15 < len(left) < 60
    assert left[5:] == [f"over {number}" for number in range(105 - len(left), 100)]
