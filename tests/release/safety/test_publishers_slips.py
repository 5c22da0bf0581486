"""A slip of the publisher's is refused, and leaves the folder as it was."""

import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import strongroom
from strongroom.locks import index as indexes
from strongroom.release import release as releasing
from strongroom.release.site.rehearsal import Rehearsed
from strongroom.system import limits
from support.lines import Machine
from support.machine import posix, refused, tree
from support.publisher import HERE, script
from support.servers.sites import Site


@pytest.fixture
def site(publisher, serve, monkeypatch):
    site = Site(publisher, serve, monkeypatch, "key")
    site.addresses = {"url": f"{site.url}/{{archive}}", "updates": f"{site.url}/"}
    return site


def index_of(folder):
    return indexes.parse((folder / "index.json").read_bytes(), "")


@contextmanager
def unchanged(folder, code, *texts):
    before = tree(folder)
    with refused(code, *texts):
        yield
    assert tree(folder) == before


def test_commands_on_one_folder_take_turns(site, monkeypatch):
    site.release("1.0.0", "1.1.0")
    is_building, may_end = threading.Event(), threading.Event()

    def slow_rehearsal(*_arguments):
        is_building.set()
        may_end.wait(60)
        return Rehearsed([], "it is tested elsewhere")

    monkeypatch.setattr(releasing, "_rehearse", slow_rehearsal)
    recipe = site._publisher.recipe("1.3.0")
    with ThreadPoolExecutor() as pool:
        jobs = [pool.submit(site.release, "1.2.0")]
        assert is_building.wait(60)
        jobs.append(pool.submit(site.withdraw, "1.1.0"))
        sign = site.secret("key")
        jobs.append(pool.submit(strongroom.build_release, recipe, out=site.folder, sign=sign))
        threading.Timer(1, may_end.set).start()
        assert all(job.result()["changed"] for job in jobs)
    index = index_of(site.folder)
    assert (len(index.entries), list(index.withdrawals)) == (4, ["1.1.0"])
    assert not list(site.folder.glob(".*"))


@pytest.mark.parametrize("change", ["withdrawal", "version", "keys"])
def test_a_stale_folder_cannot_drop_what_is_published(site, change):
    site.release("1.0.0", "1.1.0", **site.addresses)
    stale = site.copy()
    {
        "withdrawal": lambda: site.withdraw("1.1.0"),
        "version": lambda: site.release("1.1.1", **site.addresses),
        "keys": lambda: site.rotate(None, recovery=site.secret("offline")),
    }[change]()
    with unchanged(stale, "destination_refused", change, f"--previous {site.url}/"):
        site.release("1.2.0", out=stale, **site.addresses)
    with unchanged(stale, "destination_refused", change):
        strongroom.withdraw(stale, version="1.0.0", reason="Bad.", sign=site.secret("key"))
    site.release("1.2.0", out=stale, previous=f"{site.url}/", **site.addresses)
    assert all(entry in index_of(stale).entries for entry in index_of(site.folder).entries)


def test_a_site_that_cannot_be_reached_stops_no_release(site):
    site.release("1.0.0", **site.addresses)
    site.server.stop()
    assert "could not be compared" in site.release("1.1.0", **site.addresses)["warnings"][0]


def test_pack_leaves_a_released_folder_alone(site, publisher):
    site.release("1.0.0")
    with unchanged(site.folder, "destination_refused", "another --out"):
        strongroom.pack(publisher.recipe("2.0.0"), out=site.folder)


def test_a_forgotten_or_another_key_is_refused(site, publisher):
    site.release("1.0.0")
    recipe = publisher.recipe("2.0.0")
    with unchanged(site.folder, "destination_refused", "--sign", "--unsigned"):
        strongroom.build_release(recipe, out=site.folder)
    with unchanged(site.folder, "destination_refused", "strongroom rotate", "--break-updates"):
        strongroom.build_release(recipe, out=site.folder, sign=site.secret("other"))
    strongroom.build_release(recipe, out=site.folder, sign=site.secret("other"), break_updates=True)
    assert strongroom.verify(site.url, key=site.public("other"))["warnings"] == []
    strongroom.build_release(recipe, out=site.folder, unsigned=True)
    assert [path.name for path in site.folder.glob("*.json")] == ["index.json"]


