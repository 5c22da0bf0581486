"""Interrupt each command at every step that changes the disk."""

import os
import random
import re
import shutil
import signal
from pathlib import Path

import pytest

import strongroom
from strongroom import cli
from strongroom.system.filesystem import trees
from support import faults
from support.backups import write
from support.lines import skip_rehearsals
from support.machine import STRONGROOM, run, tree

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*fork")]

FAULTS = {
    "kill": ("signal=KILL", faults.NEEDS_SPACE + faults.SYNCS + faults.OTHER_CHANGES),
    "full disk": ("error=ENOSPC", faults.NEEDS_SPACE),
    "failed sync": ("error=EIO", faults.SYNCS),
}
COMMANDS = [
    "install",
    "update",
    "format update",
    "commands update",
    "withdrawal",
    "patched update",
    "rollback",
    "backup",
    "restore",
    "restore paths",
    "rollback with data",
    "reset",
    "prune",
    "purge",
]


def prepare(command, publisher, user):
    """Bring the home to the state before the command, and return its arguments."""
    site = publisher.release().folder
    (user.folder / "out").mkdir()
    if command == "install":
        return ["install", site]
    if command == "withdrawal":
        return prepare_a_withdrawal(publisher, user)
    if command == "patched update":
        return prepare_a_patch(publisher)
    if command in ("restore paths", "rollback with data"):
        return prepare_data_paths(command, publisher, user)
    strongroom.install(site)
    (user.data / "note").write_text("saved")
    (user.data / "link").symlink_to("note")
    (user.custody / "key").write_text("saved")
    strongroom.backup("demo", destination=user.folder / "saved")
    publisher.release("2.0.0", out=site)
    strongroom.update("demo")
    strongroom.reset("demo", confirm="RESET-DEMO")
    user.shell('printf live | tee "$STRONGROOM_DATA_DIR/note" >"$STRONGROOM_CUSTODY_DIR/key"')
    publisher.release(
        "3.0.0", out=site, data={"format": 2, "reads": [1, 2]} if "format" in command else None
    )
    if command == "commands update":
        commands = {"demo": "bin/demo", "other": "bin/demo"}
        publisher.release("3.0.0", out=site, commands=commands, files={"a.1": ""}, man=["a.1"])
    return {
        "backup": ["backup", "demo", "--destination", user.folder / "out/backup"],
        "restore": ["restore", "demo", "--backup", user.folder / "saved"],
        "reset": ["reset", "demo", "--confirm", "RESET-DEMO"],
        "prune": ["prune", "demo", "--confirm", "DELETE-DEMO"],
        "purge": [
            "uninstall",
            "demo",
            "--purge-data",
            "--purge-runtime",
            "--confirm",
            "DELETE-DEMO",
        ],
    }.get(command, [command.split()[-1], "demo"])


