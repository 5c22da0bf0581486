"""Backups in a repository, through the real restic."""

import bz2
import json
import os
import shutil
import signal
import socket
import stat
from contextlib import suppress
from pathlib import Path

import pytest

import strongroom
from strongroom.installer.data.contents import About
from strongroom.lifecycle.backups import restic as repositories
from support.backups import fill_with_oddities, write
from support.machine import ROOT, STRONGROOM, missing, posix, refused, run, tree, wait_until
from support.publisher import HERE
from support.servers.sshd import Sshd

pytestmark = posix("the tests have no restic for it")
NEWEST_RESTIC = ROOT / "build/tools/restic/bin/restic"


@pytest.fixture
def repository(publisher, user, tmp_path, restic):
    strongroom.install(publisher.release())
    write(user.data / "note", "saved")
    return tmp_path / "the repo"


def round_trip(user, repository):
    write(user.folder / ".demo/settings", "saved")
    before = tree(user.data, times=True)
    user.json("backup", "demo", "--repository", repository)
    write(user.data / "note", "later")
    shutil.rmtree(user.folder / ".demo")
    user.json("restore", "demo", "--repository", repository)
    assert tree(user.data, times=True) == before
    assert (user.folder / ".demo/settings").read_text() == "saved"


def test_a_missing_restic_is_named_with_how_to_get_it(publisher, user, monkeypatch):
    strongroom.install(publisher.release())
    monkeypatch.setenv("PATH", str(user.folder))
    with refused("requirement_unmet", "github:restic/restic"):
        strongroom.backup("demo", repository="repo", passphrase="x")


@pytest.mark.parametrize(
    "typed",
    [
        "https://me:secret@example.test/repo",
        "git+ssh://host/repo",
        "me@example.test:repo",
        "host:repo",
        "",
    ],
)
def test_an_address_without_its_kind_is_not_taken_for_a_folder(typed):
    with refused("usage", "sftp:") as caught:
        repositories.address_of(typed)
    assert "secret" not in caught.value.message


@pytest.mark.slow
@pytest.mark.parametrize("version", ["of the system", "newest"])
def test_a_folder(repository, user, version, monkeypatch, tool):
    if version == "newest":
        monkeypatch.setenv("PATH", f"{os.path.dirname(tool(NEWEST_RESTIC))}:{os.environ['PATH']}")
    fill_with_oddities(user.data)
    (user.data / "dangling").unlink()  # restic before 0.17 changes a target that is not UTF-8.
    round_trip(user, repository)
    write(user.data / "note", "small change")
    second = strongroom.backup("demo", repository=repository)
    assert second["size"] < second["store_size"] / 20
    with refused("wrong_passphrase"):
        strongroom.backup("demo", repository=repository, passphrase="another")
    alone = ["restic", "-r", repository, "restore", "latest", "--tag", "app=demo", "-t", "out"]
    assert run(*alone, cwd=user.folder).returncode == 0
    assert (user.folder / "out/data/note").read_text() == "small change"
    shutil.rmtree(repository)  # As when its disk is not mounted.
    with refused("upload_failed", "used it before"):
        strongroom.backup("demo", repository=repository)
    assert not repository.exists()


@pytest.mark.slow
def test_keep_forgets_only_this_apps_backups_from_this_home(repository, publisher, user):
    other = {"home": user.folder / "other home"}
    strongroom.install(publisher.release(), bin_dir=user.folder / "b", **other)
    strongroom.install(publisher.release(name="second", profile=None))
    first = {
        each["name"]: each["id"] for each in strongroom.backup_all(repository=repository)["apps"]
    }
    write(user.data / "note", "newer")
    newer = strongroom.backup("demo", repository=repository, keep=1)["id"]
    theirs = strongroom.backup("demo", repository=repository, keep=1, **other)["id"]
    listed = user.json("backup", "--list", "--repository", repository)["backups"]
    assert [each["id"] for each in listed] == [first["second"], newer, theirs]
    assert theirs in strongroom.restore("demo", repository=repository)["warnings"][0]
    assert (user.data / "note").read_text() == "newer"
    strongroom.restore("demo", repository=repository, snapshot=theirs)
    assert not (user.data / "note").exists()
    with refused("usage", "--list"):
        strongroom.restore("demo", repository=repository, snapshot=first["second"])


@pytest.mark.slow
def test_no_repository_is_made_among_other_files(repository, user):
    for place in (user.folder, repository / "deeper", user.home / "repo"):
        with refused("destination_refused"):
            strongroom.backup("demo", repository=place)


