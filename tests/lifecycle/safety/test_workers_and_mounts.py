"""A store is not replaced or deleted under a process that uses it, or across a mount."""

import errno
import os
import signal
import time
from contextlib import ExitStack

import pytest

import strongroom
from strongroom.system import limits
from strongroom.system.filesystem import trees
from support import mounts
from support.backups import Meddler, backed_up_store
from support.machine import has_ended, posix, refused, run, tree, wait_until
from support.servers.upstream import Project

pytestmark = posix("it needs /proc, or mounts")
PURGE = {"purge_data": True, "purge_runtime": True, "confirm": "DELETE-DEMO"}
STARTS_A_WORKER = """import os, subprocess, sys
if sys.argv[1:] == ["work"]:
    import time; time.sleep(600)
quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
print(subprocess.Popen([sys.executable, __file__, "work"], **quiet).pid)
"""


@pytest.fixture(autouse=True)
def short_wait(monkeypatch):
    monkeypatch.setattr(limits, "STORE_WAIT_SECONDS", 0.2)


def release_with_a_worker(publisher, version="1.0.0"):
    python = {"interpreter": "python"}
    return publisher.release(
        version, files={"bin/demo": STARTS_A_WORKER}, target=python, profile=None
    )


@pytest.fixture
def worker(publisher, user):
    strongroom.install(release_with_a_worker(publisher))
    strongroom.backup("demo", destination=user.folder / "backup.zip")
    pid = int(user.demo().stdout)
    yield pid
    if not has_ended(pid):
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("has_proc", [True, False])
def test_a_worker_without_the_lock_keeps_the_store_busy(worker, user, monkeypatch, has_proc):
    from strongroom.system.posix import processes

    monkeypatch.setattr(processes, "_HAS_PROC", has_proc)
    for change in (
        lambda: strongroom.restore("demo", backup=user.folder / "backup.zip"),
        lambda: strongroom.reset("demo", confirm="RESET-DEMO"),
        lambda: strongroom.backup("demo", destination=user.folder / "second.zip"),
        lambda: strongroom.uninstall("demo", **PURGE),
    ):
        with refused("busy", f"process {worker}"):
            change()
    os.kill(worker, signal.SIGKILL)
    wait_until(lambda: has_ended(worker))
    assert strongroom.uninstall("demo", **PURGE)["changed"]


def test_a_workers_runtime_stays_and_is_named(worker, publisher, user):
    for version in ("2.0.0", "3.0.0"):
        (running,) = strongroom.install(release_with_a_worker(publisher, version))["running"]
    assert running["version"] == "1.0.0" and f"process {worker}" in running["processes"][0]
    assert user.runtimes() == ["1.0.0", "2.0.0", "3.0.0"]


def test_another_program_counts_while_it_writes_to_the_store_or_stands_in_it(publisher, user):
    strongroom.install(publisher.release())
    with (user.data / "log").open("w") as log:
        writer = user.start("sleep", "600", stdout=log)
    with refused("busy", f"process {writer.pid}"):
        strongroom.backup("demo", destination=user.folder / "backup.zip")
    writer.kill()
    writer.wait()
    with (user.data / "log").open() as log:
        reader = user.start("sleep", "600", stdin=log, cwd=user.data)
    strongroom.backup("demo", destination=user.folder / "backup.zip")
    with refused("busy", f"process {reader.pid}"):
        strongroom.reset("demo", confirm="RESET-DEMO")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["tmpfs", "bind"])
@pytest.mark.parametrize("place", ["store/data/my photos", "store/data", "recovery/*/data/disk"])
def test_nothing_is_deleted_or_moved_across_a_mount(publisher, user, tmp_path, kind, place):
    strongroom.install(publisher.release())
    copy = strongroom.reset("demo", confirm="RESET-DEMO")["recovery"]
    folder = user.app / place.replace("*", os.path.basename(copy))
    (tmp_path / "disk").mkdir()
    how = ["-t", "tmpfs", "none"] if kind == "tmpfs" else ["--bind", tmp_path / "disk"]
    with mounts.mounted(folder, *how):
        (folder / "photo").write_text("mine")
        before = tree(user.folder)
        changes = [
            lambda: strongroom.uninstall("demo", **PURGE),
            lambda: strongroom.uninstall("demo", **PURGE, dry_run=True),
        ]
        if place.startswith("store"):
            changes.append(lambda: strongroom.reset("demo", confirm="RESET-DEMO"))
        else:
            changes.append(lambda: strongroom.prune("demo", confirm="DELETE-DEMO"))
        for change in changes:
            with refused("unsafe_home", folder, "Unmount"):
                change()
        with pytest.raises(OSError, match="mounted"):
            trees.remove(str(user.app))
        assert tree(user.folder) == before
    assert strongroom.uninstall("demo", **PURGE)["changed"]


