"""A path that an app once came from is trusted less than one that the user names."""

import os
import shutil
import sys

import pytest

import strongroom
from support.advice import follow_next_line
from support.machine import missing, posix, refused, tree
from support.servers.sites import Site


@pytest.fixture
def site(publisher, serve, monkeypatch):
    site = Site(publisher, serve, monkeypatch, "key")
    site.release("1.0.0")
    return site


def building(publisher, version, mark):
    build = [sys.executable, "-c", f"open({str(mark)!r}, 'w')"]
    return publisher.recipe(version, target={"build": build})


def replace(folder, by):
    shutil.rmtree(folder)
    shutil.copytree(by, folder)


def test_a_first_use_pin_yields_only_to_a_source_that_is_named(site, publisher, user):
    strongroom.install(site.folder, first_use_key=site.public("key"))
    replace(site.folder, publisher.release("9.0.0").folder)
    assert not strongroom.update_all()["apps"][0]["ok"]
    for command in (strongroom.update, strongroom.install):
        with refused("signature_invalid"):
            command("demo", version="9.0.0")
    assert user.version() == "1.0.0"
    assert strongroom.install(site.folder)["version"] == "9.0.0"
    assert strongroom.install("demo")["action"] == "none"


@pytest.mark.parametrize("pin", [None, "key", "first_use_key"])
def test_nothing_is_built_unless_the_app_came_from_that_recipe(site, publisher, user, pin):
    strongroom.install(site.folder, **{pin: site.public("key")} if pin else {})
    replace(site.folder, building(publisher, "9.0.0", user.folder / "ran").parent)
    next(user.app.glob("runtimes/*/files/*/bin/demo")).write_text("damaged")
    assert not strongroom.update_all()["apps"][0]["ok"]
    with refused("publisher_changed", "holds a recipe now"):
        strongroom.update("demo")
    assert not strongroom.check_update("demo")["update_available"]
    with pytest.raises(strongroom.StrongroomError):
        strongroom.install("demo")
    assert not (user.folder / "ran").exists()


def test_a_build_that_the_users_key_would_refuse_is_not_run(site, publisher, user):
    strongroom.install(site.folder, key=site.public("key"))
    with refused("signature_invalid", "another --home"):
        strongroom.install(building(publisher, "2.0.0", user.folder / "ran"))
    assert not (user.folder / "ran").exists()


@posix("it changes a folder's owner")
@pytest.mark.parametrize("through_a_link", [False, True])
def test_a_folder_that_has_changed_hands_is_refused(
    publisher, user, through_a_link, either_toolkit
):
    if os.geteuid():
        missing("root")
    folder = publisher.release("1.0.0").folder
    strongroom.install(folder)
    newer = publisher.release("9.0.0").folder
    shutil.rmtree(folder)
    folder.symlink_to(newer) if through_a_link else newer.rename(folder)
    os.lchown(folder, 4321, 4321)
    before = tree(user.home)
    with refused("publisher_changed", "user 4321"):
        strongroom.update("demo")
    assert tree(user.home) == before
    follow_next_line(user, "", user.run("update", "demo"))
    assert user.version() == "9.0.0"
    publisher.release("9.1.0", out=folder)
    assert strongroom.update("demo")["version"] == "9.1.0"  # The user has named that owner's.


@posix("it has no sticky folders")
def test_a_folder_that_everyone_shares_is_no_source_of_updates(publisher, user):
    folder = publisher.release("1.0.0").folder
    folder.chmod(0o1777)
    strongroom.install(folder)
    with refused("publisher_changed", "Every user"):
        strongroom.update("demo")


def test_update_all_builds_nothing_and_no_update_builds_a_lower_version(publisher, user):
    mark = user.folder / "ran"
    recipe = publisher.recipe("2.0.0")
    strongroom.install(recipe)
    replace(recipe.parent, building(publisher, "1.0.0", mark).parent)
    for check in (True, False):
        (app,) = strongroom.update_all(check=check)["apps"]
        assert app["ok"] and not app["changed"] and "builds nothing" in app["warnings"][0]
    with refused("downgrade_refused"):
        strongroom.update("demo")
    assert not mark.exists() and user.version() == "2.0.0"
    assert strongroom.update("demo", allow_downgrade=True)["version"] == "1.0.0"
    replace(recipe.parent, publisher.recipe("3.0.0").parent)
    assert strongroom.update("demo")["version"] == "3.0.0"


def test_an_apps_name_is_no_folder_that_has_it_by_chance(site, publisher, user, monkeypatch):
    strongroom.install(site.folder, first_use_key=site.public("key"))
    shutil.copytree(building(publisher, "9.0.0", user.folder / "ran").parent, user.folder / "demo")
    monkeypatch.chdir(user.folder)
    assert strongroom.install("demo")["action"] == "none"
    assert not (user.folder / "ran").exists()
    assert strongroom.install("./demo")["version"] == "9.0.0"
