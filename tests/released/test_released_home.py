"""A home that Strongroom 0.1.0 left keeps working, with its own launcher and scripts."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

import strongroom
from strongroom.hosts import local_marketplace
from strongroom.installer.installed import state
from strongroom.installer.launch.home import App
from strongroom.release.site import embedded
from strongroom.system.filesystem import trees
from strongroom.system.native_launcher import commands as quick
from support.agents.plugins import start_hook, tally_recipe
from support.machine import ROOT, posix, run, tree

pytestmark = posix("the sample holds shell scripts")


class OldHome:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / ".local/share/strongroom"
        self.app = self.home / "apps/tally"

    def run(self, command, *arguments, **options):
        done = run(self.folder / ".local/bin" / command, *arguments, **options)
        assert done.returncode == 0, done
        return done.stdout

    def count(self):
        """What the plugin's hook says, which shows the version and the data."""
        event = '{"hook_event_name": "SessionStart"}'
        said = start_hook(self.app / "marketplace/plugins/tally", event).stdout
        return json.loads(said)["hookSpecificOutput"]["additionalContext"]

    def launch_files(self):
        paths = [self.app / name for name in ("launcher.bin", "run", "hook")]
        return {path: path.read_bytes() for path in [*paths, self.folder / ".local/bin/tally"]}


@pytest.fixture
def old(tmp_path, monkeypatch):
    folder = tmp_path / "user"
    shutil.copytree(ROOT / "tests/frozen/home-0.1.0", folder)
    for path in folder.rglob("*"):
        if path.is_file() and path.name != "launcher.bin":
            path.write_bytes(path.read_bytes().replace(b"/home/user", os.fsencode(folder)))
    trees.make_private(str(folder))  # Git keeps no modes but the executable bit.
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    return OldHome(folder)


def test_its_command_and_its_hook_start_the_app(old):
    assert old.run("tally", "version") == "tally 2.0.0\n"
    assert old.count() == "So far, tally 2.0.0 counts 1."


def test_its_scripts_start_the_present_launcher(old, publisher):
    """That is how a kill in the middle of an update leaves them."""
    released = old.launch_files()
    strongroom.install(tally_recipe(publisher, "3.0.0"), host="none")
    assert (old.app / "launcher.bin").read_bytes() != released.pop(old.app / "launcher.bin")
    for path, content in released.items():
        path.write_bytes(content)
    assert old.run("tally", "version") == "tally 3.0.0\n"
    assert old.count() == "So far, tally 3.0.0 counts 1."


def test_its_strongroom_command_starts_the_present_installer(old):
    toolkit = json.loads((old.home / "toolkit/toolkit.json").read_text())
    Path(toolkit["code"]).write_bytes(embedded.build().archive)
    assert old.run("strongroom", "--version") == f"strongroom {strongroom.__version__}\n"


def test_its_plugin_is_made_again_byte_for_byte(old):
    """Any other bytes would cost its users their trust in the hooks."""
    app = App(str(old.home), "tally")
    active = state.require(app).active
    _version, wanted = local_marketplace.contents(app, active, active.lock.plugin)
    made = {name: file.content for name, file in wanted.items()}
    found = {name: entry[1] for name, entry in tree(app.marketplace).items() if entry[1]}
    # The plugin's version is a digest of the rest, and so of the home's path.
    assert without_version(made) == without_version(found)


def without_version(files):
    return {name: re.sub(rb"-h[0-9a-f]{12}", b"", content) for name, content in files.items()}


def test_it_can_be_verified_rolled_back_and_purged(old):
    assert strongroom.verify("tally")["verified"][0]["version"] == "2.0.0"
    strongroom.rollback("tally")
    assert old.count() == "So far, tally 1.0.0 counts 1."
    everything = {"purge_data": True, "purge_runtime": True, "remove_marketplace": True}
    strongroom.uninstall("tally", confirm="DELETE-TALLY", **everything)
    assert os.listdir(old.home / "apps") == []


@pytest.mark.parametrize("how", ["cp -a", "mv"])
def test_it_can_be_moved_or_copied(old, how, monkeypatch):
    new = OldHome(old.folder.with_name("renamed"))
    assert run(*how.split(), old.folder, new.folder).returncode == 0
    monkeypatch.setenv("HOME", str(new.folder))
    left_behind = tree(old.folder, times=True)
    assert not strongroom.doctor()["healthy"]
    assert strongroom.doctor(fix=True)["healthy"]
    (new.app / "store/data/marks").write_text("|||")
    assert new.run("tally", "version") == "tally 2.0.0\n"
    assert new.count() == "So far, tally 2.0.0 counts 3."
    assert tree(old.folder, times=True) == left_behind


@pytest.mark.skipif(quick.program() is None, reason="this machine has no native launcher")
@pytest.mark.parametrize("by", ["update", "doctor"])
def test_its_shell_commands_become_native_ones(by, old, publisher):
    if by == "update":
        strongroom.install(tally_recipe(publisher, "3.0.0"), host="none")
    else:
        assert "command_outdated" in [each["code"] for each in strongroom.doctor(fix=True)["fixed"]]
    assert quick.is_native((old.folder / ".local/bin/tally").read_bytes())
    assert old.count().endswith("counts 1.")
