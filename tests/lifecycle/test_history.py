"""Older versions, channels and withdrawals, as a user meets them."""

import json
import shlex
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import strongroom
from strongroom.locks import index as indexes
from strongroom.locks.index import Index, IndexEntry, Patch
from strongroom.system import limits
from support.machine import refused, tree
from support.publisher import HERE
from support.servers.simulator import answering, serving
from support.servers.sites import Site


@pytest.fixture
def site(publisher, serve, monkeypatch):
    return Site(publisher, serve, monkeypatch)


def status(*keys):
    return tuple(strongroom.status("demo")[key] for key in keys)


def test_a_version_is_held_until_a_channel_ends_that(site, user):
    site.release("1.0.0", "2.0.0", "1.1.0")
    assert strongroom.install(site.url)["version"] == "2.0.0"
    with refused("no_such_version", "1.1.0, 2.0.0, 1.0.0"):
        strongroom.update("demo", version="3")
    assert strongroom.update("demo", version="v1.0.0")["held"] == "1.0.0"
    for stays in (strongroom.update("demo"), strongroom.install(site.url)):
        assert (stays["changed"], user.version()) == (False, "1.0.0")
    assert status("held", "available") == ("1.0.0", "2.0.0")
    strongroom.update("demo", version="1.1.0")
    strongroom.rollback("demo")
    (warning,) = strongroom.update("demo")["warnings"]
    user.json(*shlex.split(warning.partition("To follow: strongroom ")[2]))
    assert (user.version(), *status("held", "available")) == ("2.0.0", None, None)


def test_a_channel_is_remembered_and_gets_stable_versions_too(site, user):
    assert site.release("1.0.0-rc1")["newest"] == "1.0.0-rc1"
    assert strongroom.install(site.url)["version"] == "1.0.0-rc1"
    assert site.release("1.0.0", "2.0.0-rc1")["channel"] == "beta"
    site.release("3.0.0", channel="nightly")
    assert '1.0.0"' in (site.folder / f"locks/{HERE}.toml").read_text()
    assert strongroom.update("demo")["version"] == "1.0.0"
    with refused("no_such_version", "beta, nightly, stable"):
        strongroom.update("demo", channel="bta")
    assert strongroom.update("demo", channel="beta")["version"] == "2.0.0-rc1"
    site.release("2.0.0", "2.1.0-rc1")
    assert (strongroom.update("demo")["version"], *status("channel")) == ("2.1.0-rc1", "beta")
    assert "--allow-downgrade" in strongroom.update("demo", channel="stable")["warnings"][0]
    assert not strongroom.update("demo")["changed"] and user.version() == "2.1.0-rc1"
    assert strongroom.update("demo", allow_downgrade=True)["version"] == "2.0.0"


def test_a_change_of_channel_alone_is_not_told_as_a_new_version(site, user):
    site.release("1.0.0", "2.0.0-rc1", "2.0.0")
    strongroom.install(site.url)
    said = user.run("update", "demo", "--channel", "beta").stdout
    assert "Adjusted demo 2.0.0; its version stays.\nIt follows the channel beta." in said
    assert "Updated to demo 1.0.0." in user.run("update", "demo", "--version", "1.0.0").stdout


def test_a_withdrawal_is_told_moves_users_down_and_stops_new_installs(site, user):
    site.release("1.0.0")
    site.release("2.0.0")
    older_copy = site.copy()
    strongroom.install(site.url)
    assert site.withdraw("2.0.0")["newest"] == "1.0.0" and not site.withdraw("2.0.0")["changed"]
    before = tree(user.home)
    assert (
        strongroom.update("demo", dry_run=True)["version"] == "1.0.0" and tree(user.home) == before
    )
    checked = strongroom.check_update("demo")
    assert (checked["available"], checked["withdrawn"]) == ("1.0.0", "It eats data.")
    site.server.requests.clear()
    assert "It eats data." in user.run("status").stdout and user.version() == "2.0.0"
    (fix,) = [
        each["fix"] for each in strongroom.doctor()["findings"] if each["code"] == "withdrawn"
    ]
    assert not site.server.requests
    assert "It eats data." in user.run(*shlex.split(fix)[1:]).stderr and user.version() == "1.0.0"
    for source, options in (
        (site.url, {"version": "2.0.0"}),
        (older_copy, {"version": "2.0.0"}),
        (site.folder / f"demo-2.0.0-{HERE}.toml", {}),
    ):
        with refused("withdrawn", "It eats data."):
            strongroom.install(source, **options)
    assert strongroom.install(older_copy)["version"] == "1.0.0"
    assert "cannot return" in " ".join(site.release("2.0.0")["warnings"])