@pytest.mark.slow
@pytest.mark.parametrize("passphrase", [None, "secret"])
def test_a_backup_to_exfat_restores(publisher, user, tmp_path, passphrase):
    strongroom.install(publisher.release())
    (user.data / "note").write_text("mine")
    with mounts.exfat(tmp_path / "stick") as stick:
        made = strongroom.backup("demo", destination=stick / "demo.zip", passphrase=passphrase)
        assert os.listdir(stick) == ["demo.zip"]
        assert any("--encrypt" in each for each in made["warnings"]) == (passphrase is None)
        (user.data / "note").unlink()
        strongroom.restore("demo", backup=stick / "demo.zip", passphrase=passphrase)
    assert (user.data / "note").read_text() == "mine"


@pytest.mark.parametrize("call", ["fchmod", "link"])
def test_a_backup_needs_neither_modes_nor_hard_links(publisher, user, monkeypatch, call):
    def refuse(*_arguments, **_options):
        raise OSError(errno.EPERM, "Operation not permitted")

    strongroom.install(publisher.release())
    (user.data / "note").write_text("mine")
    with monkeypatch.context() as share:
        share.setattr(os, call, refuse)
        strongroom.backup("demo", destination=user.folder / "demo.zip")
    assert trees.scratch_in(str(user.folder)) == []
    strongroom.restore("demo", backup=user.folder / "demo.zip")
    assert (user.data / "note").read_text() == "mine"


@pytest.mark.slow
def test_a_change_within_the_same_second_is_seen(hub, publisher, user, tmp_path, monkeypatch):
    with mounts.whole_seconds(tmp_path / "disk") as disk:
        monkeypatch.setenv("STRONGROOM_HOME", str(disk / "home"))
        project, branches = Project(disk / "project"), {}
        for version in ("1.0.0", "2.0.0"):
            hub.release("demo", f"v{version}")
            project.tools("add", f"github:acme/demo@{version}")
            branches[version] = project.file.read_bytes()
        for _ in range(2):
            project.file.write_bytes(branches["1.0.0"])
            assert project.says("demo") == "demo 1.0.0"
            time.sleep(1 - time.time() % 1)
            project.file.write_bytes(branches["1.0.0"])
            assert project.says("demo") == "demo 1.0.0"
            project.file.write_bytes(branches["2.0.0"])
            assert project.says("demo") == "demo 2.0.0"
        release = publisher.release(name="app")
        time.sleep(1 - time.time() % 1)
        installed = strongroom.install(release)
        with open(installed["executable"], "a") as file:
            file.write("# changed")
        assert run(installed["command"]).returncode == 126


def test_a_worker_keeps_its_runtime_from_a_purge_though_it_leaves_the_store_alone(publisher, user):
    keys = {"files": {"bin/demo": STARTS_A_WORKER}, "target": {"interpreter": "python"}}
    strongroom.install(publisher.release(**keys, profile=None, data={"locking": "core"}))
    worker = int(user.demo().stdout)
    try:
        with refused("busy", f"process {worker}"):
            strongroom.uninstall("demo", **PURGE)
    finally:
        os.kill(worker, signal.SIGKILL)


@pytest.mark.slow
@pytest.mark.parametrize("place", ["the store", "a data path"])
def test_a_mount_stops_a_reset_and_even_the_dry_run_of_a_restore(publisher, user, place):
    strongroom.install(publisher.release(data={"paths": ["~/.demo"]}))
    (user.folder / ".demo").mkdir()
    backup = strongroom.backup("demo", destination=user.folder / "b")["destination"]
    parent = user.data if place == "the store" else user.folder / ".demo"
    with mounts.mounted(parent / "disk", "-t", "tmpfs", "none") as disk:
        with refused("unsafe_home", disk):
            strongroom.restore("demo", backup=backup, dry_run=True)
        with refused("unsafe_home", disk):
            strongroom.reset("demo", confirm="RESET-DEMO")


@pytest.mark.slow
def test_a_mount_that_appears_during_the_work_is_not_moved(publisher, user):
    backup, disk = backed_up_store(publisher, user), user.data / "disk"
    with ExitStack() as held:
        meddler = Meddler(lambda: held.enter_context(mounts.mounted(disk, "-t", "tmpfs", "none")))
        with refused("unsafe_home", disk):
            strongroom.restore("demo", backup=backup, reporter=meddler)
        with pytest.raises(OSError, match="mounted"):
            trees.discard(str(user.data), str(user.app))
        assert disk.is_mount() and (user.data / "note").read_text() == "later"
