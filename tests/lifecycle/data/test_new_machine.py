"""`restore --install`, and `--all` in both directions."""

import os
import shutil

import pytest

import strongroom
from strongroom.installer.installed import state as states
from strongroom.installer.launch.home import App
from strongroom.lifecycle.backups import age, install_record
from strongroom.locks import platforms
from support.backups import write
from support.machine import refused
from support.servers.sites import Site

SECRET = {"passphrase": "correct horse"}


@pytest.fixture
def move(user, tmp_path):
    """Return a function that deletes the user's folder, and leaves an empty one."""

    def to_empty_account():
        shutil.rmtree(user.folder)
        user.folder.mkdir()

    return to_empty_account


def back_up(tmp_path):
    return strongroom.backup("demo", destination=tmp_path / "b.age", **SECRET)["destination"]


def test_version_key_options_paths_and_rollback_all_move(
    publisher, serve, monkeypatch, user, tmp_path, move
):
    site = Site(publisher, serve, monkeypatch, key="first")
    options = {"tone": {"default": "low", "choices": {"low": {}, "high": {}}}}
    site.release("1.0.0", options=options)
    strongroom.install(
        site.url, key=site.public("first"), options={"tone": "high"}, data_paths=["~/notes"]
    )
    site.release("2.0.0", options=options)
    strongroom.update("demo")
    strongroom.rollback("demo")
    write(user.folder / "notes/today", "saved")
    backup = back_up(tmp_path)
    move()
    with refused("not_installed", "--install"):
        strongroom.restore("demo", backup=backup, **SECRET)
    assert strongroom.restore("demo", backup=backup, install=True, dry_run=True, **SECRET)["paths"]
    assert os.listdir(user.folder) == []
    monkeypatch.setenv("STRONGROOM_PASSPHRASE", SECRET["passphrase"])
    done = user.run("restore", "demo", "--backup", backup, "--install")
    assert done.returncode == 0, done
    first_lines = "".join(done.stderr.splitlines()[:3])
    assert all(str(each) in first_lines for each in (site.url, site.public("first"), "notes"))
    status = strongroom.status("demo")
    assert (status["key"], status["options"], status["held"]) == (
        site.public("first"),
        {"tone": "high"},
        None,
    )
    assert (user.folder / "notes/today").read_text() == "saved"
    assert not strongroom.update_all()["changed"] and user.version() == "1.0.0"
    site.release("3.0.0", options=options)
    assert strongroom.update("demo")["version"] == "3.0.0"


def test_a_version_that_was_withdrawn_since_is_refused(
    publisher, serve, monkeypatch, user, tmp_path, move
):
    site = Site(publisher, serve, monkeypatch, key="first")
    site.release("1.0.0", "2.0.0")
    strongroom.install(site.url, key=site.public("first"))
    backup = back_up(tmp_path)
    move()
    site.withdraw("2.0.0")
    with refused("withdrawn", "It eats data."):
        strongroom.restore("demo", backup=backup, install=True, **SECRET)
    assert not user.command.exists()


def test_without_its_site_a_known_withdrawal_still_counts(
    publisher, serve, monkeypatch, tmp_path, move
):
    site = Site(publisher, serve, monkeypatch)
    site.release("1.0.0", "2.0.0")
    strongroom.install(site.url)
    site.withdraw("2.0.0")
    strongroom.check_update("demo")
    backup = back_up(tmp_path)
    move()
    shutil.rmtree(site.folder)
    with refused("withdrawn"):
        strongroom.restore("demo", backup=backup, install=True, **SECRET)


@pytest.mark.parametrize("source", ["release", "recipe"])
def test_the_backup_holds_a_core_that_no_address_serves(publisher, user, tmp_path, move, source):
    keys = {"files": {"settings": "as shipped", "lib/a.py": ""}, "writable": ["settings"]}
    folder = (
        publisher.release(**keys).folder if source == "release" else publisher.recipe(**keys).parent
    )
    checks = strongroom.install(folder)["checks"]
    pinned = strongroom.status("demo")["archive_sha256"]
    user.version()
    write(user.app / "store/writable/settings", "mine")
    backup = back_up(tmp_path)
    move()
    shutil.rmtree(folder)
    assert (
        strongroom.restore("demo", backup=backup, install=True, **SECRET)["installed"]["checks"]
        == checks
    )
    assert user.read("STRONGROOM_DATA_DIR", "../writable/settings") == "mine"
    assert strongroom.status("demo")["archive_sha256"] == pinned
    strongroom.verify("demo")
    strongroom.reset("demo", confirm="RESET-DEMO")
    assert user.read("STRONGROOM_DATA_DIR", "../writable/settings") == "as shipped"