@pytest.mark.slow
def test_the_app_is_not_held_for_the_upload_and_a_kill_spoils_nothing(
    repository, user, restic, tmp_path
):
    strongroom.backup("demo", repository=repository)
    slow = tmp_path / "slow/restic"
    wait = 'touch "$HOME/began"; for _ in $(seq 600); do [ -e "$HOME/go" ] || sleep 0.1; done'
    write(slow, f'#!/bin/sh\n{wait}\nexec {restic} "$@" >/dev/null\n')
    slow.chmod(0o700)
    write(user.data / "note", "second")
    command = [STRONGROOM, "backup", "demo", "--repository", repository]
    killed = user.start(*command, env={**os.environ, "PATH": f"{slow.parent}:{os.environ['PATH']}"})
    wait_until((user.folder / "began").exists)
    user.shell('printf third >"$STRONGROOM_DATA_DIR/note"')
    strongroom.backup("demo", destination=user.folder / "meanwhile.zip")
    killed.send_signal(signal.SIGKILL)
    following = user.start(*command)
    assert "Waiting for another backup" in following.stderr.readline()
    (user.folder / "go").touch()
    assert following.wait() == 0
    notes = []
    for each in strongroom.list_backups(repository)["backups"]:
        notes.append(run(restic, "-r", repository, "dump", each["id"], "/data/note").stdout)
    assert notes == ["saved", "second", "third"]


@pytest.mark.slow
def test_an_app_that_cannot_be_stopped_is_saved_as_it_runs(repository, user):
    running = user.start_demo()
    assert "power cut" in strongroom.backup("demo", repository=repository)["warnings"][0]
    assert running.poll() is None


@pytest.mark.slow
def test_a_forged_or_partial_snapshot_changes_nothing(repository, user, restic, tmp_path):
    strongroom.backup("demo", repository=repository)
    write(victim := tmp_path / "victim/note", "untouched")

    def lead_out(folder):
        shutil.rmtree(folder / "data")
        (folder / "data").symlink_to(victim.parent)
        (folder / "custody/one more").touch()

    forgeries = {
        "no data folder": lead_out,
        "are missing": lambda folder: (folder / "data/note").unlink(),
        "which no backup has": lambda folder: (folder / "state.json").touch(),
    }
    for cause, forge in forgeries.items():
        folder = shutil.copytree(user.app / "recovery/last-backup", tmp_path / cause)
        (folder / "stamps.json").unlink()
        forge(folder)
        forged = run(
            restic,
            "-r",
            repository,
            "backup",
            "--json",
            "-q",
            "--tag",
            "strongroom,app=demo",
            ".",
            cwd=folder,
        )
        snapshot = json.loads(forged.stdout.splitlines()[-1])["snapshot_id"]
        before = tree(user.home)
        with refused("backup_invalid", cause):
            strongroom.restore("demo", repository=repository, snapshot=snapshot)
        assert (tree(user.home), victim.read_text()) == (before, "untouched")


@pytest.mark.slow
def test_sftp_to_the_real_sshd(repository, user, monkeypatch, tmp_path, tool):
    sshd = Sshd()
    try:
        options = (
            f"-F /dev/null -i {sshd.folder}/client -o UserKnownHostsFile={sshd.folder}/known_hosts"
        )
        write(ssh := tmp_path / "own/ssh", f'#!/bin/sh\nexec {tool("ssh")} {options} "$@"\n')
        ssh.chmod(0o700)
        monkeypatch.setenv("PATH", f"{ssh.parent}:{os.environ['PATH']}")
        round_trip(user, f"sftp://deploy@127.0.0.1:{sshd.port}/repo")
        assert (sshd.folder / "deploy/repo/config").exists()
    finally:
        sshd.stop()


@pytest.mark.slow
def test_s3_on_loopback(repository, user, monkeypatch, tool):
    (repository / "bucket").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    rclone = tool(ROOT / "build/tools/rclone/bin/rclone")
    user.start(
        rclone,
        "serve",
        "s3",
        "--quiet",
        "--auth-key",
        "testkey,testsecret",
        "--addr",
        f"127.0.0.1:{address[1]}",
        repository,
    )

    def answers():
        with suppress(OSError), socket.create_connection(address):
            return True

    wait_until(answers)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "testkey")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "testsecret")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    round_trip(user, f"s3:http://127.0.0.1:{address[1]}/bucket/repo")
    assert (repository / "bucket/repo/config").exists()


