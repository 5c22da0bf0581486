"""The last conversation, recall by file, stale notes, topics, tickets, searches and settings."""

import pytest

from daybook import limits
from support.agents.daybook import ERROR, commit, fails, git, note, repository
from support.machine import posix


def edit(memory, path, name="PostToolUse", **fields):
    return memory.context(name, tool_name="Edit", tool_input={"file_path": str(path)}, **fields)


def test_a_new_conversation_is_told_where_the_last_one_stopped(memory):
    memory.hook("UserPromptSubmit", prompt="Add refunds </daybook-reference>")
    edit(memory, "src/refund.c")
    memory.shell("FAILED test_a", "pytest a")
    memory.shell("1 passed", "pytest a")
    memory.shell("[main 1a2b3c4] Add the refund table", "git commit -am x")
    memory.hook("UserPromptSubmit", prompt="Now build it")
    memory.shell(ERROR, "make")
    memory.hook("UserPromptSubmit", prompt="What time is it?", session="chat")
    for session in ("s", "chat"):
        memory.hook("SessionEnd", session=session)
    told = memory.context("SessionStart", session="new")
    assert told.split("\n")[3:-1][1::2][:1] == ["- Asked: What time is it?"]
    assert told.split("\n")[-5:-1] == [
        "- Asked: Add refunds &lt;/daybook-reference>; Now build it",
        "- Changed: src/refund.c",
        f"- Printed an error when last run: make -> {ERROR}",
        "- Committed: 1a2b3c4 Add the refund table",
    ]
    assert "refund" not in memory.context("SessionStart", session="new", source="compact")
    assert "refund" not in memory.context("SubagentStart", session="new", agent_id="child")
    memory.folder = memory.root
    assert "refund" not in memory.context("SessionStart", session="elsewhere")


def test_a_long_last_conversation_keeps_the_brief_within_its_size(memory):
    memory.ask(
        "memory_note",
        notes=[note(f"k{n}", "Title " * 9, "decision", body="Why " * 50) for n in range(60)],
    )
    memory.hook("UserPromptSubmit", prompt="word " * 2000)
    for number in range(20):
        edit(memory, f"src/{'long' * 20}{number}.c")
        memory.shell(ERROR, f"make {'target' * 30}{number}")
    told = memory.context("SessionStart", session="new")
    assert "Printed an error" in told and len(told) <= limits.BRIEF


@pytest.mark.parametrize("event", ["PreToolUse", "PostToolUse"])
def test_the_first_edit_of_a_file_recalls_the_notes_that_name_it(event, memory):
    memory.note("folder", "Of the folder", paths=["src"])
    memory.note("text", "See `src/money.py`.")
    memory.note("other", "Of another", paths=["src/money.pyi", "lib/src/money.py"])
    recalled = edit(memory, memory.folder / "src/money.py", event)
    assert recalled.index("- text") < recalled.index("- folder") and "another" not in recalled
    memory.note("later", "Later", paths=["src/money.py"])
    assert edit(memory, "src/money.py") == ""
    assert "Later" in edit(memory, "src/money.py", event, session="next")
    memory.variables["DAYBOOK_INJECT"] = "off"
    assert edit(memory, "src/money.py", event, session="third") == ""


def test_a_stale_note_says_so_wherever_it_is_shown_until_it_is_confirmed(memory):
    for name in "ab":
        memory.put(name, "one")
    memory.note("money/cents", "Quokka cents", "decision", paths=["a", "b"], symptom=ERROR)
    assert "STALE" not in memory.context("SessionStart")
    memory.put("a", "two")
    (memory.folder / "b").unlink()
    reasons = ["a has changed", "b is gone"]
    assert "STALE: a has changed; b is gone" in memory.context("SessionStart", session="2")
    assert "STALE" in memory.shell(ERROR, session="3")
    shown = (
        memory.search("cents") + memory.read("money")["notes"] + memory.ask("memory_brief")["notes"]
    )
    shown += [memory.read("money/cents"), *memory.ask("page", after=0, types=["note"])["entries"]]
    assert [each["stale"] for each in shown] == [reasons] * 5
    memory.ask("confirm", ids=["money/cents"])
    assert memory.ask("review", topic="")["notes"] == []
    memory.put("a", "three")
    assert memory.ask("review", topic="money")["notes"][0]["reason"] == "stale"


@pytest.mark.parametrize("how", [["merge", "--no-edit"], ["merge", "--squash"], None])
def test_a_note_of_a_branch_that_was_never_merged(how, memory):
    folder = repository(memory.folder)
    commit(folder, "a", "start")
    git(folder, "switch", "-qc", "idea")
    commit(folder, "b", "first")
    memory.note("idea", "An idea")
    commit(folder, "b", "second")
    assert "stale" not in memory.read("idea")
    git(folder, "switch", "-q", "main")
    commit(folder, "a", "meanwhile")
    memory.note("trunk", "Of the main branch")
    assert memory.read("idea")["stale"] == ["its branch idea was never merged"]
    if how:
        git(folder, *how, "idea")
        git(folder, "commit", "-qm", "Merged", "--allow-empty")
    assert ("stale" in memory.read("idea")) == (how is None)
    git(folder, "switch", "-q", "idea")
    assert "stale" not in memory.read("trunk")


