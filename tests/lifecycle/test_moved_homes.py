"""A home that was copied, moved or restored works there, or says at once how to fix it."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest

import strongroom
from support.advice import follow_doctor, paste
from support.machine import BIN, posix, run, tree

pytestmark = posix("it copies with cp, and pastes into a POSIX shell")
HOME = ".local/share/strongroom"


@pytest.fixture
def installed(publisher, user, monkeypatch):
    """An app with two commands and a man page, from a source in the user's own folder."""
    monkeypatch.setenv("PATH", f"{BIN}:/usr/bin:/bin")
    commands = {"demo": "bin/demo", "second": "bin/demo"}
    keys = {"commands": commands, "files": {"a.1": "page"}, "man": ["a.1"]}
    strongroom.install(publisher.release(out=user.folder / "site", **keys))
    write_note(user.command, "before")


def write_note(command, text):
    done = run(command, "sh", f'printf {text} >"$STRONGROOM_DATA_DIR/note"')
    assert done.returncode == 0, done
    return done.stderr


def note_in(home):
    return (home / "apps/demo/store/data/note").read_text()


@pytest.mark.parametrize("how", ["cp -a", "mv"])
def test_the_users_whole_folder(how, installed, publisher, user, monkeypatch):
    old = user.folder
    user.move_to(old.with_name("new name"), how, monkeypatch)
    left_behind = tree(old, times=True)
    for command in (
        user.command,
        user.command.with_name("second"),
        user.app / "run",
        user.app / "hook",
    ):
        write_note(command, command.name)
        assert note_in(user.home) == command.name
    assert (user.folder / ".local/share/man/man1/a.1").resolve().is_relative_to(user.home)
    assert follow_doctor(user) == {"home_moved"}
    publisher.release("2.0.0", out=user.folder / "site")
    assert user.json("update", "demo")["commands"] == {"demo": str(user.command)}
    assert user.version() == "2.0.0" and os.listdir(user.command.parent) == ["demo"]
    assert tree(old, times=True) == left_behind


@pytest.mark.parametrize("how", ["cp -a", "mv"])
@pytest.mark.parametrize("command", ["install demo", "update demo", "uninstall demo"])
def test_any_change_catches_up_without_the_doctor(how, command, installed, user, monkeypatch):
    old = user.folder
    user.move_to(old.with_name("new name"), how, monkeypatch)
    left_behind = tree(old, times=True)
    assert user.json(*command.split())["changed"]
    assert user.json("doctor")["healthy"]
    user.json("uninstall", "demo")
    assert (
        os.listdir(user.command.parent) == os.listdir(user.folder / ".local/share/man/man1") == []
    )
    assert tree(old, times=True) == left_behind


def test_the_home_alone_is_moved(installed, user, monkeypatch):
    moved = user.home.rename(user.folder / "elsewhere")
    done = user.demo("version")
    assert done.returncode == 126 and "STRONGROOM_HOME" in done.stderr
    monkeypatch.setenv("STRONGROOM_HOME", str(moved))
    write_note(user.command, "after")
    assert "home_moved" in follow_doctor(user)
    monkeypatch.delenv("STRONGROOM_HOME")
    assert user.read("STRONGROOM_DATA_DIR", "note") == note_in(moved) == "after"
    assert (user.folder / ".local/share/man/man1/a.1").read_text() == "page"


def test_the_home_is_moved_and_a_link_left_in_its_place(installed, user):
    user.home.symlink_to(user.home.rename(user.folder / "elsewhere"))
    write_note(user.command, "after")
    assert user.json("doctor", "--fix")["healthy"]
    assert user.json("uninstall", "demo")["changed"] and not user.command.exists()


def test_a_copy_of_the_home_alone_says_whose_data_the_command_uses(installed, user, monkeypatch):
    copy = user.folder / "the copy"
    run("cp", "-a", user.home, copy)
    monkeypatch.setenv("STRONGROOM_HOME", str(copy))
    assert f"uses the data in {user.home}" in write_note(user.command, "old")
    for _before_and_after_the_fix in range(2):
        destination = user.folder / os.urandom(4).hex()
        assert any(
            str(user.home) in each
            for each in strongroom.backup("demo", destination=destination)["warnings"]
        )
        assert "works on the data in" in user.run("status").stdout
        assert not user.json("doctor", "--fix", code=3)["healthy"]
    assert follow_doctor(user) == {"command_of_another_home"}
    assert write_note(user.command, "new") == ""
    assert (note_in(user.home), note_in(copy)) == ("old", "new")


