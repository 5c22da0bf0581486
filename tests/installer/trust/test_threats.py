"""What a hostile or stale site can try against a pinned key, through both installers."""

import json
import shutil
import time

import pytest

import strongroom
from strongroom.release.history import signing
from strongroom.release.site import keys
from support.machine import run
from support.publisher import HERE
from support.servers.sites import Site

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("either_toolkit")]
DAY = 86_400


@pytest.fixture
def site(publisher, serve, monkeypatch):
    site = Site(publisher, serve, monkeypatch, "first")
    site.release("1.0.0")
    return site


def install(user, site, key="first", *more):
    return user.json("install", site.url, "--key", site.public(key), *more)


def assert_refused(user, code, *command):
    """Each refusal leaves the installed version working."""
    before = user.version()
    error = user.json(*(command or ("update", "demo")), code=3)["error"]
    assert (error["code"], user.version()) == (code, before), error
    return error


def test_a_replayed_index(site, user):
    site.release("2.0.0")
    before_the_withdrawal = site.copy()
    site.withdraw("2.0.0")
    install(user, site)
    site.replace_by(before_the_withdrawal)
    assert_refused(user, "metadata_replayed")
    assert_refused(user, "metadata_replayed", "install", f"{site.url}/locks/{HERE}.toml")
    assert_refused(user, "metadata_replayed", "update", "demo", "--replace-publisher")
    assert install(user, site, "first", "--replace-publisher")["version"] == "2.0.0"


def test_what_only_a_check_has_seen_cannot_be_taken_back(site, user):
    install(user, site)
    old = site.copy()
    site.release("2.0.0")
    assert user.json("update", "demo", "--check")["available"] == "2.0.0"
    site.replace_by(old)
    assert_refused(user, "metadata_replayed")


def test_a_frozen_index(site, user, monkeypatch):
    install(user, site)
    with monkeypatch.context() as long_ago:
        now = time.time()
        long_ago.setattr(signing.time, "time", lambda: now - 91 * DAY)
        site.release("2.0.0", trust={"expires": "90d"})
    assert "renew" in assert_refused(user, "metadata_expired")["hint"]
    user.json("install", site.url, "--key", site.public("first"), "--home", "new", code=3)
    assert strongroom.renew(site.folder, sign=site.secret("first"))["expires"]
    assert user.json("update", "demo")["version"] == "2.0.0"


def test_a_wrong_clock(site, user, tool):
    def update_at(when):
        done = run(tool("faketime"), when, user.strongroom, "update", "demo", "--json")
        return json.loads(done.stdout)

    install(user, site)
    assert update_at("2099-01-01")["ok"]  # Nothing expires unless the publisher asks for that.
    site.release("2.0.0", trust={"expires": "90d"})
    error = update_at("2099-01-01")["error"]
    assert error["code"] == "metadata_expired" and "2099-01-01" in error["found"]
    assert run(tool("faketime"), "2099-01-01", user.command, "version").stdout == "demo 1.0.0\n"
    assert update_at("2001-01-01")["version"] == "2.0.0"


def test_mixed_old_and_new_files(site, user):
    install(user, site)
    old = site.copy()
    site.release("2.0.0")
    good = site.copy()
    for pattern in ("*.snapshot.json", "*.targets.json", "*.index.json", "demo-*.toml"):
        (stale,) = old.glob(pattern)
        (fresh,) = [path for path in site.folder.glob(pattern) if path.name != stale.name]
        shutil.copy(stale, fresh)
        assert_refused(user, "digest_mismatch" if "toml" in pattern else "signature_invalid")
        site.replace_by(good)
    shutil.copy(old / "index.json", site.folder)
    shutil.copytree(old / "locks", site.folder / "locks", dirs_exist_ok=True)
    assert user.json("update", "demo")["version"] == "2.0.0"


def test_dropped_metadata(site, user):
    install(user, site)
    site.release("2.0.0")
    for path in site.folder.glob("*.json"):
        path.unlink()
    assert "--replace-publisher" in assert_refused(user, "signature_invalid")["hint"]
    for source in (site.url, f"{site.url}/locks/{HERE}.toml"):
        assert_refused(user, "signature_invalid", "install", source, "--key", site.public("first"))
    assert install(user, site, "first", "--replace-publisher")["version"] == "2.0.0"
    assert not user.json("update", "demo")["changed"]


def test_an_index_under_another_name(site, user):
    install(user, site)
    (site.folder / "1.root.json").unlink()
    index = site.folder / "index.json"
    index.write_text(index.read_text().replace('"demo"', '"other"'))
    error = user.json("install", site.url, "--key", site.public("first"), code=6)["error"]
    assert (error["expected"], error["found"]) == ("other", "demo")


def test_a_locks_own_address_is_held_to_the_history(site, user):
    site.release("2.0.0")
    site.withdraw("2.0.0")
    site.rotate("second")
    address = f"{site.url}/demo-%s-{HERE}.toml"
    for key in ([], ["--key", site.public("first")]):
        assert user.json("install", address % "2.0.0", *key, code=6)["error"]["code"] == "withdrawn"
    assert user.json("install", address % "1.0.0", "--key", site.public("second"))["changed"]


