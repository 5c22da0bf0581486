"""Access lists, reparse points, held files, long paths and names that Windows cannot hold."""

import ctypes
import os
import threading
from pathlib import Path

import pytest

import strongroom
from strongroom.system import limits
from strongroom.system.filesystem import snapshot, trees
from strongroom.system.native import disk
from strongroom.system.windows import access, api
from support.machine import ROOT, refused, tree


def test_files_and_folders_are_made_with_a_protected_list_for_the_user(publisher, monkeypatch):
    asked = set()

    def watch(name, position):
        def watched(*arguments):
            descriptor = ctypes.c_void_p(arguments[position]._obj.descriptor)
            asked.add(access.text_of(descriptor).replace(access._OURS[0], "me"))
            return real(*arguments)

        real = getattr(api.kernel, name)
        monkeypatch.setattr(api.kernel, name, watched)

    watch("CreateDirectoryW", 1)
    strongroom.install(publisher.release())
    watch("CreateFileW", 3)
    disk.create_private(str(publisher.folder / "new"), 0o600)
    assert asked == {"O:meD:P(A;OICI;FA;;;me)", "O:meD:P(A;;FA;;;me)"}


@pytest.mark.parametrize(
    ("text", "is_open"),
    [
        ("D:P(A;OICI;FA;;;{me})(A;;FA;;;SY)(A;;FA;;;BA)(D;;FA;;;WD)", False),
        ("D:AI(A;ID;FA;;;{me})(A;ID;0x1200a9;;;BU)", True),
        ("D:(A;;FR;;;S-1-5-21-1-2-3-1002)", True),
        ("D:NO_ACCESS_CONTROL", True),
        ("", True),
    ],
)
def test_who_a_list_lets_in(text, is_open):
    assert access.lets_others_in(text.format(me=access._OURS[0])) == is_open


def test_doctor_finds_a_folder_that_everyone_may_read(publisher, user):
    strongroom.install(publisher.release())
    assert strongroom.doctor()["healthy"]
    everyone = access._descriptor(f"D:(A;;FA;;;{access.USER})(A;;FR;;;WD)")
    api.call(api.advapi.SetFileSecurityW, str(user.custody), 4, everyone)
    (finding,) = [each for each in strongroom.doctor()["findings"] if each["is_problem"]]
    assert (finding["code"], finding["fix"]) == ("loose_modes", "strongroom doctor demo --fix")
    assert str(user.custody) in finding["message"]
    assert user.json("doctor", "demo", "--fix")["healthy"]
    api.call(api.advapi.SetFileSecurityW, str(user.custody), 4, everyone)
    assert not strongroom.doctor()["healthy"]
    strongroom.install(publisher.release())
    assert strongroom.doctor()["healthy"]


def test_another_accounts_folder_is_refused(publisher, monkeypatch):
    strongroom.install(publisher.release())
    monkeypatch.setattr(access, "_OURS", ("S-1-5-21-1-2-3-1002",))
    with refused("unsafe_home", "a folder of user"):
        strongroom.status("demo")


def test_a_junction_is_not_followed(publisher, user, monkeypatch):
    """Wine makes none, so a folder is given a junction's tag."""
    strongroom.install(publisher.release())
    (user.data / "theirs").touch()
    lstat = os.lstat

    def tagged(path):
        found = lstat(path)
        is_junction = Path(path) == user.data
        return os.stat_result(found, {"st_reparse_tag": 0xA0000003}) if is_junction else found

    monkeypatch.setattr(os, "lstat", tagged)
    assert "data/theirs" not in dict(trees.walk(str(user.data.parent)))
    with refused("unsafe_home", "a link"):
        strongroom.backup("demo", destination=user.folder / "backup")


def test_a_scanner_that_holds_a_file_is_waited_for_within_a_limit(publisher, user, monkeypatch):
    strongroom.install(publisher.release())
    release = publisher.release("2.0.0")
    with (user.app / "state.json").open() as scanner:
        with monkeypatch.context() as patch, refused("system_refused", "has it open"):
            patch.setattr(limits, "HELD_FILE_SECONDS", 0.05)
            strongroom.install(release)
        assert user.version() == "1.0.0"
        replace = os.replace

        def let_go_soon(source, target):
            if target.endswith("state.json"):
                threading.Timer(0.1, scanner.close).start()
            replace(source, target)

        monkeypatch.setattr(os, "replace", let_go_soon)
        strongroom.install(release)
    assert user.version() == "2.0.0"


def test_a_strangers_open_file_stops_a_swap_and_leaves_none_pending(publisher, user, monkeypatch):
    strongroom.install(publisher.release())
    monkeypatch.setattr(limits, "HELD_FILE_SECONDS", 0.05)
    with (user.data / "note").open("w") as editor:
        print(end="mine", file=editor, flush=True)
        with refused("system_refused", "has it open"):
            strongroom.reset("demo", confirm="RESET-DEMO")
        assert not strongroom.status("demo")["interrupted_swap"]
        assert user.read("STRONGROOM_DATA_DIR", "note") == "mine"


def test_long_paths_and_read_only_files_through_a_whole_life(publisher, user):
    deep = "/".join(["folder" * 10] * 5)
    with pytest.MonkeyPatch.context() as publishers_machine:
        publishers_machine.setattr(os, "mkdir", os.mkdir.args[0])
        publishers_machine.setattr(os, "listdir", os.listdir.args[0])
        publishers_machine.setattr(os, "lstat", os.lstat.args[0])
        release = publisher.release(files={f"{deep}/file": "x"})
    strongroom.install(release)
    (core,) = strongroom.verify("demo")["verified"]
    assert (core["name"], core["version"]) == ("demo", "1.0.0")
    assert strongroom.doctor()["healthy"]
    note = Path(disk.extended_path(str(user.data / deep)), "note")
    note.parent.mkdir(parents=True)
    note.write_text("mine")
    note.chmod(0o400)
    strongroom.backup("demo", destination=user.folder / "backup")
    strongroom.restore("demo", backup=user.folder / "backup")
    assert (note.read_text(), note.stat().st_mode & 0o200) == ("mine", 0)
    strongroom.uninstall("demo", purge_data=True, purge_runtime=True, confirm="DELETE-DEMO")
    assert not user.app.exists()


def test_a_backup_with_what_windows_cannot_hold(publisher, user):
    strongroom.install(publisher.release(data={"format": 2}))
    before = tree(user.home)
    with refused("unsupported_platform", "data/", "unzip", "The store is as it was"):
        strongroom.restore("demo", backup=ROOT / "tests/frozen/1/backup.zip")
    assert tree(user.home) == before


@pytest.mark.parametrize("name", ["..\\outside", "C:x", "nul.txt", "dot.", "NOTE", "\udcff"])
def test_no_such_name_is_written_under_another(tmp_path, name):
    (root := tmp_path / "root").mkdir()
    builder = snapshot.Builder(str(root))
    builder.add(snapshot.SnapshotEntry("note", "file", 0o600, 0))
    with pytest.raises(snapshot.UnsupportedEntry):
        builder.add(snapshot.SnapshotEntry(name, "file", 0o600, 0))
    assert os.listdir(root) == ["note"]
