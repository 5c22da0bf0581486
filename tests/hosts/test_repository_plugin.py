"""This repository is a marketplace, whose plugin installs Daybook at its first launch."""

import json
import os
import re
import runpy
import shlex
import subprocess
import sys

import pytest
import tomli

import strongroom
from daybook.clients.mcp import INSTRUCTIONS
from daybook.protocol.tools import TOOLS
from support.agents.daybook import RECIPE, Installed, note, repository
from support.agents.hosts import git_url
from support.agents.mcp import Lines
from support.agents.model import call
from support.machine import ROOT, clone, missing, posix, run

pytestmark = posix("the repository's plugin needs python3 and sh")
PLUGIN = "daybook"
PLUGIN_ID = "daybook@daybook"
SERVER = ROOT / "scripts/serve_plugin.py"


@pytest.fixture
def bare_python(tmp_path):
    """A Python without our libraries."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    return tmp_path / "bare/bin/python3"


@pytest.fixture
def without_venv(bare_python):
    (packages,) = bare_python.parents[1].glob("lib/python*/site-packages")
    (packages / "no-venv.pth").write_text("import sys; sys.modules['venv'] = None\n")
    return bare_python


@pytest.fixture(scope="session")
def wheelhouse(tmp_path_factory):
    """What pip needs to install Strongroom where there is no network."""
    folder = tmp_path_factory.mktemp("wheelhouse")
    project = tomli.loads((ROOT / "pyproject.toml").read_text())
    needed = [*project["build-system"]["requires"], *project["project"]["dependencies"]]
    needed += re.findall(r"(?m)^(\S+==\S+)", (ROOT / "apps/daybook/requirements.txt").read_text())
    done = run(sys.executable, "-m", "pip", "download", "--prefer-binary", "-d", folder, *needed)
    assert done.returncode == 0, done
    return folder


@pytest.fixture
def new_machine(wheelhouse, real_host, bare_python, user, monkeypatch):
    """Its `python3` is a shell script, as pyenv's is, and its pip is set up by variables alone."""
    shim = user.folder / "shims/python3"
    shim.parent.mkdir()
    shim.write_text(f'#!/bin/sh\nexec {shlex.quote(str(bare_python))} "$@"\n')
    shim.chmod(0o755)
    monkeypatch.setenv("PATH", str(shim.parent), prepend=os.pathsep)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(wheelhouse))
    yield
    if Installed(user).command.exists():
        Installed(user).stop()


def launch(user, python, host="claude", **options):
    return Lines(user.start(python, "-I", "-S", SERVER, host, **options))


def test_the_committed_manifests_are_current():
    generated = runpy.run_path(str(ROOT / "scripts/write_manifests.py"))["generate"]()
    stale = [name for name, file in generated.items() if (ROOT / name).read_bytes() != file.content]
    assert not stale, "Run .venv/bin/python scripts/write_manifests.py"


def test_the_tools_come_at_once_and_a_missing_venv_module_is_a_tool_error(without_venv, user):
    server = launch(user, without_venv)
    manifest = json.loads((ROOT / ".claude-plugin/plugin.json").read_text())
    assert server.greeting["serverInfo"]["version"] == manifest["version"]
    assert server.greeting["instructions"] == INSTRUCTIONS
    assert server.ask("tools/list")["tools"] == TOOLS
    result = server.call("memory_brief")
    assert result["isError"] and "python3-venv" in result["content"][0]["text"]


@pytest.mark.slow
def test_a_python3_that_is_too_old_hands_over_to_a_newer_one(without_venv, user, monkeypatch):
    old = ROOT / "build/tools/python3.9/bin/python3"
    monkeypatch.setenv("STRONGROOM_PYTHON", str(without_venv))
    monkeypatch.setenv("PWD", str(user.folder))
    server = launch(user, old if old.exists() else missing(old), "codex", cwd=ROOT)
    assert "python3-venv" in server.text("memory_brief")
    assert os.path.samefile(f"/proc/{server.process.pid}/cwd", user.folder)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["codex", "claude"])
def test_the_plugin_through_its_life(name, new_machine, real_host, tmp_path, user):
    """The newest host takes it from a Git URL and installs Daybook. The oldest takes a clone."""
    source, strongroom = clone(tmp_path / "a clone"), user.folder / ".local/bin/strongroom"
    host = real_host(name)
    repository(host.workspace)
    with git_url(source) as url:
        host.add(url, PLUGIN_ID)
        host.trust_hooks()
        decision = note("money", "Prices are cents", "decision")
        first = host.talk(call("memory_note", notes=[decision]))
        assert "Notes so far" not in first.seen(0) and "daybook:remember" in first.seen(0)
        assert "created" in first.seen(1)
        assert Installed(user).keys("prices") == ["money"]
        host.trust_hooks()  # Codex clones a Git marketplace anew as it first starts.
        assert "Prices are cents" in host.talk().seen(0)
        if name == "codex":
            assert host.onboarding_skill(PLUGIN_ID) == "daybook:setup"
        else:
            for path in (source, source / ".claude-plugin/plugin.json"):
                assert "passed" in host.run("plugin", "validate", "--strict", path)

        assert run("sh", source / "install.sh").returncode == 0
        assert host.plugins() == {PLUGIN_ID: True}
        (found,) = json.loads(run(strongroom, "status", "daybook", "--json").stdout)["hosts"]
        assert (found["plugin"], found["hooks"], found["problem"]) == (PLUGIN_ID, "trusted", None)
        findings = json.loads(run(strongroom, "doctor", "daybook", "--json").stdout)["findings"]
        assert {each["code"] for each in findings} <= {"not_on_path"}

    host.run("plugin", "remove", PLUGIN_ID)
    host.run("plugin", "marketplace", "remove", "daybook")
    host.config.rename(user.folder / "former config")
    oldest = real_host(f"{name}-oldest")
    oldest.add(source, PLUGIN_ID)
    oldest.trust_hooks()
    talk = oldest.talk(call("memory_search", query="prices"))
    assert "Prices are cents" in talk.seen(0) and "snippet" in talk.seen(1)
    Installed(user).stop()
    assert run(strongroom, "uninstall", "daybook", "--remove-marketplace").returncode == 0
    assert oldest.plugins() == {}
    assert "daybook" not in oldest.run("plugin", "marketplace", "list")


@pytest.mark.slow
@pytest.mark.parametrize("build", ["codex", "claude"])
def test_the_marketplace_after_an_install_leaves_one_plugin(
    build, packed_daybook, real_host, user, tmp_path
):
    host = real_host(build)
    strongroom.install(packed_daybook)
    clone(tmp_path / "clone")
    host.add(tmp_path / "clone", PLUGIN_ID)
    assert "twice" in strongroom.status("daybook")["hosts"][0]["problem"]
    try:
        assert (
            "created"
            in host.talk(call("memory_note", notes=[note()]), cwd=repository(host.workspace)).seen()
        )
        assert list(host.plugins()) == [PLUGIN_ID]
    finally:
        Installed(user).stop()


@pytest.fixture(scope="session")
def packed_daybook(tmp_path_factory):
    out = tmp_path_factory.mktemp("daybook")
    strongroom.pack(RECIPE, out=out)
    return out
