"""`import`: documents as people really save them."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from daybook import limits
from daybook.markdown import points
from support.agents.daybook import FIX, git, note, repository
from support.machine import posix, tree

RULES = """\
# Shop

A shop for spare parts.

## Money

- **Never** store money as floats. They lost a cent in `src/money.py` once.
- Prefer `Decimal` at the edges,
  where users type amounts
    - even in tests

Do not:

* round more than once for each invoice

<!-- A remark
- that nobody should see at all
-->

Releasing
---------

1. Tag the commit
2. Push the tag:

   ```sh
   # Not a heading
   git push --tags
   ```

## Stack

- Python
- SQLite

## Open

- [ ] Move the invoices to cents
"""
RECORD = """\
# 3. Use SQLite

## Status

{status}

## Context

One process writes.

## Decision

We keep everything in one SQLite file.
"""


def imported(memory, *names):
    return [
        (each["status"], each["title"])
        for each in memory.take_in(*names)["notes"]
        if each["status"] != "unchanged"
    ]


@pytest.mark.parametrize(
    "saved", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_one_note_for_each_point_or_section_with_its_file_and_line(saved, memory):
    memory.put("src/money.py", "")
    memory.put("CLAUDE.md", saved(RULES))
    notes = memory.take_in("CLAUDE.md")["notes"]
    assert [(each["line"], each["kind"], each["title"]) for each in notes] == [
        (1, "fact", "Shop"),
        (7, "constraint", "Never store money as floats."),
        (8, "preference", "Prefer `Decimal` at the edges, where users type amounts"),
        (14, "constraint", "Do not: round more than once for each invoice"),
        (20, "fact", "Releasing"),
        (31, "fact", "Stack"),
        (38, "open_loop", "Move the invoices to cents"),
    ]
    floats = memory.read("claude/money/never-store-money-as-floats")
    assert (floats["trust"], floats["paths"]) == ("candidate", ["src/money.py"])
    assert (floats["source"]["file"], floats["source"]["line"]) == ("CLAUDE.md", 7)
    assert "# Not a heading" in memory.read("claude/releasing")["body"]
    assert (memory.keys("nobody"), imported(memory, "CLAUDE.md")) == ([], [])


def test_a_changed_source_makes_successors_and_ends_what_it_lost(memory):
    lines = [
        "- Run the linter before each commit",
        "- Keep each module under 300 lines",
        "- Name tests as whole sentences",
    ]
    memory.put("AGENTS.md", "\n".join(lines))
    first = memory.take_in("AGENTS.md")["notes"]
    memory.ask("confirm", ids=[first[1]["id"]])
    memory.put(
        "AGENTS.md",
        "\n\n- Always run the linter before each commit\n- Keep each module under 500 lines",
    )
    assert "AGENTS.md has changed since the import" in memory.read(first[0]["key"])["stale"]
    assert imported(memory, "AGENTS.md") == [
        ("changed", "Always run the linter before each commit"),
        ("proposed", "Keep each module under 500 lines"),
        ("retired", "Name tests as whole sentences"),
    ]
    assert memory.read(first[0]["key"])["supersedes"] == [first[0]["id"]]
    assert imported(memory, "AGENTS.md") == []
    memory.put("AGENTS.md", "\n".join(lines))
    memory.take_in("AGENTS.md")
    assert {"Name tests as whole sentences", "Run the linter before each commit"} < set(
        memory.titles()
    )


def test_what_the_user_did_to_an_imported_note_outlasts_the_next_import(memory):
    memory.put("a.md", "- Apples grow on trees\n- Boats float on water\n- Cats sleep all day")
    apples, boats, cats = memory.take_in("a.md")["notes"]
    memory.forget(apples["id"])
    memory.ask("retire", ids=[boats["id"]])
    memory.note(cats["key"], "Cats nap", supersedes=cats["id"])
    memory.put(
        "a.md", "## Moved\n- Apples grow on trees\n- Boats float on water\n- Cats sleep all day"
    )
    assert (imported(memory, "a.md"), memory.titles()) == ([], ["Cats nap"])
    assert b"pples" not in memory.bytes_on_disk().replace(
        (memory.folder / "a.md").read_bytes(), b""
    )


def test_a_users_own_note_and_a_twin_point_keep_their_keys(memory):
    memory.note("a/one-two-three-four-five", "Mine")
    memory.put("a.md", "- One two three four five six\n- One two three four five seven")
    assert [each["key"][-2:] for each in memory.take_in("a.md")["notes"]] == ["-2", "-3"]
    assert len(memory.titles()) == 3 and imported(memory, "a.md") == []


def test_a_decision_record_is_one_note_that_starts_with_its_decision(memory):
    memory.put("docs/adr/0003-use-sqlite.md", RECORD.format(status="Accepted"))
    (made,) = memory.take_in("docs/adr/0003-use-sqlite.md")["notes"]
    assert (made["kind"], made["key"], made["title"]) == (
        "decision",
        "adr/0003-use-sqlite",
        "Use SQLite",
    )
    assert memory.read(made["id"])["body"].startswith("We keep everything")
    memory.put("docs/adr/0003-use-sqlite.md", RECORD.format(status="Superseded by [4](4.md)"))
    memory.take_in("docs/adr/0003-use-sqlite.md")
    assert (memory.titles(), memory.ask("memory_brief")["notes"]) == (
        ["Superseded decision: Use SQLite"],
        [],
    )


def test_secrets_are_masked_before_the_text_is_cut_up(memory):
    key = (
        "-----BEGIN RSA PRIVATE KEY-----\n"
        + "MIIEowIBAAKCAQEA7Zq1\n" * 3
        + "-----END RSA PRIVATE KEY-----"
    )
    token = "ghp_" + "a1B2" * 9
    memory.put("a.md", f"## Key\n{key}\n## Token {token}\n- Deploy with {token} only")
    assert [each["line"] for each in memory.take_in("a.md")["notes"]] == [1, 8]
    (memory.folder / "a.md").unlink()
    assert not re.search(rb"(?i)MIIEow|a1b2a1b2", memory.bytes_on_disk())


def test_a_file_that_cannot_be_read_is_named_and_loses_no_note(memory):
    memory.put("a.md", "- Apples grow on trees")
    memory.take_in("a.md")
    broken = {
        "a.md": "<<<<<<< ours\n- a\n=======\n- b\n>>>>>>> theirs\n",
        "huge.md": "x" * (limits.MARKDOWN_BYTES + 1),
        "many.md": "- one two three\n" * (limits.POINTS_IN_A_FILE + 1),
        "binary.md": b"\x89PNG\0",
        "wide.md": "- Text".encode("utf-16"),
        "other.json": '{"entries": 1}',
    }
    for name, text in broken.items():
        memory.put(name, text)
    memory.put("b.md", "- Boats float on water")
    assert [each["file"] for each in memory.take_in(*broken, "b.md")["passed_over"]] == list(broken)
    assert memory.titles() == ["Apples grow on trees", "Boats float on water"]


@posix("it makes links")
def test_no_link_is_followed(memory, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/a.md").write_text("- A private thought here")
    (memory.folder / "a.md").symlink_to(tmp_path / "private/a.md")
    (memory.folder / "docs").symlink_to(tmp_path / "private")
    assert (len(memory.take_in("a.md", "docs/a.md")["passed_over"]), memory.titles()) == (2, [])


@pytest.mark.parametrize(
    ("host", "claude_md", "shown"),
    [
        ("CLAUDE_PLUGIN_ROOT", "", "agents"),
        ("CLAUDE_PLUGIN_ROOT", "@AGENTS.md\n", ""),
        ("PLUGIN_ROOT", "", "claude"),
    ],
)
def test_a_file_that_the_host_loads_is_searchable_and_not_in_its_brief(
    host, claude_md, shown, memory
):
    memory.put(
        "CLAUDE.md", claude_md + "".join(f"\n- Never feed claude {n} quokkas" for n in range(150))
    )
    memory.put("AGENTS.md", "- Never feed agents to quokkas")
    memory.take_in("AGENTS.md", "CLAUDE.md")
    memory.variables[host] = "x"
    assert set(re.findall(r"feed (\w+)", memory.context("SessionStart"))) == ({shown} - {""})
    assert len(memory.search("quokkas")) == 8


def test_the_usual_files_are_found_and_a_dry_run_stores_nothing(daybook, user):
    repository(daybook.folder)
    memories = (
        user.folder
        / ".claude/projects"
        / re.sub("[^A-Za-z0-9]", "-", str(daybook.folder))
        / "memory"
    )
    memory = "---\nname: Style\ndescription: Short answers\ntype: user\n---\nThey said so.\n"
    names = [
        "AGENTS.md",
        "web/CLAUDE.md",
        ".cursor/rules/a.mdc",
        ".serena/memories/b.md",
        "doc/adr/0001-c.md",
    ]
    files = {
        daybook.folder / name: "---\nglobs: *.py\n---\n- One point of " + name
        for name in [*names, "README.md", "doc/adr/template.md"]
    }
    for path, text in (
        files
        | {memories / "style.md": memory, memories / "MEMORY.md": "- [Style](style.md) — short"}
    ).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    git(daybook.folder, "add", ".")
    before = tree(daybook.folder)
    planned = daybook.json("import", "--dry-run", cwd=daybook.folder / "web")["notes"]
    assert [each["file"] for each in planned][:-1] == names and planned[-1][
        "title"
    ] == "Short answers"
    assert (daybook.json("projects")["projects"], tree(daybook.folder)) == ([], before)
    daybook.json("import")
    assert daybook.json("read", "memory/style")["entries"][0]["source"]["scope"] == "project"
    assert daybook.json("import", "nothing.md", code=2)["error"]["code"] == "not_found"


@pytest.mark.parametrize("format_", ["json", "markdown"])
def test_an_export_comes_back_as_candidates_of_this_project(format_, daybook, user):
    old = daybook.write(note("db", "MySQL", "decision"))["id"]
    odd = note(
        "a/odd",
        "A *title* with `code` # and <b>",
        body="```\n## Fix\n\n- x\n```",
        about=["t"],
        paths=["a.c"],
        scope="user",
    )
    daybook.write(note("db", "SQLite", "decision", supersedes=old), FIX, odd)
    daybook.run(
        "export", "--private", "--format", format_, "--out", user.folder / f"out.{format_[:4]}"
    )
    (elsewhere := user.folder / "elsewhere").mkdir()
    for status in ("added", "unchanged"):
        made = daybook.json("import", user.folder / f"out.{format_[:4]}", cwd=elsewhere)["notes"]
        assert [each["status"] for each in made] == [status] * 3
    entries = daybook.json("read", *(each["id"] for each in made), cwd=elsewhere)["entries"]
    assert entries[0]["title"] == "SQLite" and FIX.items() <= entries[1].items()
    assert [entries[2][name] for name in ("title", "body", "paths")] == [
        odd["title"],
        odd["body"],
        ["a.c"],
    ]
    assert entries[2]["source"]["scope"] == "project" and "t" in entries[2]["about"]


def test_a_record_in_any_language_is_one_note_by_its_folder(memory):
    memory.put("docs/adr/1.md", "# 使用 SQLite\n\n## 背景\n\n一\n\n## 决定\n\n二")
    assert imported(memory, "docs/adr/1.md") == [("added", "使用 SQLite")]


@pytest.mark.parametrize("later", ["- Boats float on water", "- Apples grow on bushes"])
def test_a_confirmed_point_that_its_file_lost_is_stale_until_it_is_confirmed_again(later, memory):
    memory.put("a.md", "- Apples grow on trees")
    apples = memory.take_in("a.md")["notes"][0]["id"]
    memory.ask("confirm", ids=[apples])
    memory.put("a.md", later)
    for _ in range(2):
        memory.take_in("a.md")
        assert memory.read(apples)["stale"] == ["a.md no longer says this"]
    memory.ask("confirm", ids=[apples])
    memory.take_in("a.md")
    assert "stale" not in memory.read(apples)


def test_a_renamed_file_leaves_each_point_once(memory):
    path = memory.put("a.md", "- Apples grow on trees")
    memory.take_in("a.md")
    path.rename(path.with_name("b.md"))
    memory.take_in("b.md")
    assert memory.keys("apples") == ["b/apples-grow-on-trees"]


@given(
    st.lists(
        st.sampled_from(
            [*RULES.split("\n"), "---", "a: |", "~~~", "\t- x", "#", "- ", "=", "<!--"]
        ),
        max_size=25,
    )
)
def test_any_document_gives_titled_points_on_its_own_lines(lines):
    for line, made in points.of_file("\n".join(lines), "a.md"):
        assert made["title"].strip() and 1 <= line <= len(lines)
