"""The snapshot before each change of version, and `rollback --with-data`."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import strongroom
from strongroom.installer.data import copying
from strongroom.installer.data.contents import About
from strongroom.installer.installed import recovery
from strongroom.installer.launch.home import App
from strongroom.system import limits
from strongroom.system.filesystem import trees
from strongroom.system.filesystem.roots import Root
from support import mounts
from support.backups import fill_with_oddities, write
from support.machine import WINDOWS, posix, refused, tree


def update(publisher, version, **options):
    return strongroom.install(publisher.release(version), **options)


def test_a_spoiling_update_is_rolled_back_whole_and_that_can_be_undone(publisher, user):
    strongroom.install(publisher.release())
    if not WINDOWS:
        fill_with_oddities(user.data)
    write(user.data / "db", "good")
    write(user.folder / ".demo/settings", "good")
    before = tree(user.data), tree(user.folder / ".demo")
    said = user.run(
        "install", publisher.release("2.0.0", data={"format": 2, "reads": [1, 2]})
    ).stdout
    assert "strongroom rollback demo --with-data" in said
    for path in (user.data / "db", user.folder / ".demo/settings"):
        with path.open("r+") as file:
            file.write("BAD!")
    with refused("store_format", "--with-data"):
        strongroom.rollback("demo")
    everything = tree(user.folder)
    assert strongroom.rollback("demo", with_data=True, dry_run=True)["replaced"]
    assert tree(user.folder) == everything
    kept = strongroom.rollback("demo", with_data=True)["recovery"]
    assert (user.version(), tree(user.data), tree(user.folder / ".demo")) == ("1.0.0", *before)
    assert Path(kept, "data/db").read_text() == "BAD!"
    strongroom.rollback("demo", with_data=True)
    assert (user.version(), (user.folder / ".demo/settings").read_text()) == ("2.0.0", "BAD!")


def test_snapshots_share_unchanged_files_with_each_other_and_never_with_live_data(publisher, user):
    strongroom.install(publisher.release())
    for name in ("same", "edited"):
        write(user.data / name, "one")
    first = Path(update(publisher, "2.0.0")["snapshot"], "data")
    times = os.stat(user.data / "edited")
    write(user.data / "edited", "two")
    os.utime(user.data / "edited", ns=(times.st_atime_ns, times.st_mtime_ns))
    second = Path(update(publisher, "3.0.0")["snapshot"], "data")
    assert (first / "same").samefile(second / "same")
    assert [(each / "edited").read_text() for each in (first, second)] == ["one", "two"]
    strongroom.rollback("demo", with_data=True)
    assert {path.stat().st_nlink for path in user.data.iterdir()} == {1}


def test_a_running_app_is_not_stopped_and_the_snapshot_is_marked(publisher, user):
    strongroom.install(publisher.release())
    running = user.start_demo()
    assert "inconsistent" in update(publisher, "2.0.0")["warnings"][0]
    assert running.poll() is None
    assert [each["is_consistent"] for each in strongroom.status("demo")["snapshots"]] == [False]
    running.communicate("\n")
    assert "check the data" in strongroom.rollback("demo", with_data=True)["warnings"][0]


def test_without_a_snapshot_no_data_comes_back(publisher, user):
    strongroom.install(publisher.release())
    update(publisher, "2.0.0")
    strongroom.rollback("demo")  # From here on, the first snapshot lacks the latest work.
    assert update(publisher, "3.0.0", snapshot=False)["snapshot"] is None
    with refused("no_previous_version", "no snapshot"):
        strongroom.rollback("demo", with_data=True)


def test_a_large_guess_is_named_and_left_alone(publisher, user, monkeypatch):
    monkeypatch.setattr(limits, "GUESSED_SNAPSHOT_BYTES", 3)
    strongroom.install(publisher.release())
    write(user.folder / ".demo/large", "large")
    assert "--data-path" in update(publisher, "2.0.0")["warnings"][0]
    write(user.folder / ".demo/large", "later")
    assert "stays as it is" in strongroom.rollback("demo", with_data=True)["warnings"][0]
    assert (user.folder / ".demo/large").read_text() == "later"


def test_a_guess_comes_back_when_the_new_version_declares_other_paths(publisher, user):
    strongroom.install(publisher.release())
    write(user.folder / ".demo/db", "good")
    updated = strongroom.install(publisher.release("2.0.0", data={"paths": ["~/.demorc"]}))
    assert "no longer backed up" in updated["warnings"][0]
    write(user.folder / ".demo/db", "spoiled")
    strongroom.rollback("demo", with_data=True)
    assert (user.folder / ".demo/db").read_text() == "good"


@posix("few accounts may make links")
def test_what_a_link_leads_to_comes_back(publisher, user):
    strongroom.install(publisher.release())
    write(real := user.folder / "dotfiles/settings", "good")
    (user.data / "settings").symlink_to(real)
    update(publisher, "2.0.0")
    write(real, "spoiled")
    strongroom.rollback("demo", with_data=True)
    assert (user.data / "settings").read_text() == "good"


def test_three_are_kept_and_any_young_one(publisher, user):
    strongroom.install(publisher.release())
    taken = [Path(update(publisher, f"{number}.0.0")["snapshot"]) for number in range(2, 7)]
    assert len(strongroom.status("demo")["snapshots"]) == 5
    for path in taken:
        path.rename(path.with_name("2020" + path.name[4:]))
    update(publisher, "7.0.0")
    assert [each["version"] for each in strongroom.status("demo")["snapshots"]] == [
        "4.0.0",
        "5.0.0",
        "6.0.0",
    ]


@pytest.mark.slow
def test_with_no_room_the_update_stops_and_says_how_to_go_on(publisher, user):
    with mounts.mounted(user.home, "-t", "tmpfs", "-o", "size=3m,mode=700", "tmpfs"):
        strongroom.install(publisher.release())
        write(user.data / "db", "x" * 2_000_000)
        error = user.json("install", publisher.release("2.0.0"), code=1)["error"]
        assert "No space" in error["message"] and "--no-snapshot" in error["hint"]
        assert user.version() == "1.0.0"
        assert (
            user.json("install", publisher.release("2.0.0"), "--no-snapshot")["version"] == "2.0.0"
        )


@pytest.mark.slow
def test_with_reflinks_even_the_first_snapshot_takes_no_room(publisher, user):
    with mounts.btrfs(user.home):
        strongroom.install(publisher.release())
        (user.data / "db").write_bytes(content := os.urandom(30_000_000))
        os.sync()
        free = shutil.disk_usage(user.home).free
        saved = Path(update(publisher, "2.0.0")["snapshot"], "data/db")
        os.sync()
        assert free - shutil.disk_usage(user.home).free < 1_000_000
        with (user.data / "db").open("r+b") as file:
            file.write(b"spoiled")
        assert saved.read_bytes() == content


_NAMES = st.lists(st.sampled_from("ab"), min_size=1, max_size=3).map("/".join)
_KINDS = ["one", "two", "folder", "gone", "read-only", "link", "hard link"]


@posix("few accounts may make links")
@settings(max_examples=25)
@given(
    st.lists(
        st.lists(st.tuples(_NAMES, st.sampled_from(_KINDS)), max_size=5), min_size=2, max_size=4
    )
)
def test_a_copy_that_is_brought_up_to_date_equals_the_data_and_changes_no_snapshot(
    tmp_path_factory, rounds
):
    app = App(str(tmp_path_factory.mktemp("home")), "demo")
    data = Path(app.store.data)
    data.mkdir(parents=True)
    about = About("demo", "1", "", "", None, [])
    expected = {}
    for changes in rounds:
        for name, kind in changes:
            with suppress(OSError):  # Its parent is a file.
                change(data, data / name, kind)
        for folder in (app.last_backup, recovery.new_path(app.recovery, recovery.SNAPSHOT)):
            os.makedirs(folder, exist_ok=True)
            made = copying.copy(
                app,
                {"data": Root(str(data))},
                folder,
                about,
                strongroom.Reporter(),
                is_running=False,
            )
            expected[folder] = tree(data, times=True)
            assert (made.is_consistent, made.entries) == (True, 1 + len(expected[folder]))
        assert {folder: tree(f"{folder}/data", times=True) for folder in expected} == expected


def change(data, path, kind):
    path.parent.mkdir(parents=True, exist_ok=True)
    if kind == "read-only":
        return path.chmod(0o500)
    if kind in ("one", "two") and path.is_file():
        path.write_text(kind)
        return os.utime(path, (1, 1))  # Only its content tells it from the last one.
    trees.remove(str(path))
    if kind == "folder":
        path.mkdir()
    elif kind == "link":
        path.symlink_to("nowhere")
    elif kind == "hard link":
        os.link(data / "a", path, follow_symlinks=False)
    elif kind != "gone":
        path.write_text(kind)
    return None
