"""What earlier releases stored still opens. Add samples for a new format; never edit these."""

import os
import shutil

import pytest

import strongroom
from strongroom.locks import index
from strongroom.system.archives.patches import tree as patch_tree
from strongroom.system.filesystem import trees
from support.machine import ROOT, posix, refused, run, tree
from support.publisher import HERE

FROZEN = ROOT / "tests/frozen/1"
FORMAT_2 = ROOT / "tests/frozen/2"
HISTORY = ROOT / "tests/frozen/history-1"
TOOLS = ROOT / "tests/frozen/tools-1"


@pytest.fixture
def frozen_home(user):
    shutil.copytree(FROZEN / "app", user.app)
    trees.make_private(str(user.home))  # Git keeps no modes but the executable bit


@posix("the samples hold shell scripts and links")
def test_a_lock_and_its_core(user):
    strongroom.install(FROZEN / "release")
    assert user.demo().stdout == "demo 2.0.0\n"


@posix("the samples hold shell scripts and links")
def test_a_state_its_receipts_and_its_store(frozen_home, user):
    status = strongroom.status("demo")
    assert (status["version"], status["previous"], status["store_format"]) == ("2.0.0", "1.0.0", 2)
    assert strongroom.verify("demo")["verified"][0]["version"] == "2.0.0"
    assert user.run("run", "demo").stdout == "demo 2.0.0\nnote 2\n"
    assert strongroom.install(FROZEN / "release")["executable"] == status["executable"]
    strongroom.restore("demo", backup=status["recovery"][0]["path"])
    strongroom.rollback("demo")
    assert user.demo().stdout == "demo 1.0.0\nnote 1\n"


@posix("the samples hold shell scripts and links")
def test_an_interrupted_swap(frozen_home, user):
    (old,) = (user.app / "recovery").iterdir()
    old.rename(user.app / "store.incoming")
    (user.app / "swap.json").write_text(
        '{"format": 1, "keep_as": "20260101T000000.000000Z-restore"}'
    )
    assert user.run("run", "demo").stdout == "demo 2.0.0\nnote 1\n"
    assert os.listdir(user.app / "recovery") == ["20260101T000000.000000Z-restore"]


@pytest.mark.parametrize("name", ["backup.zip", "backup.age"])
@posix("the samples hold shell scripts and links")
def test_a_backup(frozen_home, user, name):
    strongroom.restore("demo", backup=FROZEN / name, passphrase="frozen")
    assert {name: entry[:2] for name, entry in tree(user.data).items()} == {
        "a:b": ("-rw-r--r--", b"odd\n"),
        "empty": ("drwxr-xr-x", None),
        "link": ("lrwxrwxrwx", "note"),
        "note": ("-rw-r-----", b"note 2\n"),
    }
    assert (user.custody / "key").read_text() == "key\n"


@posix("the samples hold shell scripts and links")
@pytest.mark.parametrize(
    ("source", "command", "said"), [("release", "greet", " hello"), ("pinned", "tool", "")]
)
def test_a_lock_of_format_2_and_its_core(user, source, command, said):
    commands = strongroom.install(FORMAT_2 / source)["commands"]
    assert run(commands[command]).stdout == f"demo 1.0.0{said}\n"


@posix("the samples hold shell scripts and links")
def test_a_state_and_a_receipt_of_format_2(user):
    user.app.mkdir(parents=True)
    assert (
        run("tar", "-xf", FORMAT_2 / "app.tar.gz", "-C", user.app, "--no-same-owner").returncode
        == 0
    )
    for record in (user.app / "state.json", user.app / "placed.json"):
        record.write_text(record.read_text().replace("/home/user", str(user.folder)))
    assert strongroom.verify("demo")["verified"][0]["version"] == "1.0.0"
    assert user.run("run", "demo", "--command", "greet").stdout == "demo 1.0.0 hello\n"
    repaired = strongroom.install("demo")
    assert (repaired["action"], list(repaired["commands"])) == ("repair", ["demo", "greet"])
    assert os.path.isfile(repaired["man_pages"][0])
    assert (user.data / "note").read_text() == "note\n"


