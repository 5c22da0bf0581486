"""A rollback and a withdrawal last, whatever a later update meets."""

import shlex

import pytest

import strongroom
from support.advice import follow_next_line
from support.machine import posix, refused
from support.servers.sites import Site


@pytest.fixture(params=[None, "key"])
def site(request, publisher, serve, monkeypatch):
    site = Site(publisher, serve, monkeypatch, request.param)
    site.release("1.0.0")
    strongroom.install(site.url, key=site.key and site.public(site.key))
    site.release("1.1.0")
    strongroom.update("demo")
    return site


def test_update_passes_over_a_version_that_was_rolled_back_and_takes_a_later_one(site, user):
    strongroom.rollback("demo")
    (app,) = strongroom.update_all()["apps"]
    assert not app["changed"] and "rolled back from 1.1.0" in app["warnings"][0]
    assert not strongroom.check_update("demo")["update_available"]
    assert not strongroom.install(site.url)["changed"]
    status = strongroom.status("demo")
    assert (status["available"], status["rolled_back_from"]) == (None, ["1.1.0"])
    assert "up to date" not in user.run("update", "demo").stdout
    site.release("1.1.1")
    assert strongroom.update("demo")["version"] == "1.1.1"
    site.withdraw("1.1.1")
    assert strongroom.update("demo")["version"] == "1.0.0"


@pytest.mark.parametrize("way_back", ["advice", "rollback"])
def test_version_or_a_second_rollback_gets_it_back(site, user, way_back):
    strongroom.rollback("demo")
    advice = strongroom.update("demo")["warnings"][0].rpartition("run: strongroom ")[2]
    user.json(*shlex.split(advice) if way_back == "advice" else ["rollback", "demo"])
    assert (user.version(), strongroom.status("demo")["rolled_back_from"]) == ("1.1.0", [])


def test_a_rollback_holds_for_a_source_without_an_index(publisher, user):
    folder = publisher.release("1.0.0").folder
    strongroom.install(folder)
    publisher.release("1.1.0", out=folder)
    strongroom.update("demo")
    strongroom.rollback("demo")
    assert not strongroom.update("demo")["changed"]
    assert strongroom.install(folder)["version"] == "1.1.0"  # Its one version is asked for.


def test_a_rollback_holds_for_someone_elses_release(hub):
    hub.release("demo", "v1.0.0")
    strongroom.install("github:acme/demo")
    hub.release("demo", "v1.1.0")
    strongroom.update("demo")
    strongroom.rollback("demo")
    assert not strongroom.update_all()["changed"]
    assert not strongroom.install("github:acme/demo")["changed"]
    hub.release("demo", "v1.1.1")
    assert strongroom.update("demo")["version"] == "1.1.1"


def test_a_home_keeps_a_withdrawal_that_a_newer_index_lacks(site, user):
    stale = site.copy()
    site.withdraw("1.1.0")
    assert strongroom.update("demo")["version"] == "1.0.0"
    site.release("1.0.1", out=stale)
    site.replace_by(stale)
    for _ in range(2):
        assert strongroom.update("demo")["version"] == "1.0.1"
    with refused("withdrawn", "It eats data."):
        strongroom.update("demo", version="1.1.0")


@posix("it pastes into a POSIX shell")
def test_a_rollback_to_a_withdrawn_version_must_be_asked_for(site, user):
    site.withdraw("1.1.0")
    strongroom.update("demo")
    done = user.run("rollback", "demo")
    assert (done.returncode, user.version()) == (6, "1.0.0") and "It eats data." in done.stderr
    follow_next_line(user, f"{user.strongroom} rollback demo", done)
    assert not strongroom.update("demo")["changed"] and user.version() == "1.1.0"
