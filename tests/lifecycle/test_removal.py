"""`reset`, `prune` and `uninstall`."""

import errno
import json
import os
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

import strongroom
from strongroom.installer.installed import locking
from strongroom.installer.installed import state as states
from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.launch.home import App
from strongroom.lifecycle import uninstall
from strongroom.system.filesystem.filelock import FileLock
from support.machine import holder, refused, tree

PURGE = {"confirm": "DELETE-DEMO"}


@pytest.fixture(autouse=True)
def release(publisher, user):
    release = publisher.release()
    strongroom.install(release)
    (user.data / "note").write_text("old")
    strongroom.reset("demo", confirm="RESET-DEMO")
    (user.data / "note").write_text("mine")
    (user.custody / "key").write_text("key")
    return release


@pytest.mark.parametrize(
    "command",
    [["reset"], ["prune"], ["uninstall", "--purge-data"], ["uninstall", "--purge-runtime"]],
)
def test_without_the_exact_token_nothing_happens(user, command):
    right, wrong = (
        ("RESET-DEMO", "DELETE-DEMO") if command == ["reset"] else ("DELETE-DEMO", "RESET-DEMO")
    )
    before = tree(user.folder, times=True)
    for token in ([], ["--confirm", wrong], ["--confirm", right.lower()]):
        assert right in user.json(*command, "demo", *token, code=6)["error"]["hint"]
    listing = user.run(*command, "demo", "--dry-run").stdout
    assert "Would" in listing and f"B  {user.app}{os.sep}" in listing
    assert tree(user.folder, times=True) == before


def test_reset_keeps_the_old_store_and_prune_deletes_only_copies(user):
    kept = Path(user.json("reset", "demo", "--confirm", "RESET-DEMO")["recovery"])
    assert (tree(user.data), tree(user.custody), (kept / "custody/key").read_text()) == (
        {},
        {},
        "key",
    )
    (user.data / "note").write_text("new")
    (kept.parent / "my own file").touch()
    assert len(strongroom.prune("demo", **PURGE)["removed"]) == 2
    assert (os.listdir(kept.parent), (user.data / "note").read_text()) == (["my own file"], "new")
    assert not strongroom.prune("demo", **PURGE)["changed"]


def test_plain_uninstall_keeps_the_data_for_a_later_install(release, user):
    assert [each["path"] for each in user.json("uninstall", "demo")["removed"]] == [
        str(user.command)
    ]
    assert (
        user.command.exists(),
        user.run("run", "demo").returncode,
        strongroom.status("demo")["installed"],
    ) == (False, 2, False)
    assert not strongroom.uninstall("demo")["changed"]
    with refused("not_installed"):
        strongroom.update("demo")
    backup = strongroom.backup("demo", destination=user.folder / "b")
    assert backup["size"] == (user.folder / "b").stat().st_size
    strongroom.install(release)
    assert user.read("STRONGROOM_DATA_DIR", "note") == "mine"


def test_purging_the_runtime_keeps_the_data(publisher, user):
    strongroom.uninstall("demo", purge_runtime=True, **PURGE)
    assert (user.runtimes(), len(strongroom.status("demo")["recovery"])) == ([], 1)
    assert strongroom.install(publisher.release("2.0.0"))["previous"] is None
    assert (user.data / "note").read_text() == "mine"


def test_purging_the_data_takes_keys_and_copies_and_keeps_the_runtime(release, user):
    said = user.run("uninstall", "demo", "--purge-data", "--confirm", "DELETE-DEMO").stdout
    assert "backups remain" in said and "not forensic erasure" in said
    assert not {b"old", b"mine", b"key"} & {entry[1] for entry in tree(user.home).values()}
    assert user.runtimes() == ["1.0.0"]
    strongroom.install(release)
    assert tree(user.data) == {}


def test_a_full_purge_leaves_nothing_and_follows_no_link(publisher, user):
    strongroom.install(publisher.release(name="other"))
    precious = user.folder / "precious"
    precious.mkdir()
    (precious / "file").write_text("keep")
    (user.data / "link").symlink_to(precious)
    (user.data / "closed").mkdir(0)
    foreseen = strongroom.uninstall("demo", purge_data=True, purge_runtime=True, dry_run=True)
    assert (
        strongroom.uninstall("demo", purge_data=True, purge_runtime=True, **PURGE)["removed"]
        == foreseen["removed"]
    )
    assert (os.listdir(user.home / "apps"), (precious / "file").read_text()) == (["other"], "keep")
    assert not strongroom.uninstall("demo", purge_data=True, purge_runtime=True, **PURGE)["changed"]
    assert os.listdir(user.home / "apps") == ["other"]


