"""A home, a site and a tools project that Strongroom 0.2.0 left keep working."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import strongroom
from strongroom.release.site import keys
from support.lines import skip_rehearsals
from support.machine import ROOT, refused, run
from support.publisher import HERE
from support.servers.upstream import Project

pytestmark = pytest.mark.skipif(HERE != "linux-x86_64", reason="the sample has this platform's")
FROZEN_PATH = b"/home/user"


@pytest.fixture
def old(monkeypatch):
    """The user's folder, at a path as long as the frozen one, since programs hold that path."""
    folder = Path(tempfile.mkdtemp(prefix="", dir="/tmp"))
    folder = folder.rename(str(folder)[: len(FROZEN_PATH)])
    sample = ROOT / "tests/frozen/0.2.0/user.tar.gz"
    assert run("tar", "-xf", sample, "-C", folder, "--no-same-owner").returncode == 0
    for path in folder.rglob("*"):
        if path.is_file() and not path.is_symlink() and FROZEN_PATH in path.read_bytes():
            path.write_bytes(path.read_bytes().replace(FROZEN_PATH, os.fsencode(folder)))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", f"{folder}/.local/bin:/usr/bin:/bin")
    yield folder
    shutil.rmtree(folder)


def note():
    return run("demo", "read", "STRONGROOM_DATA_DIR", "note").stdout


def test_its_apps_start_and_are_healthy(old):
    assert run("demo", "version").stdout == "demo 2.1.0\n"
    assert run("tally", "version").stdout == "tally 1.0.0\n"
    assert strongroom.doctor()["healthy"]
    assert not strongroom.update("demo", dry_run=True)["warnings"]


def test_its_backup_its_recovery_copy_and_its_previous_version_come_back(old):
    strongroom.restore("demo", backup=strongroom.status("demo")["recovery"][0]["path"])
    assert note() == "old\n"
    strongroom.restore("demo", backup=old / "demo-backup.zip")
    assert strongroom.rollback("demo")["version"] == "1.0.0"
    assert note() == "note\n"


def test_its_site_takes_a_new_release_and_keeps_its_history(old, publisher, monkeypatch):
    skip_rehearsals(monkeypatch)
    secret = keys.SecretKey(b"\2" * 8, Ed25519PrivateKey.from_private_bytes(b"\2" * 32))
    (old / "second.key").write_bytes(keys._secret_file(secret, None))
    recipe = publisher.recipe("2.2.0", platform="any")
    strongroom.build_release(recipe, out=old / "site", sign=old / "second.key")
    assert strongroom.update("demo")["version"] == "2.2.0"
    assert note() == "note\n"
    with refused("withdrawn", "It eats data."):
        strongroom.install(old / "site", key=old / "key-1.pub", version="2.0.0", home=old / "new")


def test_its_tools_project_runs_and_syncs(old):
    project = Project(old / "project")
    assert project.says("tool") == "tool 1.0.0"
    assert project.tools("sync", "--mirror", old / "mirror")["tools"][0]["was_there"]
    assert project.says("tool") == "tool 1.0.0"
