"""Scopes, failures, text as it was written, cues, search, and the files that people write."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from daybook import cli, scopes
from daybook.markdown import front_matter, note_files, outline, points
from daybook.markdown.reading import Unreadable
from support.agents.daybook import FIX, SAME_ERROR, note

RULES = {
    "AGENTS.md": "- Never deploy on a Friday",
    "benchmarks/AGENTS.md": "\n".join(f"- Always pin core number {n} first" for n in range(8)),
    ".cursor/rules/rust.mdc": "---\nglobs: *.{rs,toml}, build/**\n---\n- Never unwrap in a library",
    "web/.cursor/rules/ui.mdc": "---\nglobs: *.tsx\n---\n- Always name each handler",
    ".cursor/rules/release.mdc": "---\nalwaysApply: false\n---\n- Always sign the Zorblatt tarball",
}


@pytest.fixture
def ruled(memory):
    for name, text in RULES.items():
        memory.put(name, text)
    memory.take_in(*RULES)
    return memory


def test_rules_apply_where_their_host_would_apply_them(ruled):
    assert ruled.brief().count("\n- ") == 1
    assert "unwrap" in (told := ruled.edit("src/lib.rs")) and told.count("\n- ") == 1
    assert ruled.edit("src/main.rs") == ruled.edit("src/app.tsx") == ""
    assert "handler" in ruled.edit("web/src/app.tsx")
    assert ruled.edit("benchmarks/deep/run.py").count("pin core") == 8
    ruled.folder /= "benchmarks"
    (ruled.folder.parent / ".git").mkdir()
    (ruled.folder.parent / ".git/HEAD").write_text("ref: refs/heads/main")
    assert ruled.brief().count("pin core") == 8


def test_a_prompt_recalls_a_rule_only_for_its_place(ruled):
    def told(prompt):
        return ruled.context("UserPromptSubmit", prompt=prompt, session=prompt)

    assert told("can the Python library unwrap it?") == ""
    assert "only for: *.{rs,toml}" in told("can the library unwrap it in src/lib.rs?")
    assert "Zorblatt" in told("sign the Zorblatt tarball")


def test_codex_is_given_a_nested_file_that_it_does_not_load(ruled):
    ruled.talks_to("codex")
    assert "Friday" not in ruled.brief() and "pin core" in ruled.edit("benchmarks/run.py")


def test_a_rule_keeps_its_scope_through_a_change_and_a_shared_file(ruled):
    (key,) = ruled.keys("unwrap")
    ruled.note(key, "Never panic", "constraint", supersedes=[key])
    (shared,) = ruled.share(key)["shared"]
    text = (ruled.folder / shared["file"]).read_text()
    assert "panic" not in ruled.brief()
    ruled.folder = ruled.root / "teammate"
    ruled.put(shared["file"], text)
    assert "panic" not in ruled.brief() and "panic" in ruled.edit("a.rs")


def test_a_note_of_format_4_has_its_scope_in_its_file_and_title():
    old = {"file": "web/.cursor/rules/a.mdc", "title": "For `*.ts, src/**`: Name it"}
    assert scopes.of(old) == ["web/**/*.ts", "web/src/**"]
    assert scopes.of({"file": ".claude/CLAUDE.md"}) == scopes.of({"file": "~/x/CLAUDE.md"}) == []


def run(memory, command, *, fails=False):
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    if fails:
        memory.hook("PostToolUseFailure", **call, error="Exit code 1\nFAILED test_a")
    else:
        memory.hook("PostToolUse", **call, tool_response={"stdout": "ok"})


@pytest.mark.parametrize(
    ("then", "still_fails"),
    [("ls", True), ("uv run pytest -x tests", False), ("git commit -m Done", False)],
)
def test_a_failure_stands_until_another_run_or_a_commit(memory, then, still_fails):
    memory.talks_to("claude")
    memory.hook("UserPromptSubmit", prompt="go")
    run(memory, "pytest -q", fails=True)
    run(memory, then)
    assert ("Still failed: pytest -q" in memory.brief()) == still_fails


def test_output_alone_is_never_called_a_failure(memory):
    memory.talks_to("codex")
    memory.hook("UserPromptSubmit", prompt="go")
    memory.shell("error: x", 'echo "error: x"')
    memory.shell("error: y", "make")
    assert "echo" not in (told := memory.brief()) and "Still failed" not in told


def test_a_conversation_that_still_runs_is_not_called_the_last(memory):
    memory.hook("UserPromptSubmit", prompt="Add refunds")
    assert "The last" not in (told := memory.brief()) and "may still be running" in told
    memory.hook("SessionEnd")
    assert "The last conversation" in memory.brief()


def test_a_fix_is_told_as_it_was_written(memory):
    fix = 'pip install "numpy<2" && psql app < dump.sql; git switch <branch-name> # List<User>'
    memory.write(FIX | {"fix": f"{fix}\nmake"})
    assert f"{fix} \N{RETURN SYMBOL} make" in memory.shell(SAME_ERROR)


def test_cues_recall_a_note_and_are_never_shown(memory):
    memory.confirmed("money", "Store money as integer cents", "decision")
    prompt = {"prompt": "add a FloatField for the fee"}
    assert memory.context("UserPromptSubmit", **prompt) == ""
    memory.ask("memory_note", add_cues=[{"key": "money", "cues": ["FloatField", "fee, price"]}])
    told = memory.context("UserPromptSubmit", **prompt) + memory.brief(source="compact")
    assert told.count("integer cents") == 2 and "FloatField" not in told
    assert (memory.titles(), memory.read("money")["id"][-2:]) == (
        ["Store money as integer cents!"],
        ".1",
    )
    memory.ask("compact", dry_run=False, why=None)
    memory.confirmed("money", "Store money as micros", "decision", supersedes=["money"])
    assert memory.read("money")["cues"] == ["FloatField", "fee", "price"]


def test_cues_travel_in_a_shared_file_without_making_a_proposal(memory):
    memory.confirmed("money", "Cents", cues=["fee"])
    path = memory.folder / memory.share("money")["shared"][0]["file"]
    assert memory.note("money", "Cents", cues=["price"])["status"] == "cues added"
    assert memory.share("money")["shared"][0]["status"] == "changed"
    path.write_text(path.read_text().replace("- price", "- price\n  - tariff"))
    assert (memory.keys("tariff"), memory.titles()) == (["money"], ["Cents!"])


def test_a_search_leaves_out_what_shares_only_a_common_word(memory):
    memory.write(*(note(f"k{n}", f"Use a test for case {n}") for n in range(8)))
    memory.write(note("replica", "Test against the read replica lag"), note("lag", "Replica lag"))
    assert sorted(memory.keys("test the replica lag")) == ["lag", "replica"]
    assert memory.keys("test the quokka pouch") == []
    assert len(memory.keys("test")) == 8


def test_one_new_line_leaves_a_files_other_notes_fresh(memory):
    memory.put("AGENTS.md", "- Never deploy on a Friday\n- Always round half to even\n")
    memory.take_in("AGENTS.md")
    memory.put(
        "AGENTS.md", "- Always sign each tag\n- Never deploy on a Friday\n- Always round up\n"
    )
    stale = {hit["title"]: "stale" in hit for hit in memory.search("")}
    assert stale == {"Never deploy on a Friday": False, "Always round half to even": True}


@pytest.mark.parametrize("status", ["On hold", "Under review", "on hold until Q3"])
def test_a_record_with_any_other_status_is_no_plain_decision(status):
    ((_line, made),) = points.of_file(f"# SOAP\n\nStatus: {status}\n\n## Decision\n\nSo.", "a.md")
    assert made["kind"] == "fact" and made["title"].lower().startswith(status.lower()[:7])


def test_front_matter_is_read_as_yaml_says():
    text = (
        '---\nkind: decision # agreed\nkey: e  # topic\npaths: ["a, b", c]\nwork: 1.10\n---\n# no'
    )
    assert note_files.parse(text, "x.MD") == note(
        "e", "no", "decision", paths=["a, b", "c"], work="1.10"
    )


def test_a_file_named_in_capitals_is_read(memory):
    memory.put(".daybook/notes/cap.decision.MD", "# cap 128")
    assert [(hit["key"], hit["kind"]) for hit in memory.search("")] == [("cap", "decision")]


@given(
    st.sampled_from(["no", "1.10", "~", "2026-01-01", "1:30", "a: b", "a #b"]) | st.text(min_size=1)
)
def test_any_yaml_reader_gets_back_the_text_that_was_written(value):
    fields = {"work": value, "paths": [value]}
    written = front_matter.dump(fields)
    assert front_matter.split(written)[0] == fields
    older = YAML(typ="safe", pure=True)
    assert older.load("%YAML 1.1\n" + written.removesuffix("---\n")) == fields


def test_front_matter_cannot_grow_through_aliases():
    with pytest.raises(Unreadable, match="aliases"):
        front_matter.split(f"---\na: &a {'x' * 9000}\nb: [{'*a, ' * 9000}]\n---\n")


@pytest.mark.parametrize("value", ['"\\U00110000"', '"C:\\UFFFFFFFF"', "[" * 5000, "error: x"])
def test_a_value_that_is_no_yaml_is_taken_as_it_stands(value):
    assert front_matter.split(f"---\nkey: a # b\nfix: {value}\n---\n")[0] == {
        "key": "a",
        "fix": value,
    }


def test_blocks_are_found_as_commonmark_says():
    text = (
        "- One\n  ```\n  - in a fence\n  ```\n<!-- - hidden -->\n\n    # code\n\n<rules>\n- Two\n"
    )
    (section,) = outline.sections_of(text)
    assert [block.marker for block in section.blocks] == ["-", "", "", "-"]


@pytest.mark.parametrize("format_", ["json", "markdown"])
def test_retirements_and_successors_travel_in_an_export(daybook, user, format_):
    (elsewhere := user.folder / "elsewhere").mkdir()

    def carry(name):
        path = user.folder / f"{name}.{format_[:4]}"
        daybook.json("export", "--format", format_, "--out", path)
        daybook.json("import", path, cwd=elsewhere)
        return sorted(hit["title"] for hit in daybook.json("search", cwd=elsewhere)["hits"])

    daybook.write(note("a", "A", cues=["alpha"]), note("b", "B"), note("c", "C"))
    assert carry("first") == ["A", "B", "C"] and daybook.keys("alpha", cwd=elsewhere) == ["a"]
    daybook.at_terminal("retire", "a")
    daybook.write(note("b", "B2", supersedes=["b"]), note("d", "D", supersedes=["c"]))
    assert carry("second") == ["B2", "D"]
    daybook.at_terminal("revert", "b")
    assert carry("third") == ["B", "D"]
    daybook.json("import", user.folder / f"second.{format_[:4]}", cwd=elsewhere)
    assert daybook.json("read", "b", cwd=elsewhere)["entries"][0]["title"] == "B"
    assert daybook.json("export", cwd=elsewhere)["entries"]


def test_the_help_starts_with_everyday_commands_and_lists_them_all(daybook):
    listed = [
        line.split()[0] for line in daybook.run("--help").stdout.splitlines() if line[:4] == " " * 4
    ]
    every = cli._commands("")
    assert (listed[0], listed[-1], set(listed)) == ("search", "custody-import", set(every))
    for name in every:
        assert name in cli._commands(name) and len(cli._commands(name)) < len(every)


def test_a_conversation_before_another_hosts_is_not_called_the_last(memory):
    for host in ("claude", "codex"):
        memory.talks_to(host)
        memory.hook("UserPromptSubmit", prompt="Add refunds", session=host)
        memory.hook("SessionEnd", session=host)
    memory.talks_to("claude")
    assert "An earlier conversation (claude" in memory.brief()


def test_a_no_break_space_after_a_marker_counts_as_a_space():
    assert note_files.parse("#\xa0Cents", "a.md")["title"] == "Cents"
    text = "##\xa0Rules\n-\xa0Never unwrap in a library\n-\xa0Always format it first"
    assert [made["title"][:6] for _line, made in points.of_file(text, "a.md")] == [
        "Never ",
        "Always",
    ]