def test_a_forgotten_version_bump_is_refused(site, publisher, user):
    site.release("1.0.0")
    site.release("1.0.0")
    sign, recipe = site.secret("key"), publisher.recipe(files={"more": "bytes"})
    with unchanged(site.folder, "destination_refused", "1.0.0", "Raise the version", "--replace"):
        strongroom.build_release(recipe, out=site.folder, sign=sign)
    with refused("destination_refused", "--replace"):
        strongroom.build_release(recipe, out=user.folder / "new", sign=sign, previous=site.url)
    strongroom.build_release(recipe, out=user.folder / "alone", sign=sign)
    with refused("destination_refused", "other bytes"):
        site.release("2.0.0", out=user.folder / "alone", previous=site.url)
    strongroom.build_release(recipe, out=site.folder, sign=sign, replace=True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"profile": None}, "a build profile"),
        ({"files": {}}, "license"),
        ({"data": {"format": 2}}, "format 1"),
    ],
)
def test_a_release_that_users_could_not_update_to_is_refused(site, publisher, change, cause):
    licensed = {"files": {"LICENSE": "Take it."}}
    site.release("1.0.0", **licensed)
    recipe = publisher.recipe("2.0.0", **licensed | change)
    for settings in ({"out": site.folder}, {"out": site.copy() / "new", "previous": site.url}):
        with unchanged(site.folder, "rehearsal_failed", "1.0.0", cause, "--break-updates"):
            strongroom.build_release(recipe, sign=site.secret("key"), **settings)
    strongroom.build_release(recipe, out=site.folder, sign=site.secret("key"), break_updates=True)


@pytest.mark.slow
@posix("its core is a shell script")
def test_the_update_from_the_previous_version_is_rehearsed(publisher, user):
    dist = user.folder / "dist"

    def release(version, first):
        recipe = publisher.recipe(version, {"bin/demo": script(version, first)})
        return strongroom.build_release(recipe, out=dist)["cores"][0]

    release("1.0.0", 'touch "$STRONGROOM_DATA_DIR/old"')
    with unchanged(dist, "rehearsal_failed", "update from 1.0.0", "exit code 9"):
        release("2.0.0", '[ ! -e "$STRONGROOM_DATA_DIR/old" ] || exit 9')
    assert "update from 1.0.0" in release("2.0.0", ":")["rehearsed"]
    (dist / f"demo-2.0.0-{HERE}-bundle.zip").unlink()
    assert "update from 2.0.0" in release("3.0.0", ":")["not_rehearsed"]


@pytest.mark.slow
@posix("its core is a shell script")
def test_a_profile_that_fails_is_named_with_the_line_to_change(publisher, user):
    usage = 'printf "usage: demo FILE\\n  reads it\\n" >&2; exit 2'
    recipe = publisher.recipe(files={"bin/demo": script(first=usage)}, profile={"args": ["--help"]})
    with refused("rehearsal_failed", "exit code 2", 'args = ["--help"]', "[profile]") as caught:
        strongroom.build_release(recipe, out=user.folder / "dist")
    said = f"{caught.value.message}{caught.value.hint}"
    assert "\\n" not in said and "the publisher" not in said and "  reads it" in said


def test_the_last_change_of_keys_that_users_can_follow_is_the_last(site, monkeypatch):
    monkeypatch.setattr(limits, "ROOTS", 3)
    site.release("1.0.0")
    site.rotate("second")
    site.rotate("third")
    with unchanged(site.folder, "usage", "2 changes of keys"):
        site.rotate("fourth")
    assert strongroom.install(site.url, key=site.public("third"))["changed"]


