"""Maintenance, launches and running apps wait for each other, or are refused as busy."""

import mmap
import os
import signal
from pathlib import Path

import pytest

import strongroom
from strongroom.installer.installed import locking
from strongroom.installer.launch.home import App
from strongroom.system import limits
from strongroom.system.filesystem import digests
from strongroom.system.filesystem.filelock import FileLock
from support.backups import LEDGER, Meddler, backed_up_store
from support.machine import STRONGROOM, holder, posix, refused, tree, wait_until


@pytest.fixture
def saved(publisher, user):
    return backed_up_store(publisher, user)


def test_a_writer_that_bypasses_the_lock_makes_the_backup_busy(saved, user):
    with refused("busy", "changed while"):
        strongroom.backup(
            "demo",
            destination=user.folder / "b",
            reporter=Meddler(lambda: (user.data / "note").write_text("longer text")),
        )
    assert sorted(os.listdir(user.folder)) == [".local", "saved.zip"]


@pytest.mark.parametrize("copy", ["backup", "recovery copy"])
def test_a_writer_through_mmap_is_noticed_too(copy, publisher, user, monkeypatch):
    strongroom.install(publisher.release())
    newer = publisher.release("2.0.0", data={"format": 2, "reads": [1, 2]})
    (user.data / "pages").write_bytes(bytes(3 * limits.MIB))
    pieces_of = digests.pieces_of
    with (user.data / "pages").open("r+b") as file, mmap.mmap(file.fileno(), 0) as pages:
        pages[0] = pages[-1] = 1  # Only a page's first write touches the file's times.

        def meddling_pieces(read):
            for piece in pieces_of(read):
                yield piece
                if len(piece) == limits.MIB:
                    pages[0] = pages[-1] = 2

        monkeypatch.setattr(digests, "pieces_of", meddling_pieces)
        with refused("busy", "changed while"):
            if copy == "backup":
                strongroom.backup("demo", destination=user.folder / "b")
            else:
                strongroom.install(newer, snapshot=False)


def test_a_running_app_makes_maintenance_busy_and_is_named(saved, user, monkeypatch):
    monkeypatch.setattr(limits, "STORE_WAIT_SECONDS", 0.05)
    running = user.start_demo()
    before = tree(user.folder)
    for work in (
        lambda: strongroom.backup("demo", destination=user.folder / "b"),
        lambda: strongroom.restore("demo", backup=saved),
        lambda: strongroom.reset("demo", confirm="RESET-DEMO"),
        lambda: strongroom.uninstall("demo", purge_data=True, confirm="DELETE-DEMO"),
    ):
        with refused("busy", holder(running)):
            work()
    assert tree(user.folder) == before


@posix("the test's app is a shell script")
def test_stop_asks_the_core_to_let_go(publisher, user):
    strongroom.install(
        publisher.release(data={"stop": ["sh", 'kill "$(cat "$STRONGROOM_DATA_DIR/pid")"']})
    )
    running = user.start_demo()
    (user.data / "pid").write_text(str(running.pid))
    strongroom.backup("demo", destination=user.folder / "b")
    assert running.wait() == -signal.SIGTERM


@posix("it watches the locks in /proc")
def test_a_launch_waits_for_maintenance(saved, user):
    started = []

    def launch():
        started.append(user.start(user.command, "version"))
        wait_until(
            lambda: f"-> FLOCK  ADVISORY  READ {started[0].pid} " in Path("/proc/locks").read_text()
        )

    strongroom.backup("demo", destination=user.folder / "b", reporter=Meddler(launch))
    assert started[0].communicate()[0] == "demo 1.0.0\n"


@posix("it watches the locks in /proc")
def test_maintenance_that_waits_is_not_overtaken_by_new_launches(saved, user):
    first = user.start_demo()
    backup = user.start(STRONGROOM, "backup", "demo", "--destination", user.folder / "b")
    wait_until(lambda: FileLock(str(user.app / "gate.lock")).holders())
    user.start(user.command, "sh", "read line")
    wait_until(lambda: " -> FLOCK" in Path("/proc/locks").read_text())
    first.communicate("\n")
    assert backup.wait() == 0


def test_a_core_that_does_its_own_locking_cannot_slip_past_the_format_guard(publisher, user):
    strongroom.install(publisher.release(data={"locking": "core"}))
    running = user.start_demo()
    strongroom.reset("demo", confirm="RESET-DEMO")
    with refused("store_format"):
        strongroom.install(publisher.release("2.0.0", data={"format": 2}))
    with refused("busy", holder(running)):
        strongroom.install(publisher.release("2.0.0", data={"format": 2, "reads": [1, 2]}))


def test_commands_race_each_other_and_a_live_sqlite_writer(publisher, user):
    releases = [
        publisher.release(version, data={"locking": "core"}, **LEDGER)
        for version in ("1.0.0", "2.0.0", "3.0.0")
    ]
    for release in releases[:2]:
        strongroom.install(release)
    writer = user.start(user.command, "serve")
    writer.stdout.readline()
    strongroom.backup("demo", destination=user.folder / "0")
    commands = [["backup", "demo", "--destination", user.folder / str(n)] for n in (1, 2, 3)]
    commands += [
        ["install", releases[2]],
        ["rollback", "demo"],
        ["reset", "demo", "--confirm", "RESET-DEMO"],
        ["restore", "demo", "--backup", user.folder / "0"],
    ]
    racers = [user.start(STRONGROOM, *command) for command in commands]
    assert [(racer.communicate()[1].count("error"), racer.returncode) for racer in racers] == [
        (0, 0)
    ] * len(racers)
    assert writer.poll() is None
    writer.kill()
    writer.wait()
    copies = [copy["path"] for copy in strongroom.status("demo")["recovery"]]
    problems = [each for each in strongroom.doctor("demo")["findings"] if each["is_problem"]]
    assert (len(copies), problems) == (2, [])
    for source in [*copies, *(user.folder / str(n) for n in range(4))]:
        strongroom.restore("demo", backup=source)
        verdict, a, b = user.demo("balances").stdout.split()
        assert (verdict, int(a) + int(b), int(b) % 20) == ("ok", 0, 0)


def test_only_a_core_that_does_its_own_locking_is_asked_which_format_it_reads(saved, user):
    user.start_demo()
    assert locking.require_running_cores_read(App(str(user.home), "demo"), 2) == []


def test_no_rollback_of_the_data_under_a_running_core_that_would_raise_its_format(publisher, user):
    strongroom.install(publisher.release())
    (user.data / "note").write_text("old")
    data = {"locking": "core", "format": 2, "reads": [1, 2]}
    strongroom.install(publisher.release("2.0.0", data=data))
    user.start_demo()
    with refused("busy"):
        strongroom.rollback("demo", with_data=True)
    assert user.version() == "2.0.0"
