"""Files that Strongroom did not write into a runtime are kept when the runtime goes."""

import shutil
from pathlib import Path

import pytest

import strongroom
from support.advice import follow_doctor
from support.machine import posix, refused

PYTHON_CORE = {
    "files": {"bin/demo": "import sys\nprint('demo 1.0.0')\n"},
    "target": {"interpreter": "python"},
    "profile": None,
}


def top(user):
    return Path(strongroom.status("demo")["executable"]).parent.parent


def kept(folder):
    return {
        path.name: path.read_text()
        for path in folder.glob("recovery/*-added-files/**/*")
        if path.is_file()
    }


@pytest.mark.parametrize("source", ["release", "recipe"])
def test_a_repair_keeps_added_files_and_needs_no_download(publisher, user, source):
    folder = publisher.release().folder if source == "release" else publisher.recipe().parent
    strongroom.install(folder)
    shutil.rmtree(folder)
    (top(user) / "bin/config.json").write_text("mine")
    (top(user) / "logs/2027").mkdir(parents=True)
    (top(user) / "logs/2027/today").write_text("a log")
    assert user.demo("version").returncode == 126
    (problem,) = [
        each for each in strongroom.doctor()["findings"] if each["code"] == "runtime_changed"
    ]
    assert problem["fix"] == "strongroom install demo"
    (warning,) = strongroom.install("demo")["warnings"]
    assert user.version() == "1.0.0"
    assert kept(user.app) == {"config.json": "mine", "today": "a log"}
    (copy,) = strongroom.status("demo")["recovery"]
    assert copy["path"] in warning and "config.json" in warning
    with refused("usage", "is not a store"):
        strongroom.restore("demo", backup=copy["path"])


def test_a_repair_keeps_a_shipped_file_that_was_edited(publisher, user):
    strongroom.install(publisher.release(files={"settings": "as shipped"}))
    (top(user) / "settings").write_text("edited")
    assert "settings" in strongroom.install("demo")["warnings"][0]
    assert (top(user) / "settings").read_text() == "as shipped"
    assert kept(user.app) == {"settings": "edited"}


def test_two_updates_keep_them(publisher, user):
    strongroom.install(publisher.release("1.0.0"))
    (top(user) / "config.json").write_text("mine")
    strongroom.install(publisher.release("2.0.0"))
    assert "config.json" in strongroom.install(publisher.release("3.0.0"))["warnings"][0]
    assert kept(user.app) == {"config.json": "mine"} and user.runtimes() == ["2.0.0", "3.0.0"]
    strongroom.install(publisher.release("4.0.0"))
    assert len(strongroom.status("demo")["recovery"]) == 1


def test_only_a_purge_of_the_data_deletes_them(publisher, user):
    strongroom.install(publisher.release(**PYTHON_CORE))
    (top(user) / "config.json").write_text("mine")
    (next(user.app.glob("runtimes/*/venv/**/site-packages")) / "plugin.py").write_text("added")
    result = strongroom.uninstall("demo", purge_runtime=True, confirm="DELETE-DEMO")
    assert "config.json" in result["warnings"][0]
    assert kept(user.app) == {"config.json": "mine", "plugin.py": "added"}
    strongroom.uninstall("demo", purge_data=True, confirm="DELETE-DEMO")
    assert not user.app.exists()


def test_a_tools_repair_and_clean_keep_them(hub, project, user):
    hub.release("demo", "v1.0.0")
    project.tools("add", "github:acme/demo")
    (next(user.home.glob("tools/runtimes/*/files")) / "first").write_text("1")
    assert project.says("demo") == "demo 1.0.0" and not project.tools("sync")["changed"]
    next(user.home.glob("tools/runtimes/*/files/*/README")).unlink()
    assert "first" in project.tools("sync")["warnings"][0]
    (next(user.home.glob("tools/runtimes/*/files")) / "second").write_text("2")
    project.tools("remove", "demo")
    project.tools("clean")
    assert kept(user.home / "tools") == {"first": "1", "second": "2"}


@pytest.mark.parametrize(
    "name", [".DS_Store", "._demo", "Thumbs.db", "desktop.ini", ".demo.swp", "demo~", "#demo#"]
)
def test_the_litter_of_file_managers_and_editors_is_ignored(publisher, user, name):
    strongroom.install(publisher.release())
    for folder in (top(user), top(user) / "bin", user.app, user.app / "runtimes"):
        (folder / name).write_text("litter")
    assert user.version() == "1.0.0" and strongroom.doctor()["healthy"]
    assert strongroom.install("demo")["action"] == "none"
    strongroom.uninstall("demo", purge_data=True, purge_runtime=True, confirm="DELETE-DEMO")
    assert user.app.exists() == ("demo" in name and name != "._demo")


@posix("it pastes into a POSIX shell")
def test_a_folder_with_a_litters_name_is_still_a_change(publisher, user, either_toolkit):
    strongroom.install(publisher.release())
    (top(user) / ".DS_Store").mkdir(0o700)
    assert follow_doctor(user) == {"runtime_changed"}
