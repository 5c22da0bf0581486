"""The installer of Strongroom 0.2.0 goes on working with what this one writes."""

import json
import sys
import zipfile

import pytest

import strongroom
from support.machine import ROOT, missing, posix, run
from support.servers.sites import Site

pytestmark = posix("the test's app is a shell script")
RELEASED_COMMIT = "c73d6f3"


@pytest.fixture
def released_installer(tmp_path):
    """The command line of the released Strongroom, from this repository's history."""
    archive, source = tmp_path / "released.zip", tmp_path / "released"
    if run("git", "archive", "-o", archive, RELEASED_COMMIT, cwd=ROOT).returncode:
        missing(f"The commit {RELEASED_COMMIT}")
    with zipfile.ZipFile(archive) as files:
        files.extractall(source)
    for marker in list(source.glob("*/__init__.py")):
        if marker.parent.name != "strongroom":
            marker.parent.rename(source / "strongroom" / marker.parent.name)

    def call(*arguments):
        done = run(sys.executable, "-m", "strongroom", *arguments, "--json", cwd=source)
        return json.loads(done.stdout)

    assert "0.2.0" in run(sys.executable, "-m", "strongroom", "--version", cwd=source).stdout
    return call


def test_the_released_installer_and_this_one_take_turns_on_a_home(
    released_installer, publisher, user
):
    site = publisher.new_folder()
    publisher.release("1.0.0", out=site)
    assert released_installer("install", site)["action"] == "install"
    publisher.release("2.0.0", out=site)
    assert strongroom.update("demo")["action"] == "update"
    publisher.release("3.0.0", out=site)
    assert released_installer("update", "demo")["version"] == user.version() == "3.0.0"
    assert strongroom.rollback("demo")["version"] == user.version() == "2.0.0"
    assert released_installer("rollback", "demo")["version"] == user.version() == "3.0.0"


def test_the_released_installer_goes_on_updating_from_a_site_with_a_history(
    released_installer, publisher, serve, monkeypatch, user
):
    site = Site(publisher, serve, monkeypatch, "key")
    site.release("1.0.0")
    assert released_installer("install", site.url, "--key", site.public("key"))["ok"]
    site.release("2.0.0")
    assert strongroom.update("demo")["version"] == "2.0.0"
    site.release("3.0.0", "4.0.0-rc1")
    site.rotate(None, recovery=site.secret("offline"))
    assert released_installer("update", "demo")["version"] == user.version() == "3.0.0"
    site.withdraw("3.0.0")
    assert released_installer("update", "demo")["version"] == user.version() == "2.0.0"