def test_whoever_holds_a_withdrawn_version_or_has_no_other_keeps_it(site, user):
    site.release("1.0.0", "2.0.0")
    strongroom.install(site.url, version="2.0.0")
    site.withdraw("2.0.0")
    assert "You hold that version" in strongroom.update("demo")["warnings"][0]
    assert "No version is left" in site.withdraw("1.0.0")["warnings"][1]
    assert "no other version" in strongroom.update("demo", channel="stable")["warnings"][0]
    assert user.version() == "2.0.0" and not list(site.folder.glob("locks/*"))
    with refused("withdrawn"):
        strongroom.install(site.url, home=user.folder / "other")
    assert [each["is_there"] for each in strongroom.verify(site.url)["history"]] == [True, True]


def test_the_store_format_guard_holds_against_a_withdrawal(site, user):
    site.release("1.0.0")
    site.release("2.0.0", data={"format": 2, "reads": [1, 2]})
    strongroom.install(site.url)
    site.withdraw("2.0.0")
    with refused("store_format"):
        strongroom.update("demo")
    assert (user.version(), *status("withdrawn")) == ("2.0.0", "It eats data.")
    assert "It eats data." in strongroom.check_update("demo")["warnings"][0]


def test_a_source_without_an_index_works_as_it_did(publisher, serve, user):
    server = serve(publisher.release().folder)
    server.on("index.json", serving(b'{"pages": []}'), serving(b"<html>"), answering(404))
    assert strongroom.install(server.url, version="1.0.0")["held"] == "1.0.0"
    publisher.release("2.0.0", out=server.folder)
    assert not strongroom.update("demo")["changed"]
    for options in ({"version": "1.5.0"}, {"channel": "beta"}):
        with refused("no_such_version", "no index"):
            strongroom.update("demo", **options)
    assert "no longer is" in strongroom.install(server.url)["warnings"][0]
    assert (user.version(), *status("checked_at")) == ("2.0.0", None)


@pytest.mark.parametrize(("key", "requests"), [(None, 1), ("key", 2)])
def test_a_check_that_finds_nothing_asks_little(site, key, requests):
    site.key = key
    site.release("1.0.0", "2.0.0")
    strongroom.install(site.url, key=key and site.public(key))
    site.server.requests.clear()
    assert not strongroom.check_update("demo")["update_available"]
    assert len(site.server.requests) == requests


def test_a_lock_that_is_not_the_listed_one_is_refused(site, user):
    site.release("1.0.0")
    with (site.folder / f"demo-1.0.0-{HERE}.toml").open("a") as lock:
        lock.write("#")
    for command in (strongroom.install, strongroom.verify):
        with refused("digest_mismatch", "the index lists"):
            command(site.url)


def test_a_damaged_record_of_the_last_check_says_how_to_go_on(site, user):
    site.key = "key"
    site.release("1.0.0")
    strongroom.install(site.url, key=site.public("key"))
    path = user.app / "last-check.json"
    record = json.loads(path.read_text())
    for damage in ({"age": [1e999, 1]}, {"root": "\ud800"}, {"root": "x"}, {"keys": 1}):
        path.write_text(json.dumps({**record, "metadata": record["metadata"] | damage}))
        with refused("state_damaged", path, "Delete that file"):
            strongroom.update("demo")
        assert user.version() == "1.0.0"
    path.unlink()
    assert not strongroom.update("demo")["changed"]


def test_one_apps_failure_does_not_stop_the_others(publisher, serve, monkeypatch, user):
    sites = {name: Site(publisher, serve, monkeypatch) for name in ("a", "b", "c", "gone")}
    for name, site in sites.items():
        site.release("1.0.0", name=name)
        strongroom.install(site.url)
        site.release("2.0.0", name=name)
    strongroom.uninstall("gone")
    sites["a"].server.on("", answering(410))
    checked = user.json("update", "--all", "--check", code=4)["apps"]
    assert [each.get("available") for each in checked] == [None, "2.0.0", "2.0.0"]
    done = user.run("update", "--all")
    assert done.returncode == 4 and "a: error (download_failed)" in done.stdout
    assert [strongroom.status(name)["version"] for name in "abc"] == ["1.0.0", "2.0.0", "2.0.0"]
    for wrong in (["--all", "b"], ["--all", "--version", "1"], []):
        user.json("update", *wrong, code=2)