def test_a_revoked_key(site, user, publisher):
    install(user, site)
    thiefs = site.copy()
    site.rotate("second")
    assert site.public("second") in user.json("update", "demo")["warnings"][0]
    good = site.copy()
    site.key = "first"
    (core,) = site.release("6.6.6", out=thiefs)["cores"]
    site.replace_by(thiefs)
    assert_refused(user, "signature_invalid")
    assert_refused(user, "signature_invalid", "update", "demo", "--key", site.public("first"))
    assert_refused(user, "signature_invalid", "install", core["lock"])
    site.replace_by(good)
    site.key = "second"
    site.release("2.0.0")
    assert install(user, site, "first")["version"] == "2.0.0"
    assert user.json("status", "demo")["key"] == site.public("second")


def test_a_thief_with_the_release_key_against_the_recovery_key(site, user, monkeypatch):
    site.rotate(None, recovery=site.secret("offline"))
    install(user, site)
    good = site.copy()
    stolen, own = (keys.load(str(site.secret(name)), lambda: None) for name in ("first", "thief"))
    (site.folder / "3.root.json").write_bytes(
        signing.new_root(3, own.public, own.public, [stolen, own])
    )
    assert "3.root.json" in assert_refused(user, "signature_invalid")["message"]

    site.replace_by(good)
    with monkeypatch.context() as far_ahead:  # So that no honest number could ever pass theirs.
        far_ahead.setattr(signing.time, "time_ns", lambda: 10**24)
        site.release("6.6.6")
    assert user.json("update", "demo")["version"] == "6.6.6"
    thiefs = site.copy()
    site.replace_by(good)
    site.rotate("second", by="offline")
    site.release("2.0.0")
    updated = user.json("update", "demo")
    assert updated["version"] == "2.0.0" and "may be the thief's" in updated["warnings"][0]
    site.replace_by(thiefs)
    assert_refused(user, "signature_invalid")


def test_a_newcomer_knows_the_old_key_as_given_up_and_takes_only_its_honest_locks(site, user):
    thiefs = site.copy()
    (forged,) = site.release("6.6.6", out=thiefs)["cores"]
    honest = site.copy() / f"locks/{HERE}.toml"
    site.rotate("second")
    user.json("install", site.url, "--first-use-key", site.public("second"))
    as_a_bundle = ["--first-use-key", site.public("first")]
    assert_refused(user, "signature_invalid", "install", forged["lock"], *as_a_bundle)
    user.json("install", honest, *as_a_bundle)
    assert user.json("status", "demo")["key"] == site.public("second")


def test_a_first_root_that_was_overwritten_stops_no_newcomer(site, user):
    site.rotate("second", recovery=site.secret("offline"))
    site.release("2.0.0", out=user.folder / "empty")
    shutil.copytree(user.folder / "empty", site.folder, dirs_exist_ok=True)
    assert install(user, site, "second")["version"] == "2.0.0"


def test_a_stranger_who_claims_to_be_the_publishers_recovery_key(site, user):
    install(user, site)
    ours, theirs = (keys.load(str(site.secret(name)), lambda: None) for name in ("first", "thief"))
    (site.folder / "1.root.json").write_bytes(
        signing.new_root(1, theirs.public, ours.public, [theirs])
    )
    assert_refused(user, "signature_invalid", "install", site.url, "--key", theirs.public.text)


def test_a_user_who_slept_through_two_rotations(site, user):
    install(user, site)
    site.rotate("second")
    site.rotate("third")
    site.release("2.0.0")
    assert user.json("update", "demo")["version"] == "2.0.0"
    user.json("rollback", "demo")
    shutil.rmtree(user.app / "runtimes")
    assert user.json("install", "demo")["action"] == "repair"  # Its own lock has the first key.
    for name in ("first", "third"):
        newcomer = ["--home", name, "--bin-dir", f"{name}-bin"]
        assert install(user, site, name, *newcomer)["version"] == "2.0.0"
        assert len(user.json("verify", site.url, "--key", site.public(name))["history"]) == 2
    user.json("install", site.url, "--key", site.public("stranger"), "--home", "new", code=3)


def test_a_release_into_an_empty_folder_still_updates_its_users(site, user):
    install(user, site)
    for version in ("2.0.0", "3.0.0"):
        shutil.rmtree(site.folder)
        site.release(version)
        assert user.json("update", "demo")["version"] == version


def test_a_signed_lock_that_the_site_no_longer_vouches_for(site, user):
    install(user, site)
    elsewhere = site.copy()
    site.release("2.0.0", out=elsewhere)
    for path in elsewhere.glob("demo-2.0.0-*"):
        shutil.copy(path, site.folder)
    lock = f"{site.url}/demo-2.0.0-{HERE}.toml"
    assert (
        "not among the locks"
        in assert_refused(user, "signature_invalid", "install", lock)["message"]
    )
