"""Slips by an agent or a user. Each is named, and changes nothing."""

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
        (["note", "--key", "db"], "needs --key and --title"),
        (["note", "--file", "large"], "The input may have"),
        (["config", "read_shared"], "needs a value"),
        (["config", "reed_shared", "on"], "The settings are"),
    ):
        done = daybook.run(*arguments)
        assert done.returncode and words in done.stderr, done