VERSIONS = st.from_regex(r"[0-3]\.[0-2](-rc[12])?", fullmatch=True)
ENTRIES = st.builds(
    IndexEntry,
    VERSIONS,
    st.sampled_from(["stable", "beta"]),
    st.dictionaries(st.sampled_from(["any", HERE]), st.just("0" * 64), min_size=1),
    scripts=st.just({}),
    folder=st.none(),
    notes=st.none() | st.text(st.characters(min_codepoint=1, codec="utf-8"), min_size=1),
    withdrawn=st.sampled_from([None, 'A "bad" one, é']),
    patches=st.sampled_from([(), (Patch("any", "0.0", "1" * 64, 9, "2" * 64, "3" * 64),)]),
    installer=st.sampled_from([None, indexes.Installer("0.3.0", "3.10", 9, "4" * 64)]),
    pythons=st.sampled_from(
        [(), (indexes.Python("any", "a.zip", "3.13.0", (HERE,), 9, "5" * 64),)]
    ),
    packages=st.sampled_from(
        [(), (indexes.Package("npm", "@a/b", "1.0.0", "c/d.tgz", 9, "6" * 64),)]
    ),
)


@given(st.lists(ENTRIES, unique_by=lambda entry: entry.version), st.randoms())
def test_an_index_is_read_back_and_its_newest_is_never_withdrawn_nor_a_matter_of_order(
    entries, random
):
    index = Index("demo", tuple(entries))
    assert (
        indexes.parse(b"\xef\xbb\xbf" + indexes.dump(index).replace(b"\n", b"\r\n"), "index")
        == index
    )
    newest = index.newest()
    assert newest == Index("demo", tuple(random.sample(entries, len(entries)))).newest()
    offered = [entry for entry in entries if not entry.withdrawn]
    assert newest in offered if offered else newest is None
    if any(entry.channel == "stable" for entry in offered):
        assert newest.channel == "stable"


@given(st.data())
def test_a_damaged_index_gets_an_error_and_never_a_traceback(data):
    text = bytearray(
        indexes.dump(Index("demo", (IndexEntry("1.0", "stable", {HERE: "0" * 64}),), 60))
    )
    at = data.draw(st.integers(0, len(text) - 1))
    text[at : at + data.draw(st.integers(0, 9))] = data.draw(
        st.sampled_from([b"", b"[]", b"null", b'"', b"\xff", b"9"])
    )
    try:
        found = indexes.parse(bytes(text), "index")
    except strongroom.StrongroomError as error:
        assert error.code in ("invalid_lock", "newer_format")
    else:
        assert found is None or indexes.parse(indexes.dump(found), "index") == found


def test_an_index_that_is_newer_empty_or_names_another_versions_lock(site, user):
    site.release("1.0.0", "2.0.0")
    index = site.folder / "index.json"
    listed = json.loads(index.read_bytes())
    first, second = listed["releases"]
    shutil.copy(site.folder / f"demo-1.0.0-{HERE}.toml", site.folder / f"demo-2.0.0-{HERE}.toml")
    for change, code, words in (
        ({"format": 2}, "newer_format", "Upgrade Strongroom"),
        ({"releases": []}, "no_such_version", "no releases"),
        ({"releases": [second | {"locks": first["locks"]}]}, "invalid_lock", "what the index says"),
    ):
        index.write_text(json.dumps(listed | change))
        with refused(code, words):
            strongroom.install(site.url)
    assert not user.app.exists()


def test_a_version_that_has_no_lock_for_this_machine(site, user):
    site.release("1.0.0")
    site.release("2.0.0", platform="macos-aarch64", files={"bin/demo": "#!/bin/sh\n"})
    with refused("unsupported_platform", "macos-aarch64"):
        strongroom.install(site.url, version="2.0.0")
    assert strongroom.install(site.url)["version"] == "1.0.0"


def test_a_publishers_slips_leave_the_site_as_it_is(site, monkeypatch):
    site.release("1.0.0")
    before = tree(site.folder)
    with refused("usage", "is longer than"):
        site.withdraw("1.0.0", reason="Why. " * 1000)
    with refused("path_taken", "the history of demo"):
        site.release("2.0.0", name="other", previous=site.url, out=site.folder.parent / "other")
    with refused("usage", "not signed"):
        site.rotate("second", by="first")
    with refused("usage", "no new key"):
        site.rotate(None, by="first")
    monkeypatch.setattr(limits, "INDEX_BYTES", len(before["index.json"][1]) + 10)
    with refused("usage", "would pass the limit"):
        site.release("2.0.0")
    assert tree(site.folder) == before