def test_a_copy_for_a_trial_leaves_the_first_home_alone(installed, publisher, user):
    copy = user.folder.with_name("trial")
    run("cp", "-a", user.home, copy)
    publisher.release("2.0.0", out=user.folder / "site")
    before = tree(user.folder, times=True)
    user.json("doctor", "--fix", "--home", copy)
    assert user.json("update", "demo", "--home", copy)["version"] == "2.0.0"
    write_note(copy / "apps/demo/run", "trial")
    assert note_in(copy) == "trial"
    user.json("uninstall", "demo", "--purge-data", "--confirm", "DELETE-DEMO", "--home", copy)
    assert tree(user.folder, times=True) == before


def test_only_the_home_is_restored_into_a_new_users_folder(installed, user, monkeypatch):
    old = user.folder
    user.move_to(old.with_name("new name"), "mv", monkeypatch)
    for lost in (".local/bin", ".local/share/man", "site"):
        shutil.rmtree(user.folder / lost)
    follow_doctor(user)
    assert user.read("STRONGROOM_DATA_DIR", "note") == "before" and not old.exists()


def test_a_restore_that_kept_no_modes_and_no_empty_folders(installed, user):
    with zipfile.ZipFile(user.folder.with_name("all.zip"), "w") as archive:
        for path in user.folder.rglob("*"):
            if path.is_file() and not path.is_symlink():
                archive.write(path, path.relative_to(user.folder))
    shutil.rmtree(user.folder)
    zipfile.ZipFile(archive.filename).extractall(user.folder)
    shutil.rmtree(user.folder / "site")
    follow_doctor(user)
    assert user.read("STRONGROOM_DATA_DIR", "note") == "before"


def test_a_command_that_is_copied_or_linked_by_itself_keeps_its_home(installed, user):
    (user.folder / "bin").mkdir()
    (user.folder / "bin/linked").symlink_to(user.command)
    for command in (shutil.copy(user.command, user.folder / "bin"), user.folder / "bin/linked"):
        write_note(command, Path(command).name)
        assert note_in(user.home) == Path(command).name


@pytest.mark.skipif(
    not hasattr(os, "geteuid") or os.geteuid() != 0, reason="it needs a second user"
)
def test_what_another_user_put_nearby_is_not_taken_for_ours(installed, user, monkeypatch):
    old = user.folder
    user.move_to(old.with_name("copy"), "cp -a", monkeypatch)
    os.chown(user.folder / "site", 1234, 1234)
    assert strongroom.status("demo")["source"] == str(old / "site")
    os.chown(user.app, 1234, 1234)
    write_note(user.command, "after")
    assert note_in(old / HOME) == "after"


@pytest.mark.skipif(
    not hasattr(os, "geteuid") or os.geteuid() != 0, reason="it needs a second user"
)
def test_root_with_a_users_home_is_told_of_sudo(installed, user, monkeypatch):
    run("chown", "-R", "1234", user.folder)
    for command in ("status", "doctor"):
        done = user.run(command)
        assert done.returncode == 6 and "without sudo" in done.stderr
    monkeypatch.setenv("SUDO_USER", "jo")
    assert "under sudo" in user.run("status", "--home", user.folder / "root's").stdout


@pytest.mark.parametrize("how", ["cp -a", "mv"])
def test_the_strongroom_command_of_a_bundle_follows_too(how, publisher, user, monkeypatch):
    (core,) = strongroom.build_release(publisher.recipe(), out=publisher.folder / "dist")["cores"]
    zipfile.ZipFile(core["bundle"]).extractall(publisher.folder)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    monkeypatch.setenv("STRONGROOM_PYTHON", str(BIN / "python"))
    paste(user, f"sh {publisher.folder / Path(core['bundle']).stem}/install.sh")
    old = user.folder
    user.move_to(old.with_name("new name"), how, monkeypatch)
    monkeypatch.setenv("PATH", f"{user.command.parent}:/usr/bin:/bin")
    user.strongroom = user.command.with_name("strongroom")
    follow_doctor(user)
    scripts = [*user.command.parent.iterdir(), user.home / "toolkit/toolkit.json"]
    assert not any(b"s home" in path.read_bytes() for path in scripts)


@pytest.mark.parametrize("command", [["status"], ["doctor"], ["update", "--all"]])
def test_an_empty_home_is_named(command, user):
    assert f"Nothing is installed in {user.home}." in user.run(*command).stdout