def test_a_command_that_someone_replaced_is_not_removed(user):
    user.command.write_text("#!/bin/sh\necho theirs\n")
    strongroom.uninstall("demo")
    assert "theirs" in user.command.read_text()


def test_an_app_with_a_damaged_state_can_still_be_purged(user):
    (user.app / "state.json").write_text("junk")
    strongroom.uninstall("demo", purge_data=True, purge_runtime=True, **PURGE)
    assert not user.app.exists() and not user.command.exists()


def test_a_core_that_does_its_own_locking_blocks_a_purge_while_it_runs(
    publisher, user, monkeypatch
):
    monkeypatch.setattr("strongroom.lifecycle.uninstall._SECONDS_TO_EXIT", 0)
    strongroom.install(publisher.release("2.0.0", data={"locking": "core"}))
    running = user.start_demo()
    with refused("busy", holder(running)):
        strongroom.uninstall("demo", purge_runtime=True, **PURGE)
    assert user.version() == "2.0.0"


def test_what_cannot_be_deleted_fails_only_the_deleting(publisher, serve, user, monkeypatch):
    strongroom.install(serve(publisher.release("2.0.0").folder).url)
    unlink = os.unlink

    def unlink_all_but_roots_file(path):
        if os.path.basename(path) == "note":
            raise PermissionError(13, "Permission denied", path)
        unlink(path)

    monkeypatch.setattr(os, "unlink", unlink_all_but_roots_file)
    with refused("system_refused"):
        strongroom.prune("demo", **PURGE)
    backup = strongroom.backup("demo", destination=user.folder / "b")
    assert backup["size"] == (user.folder / "b").stat().st_size
    assert strongroom.doctor()["findings"][-1]["code"] == "leftover"
    with refused("system_refused"):
        strongroom.uninstall("demo", purge_data=True, **PURGE)
    assert "127.0.0.1" in json.loads((user.app / "state.json").read_text())["origin"]
    monkeypatch.setattr(os, "unlink", unlink)


def test_its_name_alone_undoes_an_uninstall(release, user):
    shutil.rmtree(release.folder)
    strongroom.uninstall("demo")
    assert user.json("install", "demo")["action"] == "install"
    assert user.read("STRONGROOM_DATA_DIR", "note") == "mine"


@pytest.mark.parametrize("record", ["state.json", "placed.json"])
def test_what_a_newer_strongroom_installed_is_not_purged(user, record):
    (user.app / record).write_text('{"format": 99}')
    with refused("newer_format", record):
        strongroom.uninstall("demo", purge_data=True, **PURGE)
    assert (user.data / "note").read_text() == "mine"


def test_a_runtime_whose_lock_is_held_is_not_purged(user, monkeypatch):
    monkeypatch.setattr(uninstall, "_SECONDS_TO_EXIT", 0)
    (runtime,) = tree_store.runtimes_of(App(str(user.home), "demo")).all()
    lock = FileLock(runtime.use_lock)
    lock.acquire(shared=True)
    with refused("busy"):
        strongroom.uninstall("demo", purge_runtime=True, **PURGE)
    lock.release()
    assert user.version() == "1.0.0"


@pytest.mark.parametrize(
    ("number", "purge_data", "goes_on"),
    [(errno.ENOSPC, True, True), (errno.ENOSPC, False, False), (errno.EIO, True, False)],
)
def test_only_a_purge_on_a_full_disk_does_without_saving_the_state(
    user, monkeypatch, number, purge_data, goes_on
):
    def fail(*_arguments):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(states, "save", fail)
    with nullcontext() if goes_on else pytest.raises(strongroom.StrongroomError):
        strongroom.uninstall("demo", purge_data=purge_data, **PURGE)
    left = [path.exists() for path in (user.app / "state.json", user.command, user.data / "note")]
    assert left == [not goes_on] * 3


@pytest.mark.parametrize("lost", ["state.json", "store"])
def test_the_cleanup_after_a_failed_first_install_spares_an_app_that_was_installed(user, lost):
    (user.app / lost).rename(user.folder / lost)
    before = tree(user.home)
    uninstall.remove_if_never_installed(App(str(user.home), "demo"))
    assert tree(user.home) == before


def test_an_unknown_name_or_home_gets_no_folder(user):
    uninstall.remove_if_never_installed(App(str(user.folder / "new home"), "demo"))
    unknown = App(str(user.home), "unknown")
    with refused("not_installed"), locking.locked_state(unknown, strongroom.Reporter()):
        pass
    assert not (user.folder / "new home").exists() and os.listdir(user.home / "apps") == ["demo"]