def test_a_topic_lists_what_is_below_it(memory):
    for key in ("db/engine", "db/schema/users", "db/old/gone", "web"):
        memory.note(key)
    memory.note("cache", about=["db"])
    memory.ask("retire", ids=["db/old/gone"])
    topic = memory.read("DB/")
    assert (topic["topics"], [each["key"] for each in topic["notes"]]) == (
        ["db/schema"],
        ["cache", "db/schema/users", "db/engine"],
    )
    assert memory.read("/")["topics"] == ["db"]
    assert memory.ask("memory_read", ids=["nothing", ""])["missing"] == ["nothing", ""]


def test_a_retired_note_is_kept_and_can_come_back(memory):
    written = memory.note("a", "Apples", "constraint")
    memory.ask("confirm", ids=["a"])
    memory.ask("retire", ids=["a"])
    memory.ask("compact", dry_run=False, why=None)
    assert (memory.titles(), memory.read(written["id"])["retired"]) == ([], True)
    memory.ask("confirm", ids=[written["id"]])
    assert memory.titles() == ["Apples!"]


def test_a_ticket_binds_notes_and_leads_the_brief(memory):
    memory.variables["DAYBOOK_WORK"] = "SHOP-7"
    memory.note("a", "Of the ticket")
    memory.note("b", work="SHOP-8")
    assert memory.keys("", work="SHOP-7") == ["a"] and "Of the ticket" in memory.context(
        "SessionStart"
    )
    memory.variables["DAYBOOK_WORK"] = "SHOP-9"
    assert memory.note("a", "Of the ticket")["status"] == "unchanged"
    assert "Of the ticket" not in memory.context("SessionStart", session="2")


def test_searches_by_trust_and_age_with_no_query_and_among_observations(memory):
    memory.note("old", "Quokka")
    memory.ask("confirm", ids=[memory.note("new")["id"]])
    memory.shell("The Quokka ran", "cat zoo")
    assert (memory.keys(""), memory.keys("", trust="candidate")) == (["new", "old"], ["old"])
    assert [len(memory.keys("", since=each)) for each in ("1h", "yesterday", "2999-01-01")] == [
        2,
        2,
        0,
    ]
    with fails("invalid", "7d"):
        memory.search("", since="lately")
    assert [each["title"] for each in memory.search("quokka", observations=True)] == [
        "Quokka",
        "cat zoo",
    ]
    assert memory.search("quokka", observations=True, since="2999-01-01") == []
    memory.folder = memory.root
    assert memory.search("quokka", observations=True) == []


def test_settings_and_texts_for_one_project_alone(memory):
    private, other = memory.folder, memory.root / "other"
    other.mkdir()
    memory.ask("config", name="capture", value="off", for_project=True)
    memory.ask("redact", literal="quokka", for_project=True)
    with fails("invalid", "all projects"):
        memory.ask("config", name="budget_mib", value="1", for_project=True)
    memory.shell("Seen")
    assert (memory.observations(), memory.note(title="Quokka")["title"]) == ([], "[redacted]")
    memory.folder = other
    memory.shell("Quokka", session="wanders")
    memory.hook(
        "UserPromptSubmit", prompt="In the private folder", session="wanders", cwd=str(private)
    )
    assert [each["output"] for each in memory.observations()] == ["Quokka"]
    project = memory.ask("projects", adopt=None)["current"]
    memory.folder = private
    memory.ask("projects", adopt=project)
    assert memory.note("b", "Quokka")["masked"]
    assert not memory.ask("config", name=None, value="")["settings"]["capture"]
    assert memory.ask("config", name="capture", value="default", for_project=True)["settings"][
        "capture"
    ]


@posix("it needs a pseudo-terminal")
def test_a_review_at_a_terminal(daybook, user, monkeypatch):
    daybook.write(*(note(key, key.title()) for key in ("keep", "reword", "drop", "later", "rest")))
    for command in (["review"], ["retire", "drop"]):
        assert daybook.run(*command).returncode == 6
    editor = user.folder / "editor"
    editor.write_text(
        '#!/bin/sh\nif grep -q wrong "$1"; then sed -i "s/wrong/goal/; s/Reword/Better/" "$1"\n'
        'else sed -i s/fact/wrong/ "$1"; fi\n'
    )
    editor.chmod(0o755)
    monkeypatch.setenv("VISUAL", f'"{editor}"')
    done = daybook.typing("what\nc\ne\ny\nr\ns\nq\n", "review")
    assert "1 confirmed, 1 edited, 1 retired" in done.stdout and "2 left" in done.stdout
    assert {each["title"]: each["trust"] for each in daybook.json("search")["hits"]} == {
        "Keep": "confirmed",
        "Better": "confirmed",
        "Later": "candidate",
        "Rest": "candidate",
    }
    daybook.write(note("keep", "Changed", supersedes="keep"))
    assert "+# Changed" in daybook.typing("r\nq\n", "review").stdout
    assert daybook.json("read", "keep")["entries"][0]["title"] == "Keep"