def test_nothing_is_installed_from_a_plain_backup(publisher, user, tmp_path, move):
    strongroom.install(publisher.release())
    with open(back_up(tmp_path), "rb") as file:
        read_at, size = age.decrypting_reader(file, SECRET["passphrase"])
        (tmp_path / "plain.zip").write_bytes(read_at(0, size))
    move()
    with refused("usage", "anyone could have made it"):
        strongroom.restore("demo", backup=tmp_path / "plain.zip", install=True)
    assert os.listdir(user.folder) == []


def test_one_apps_failure_does_not_stop_the_others(publisher, user, tmp_path, move, monkeypatch):
    monkeypatch.setenv("STRONGROOM_PASSPHRASE", SECRET["passphrase"])
    for name in ("broken", "damaged", "demo"):
        strongroom.install(publisher.release(name=name, profile=None))
    write(user.data / "note", "saved")
    (user.home / "apps/broken/state.json").write_text("{")
    (folder := tmp_path / "backups").mkdir()
    apps = user.json("backup", "--all", "--destination", folder, "--encrypt", code=1)["apps"]
    assert [each["ok"] for each in apps] == [False, True, True]
    os.truncate(apps[1]["destination"], 500)
    move()
    apps = user.json("restore", "--all", "--backup", folder, "--install", code=3)["apps"]
    assert [(each["name"], each["ok"]) for each in apps] == [("damaged", False), ("demo", True)]
    assert user.read("STRONGROOM_DATA_DIR", "note") == "saved"


def test_another_apps_backup_installs_nothing(publisher, user, tmp_path, move):
    strongroom.install(publisher.release())
    backup = back_up(tmp_path)
    move()
    with refused("backup_invalid", "This is a backup of another app"):
        strongroom.restore("other", backup=backup, install=True, **SECRET)
    assert os.listdir(user.folder) == []


def test_a_backup_from_before_install_records_says_how_to_go_on(
    publisher, tmp_path, move, monkeypatch
):
    strongroom.install(publisher.release())
    monkeypatch.setattr(install_record, "make", lambda *_arguments: (None, []))
    backup = back_up(tmp_path)
    move()
    with refused("usage", "does not record where demo came from", "without --install"):
        strongroom.restore("demo", backup=backup, install=True, **SECRET)


def test_a_pinned_key_without_a_kept_signature_installs_nothing(publisher, user, tmp_path, move):
    strongroom.install(publisher.release())
    app = App(str(user.home), "demo")
    state, key = states.load(app), strongroom.keygen(out=tmp_path / "key")["key"]
    active, signer = state.active._replace(kept_lock=None), state.publisher._replace(key=key)
    states.save(app, state._replace(active=active, publisher=signer))
    backup = back_up(tmp_path)
    move()
    with refused("signature_invalid", "the backup has no signature"):
        strongroom.restore("demo", backup=backup, install=True, **SECRET)


def test_a_site_that_fails_its_check_is_not_taken_for_one_that_is_gone(
    publisher, serve, monkeypatch, user, tmp_path, move
):
    site = Site(publisher, serve, monkeypatch, key="first")
    site.release("1.0.0")
    strongroom.install(site.url, key=site.public("first"))
    backup = back_up(tmp_path)
    move()
    (site.folder / "timestamp.json").write_text("{}")
    with refused("signature_invalid", "timestamp.json"):
        strongroom.restore("demo", backup=backup, install=True, **SECRET)
    assert not user.command.exists()


def test_on_another_platform_the_site_must_answer(publisher, serve, monkeypatch, tmp_path, move):
    release = publisher.release()
    strongroom.install(serve(release.folder).url)
    backup = back_up(tmp_path)
    move()
    shutil.rmtree(release.folder)
    monkeypatch.setattr(platforms, "runnable_on", lambda _machine: ["macos-aarch64"])
    with refused("download_failed", "no lock for this machine"):
        strongroom.restore("demo", backup=backup, install=True, **SECRET)
