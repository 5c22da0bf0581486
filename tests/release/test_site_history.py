"""A site's history, as its publisher makes it."""

import json
import shutil
import time

import pytest

import strongroom
from support.agents.plugins import tally_recipe
from support.lines import Machine
from support.machine import posix, refused, tree
from support.publisher import HERE
from support.servers.sites import Site

pytestmark = pytest.mark.slow


@pytest.fixture
def site(publisher, serve, monkeypatch):
    return Site(publisher, serve, monkeypatch, "first")


def listed(folder):
    return [each["version"] for each in json.loads((folder / "index.json").read_text())["releases"]]


def test_previous_takes_the_history_from_the_site_but_only_as_it_was_signed(site, user):
    site.release("1.0.0", "2.0.0")
    site.withdraw("2.0.0")
    site.rotate("second")
    out = user.folder / "out"
    assert site.release("3.0.0-rc1", out=out, previous=site.url)["newest"] == "1.0.0"
    assert listed(out) == ["1.0.0", "2.0.0", "3.0.0-rc1"] and (out / "2.root.json").exists()
    assert (out / f"locks/{HERE}.toml").read_bytes() == (
        site.folder / f"locks/{HERE}.toml"
    ).read_bytes()
    shutil.copytree(out, site.folder, dirs_exist_ok=True)
    assert strongroom.verify(site.url, key=site.public("first"))["warnings"] == []
    index = site.folder / "index.json"
    index.write_text(index.read_text().replace('"2.0.0"', '"6.6.6"'))
    site.release("4.0.0", out=user.folder / "next", previous=site.url)
    assert "6.6.6" not in listed(user.folder / "next")
    with refused("digest_mismatch", "not the index that is signed"):
        strongroom.verify(site.url)
    (site.folder / "timestamp.json").unlink()
    with refused("signature_invalid", "cannot be signed again"):
        site.release("4.0.0", out=user.folder / "other", previous=site.url)


def test_an_index_that_an_earlier_pack_set_aside_is_taken_up_again(site):
    site.release("1.0.0")
    (site.folder / "index.json").rename(site.folder / "index-set-aside.json")
    (site.folder / "timestamp.json").unlink()
    site.release("3.0.0")
    assert listed(site.folder) == ["1.0.0", "3.0.0"] and not list(site.folder.glob("*aside*"))


def test_a_folder_from_before_there_were_indexes_keeps_its_version(site):
    site.release("1.0.0")
    for path in (*site.folder.glob("*.json"), *site.folder.glob("*.toml*")):
        path.unlink()
    with refused("usage", "history is unknown"):
        site.withdraw("1.0.0")
    site.release("2.0.0-rc1")
    assert strongroom.install(site.url, key=site.public("first"))["version"] == "1.0.0"


def test_a_platform_that_was_given_up_and_deleted_stops_no_release(site):
    site.release("1.0.0", platform="macos-aarch64")
    for path in site.folder.glob("demo-1.0.0-*"):
        path.unlink()
    site.release("2.0.0")
    assert [path.name for path in site.folder.glob("locks/*.toml")] == [f"{HERE}.toml"]


def test_a_strangers_index_stays(site):
    site.folder.mkdir()
    (site.folder / "index.json").write_text('["a page"]')
    assert "is not Strongroom's" in site.release("1.0.0")["warnings"][0]
    assert (site.folder / "index.json").read_text() == '["a page"]'
    assert strongroom.install(site.url, key=site.public("first"))["changed"]


def test_only_the_right_key_may_amend_and_a_refusal_changes_nothing(site, publisher):
    site.release("1.0.0")
    site.rotate("second", recovery=site.secret("offline"))
    before = tree(site.folder)
    assert site.withdraw("1.0.0", dry_run=True)["newest"] is None
    assert not strongroom.renew(site.folder, sign=site.secret("second"))["changed"]
    with refused("no_such_version"):
        site.withdraw("9")
    with refused("usage", "--reason"):
        site.withdraw("1.0.0", " ")
    with refused("usage", "Only the recovery key"):
        site.rotate("third")
    with refused("usage", "only once"):
        site.rotate("first", by="offline")
    with refused("usage", "named once"):
        site.rotate(None, by="offline", recovery=site.secret("another"))
    for site.key in ("first", "offline", None):
        with refused("usage", "present release key"):
            site.withdraw("1.0.0")
        with refused("usage", "present release key", "rotate DIR --sign RECOVERY_KEY --to"):
            site.release("2.0.0")
    assert tree(site.folder) == before


