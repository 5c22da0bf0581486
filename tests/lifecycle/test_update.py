"""`update` and `rollback`, and the guards on a change of version."""

import shlex
import shutil
from pathlib import Path

import pytest

import strongroom
from strongroom.system import limits
from support.machine import BIN, holder, refused, tree
from support.publisher import edit_lock
from support.servers.simulator import honest

FORMAT_2 = {"format": 2, "reads": [1, 2]}


@pytest.fixture
def site(publisher, serve):
    """A publisher's web folder, with 1.0.0 installed from it."""
    server = serve(publisher.folder / "site")
    publisher.release(out=server.folder)
    strongroom.install(server.url)
    return server


def test_update_and_rollback(site, publisher, user):
    assert "up to date" in user.run("update", "demo").stdout
    assert not user.json("update", "demo", "--check")["update_available"]
    publisher.release("1.10.0", out=site.folder)
    before, asked = tree(user.folder, times=True), len(site.asked())
    assert "can be updated to 1.10.0" in user.run("update", "demo", "--check").stdout
    assert (tree(user.folder, times=True), len(site.asked())) == (before, asked)
    assert user.json("update", "demo")["previous"] == "1.0.0"
    assert "Would roll" in user.run("rollback", "demo", "--dry-run").stdout
    assert user.version() == "1.10.0"
    assert (user.json("rollback", "demo")["version"], user.version()) == ("1.0.0", "1.0.0")
    asked = len(site.asked())
    strongroom.update("demo", version="1.10.0")
    assert (user.version(), len(site.asked())) == ("1.10.0", asked)


def test_update_prefers_the_locks_updates_address(publisher, serve, user):
    newer = serve(publisher.release("2.0.0").folder)
    strongroom.install(serve(publisher.release(updates=newer.url).folder).url)
    strongroom.update("demo")
    assert user.version() == "2.0.0"


def test_update_rebuilds_a_recipe(publisher, user):
    recipe = publisher.recipe(target={"build": ["{python}", "-c", ""]})
    strongroom.install(recipe)
    assert not strongroom.check_update("demo")["update_available"]
    shutil.copytree(publisher.recipe("2.0.0").parent, recipe.parent, dirs_exist_ok=True)
    assert strongroom.update("demo")["version"] == user.version() == "2.0.0"


def test_update_never_installs_another_app(site, publisher, user):
    shutil.rmtree(site.folder / "locks")
    publisher.release("2.0.0", out=site.folder, name="other")
    with refused("publisher_changed", "another app"):
        strongroom.update("demo", replace_publisher=True)
    assert not (user.home / "apps/other").exists()


@pytest.mark.parametrize(
    ("version", "cause"),
    [
        ("0.9", "lower"),
        ("1.0.0rc1", "lower"),
        ("nightly", "cannot be ordered"),
        ("1.0.0", "another SHA-256"),
        ("1.0", "another SHA-256"),
    ],
)
def test_a_step_back_needs_its_flag(site, publisher, user, version, cause):
    publisher.release(version, out=site.folder, files={"extra": "x"})
    assert cause in strongroom.check_update("demo")["warnings"][0]
    assert cause in user.json("update", "demo", code=6)["error"]["message"]
    assert user.json("update", "demo", "--allow-downgrade")["version"] == user.version() == version


def test_another_origin_needs_its_flag_and_a_local_file_does_not(site, publisher, serve, user):
    strongroom.install(publisher.release("2.0.0"))
    stranger = serve(publisher.release("3.0.0").folder)
    with refused("publisher_changed", site.url, stranger.url, "--replace-publisher"):
        strongroom.install(stranger.url)
    assert not stranger.asked()
    strongroom.install(stranger.url, replace_publisher=True)
    with refused("publisher_changed"):
        strongroom.install(site.url, allow_downgrade=True)


def test_on_github_the_repository_is_the_origin():
    from strongroom.locks.urls import origin

    assert origin("https://github.com/Acme/demo/releases/a") == origin(
        "https://GITHUB.com:443/acme/demo/b"
    )
    assert origin("https://github.com/acme/demo/releases/a") != origin(
        "https://github.com/evil/demo/releases/a"
    )


def test_dropping_the_profile_or_evidence_needs_the_flag(publisher):
    strongroom.install(publisher.release())
    with refused("publisher_changed", "profile"):
        strongroom.install(publisher.release("2.0.0", profile=None))
    with refused("publisher_changed", "sbom"):
        strongroom.install(publisher.release("2.0.0").edit(None, evidence=[]))


def test_a_running_version_keeps_its_files_until_it_ends(publisher, user):
    strongroom.install(publisher.release(files={"bin/note": "old"}, env={"ROOT": "{runtime}"}))
    running = user.start_demo("ROOT", "bin/note")
    for version in ("2.0.0", "3.0.0", "4.0.0"):
        strongroom.install(publisher.release(version))
    assert user.runtimes() == ["1.0.0", "3.0.0", "4.0.0"]
    assert running.communicate("\n")[0] == "old"
    strongroom.rollback("demo")
    assert user.runtimes() == ["3.0.0", "4.0.0"]


