"""Every store that Daybook has written opens whole, and no other is touched."""

import json
import shutil
import sqlite3
import sys
from contextlib import closing
from itertools import count

import pytest

from daybook.store import schema
from support.agents.daybook import SAME_ERROR, Memory, note
from support.machine import ROOT, run, tree

KILLED_AT = """
import os, sqlite3, sys
from daybook.store import schema
connect, left = sqlite3.connect, int(sys.argv[2])
def step(_statement):
    global left
    if (left := left - 1) < 0:
        os.kill(os.getpid(), 9)
def traced(*arguments, **options):
    database = connect(*arguments, **options)
    database.set_trace_callback(step)
    return database
sqlite3.connect = traced
schema.connect(sys.argv[1])
"""


def thaw(number, store):
    frozen = ROOT / f"tests/frozen/daybook-{number}"
    for part in ("data", "custody"):
        shutil.copytree(frozen / part, store / part, dirs_exist_ok=True)
    entries = json.loads((frozen / "entries.json").read_bytes())
    for entry in entries:  # Before format 3, a waiting proposal was listed as a successor.
        if entry.get("state") == "current" and "superseded_by" in entry:
            entry["proposal"] = entry.pop("superseded_by")
        # Before format 4, nothing said that a note had ended with no successor.
        if entry.get("state") == "superseded" and "superseded_by" not in entry:
            entry["retired"] = True
    return entries


def assert_whole(found, frozen):
    """A later format may say more of an entry, but nothing else."""
    assert len(found) == len(frozen)
    for now, then in zip(found, frozen, strict=True):
        assert {name: now.get(name) for name in then} == then


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5])
def test_a_frozen_store_opens_whole(number, daybook, monkeypatch):
    monkeypatch.setenv("DAYBOOK_PROJECT", "frozen")
    entries, store = thaw(number, daybook.app / "store"), tree(daybook.app / "store", times=True)
    assert daybook.json("store-status")["format"] == number
    assert tree(daybook.app / "store", times=True) == store
    assert daybook.json("migrate")["changed"] == (number < 5)
    assert daybook.json("store-status")["state"] == "current"
    assert_whole(daybook.json("export", "--private")["entries"], entries)
    assert daybook.keys(SAME_ERROR)[0] == "build/zlib"
    assert daybook.keys("東京") == ["db/engine"]
    assert daybook.json("config")["settings"]["idle_seconds"] == 300
    assert daybook.json("verify")["problems"] == []


def test_a_kill_at_each_step_of_a_migration_leaves_one_format_or_the_other(tmp_path):
    formats = set()
    for step in count():
        memory = Memory(tmp_path / str(step))
        memory.variables["DAYBOOK_PROJECT"] = "frozen"
        entries, path = thaw(1, memory.root), memory.places.database
        done = run(sys.executable, "-c", KILLED_AT, path, step, cwd=ROOT / "apps/daybook/core")
        if abs(done.returncode) != 9:
            break
        formats.add(schema.format_of(path))
        assert_whole(memory.ask("page", after=0, types=["note", "observation"])["entries"], entries)
        assert memory.problems() == ""
        assert memory.keys("東京") == ["db/engine"]
        memory.service.close()
    assert (done.returncode, formats) == (0, {1, 5})


@pytest.mark.parametrize(
    ("pragma", "state"), [("user_version = 6", "newer"), ("application_id = 1", "unknown")]
)
def test_a_newer_or_unknown_store_is_refused_unchanged(pragma, state, daybook):
    thaw(1, daybook.app / "store")
    with closing(sqlite3.connect(daybook.app / "store/data/daybook.db")) as database:
        database.execute(f"PRAGMA {pragma}")
    assert daybook.run("custody-import").returncode == 0
    before = tree(daybook.app / "store", times=True)
    assert daybook.json("store-status")["state"] == state
    for command in (["migrate"], ["search", "a"]):
        assert daybook.json(*command, code=6)["error"]["code"] == "store_format"
    assert tree(daybook.app / "store", times=True) == before


def test_looking_at_an_absent_store_makes_none(daybook):
    assert daybook.json("store-status")["state"] == daybook.json("migrate")["state"] == "absent"
    assert tree(daybook.app / "store/data") == tree(daybook.app / "transient") == {}


def test_a_store_of_format_2_keeps_the_mode_that_its_user_set(daybook):
    thaw(2, daybook.app / "store")
    (daybook.app / "store/data/settings.json").write_text('{"mode": "remind"}')
    assert daybook.json("config")["settings"]["mode"] == "remind"


def test_a_store_of_format_4_keeps_what_was_set_for_one_project(daybook, monkeypatch):
    monkeypatch.setenv("DAYBOOK_PROJECT", "frozen")
    thaw(4, daybook.app / "store")
    assert daybook.json("config")["settings"]["inject"] is False
    assert daybook.write(note("animal", "A quokka"))["title"] == "A [redacted]"
    (daybook.folder / ".daybook/notes").mkdir(parents=True)
    (daybook.folder / ".daybook/notes/gone.md").write_text("# To be forgotten\n")
    assert daybook.keys("forgotten") == []


def test_a_store_of_format_5_keeps_its_cues_scopes_and_masked_texts(daybook, monkeypatch):
    monkeypatch.setenv("DAYBOOK_PROJECT", "frozen")
    thaw(5, daybook.app / "store")
    assert daybook.keys("marsupial") == ["db/engine"]
    assert daybook.write(note("animal", "A Wombat"))["title"] == "A [redacted]"
    assert "benchmark" not in daybook.run("brief").stdout
