"""Data that a program keeps outside its store: declared, named or guessed."""

import errno
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import strongroom
from strongroom.installer.data import paths
from strongroom.system import machine
from strongroom.system.filesystem import files
from support import mounts
from support.backups import write
from support.machine import posix, refused, tree

PURGE = {"purge_data": True, "confirm": "DELETE-DEMO"}


@pytest.fixture
def config():
    return Path(machine.user_folders()["{user_config}"], "demo")


def round_trip(user, meanwhile):
    result = strongroom.backup("demo", destination=user.folder / "b.zip")
    meanwhile()
    strongroom.restore("demo", backup=user.folder / "b.zip")
    return result


def test_declared_paths_are_saved_restored_reset_and_purged(publisher, user, config):
    data = {"paths": ["{user_config}/demo", "~/.demorc"], "exclude": ["cache"]}
    strongroom.install(publisher.release(data=data))
    write(config / "settings", "saved")
    saved = tree(config, times=True)
    write(config / "deep/cache/big", "left out")
    round_trip(
        user, lambda: (write(config / "settings", "later"), write(user.folder / ".demorc", "new"))
    )
    assert tree(config, times=True)["settings"] == saved["settings"]
    assert not (config / "deep/cache").exists() and not (user.folder / ".demorc").exists()
    (copy,) = strongroom.status("demo")["recovery"]
    strongroom.restore("demo", backup=copy["path"])
    assert [
        path.read_text()
        for path in (config / "settings", config / "deep/cache/big", user.folder / ".demorc")
    ] == ["later", "left out", "new"]
    kept = strongroom.reset("demo", confirm="RESET-DEMO")["recovery"]
    assert not config.exists()
    strongroom.restore("demo", backup=kept)
    strongroom.uninstall("demo")
    assert config.exists()
    strongroom.uninstall("demo", **PURGE)
    assert not config.exists() and not (user.folder / ".demorc").exists()


def test_a_guessed_folder_is_saved_and_listed_but_never_removed(publisher, user, config):
    strongroom.install(publisher.release())
    write(config / "settings", "saved")
    assert f"with {config}" in user.run("backup", "demo", "--destination", "first.zip").stdout
    round_trip(
        user, lambda: (write(config / "settings", "later"), write(user.folder / ".demo/x", "new"))
    )
    assert (config / "settings").read_text() == "saved" and (user.folder / ".demo/x").exists()
    strongroom.reset("demo", confirm="RESET-DEMO")
    strongroom.uninstall("demo", **PURGE)
    assert (config / "settings").read_text() == "saved"


def test_another_home_restores_no_guess_and_purges_nothing_that_the_usual_one_uses(
    publisher, user, config
):
    trial = {"home": user.folder / "trial"}
    strongroom.install(publisher.release(), bin_dir=user.folder / "b", **trial)
    write(config / "settings", "saved")
    strongroom.backup("demo", destination=user.folder / "b.zip", **trial)
    write(config / "settings", "live")
    assert (
        "not restored"
        in strongroom.restore("demo", backup=user.folder / "b.zip", **trial)["warnings"][0]
    )
    declaring = publisher.release("2.0.0", data={"paths": ["{user_config}/demo"]})
    strongroom.install(declaring, **trial)
    strongroom.install(declaring)
    assert "stays" in strongroom.uninstall("demo", **PURGE, **trial)["warnings"][0]
    assert (config / "settings").read_text() == "live"


def test_credentials_are_named_and_not_taken(publisher, user):
    strongroom.install(publisher.release(name="aws", profile=None))
    write(user.folder / ".aws/credentials", "secret")
    result = strongroom.backup("aws", destination=user.folder / "b.zip")
    assert (result["paths"], result["has_data"]) == ([], False)
    assert "credentials" in result["warnings"][0]
    assert b"secret" not in (user.folder / "b.zip").read_bytes()