def test_rollback_refuses_what_is_missing_or_changed(publisher, user):
    first = strongroom.install(publisher.release())
    with refused("no_previous_version"):
        strongroom.rollback("demo")
    strongroom.install(publisher.release("2.0.0"))
    Path(first["executable"]).write_text("changed")
    with refused("runtime_changed", "--repair"):
        strongroom.rollback("demo")
    assert user.version() == "2.0.0"


def test_a_raised_format_leaves_a_copy_that_clears_the_way_back(publisher, user):
    strongroom.install(publisher.release())
    (user.data / "db").write_text("format 1")
    copy = strongroom.install(publisher.release("2.0.0", data=FORMAT_2), snapshot=False)["recovery"]
    (user.data / "db").write_text("format 2")
    with refused("store_format", copy) as caught:
        strongroom.rollback("demo")
    assert user.run(*shlex.split(caught.value.hint.split("`")[1])[1:]).returncode == 0
    strongroom.rollback("demo")
    assert (user.version(), (user.data / "db").read_text()) == ("1.0.0", "format 1")
    assert [
        Path(copy["path"], "data/db").read_text() for copy in strongroom.status("demo")["recovery"]
    ] == ["format 1", "format 2"]


def test_a_launch_marks_the_store_before_the_core_can_write(publisher, user):
    strongroom.install(publisher.release())
    copy = strongroom.install(publisher.release("2.0.0", data=FORMAT_2))["recovery"]
    strongroom.restore("demo", backup=copy)
    assert '"store_format": 2' in user.read("STRONGROOM_DATA_DIR", "../format.json")
    with refused("store_format"):
        strongroom.rollback("demo")
    (user.app / "store/format.json").write_text('{"format": 1, "store_format": 3}')
    assert user.demo("version").returncode == 126


def test_a_version_that_cannot_read_the_store_is_not_even_fetched(site, publisher):
    publisher.release("2.0.0", out=site.folder, data={"format": 3, "reads": [2, 3]})
    asked = len(site.asked())
    with refused("store_format", "2 or 3", "format 1"):
        strongroom.update("demo")
    assert len(site.asked()) == asked


def test_a_busy_store_leaves_one_candidate_for_the_next_try(publisher, user, monkeypatch):
    monkeypatch.setattr(limits, "STORE_WAIT_SECONDS", 0.05)
    strongroom.install(publisher.release())
    running = user.start_demo()
    for version in ("2.0.0", "3.0.0"):
        release = publisher.release(version, data=FORMAT_2)
        with refused("busy", holder(running)):
            strongroom.install(release)
    assert (user.version(), user.runtimes()) == ("1.0.0", ["1.0.0", "3.0.0"])
    running.communicate("\n")
    release.core.unlink()
    assert strongroom.install(release)["version"] == "3.0.0"


def test_the_advice_names_the_latest_copy_after_the_clock_was_set_back(publisher, user):
    strongroom.install(publisher.release())
    first = Path(strongroom.reset("demo", confirm="RESET-DEMO")["recovery"])
    first.rename(first.with_name("2999" + first.name[4:]))  # So the clock stood then.
    assert user.version() == "1.0.0"
    latest = strongroom.install(publisher.release("2.0.0", data=FORMAT_2), snapshot=False)
    with refused("store_format", latest["recovery"]):
        strongroom.rollback("demo")


def test_check_is_the_plan_of_the_same_update(publisher, user):
    options = {"tone": {"default": "low", "choices": {"low": {}, "high": {}}}}
    site = publisher.release(options=options).folder
    strongroom.install(site)
    assert not user.json("update", "demo", "--check")["update_available"]
    said = user.run("update", "demo", "--check", "--with", "tone=high").stdout
    assert said.replace('"', "").endswith("Run: strongroom update demo --with tone=high\n")
    publisher.release("2.0.0", out=site)
    key = strongroom.keygen(out=user.folder / "k")["public_key"]
    error = user.json("update", "demo", "--check", "--key", key, code=3)["error"]
    assert error["code"] == "signature_invalid"


def test_an_update_does_not_bring_back_an_app_that_was_uninstalled_meanwhile(site, publisher, user):
    publisher.release("2.0.0", out=site.folder)
    site.on(".toml", lambda request: (strongroom.uninstall("demo"), honest(request)), honest)
    with refused("not_installed"):
        strongroom.update("demo")
    assert not user.command.exists()


def test_a_recipe_that_was_renamed_is_no_update(publisher):
    recipe = publisher.recipe()
    strongroom.install(recipe)
    edit_lock(recipe, lambda table: table.update(name="other"))
    with refused("publisher_changed", "another app"):
        strongroom.update("demo")


def test_a_recipe_that_the_user_names_may_build_a_lower_version(publisher, user):
    strongroom.install(publisher.recipe("2.0.0"))
    strongroom.install(publisher.recipe("1.0.0"))
    assert user.version() == "1.0.0"


def test_rollback_refuses_a_version_whose_requirement_is_gone(publisher, user, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN))
    strongroom.install(publisher.release(requires={"programs": {"strongroom": "*"}}))
    strongroom.install(publisher.release("2.0.0"))
    monkeypatch.setenv("PATH", str(user.folder))
    with refused("requirement_unmet", "no strongroom on PATH"):
        strongroom.rollback("demo")
    assert strongroom.status("demo")["version"] == "2.0.0"