def test_a_reason_cannot_turn_the_text_around(site, user):
    site.release("1.0.0")
    strongroom.install(site.url)
    site.withdraw("1.0.0", "Run \u202eexe.txt")
    done = user.run("update", "demo")
    assert "Run \\u202eexe.txt" in done.stderr


@pytest.mark.slow
@posix("it runs a POSIX shell")
def test_a_betas_script_follows_its_channel(site, user, tmp_path):
    machine = Machine(tmp_path / "machine", user)
    machine.add_python()
    site.release("1.0.0", **site.addresses)
    (line,) = site.release("2.0.0-rc1", **site.addresses)["lines"].values()
    machine.ok("sh", "-c", line)
    site.release("2.0.0-rc2", **site.addresses)
    assert strongroom.update("demo")["version"] == "2.0.0-rc2"


def test_a_forgotten_key_is_refused_without_an_index_and_with_an_expiry(site, publisher, user):
    site.release("1.0.0")
    for path in site.folder.glob("*.json"):
        path.unlink()
    with unchanged(site.folder, "destination_refused", "--unsigned"):
        strongroom.build_release(publisher.recipe("2.0.0"), out=site.folder)
    with refused("usage", "trust.expires", "--sign"):
        strongroom.build_release(publisher.recipe(trust={"expires": "9d"}), out=user.folder / "new")


def test_a_rotation_can_disown_what_a_thief_has_published(site, user):
    site.release("1.0.0", **site.addresses)
    site.rotate(None, recovery=site.secret("offline"))
    strongroom.install(f"{site.url}/", key=site.public("key"))
    own = site.copy()
    site.release("6.6.6", **site.addresses)
    site.withdraw("1.0.0")
    strongroom.update("demo")
    keys = {"sign": site.secret("offline"), "to": site.secret("next")}
    with unchanged(own, "destination_refused", "--disown"):
        strongroom.rotate(own, **keys)
    with unchanged(own, "usage", "--previous"):
        strongroom.rotate(own, **keys, disown=True, previous=site.url)
    strongroom.rotate(own, **keys, disown=True)
    site.replace_by(own)
    site.key = "next"
    site.release("1.1.0", **site.addresses)
    assert strongroom.update("demo")["version"] == "1.1.0"
    assert not index_of(site.folder).withdrawals


def test_a_static_hosts_path_may_end_in_releases(site, user):
    addresses = {"url": f"{site.url}/releases/{{archive}}", "updates": f"{site.url}/releases/"}
    site.release("1.0.0", out=site.folder / "releases", **addresses)
    with refused("destination_refused", f"--previous {site.url}/releases/\n"):
        site.release("1.1.0", out=user.folder / "new", **addresses)


def test_an_app_that_must_be_downloaded_again_is_no_withdrawn_version(site, user):
    site.release("1.0.0", "1.1.0", **site.addresses)
    strongroom.install(f"{site.url}/")
    site.withdraw("1.1.0")
    strongroom.uninstall("demo", purge_runtime=True, confirm="DELETE-DEMO")
    assert strongroom.install("demo")["version"] == "1.0.0"


def test_previous_keeps_the_order_of_the_history(site):
    site.release("1.0.0", "1.1.0")
    stale = site.copy()
    site.release("1.0.1")
    site.release("1.2.0", out=stale, previous=site.url)
    versions = [entry.version for entry in index_of(stale).entries]
    assert versions == ["1.0.0", "1.1.0", "1.0.1", "1.2.0"]


def test_an_earlier_release_within_the_input_is_not_packed(site, publisher, user):
    site.release("1.0.0")
    recipe = publisher.recipe("1.1.0")
    shutil.copytree(site.folder, recipe.parent / "src/dist")
    (core,) = strongroom.pack(recipe, out=user.folder / "new")["cores"]
    with zipfile.ZipFile(core["archive"]) as packed:
        assert not [name for name in packed.namelist() if "/dist/" in name]