def test_with_no_data_anywhere_it_says_how_to_name_some(publisher, user):
    strongroom.install(publisher.release())
    write(user.folder / "notes/today", "saved")
    done = user.run("backup", "demo", "--destination", "empty.zip")
    assert done.returncode == 0 and "Backed up" not in done.stdout
    assert done.stdout.endswith("strongroom install demo --data-path PATH\n")
    user.json("install", "demo", "--data-path", "notes")
    strongroom.install(publisher.release("2.0.0"))
    round_trip(user, lambda: shutil.rmtree(user.folder / "notes"))
    assert (user.folder / "notes/today").read_text() == "saved"
    user.json("update", "demo", "--drop-data-path", "notes")
    strongroom.uninstall("demo", **PURGE)
    assert (user.folder / "notes/today").exists()


@pytest.mark.parametrize(
    "path",
    [
        "~/.ssh",
        "~/Documents",
        "~/other",
        "{user_config}/git",
        "/etc/demo",
        "~/.local",
        "{user_data}/strongroom/demo",
        "~/.ssh/demo",
        "~/.bashrc",
    ],
)
def test_a_lock_cannot_claim_what_is_not_its_own(publisher, user, path):
    release = publisher.release().edit(None, format=2).edit("data", paths=[path])
    with refused("path_taken"):
        strongroom.install(release)


@pytest.mark.parametrize("path", ["~", "~/..", "~/.demo/../.ssh", "demo", "{user_cache}/demo"])
def test_a_lock_cannot_climb(publisher, path):
    with refused("invalid_lock", "paths"):
        strongroom.install(publisher.release().edit(None, format=2).edit("data", paths=[path]))


def test_no_user_can_name_a_shared_folder_or_that_of_another_app(publisher, user):
    strongroom.install(publisher.release(name="other", profile=None), data_paths="~/notes")
    release = publisher.release()
    for path in ("~", "~/.config", "~/notes/mine", user.home / "x", user.folder.parent):
        with refused("path_taken"):
            strongroom.install(release, data_paths=[path])


def test_a_backup_never_chooses_where_a_restore_writes(publisher, user):
    strongroom.install(publisher.release(), data_paths=["~/notes"])
    write(user.folder / "notes/today", "saved")
    strongroom.backup("demo", destination=user.folder / "b.zip")
    strongroom.update("demo", drop_data_paths=["~/notes"])
    write(user.folder / "notes/today", "live")
    (warning,) = strongroom.restore("demo", backup=user.folder / "b.zip")["warnings"]
    assert "--data-path" in warning and (user.folder / "notes/today").read_text() == "live"


def test_no_backup_goes_into_the_data_that_it_holds(publisher, user, config):
    strongroom.install(publisher.release())
    write(config / "settings", "saved")
    with refused("destination_refused", "the data of demo"):
        strongroom.backup("demo", destination=config / "b.zip")


@posix("few accounts may make links")
def test_what_a_link_leads_to_is_saved(publisher, user):
    strongroom.install(publisher.release())
    photo, link = user.folder / "disk/photos/cat", user.data / "photos"
    write(photo, "saved")
    write(user.folder / ".ssh/id", "secret")
    for name, target in (("photos", photo.parent), ("keys", user.folder / ".ssh"), ("os", "/usr")):
        (user.data / name).symlink_to(target)
    result = round_trip(user, link.unlink)
    assert result["paths"] == [str(photo.parent)] and len(result["warnings"]) == 2
    assert link.is_symlink()
    write(photo, "edited")
    strongroom.restore("demo", backup=user.folder / "b.zip")
    assert (link.is_symlink(), (link / "cat").read_text()) == (False, "saved")
    strongroom.uninstall("demo", **PURGE)
    assert photo.read_text() == "edited" and (user.folder / ".ssh/id").exists()


@posix("few accounts may make links")
def test_a_data_path_that_is_a_link_stays_one_and_a_purge_takes_only_the_link(publisher, user):
    strongroom.install(publisher.release(data={"paths": ["~/.demo"]}))
    write(real := user.folder / "dotfiles/demo/settings", "saved")
    (user.folder / ".demo").symlink_to(real.parent)
    round_trip(user, lambda: write(real, "later"))
    assert (user.folder / ".demo").is_symlink() and real.read_text() == "saved"
    strongroom.uninstall("demo", **PURGE)
    assert real.exists() and not os.path.lexists(user.folder / ".demo")


