"""One pin has one path, also after a repair."""

from pathlib import Path

import strongroom
from strongroom.installer.installed import state
from strongroom.installer.installed.runtimes import tree_store
from strongroom.installer.launch.home import App
from strongroom.system.filesystem import trees
from support.machine import posix


def test_a_repair_and_a_new_install_keep_the_path(publisher, user):
    release = publisher.release()
    executable = Path(strongroom.install(release)["executable"])
    content = executable.read_bytes()
    executable.write_bytes(b"changed")
    repaired = strongroom.install(release)
    assert (repaired["action"], repaired["executable"]) == ("repair", str(executable))
    assert executable.read_bytes() == content
    (kept,) = (user.app / "recovery").rglob(executable.name)
    assert kept.read_bytes() == b"changed"
    strongroom.uninstall("demo", purge_runtime=True, confirm="DELETE-DEMO")
    assert strongroom.install(release)["executable"] == str(executable)


@posix("Windows gives the repair of a running program another path")
def test_a_running_program_keeps_its_lease_through_a_repair(publisher, user):
    release = publisher.release()
    executable = Path(strongroom.install(release)["executable"])
    (runtime,) = tree_store.runtimes_of(App(str(user.home), "demo")).all()
    lease = runtime.lease()
    executable.write_bytes(b"changed")
    strongroom.install(release)
    for version in ("2.0.0", "3.0.0"):
        strongroom.install(publisher.release(version))
    assert executable.exists()
    lease.release()
    strongroom.install(publisher.release("4.0.0"))
    assert not executable.exists()


def test_an_update_decodes_the_state_once_before_its_lock_and_once_under_it(publisher, monkeypatch):
    site = publisher.new_folder()
    publisher.release("1.0.0", out=site)
    strongroom.install(site)
    publisher.release("2.0.0", out=site)
    loads = []
    load = state.load
    monkeypatch.setattr(state, "load", lambda app: loads.append(app) or load(app))
    assert strongroom.update("demo")["action"] == "update"
    assert len(loads) == 2


def test_a_damaged_copy_that_cannot_be_deleted_does_not_stop_a_repair(publisher, monkeypatch):
    release = publisher.release()
    executable = Path(strongroom.install(release)["executable"])
    executable.write_bytes(b"changed")

    def refuse(store, name):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(tree_store.TreeStore, "delete", refuse)
    assert "The damaged copy stays" in str(strongroom.install(release)["warnings"])
    strongroom.verify("demo")


@posix("Windows gives the repair of a running program another path")
def test_what_a_running_program_writes_during_a_repair_is_kept(publisher, user, monkeypatch):
    release = publisher.release()
    executable = Path(strongroom.install(release)["executable"])
    executable.write_bytes(b"changed")
    with monkeypatch.context() as patch:
        patch.setattr(trees, "sync", lambda _tree: executable.with_name("user.db").write_text("1"))
        strongroom.install(release)
    assert [each.read_text() for each in (user.app / "recovery").rglob("user.db")] == ["1"]
