"""Slips by an agent or a user. Each is named, and changes nothing."""

import json
import os

from daybook import limits
from support.agents.daybook import fails, git, note, repository
from support.machine import posix, tree


def test_a_note_cannot_hang_below_one_of_another_scope(memory):
    own = memory.note("db")["id"]
    with fails("invalid", "another scope"):
        memory.note("style", scope="user", about=[own])
    with fails("invalid", "is empty"):
        memory.ask("memory_read", ids=[])
    assert memory.titles() == ["A title"]


def test_only_a_current_note_is_shared_and_no_file_is_overwritten(memory):
    old = memory.note("db", "One")["id"]
    memory.write(note("db", "Two", supersedes=old))
    memory.put(".daybook/notes/db.fact.md", "---\nkey: other\nkind: fact\n---\n# Another\n")
    before = tree(memory.folder)
    with fails("not_found", "No note is below"):
        memory.share("nothing/")
    with fails("conflict", "not current"):
        memory.share(old)
    assert "holds another note" in str(memory.share("db"))
    memory.ask("config", name="read_shared", value="off", for_project=True)
    with fails("switched_off"):
        memory.share("db")
    assert tree(memory.folder) == before


def test_a_commit_is_not_bound_to_a_superseded_note_or_outside_git(memory):
    old = memory.note("db", "One")["id"]
    new = memory.write(note("db", "Two", supersedes=old))["id"]
    with fails("invalid", "what is staged"):
        memory.ask("memory_checkpoint", prepare_commit=[new])
    git(repository(memory.folder), "add", ".")
    with fails("conflict", "superseded"):
        memory.ask("memory_checkpoint", prepare_commit=[old])


@posix("it has no FIFOs among its files")
def test_an_import_does_not_wait_for_a_fifo(memory):
    os.mkfifo(memory.folder / "notes.md")
    assert "is not a file" in str(memory.take_in("notes.md"))


def test_slips_on_the_command_line(daybook):
    (daybook.folder / "large").write_bytes(b" " * (limits.REQUEST_BYTES + 1))
    for arguments, words in (
        (["share"], "Name the notes"),
        (["note"], "needs --key and --title"),
        (["note", "--key", "db"], "needs --title"),
        (["note", "--file", "large"], "The input may have"),
        (["config", "read_shared"], "needs a value"),
        (["config", "reed_shared", "on"], "The settings are"),
    ):
        done = daybook.run(*arguments)
        assert done.returncode and words in done.stderr, done


def test_a_slip_is_answered_in_the_words_of_the_command_line(daybook):
    daybook.write(note("db/pool", "Ten"))
    for arguments, words in (
        (["serach"], "Did you mean `daybook search`?"),
        (["edit", "db/pool"], "daybook note --supersedes KEY"),
        (["note", "Use cents"], "--title"),
        (["sync", "now"], "See `daybook sync --help`."),
        (["note", "--key", "a", "--title", "A", "--cue", "c" * 101], "daybook: --cue has 101"),
        (["note", "--key", "a", "--cue", "c"], "daybook: --key names no note"),
        (["redact", "Sunflower"], "with no text"),
    ):
        done = daybook.run(*arguments)
        assert done.returncode == 2 and words in done.stderr, done
        assert "Sunflower" not in done.stderr
    in_a_file = daybook.run("note", "--file", "-", input=json.dumps([note("db/pool", "Two")]))
    assert "notes[0].key" in in_a_file.stderr and "--supersedes" not in in_a_file.stderr


def test_a_correction_keeps_the_kind_and_the_key_and_says_what_it_drops(daybook):
    old = daybook.write(note("money", "Cents", "decision", body="Floats drift."))["id"]
    again = ["note", "--key", "money", "--title", "Mills"]
    refusal = daybook.run(*again).stderr
    assert refusal.startswith("daybook: --key ") and f"use --supersedes {old}." in refusal
    said = daybook.run(*again, "--supersedes", old).stdout
    assert "Mills  [decision" in said and "that you did not give again: body" in said
    said = daybook.run("note", "--supersedes", "money", "--title", "Euros").stdout
    assert "money: Euros  [decision" in said and "give again" not in said
    said = daybook.run("note", "--supersedes", "money", "--title", "Yen", "--kind", "fact").stdout
    assert "money: Yen  [fact" in said
    missing = daybook.run("note", "--supersedes", "mony", "--title", "Yen").stderr
    assert "--supersedes names no note" in missing


def test_a_topic_without_its_slash_is_called_a_topic(memory):
    memory.note("db/pool")
    for operation in (memory.share, lambda id_: memory.ask("confirm", ids=[id_])):
        with fails("not_found", "db is a topic") as caught:
            operation("db")
        assert caught.value.hint.endswith(" db/")
    memory.note("db")
    assert [each["key"] for each in memory.share("db")["shared"]] == ["db"]


def test_redact_names_the_files_that_still_hold_the_text(daybook):
    repository(daybook.folder)
    (daybook.folder / "CLAUDE.md").write_text("- Log in to Zorblatt first.\n")
    daybook.json("import")
    daybook.write(note("zorblatt/vpn", "Zorblatt needs it"), note("other"))
    daybook.json("share", "zorblatt/vpn", "other")
    said = daybook.run("redact", input="Zorblatt\n").stdout
    assert "CLAUDE.md" in said and "zorblatt/vpn.fact.md" in said and "other.fact" not in said