@posix("the samples hold shell scripts and links")
def test_a_signed_history_and_what_a_home_keeps_of_it(user):
    key = HISTORY / "first.pub"
    assert strongroom.install(HISTORY / "site", key=key)["version"] == "1.0.0"
    for name in ("last-check.json", "last-index.json"):
        shutil.copyfile(HISTORY / name, user.app / name)
    status = strongroom.status("demo")
    assert (status["key"], status["checked_at"][:10]) == (
        (HISTORY / "second.pub").read_text().split()[-1],
        "2026-12-29",
    )
    assert strongroom.update("demo", channel="beta")["version"] == "3.0.0-rc1"
    with refused("withdrawn", "It eats data."):
        strongroom.update("demo", version="2.0.0")


@pytest.mark.skipif(HERE != "linux-x86_64", reason="the sample has this platform's file")
def test_a_tools_file(project):
    shutil.copy(TOOLS / project.file.name, project.file)
    project.tools("sync", "demo", "--mirror", TOOLS)
    assert project.says("demo") == "demo 1.0.0"
    assert [(each["wanted"], each["held"]) for each in project.tools("list")["tools"]] == [
        ("1", False),
        (None, True),
    ]


def test_the_state_of_an_app_whose_release_had_no_lock(user):
    user.app.mkdir(parents=True)
    shutil.copy(TOOLS / "state.json", user.app)
    status = strongroom.status("demo")
    assert (status["wanted"], status["vouched_by"]) == ("1", ["api-digest", "checksums"])


def test_a_patch():
    frozen = ROOT / "tests/frozen/patch-1"
    (pin,) = index.parse((frozen / "index.json").read_bytes(), "").entries[0].patches
    base = patch_tree.Base(str(frozen / "old"), {"a/kept": False, "a/edited": False})
    with (frozen / "sample.patch").open("rb") as file:
        entries = patch_tree.read_entries(file, base, pin.tree)
        made = {each.name: b"".join(each.content) or each.target for each in entries}
    assert made == {
        "b/kept": b"Kept.\n",
        "b/edited": b"The second version of a line.\n" * 3,
        "b/run": b"New.\n",
        "b/copied": b"Kept.\n",
        "b/empty": "",
        "b/link": "kept",
    }


@posix("the samples hold shell scripts and links")
def test_a_backup_of_format_2_a_snapshot_and_a_schedule(user):
    frozen = ROOT / "tests/frozen/data-1"
    places = (user.folder / ".config/demo/config", user.folder / "notes")
    strongroom.restore("demo", backup=frozen / "backup.age", passphrase="frozen", install=True)
    assert (user.demo().stdout, (user.data / "photos/cat").read_text()) == (
        "demo 1.0.0\nmine\n",
        "cat\n",
    )
    assert [path.read_text() for path in places] == ["config\n", "note\n"]
    strongroom.reset("demo", confirm="RESET-DEMO")
    assert (
        run("tar", "-xf", frozen / "snapshot.tar.gz", "-C", user.app, "--no-same-owner").returncode
        == 0
    )
    (snapshot,) = strongroom.status("demo")["snapshots"]
    strongroom.restore("demo", backup=snapshot["path"])
    assert [path.read_text() for path in places] == ["config\n", "note\n"]
    for name in ("schedule.json", "schedule-run.json"):
        shutil.copy(frozen / name, user.home)
    job = user.json("schedule")["schedule"]
    assert (job["every_hours"], job["updates"], job["last_success"][:4]) == (6, True, "2027")


@pytest.mark.skipif(HERE != "linux-x86_64", reason="the sample is for that platform")
def test_a_tools_file_of_format_2(project):
    shutil.copy(ROOT / "tests/frozen/tools-2" / project.file.name, project.file)
    tools = strongroom.Tools(project.folder)
    tools.sync(mirror=TOOLS, mirror_only=True)
    assert tools.env()["variables"]["DEMO_HOME"] == tools.where("demo")["folder"]
    project.file.write_text(project.file.read_text().replace("1.0.0", "1.1.0"))
    assert "tools lock" in project.refused("invalid_lock", "sync")