def test_an_expiry_travels_with_the_parts_and_is_warned_of_when_near(
    site, publisher, user, monkeypatch
):
    with refused("invalid_recipe", "trust.expires"):
        site.release("1.0.0", trust={"expires": "3 months"})
    strongroom.pack(publisher.recipe(trust={"expires": "30d"}), out=user.folder / "part")
    with monkeypatch.context() as long_ago:
        now = time.time()
        long_ago.setattr(time, "time", lambda: now - 20 * 86_400)
        strongroom.build_release(
            parts=[user.folder / "part"], out=site.folder, sign=site.secret("first")
        )
    assert "strongroom renew" in strongroom.verify(site.url)["warnings"][0]
    for _ in range(3):
        strongroom.renew(site.folder, sign=site.secret("first"))
    assert strongroom.verify(site.url)["warnings"] == []
    assert len(list(site.folder.glob("*.snapshot.json"))) == 2


def test_an_expired_site_is_renewed_from_an_empty_folder(site, user, monkeypatch):
    with monkeypatch.context() as long_ago:
        now = time.time()
        long_ago.setattr(time, "time", lambda: now - 2 * 86_400)
        site.release("1.0.0", trust={"expires": "1d"})
    with refused("metadata_expired"):
        strongroom.verify(site.url)
    strongroom.renew(user.folder / "out", sign=site.secret("first"), previous=site.url)
    shutil.copytree(user.folder / "out", site.folder, dirs_exist_ok=True)
    assert strongroom.install(site.url, key=site.public("first"))["changed"]


def test_a_stale_folder_does_not_cancel_the_sites_expiry(site):
    site.release("1.0.0")
    stale = site.copy()
    site.release("2.0.0", trust={"expires": "90d"})
    assert strongroom.renew(stale, sign=site.secret("first"), previous=site.url)["expires"]


def test_deleted_files_that_matter_are_named(site):
    site.release("1.0.0", "2.0.0")
    (site.folder / f"demo-1.0.0-{HERE}.zip").unlink()
    assert "whose cores are gone" in site.withdraw("2.0.0")["warnings"][1]
    site.rotate("second")
    (site.folder / "1.root.json").unlink()
    with refused("usage", "lacks 1.root.json"):
        site.release("3.0.0")


def test_verify_audits_old_versions_too(site):
    site.release("1.0.0", "2.0.0")
    core = site.folder / f"demo-1.0.0-{HERE}.zip"
    core.write_bytes(core.read_bytes()[::-1])
    with refused("digest_mismatch", core.name):
        strongroom.verify(site.url)
    core.unlink()
    assert "1.0.0 cannot be installed from here" in strongroom.verify(site.url)["warnings"][0]


def test_the_marketplace_follows_the_newest_stable_version(site, publisher):
    def offered():
        (plugin, *_) = site.folder.glob("marketplace/plugins/*/strongroom")
        key = (plugin / "publisher.pub").read_text().splitlines()[1]
        return [path.name for path in plugin.glob("*.zip")], key

    for version in ("1.0.0", "2.0.0", "3.0.0-rc1"):
        strongroom.build_release(
            tally_recipe(publisher, version), out=site.folder, sign=site.secret("first")
        )
    assert offered() == (["tally-2.0.0-any.zip"], site.public("first"))
    site.withdraw("2.0.0")
    site.rotate("second")
    assert offered() == (["tally-1.0.0-any.zip"], site.public("second"))


@posix("it runs a POSIX shell")
def test_the_line_follows_withdrawals_rotations_and_the_users_wishes(site, user, tmp_path):
    machine = Machine(tmp_path / "machine", user)
    machine.add_python()
    addresses = {"url": f"{site.url}/{{archive}}", "updates": site.url}
    site.release("1.0.0", "2.0.0", **addresses)
    (beta_line,) = site.release("3.0.0-rc1", **addresses)["lines"].values()
    site.withdraw("2.0.0")
    assert machine.run("sh", site.folder / "demo-2.0.0-install.sh").returncode == 6
    assert (machine.line(site.server).returncode, user.version()) == (0, "1.0.0")
    site.rotate("second")
    assert machine.line(site.server).returncode == 0
    assert strongroom.status("demo")["key"] == site.public("second")
    machine.ok("sh", "-c", beta_line)
    assert (machine.line(site.server).returncode, user.version()) == (0, "3.0.0-rc1")
    assert (machine.line(site.server, "--version", "1.0.0").returncode, user.version()) == (
        0,
        "1.0.0",
    )