@pytest.mark.slow
def test_a_missing_named_path_costs_no_backup_and_a_restore_leaves_it_alone(repository, user):
    write(note := user.folder / "disk/notes/today", "saved")
    strongroom.install("demo", data_paths=[note.parent])
    strongroom.backup("demo", repository=repository)
    (user.folder / "disk").rename(user.folder / "unmounted")
    assert strongroom.backup("demo", repository=repository, keep=1)["missing"] == [str(note.parent)]
    assert len(strongroom.list_backups(repository)["backups"]) == 2
    (user.folder / "unmounted").rename(user.folder / "disk")
    assert "stays as it is" in strongroom.restore("demo", repository=repository)["warnings"][0]
    assert note.read_text() == "saved"


def test_the_app_never_gets_the_password(publisher, user, monkeypatch):
    monkeypatch.setenv("RESTIC_PASSWORD", "correct horse")
    strongroom.install(publisher.release(data={"stop": ["sh", 'env >"$HOME/seen"']}))
    strongroom.backup("demo", destination=user.folder / "b.zip")
    assert "horse" not in (user.folder / "seen").read_text()


@pytest.mark.slow
def test_the_advice_for_a_missing_restic_works(repository, restic, hub, user, monkeypatch):
    system, processor = HERE.replace("x86_64", "amd64").replace("aarch64", "arm64").split("-")[:2]
    packed = bz2.compress(Path(restic).read_bytes(), 1)  # As its makers publish it.
    hub.release("restic", "v0.14.0", {f"restic_0.14.0_{system}_{processor}.bz2": packed})
    strongroom.install("github:acme/restic")
    monkeypatch.setenv("PATH", str(user.command.parent))
    assert [each["ok"] for each in strongroom.backup_all(repository=repository)["apps"]] == [
        True,
        True,
    ]


def test_a_repository_needs_a_password_and_a_sound_record(repository, user, monkeypatch):
    monkeypatch.delenv("RESTIC_PASSWORD")
    with refused("usage", "needs a password"):
        strongroom.restore("demo", repository=repository)
    (user.home / "repositories.json").write_text('{"format": 1, "used": []}')
    with refused("state_damaged", "repositories.json"):
        strongroom.restore("demo", repository=repository, passphrase="x")


def test_a_repository_that_stays_locked_is_busy(repository, tmp_path, monkeypatch):
    write(
        own := tmp_path / "own/restic", "#!/bin/sh\necho repository is already locked >&2; exit 1"
    )
    own.chmod(0o700)
    monkeypatch.setenv("PATH", str(own.parent))
    with refused("busy", "Another restic"):
        strongroom.restore("demo", repository=repository)


@pytest.fixture
def snapshot(repository, tmp_path, monkeypatch):
    """The folder that restic's only snapshot holds. A test may change it before the restore."""
    folder = tmp_path / "snapshot"
    write(folder / "data/note", "from the snapshot")
    (folder / "custody").mkdir()
    About("demo", "1.0.0", "", "today", None, [], entries=3).write(str(folder))
    listed = {"id": "1", "name": "demo", "created": "today", "host": "h", "is_from_this_home": True}

    def download(_repository, _id, target, *_choice):
        assert run("cp", "-a", f"{folder}/.", target).returncode == 0

    monkeypatch.setattr(repositories.Repository, "backups", lambda _repository: [listed])
    monkeypatch.setattr(repositories.Repository, "download", download)
    return folder


def test_a_snapshot_must_describe_itself_as_this_apps(snapshot, repository, user):
    about = snapshot / "about.json"
    about.write_text(about.read_text().replace('"demo"', '"other"'))
    with refused("backup_invalid", "another app"):
        strongroom.restore("demo", repository=repository)
    about.unlink()
    with refused("backup_invalid", "are missing"):
        strongroom.restore("demo", repository=repository)
    with refused("backup_invalid", "no description"):
        strongroom.restore("demo", repository=repository, install=True, home=user.folder / "new")
    assert (user.data / "note").read_text() == "saved"


@pytest.mark.slow
def test_a_snapshot_with_a_device_is_refused(snapshot, repository):
    if os.geteuid():
        missing("root, who alone can make a device,")
    (snapshot / "data/note").unlink()
    os.mknod(snapshot / "data/note", stat.S_IFCHR | 0o600, os.stat(os.devnull).st_rdev)
    with refused("backup_invalid", "'data/note', which no backup has"):
        strongroom.restore("demo", repository=repository)


def test_a_remote_address_is_never_judged_as_a_folder(repository, tmp_path, user, monkeypatch):
    answer = '[ "$1" = init ] || { echo Is there a repository there? >&2; exit 1; }'
    write(own := tmp_path / "own/restic", f"#!/bin/sh\n{answer}")
    own.chmod(0o700)
    monkeypatch.setenv("PATH", str(own.parent))
    assert repositories.Repository(str(user.home), "sftp:host:new/repo", None).open_or_create()