def prepare_data_paths(command, publisher, user):
    def write(text):
        for path in (user.data / "note", user.folder / ".config/demo/a", user.folder / ".demorc"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    keys = {"data": {"paths": ["{user_config}/demo", "~/.demorc"]}}
    strongroom.install(publisher.release(**keys))
    write("saved")
    strongroom.backup("demo", destination=user.folder / "saved")
    strongroom.install(publisher.release("2.0.0", **keys))
    write("live")
    if command == "restore paths":
        return ["restore", "demo", "--backup", user.folder / "saved"]
    return ["rollback", "demo", "--with-data"]


def prepare_a_withdrawal(publisher, user):
    """The update must learn of a new key too, and of the index that it signed."""
    site = publisher.new_folder()
    old, new = (strongroom.keygen(out=publisher.folder / name) for name in ("old", "new"))
    with pytest.MonkeyPatch.context() as patch:
        skip_rehearsals(patch)
        for version in ("1.0.0", "2.0.0"):
            strongroom.build_release(publisher.recipe(version), out=site, sign=old["secret_key"])
    strongroom.install(site, key=old["key"])
    strongroom.rotate(site, sign=old["secret_key"], to=new["secret_key"])
    strongroom.withdraw(site, version="2.0.0", reason="Bad.", sign=new["secret_key"])
    return ["update", "--all"]


def prepare_a_patch(publisher):
    site, files = publisher.new_folder(), {"bulk": random.Random(0).randbytes(50_000)}
    with pytest.MonkeyPatch.context() as patch:
        skip_rehearsals(patch)
        strongroom.build_release(publisher.recipe("1.0.0", files), out=site)
        strongroom.install(site)
        strongroom.build_release(publisher.recipe("2.0.0", files, patches=1), out=site)
    assert list(site.glob("*.patch"))
    return ["update", "demo"]


def contents(store):
    return tuple(sorted((name, entry) for name, entry in tree(store).items() if "/" in name))


def observe(user):
    """What a user finds by starting the app; None if it is not installed."""
    launched = user.demo("version") if user.command.exists() else None
    if launched is None or launched.returncode == 2:
        return None
    assert launched.returncode == 0, launched
    status = strongroom.status("demo")
    copies = {contents(copy["path"]) for copy in status["recovery"]}
    store = contents(user.app / "store")
    # A spare copy of the very same data is no difference.
    return (
        launched.stdout,
        status["previous"],
        status["store_format"],
        store,
        copies - {store},
        os.listdir(user.folder / "out"),
        [path.read_text() for path in user.folder.glob(".config/demo/a")],
        [path.read_text() for path in user.folder.glob(".demorc")],
    )


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("command", COMMANDS)
def test_wholly_old_or_wholly_new(
    command, fault, publisher, user, tmp_path, tool, record_property, request
):
    arguments = list(map(str, prepare(command, publisher, user)))
    pristine, log = (
        shutil.copytree(user.folder, tmp_path / "pristine", symlinks=True),
        tmp_path / "log",
    )

    def start_over():
        trees.remove(str(user.folder))
        shutil.copytree(pristine, user.folder, symlinks=True)

    old = observe(user)
    assert cli.main(arguments) == 0  # which also loads every module that the forks need
    new = observe(user)
    start_over()
    assert old != new and faults.traced(tool("strace"), arguments, log) == 0
    action, calls = FAULTS[fault]
    points = [(call, number) for call, number, _ in faults.disk_changes(log) if call in calls]
    if len(points) > 60 and command != "update" and not request.config.getoption("--every-step"):
        points = points[::2]  # Most of their steps are those of a plain update.
    record_property("points", len(points))
    for call, number in points:
        start_over()
        code = faults.traced(tool("strace"), arguments, log, f"{call}:{action}:when={number}")
        where = (call, number, code)
        assert (
            code == -signal.SIGKILL
            if fault == "kill"
            else (code in (0, 1) and "(INJECTED)" in log.read_text())
        ), where
        found = observe(user)
        assert found in ([new] if code == 0 else [old, new]), where
        if found == old or command == "purge":
            assert cli.main(arguments) == 0 and observe(user) == new, where
        if command == "purge":
            assert (os.listdir(user.home / "apps"), user.command.exists()) == ([], False), where
            continue
        if command == "commands update":
            assert run(user.command.with_name("other"), "version").stdout == "demo 3.0.0\n", where
            assert cli.main(arguments) == 0, where
            assert (user.folder / ".local/share/man/man1/a.1").exists(), where
            # This shows that whatever the kill left outside the home is on record.
            strongroom.rollback("demo")
            assert [path.name for path in user.command.parent.glob("[!.]*")] == ["demo"], where
            assert os.listdir(user.folder / ".local/share/man/man1") == [], where
        if command == "backup":
            plan = strongroom.restore("demo", backup=user.folder / "out/backup", dry_run=True)
            assert (plan["name"], plan["dry_run"]) == ("demo", True), where
        strongroom.prune("demo", confirm="DELETE-DEMO")
        assert strongroom.doctor("demo")["healthy"] and not list(
            user.folder.rglob(".strongroom-tmp-*")
            if command.endswith(("paths", "data"))
            else user.app.glob(".strongroom-tmp-*")
        ), where
    assert points


@pytest.mark.parametrize("command", ["install", "format update", "restore", "reset", "backup"])
def test_content_is_synced_before_the_reference_that_switches_to_it(
    command, publisher, user, tmp_path, tool
):
    """A kill leaves the page cache intact, so the order that a power cut needs is read here."""
    assert faults.traced(tool("strace"), prepare(command, publisher, user), tmp_path / "log") == 0
    unsynced, renames = set(), 0
    for call, _, line in faults.disk_changes(tmp_path / "log"):
        descriptor = re.match(r"\w+\(\d+<(.*?)>", line)
        paths = [path for path in re.findall(r'"(.*?)"', line) if path.startswith("/")]
        if call == "write":
            unsynced.add(descriptor[1])
        elif call == "fsync":
            unsynced.discard(descriptor[1])
        elif call.startswith("mkdir") and not Path(paths[0]).name.startswith(".strongroom-tmp-"):
            unsynced.add(os.path.dirname(paths[0]))
        elif call.startswith("unlink"):
            unsynced.discard(paths[0])
        elif call.startswith("rmdir"):
            unsynced = {path for path in unsynced if not path.startswith(paths[0])}
        elif call.startswith(("rename", "link")):
            assert not unsynced, line
            renames += 1
            if not (call.startswith("link") and ".strongroom-tmp-" in Path(paths[-1]).name):
                unsynced.add(os.path.dirname(paths[-1]))
    assert renames and not unsynced


@pytest.mark.parametrize("fault", ["kill", "full disk"])
def test_the_copy_for_a_repository_is_whole_after_any_interruption(
    fault, publisher, user, tmp_path, tool, monkeypatch
):
    """A script stands in for restic, which takes a second for each call."""
    write(
        restic := tmp_path / "own/restic",
        """#!/bin/sh\necho '{"snapshot_id": "1", "data_added": 1}'""",
    )
    restic.chmod(0o700)
    monkeypatch.setenv("PATH", f"{restic.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("RESTIC_PASSWORD", "any")
    arguments, log = ["backup", "demo", "--repository", str(tmp_path / "repo")], tmp_path / "log"
    strongroom.install(publisher.release())

    def back_up_a_change(injection=None):
        trees.remove(str(user.data / "folder"))
        write(user.data / "note", "first")
        assert cli.main(arguments) == 0
        for name in ("note", "folder/new"):
            write(user.data / name, "later")
        return faults.traced(tool("strace"), arguments, log, injection)

    assert back_up_a_change() == back_up_a_change() == 0
    action, calls = FAULTS[fault]
    points = [(call, number) for call, number, _ in faults.disk_changes(log) if call in calls]
    codes = set()
    for call, number in points:
        codes.add(back_up_a_change(f"{call}:{action}:when={number}"))
        assert cli.main(arguments) == 0, (call, number)
        copy = user.app / "recovery/last-backup"
        assert tree(copy / "data", times=True) == tree(user.data, times=True), (call, number)
        assert len(os.listdir(copy)) == 6, (call, number)
    assert codes - {0} == ({-signal.SIGKILL} if fault == "kill" else {1})


def test_a_really_full_disk(publisher, user, tool):
    blob = os.urandom(1_500_000)
    small, large = publisher.release(), publisher.release("2.0.0", files={"blob": blob})
    script = """
        mkdir disk; mount -t tmpfs -o size=2m tmpfs disk; export STRONGROOM_HOME=$PWD/disk/home
        "$0" install "$1" >/dev/null; data=$STRONGROOM_HOME/apps/demo/store/data
        head -c 1200000 /dev/urandom >"$data/note"; sum=$(cksum <"$data/note")
        "$0" backup demo --destination outside >/dev/null
        "$0" install "$2" >/dev/null; echo $?
        "$0" backup demo --destination disk/backup; echo $?
        "$0" restore demo --backup outside; echo $?
        cat /dev/zero >disk/filler; "$0" run demo version
        [ "$sum" = "$(cksum <"$data/note")" ] && ls -A disk
        "$0" uninstall demo --purge-data --purge-runtime --confirm DELETE-DEMO >/dev/null; echo $?
    """
    done = run(
        tool("unshare"),
        "--mount",
        "--map-root-user",
        "sh",
        "-c",
        script,
        STRONGROOM,
        small,
        large,
        cwd=user.folder,
    )
    assert done.stdout.split("\n") == ["1", "1", "1", "demo 1.0.0", "filler", "home", "0", ""], done


@pytest.mark.parametrize("command", ["doctor --fix", "update demo"])
def test_catching_up_with_a_copy_may_be_killed_anywhere(
    command, publisher, user, tmp_path, tool, monkeypatch
):
    keys = {
        "commands": {"demo": "bin/demo", "other": "bin/demo"},
        "files": {"a.1": ""},
        "man": ["a.1"],
    }
    strongroom.install(publisher.release(out=user.folder / "site", **keys))
    old, log = user.folder, tmp_path / "log"

    def run_in_a_new_copy(injection=None):
        trees.remove(str(tmp_path / "copy"))
        user.folder = old
        user.move_to(tmp_path / "copy", "cp -a", monkeypatch)
        return faults.traced(tool("strace"), command.split(), log, injection)

    cli.main(command.split())  # This loads every module that the forks need.
    left_behind = tree(old, times=True)
    assert run_in_a_new_copy() == 0
    for call, number, _line in list(faults.disk_changes(log)):
        assert run_in_a_new_copy(f"{call}:signal=KILL:when={number}") == -signal.SIGKILL
        assert user.shell('echo "$STRONGROOM_DATA_DIR"') == f"{user.data}\n", (call, number)
        assert cli.main(command.split()) == 0 and strongroom.doctor()["healthy"], (call, number)
        strongroom.uninstall("demo")
        assert list(user.folder.glob(".local/bin/[!.]*")) == [], (call, number)
        assert os.listdir(user.folder / ".local/share/man/man1") == [], (call, number)
    assert tree(old, times=True) == left_behind