@pytest.mark.slow
def test_a_restore_across_filesystems_is_all_or_nothing(publisher, user):
    with mounts.mounted(user.folder / "disk", "-t", "tmpfs", "-o", "size=1m", "tmpfs") as disk:
        strongroom.install(publisher.release(), data_paths=[disk / "demo", "~/.demo"])
        places = (disk / "demo/a", user.folder / ".demo/a", user.data / "a")
        for path in places:
            write(path, "s" * 400_000)
        strongroom.backup("demo", destination=user.folder / "b.zip")
        for path in places:
            write(path, "l" * 800_000)
        with refused("system_refused", "No space"):
            strongroom.restore("demo", backup=user.folder / "b.zip")
        assert ({path.read_text()[0] for path in places}, os.listdir(disk)) == ({"l"}, ["demo"])
        write(places[0], "l")
        kept = strongroom.restore("demo", backup=user.folder / "b.zip")["recovery"]
        assert ({path.read_text()[0] for path in places}, os.listdir(disk)) == ({"s"}, ["demo"])
        strongroom.restore("demo", backup=kept)
        assert {path.read_text()[0] for path in places} == {"l"}


@given(
    st.sampled_from(["", ".config", ".local/share"]),
    st.lists(st.text("aé %{}~'-", min_size=1).map("x{}x".format), min_size=1, max_size=3),
)
def test_a_path_is_spelled_so_that_it_can_move_and_has_a_plain_key(user, start, names):
    path = os.path.normpath(os.path.join(user.folder, start, *names))
    spelled = paths.DataPath(paths.spelling_of(path), "named")
    assert spelled.path == path and user.folder.name not in spelled.spelling
    assert paths.spelling_of(spelled.spelling) == spelled.spelling and "/" not in spelled.key


def test_naming_a_part_of_a_guessed_folder_keeps_the_rest_in_the_backup(publisher, user, config):
    for name in ("rest", "part/file"):
        write(config / name, "saved")
    strongroom.install(publisher.release(), data_paths=[config / "part"])
    round_trip(user, lambda: shutil.rmtree(config))
    strongroom.uninstall("demo", **PURGE)
    assert os.listdir(config) == ["rest"]


def test_a_backup_of_a_part_of_a_path_restores_that_part(publisher, user):
    write(note := user.folder / "notes/work/today", "saved")
    strongroom.install(publisher.release(), data_paths=[note.parent])

    def name_more():
        write(note, "later")
        write(user.folder / "notes/other", "later")
        strongroom.install("demo", data_paths=["~/notes"])

    round_trip(user, name_more)
    assert (note.read_text(), (user.folder / "notes/other").read_text()) == ("saved", "later")


@pytest.mark.parametrize("home", ["its own", "the usual one"])
def test_no_data_path_lies_in_a_home(publisher, user, home):
    other = user.folder / "other"
    path = (other if home == "its own" else user.home) / "notes"
    with refused("path_taken", "overlaps Strongroom's home"):
        strongroom.install(publisher.release(), home=other, data_paths=[path])


def test_naming_a_declared_path_agrees_to_it(publisher, user):
    release = publisher.release(data={"paths": ["~/notes"]})
    with refused("path_taken", "--data-path"):
        strongroom.install(release)
    strongroom.install(release, data_paths=["~/notes"])
    write(user.folder / "notes/today", "mine")
    strongroom.uninstall("demo", **PURGE)
    assert not (user.folder / "notes").exists()


def test_a_failing_disk_is_not_taken_for_another_filesystem(publisher, user, monkeypatch):
    strongroom.install(publisher.release(data={"paths": ["~/.demo"]}))
    write(user.folder / ".demo/settings", "mine")
    move = files.move

    def fail_once_beside_the_path(source, target):
        if Path(target).parent == user.folder:
            monkeypatch.setattr(files, "move", move)
            raise OSError(errno.EIO, "Input/output error")
        move(source, target)

    monkeypatch.setattr(files, "move", fail_once_beside_the_path)
    with refused("system_refused", "Input/output error"):
        strongroom.reset("demo", confirm="RESET-DEMO")
    assert (user.folder / ".demo/settings").read_text() == "mine"
