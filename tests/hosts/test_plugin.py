"""A plugin's recipe, its handshake and its registration, where no real host is needed."""

import json
import os
import re
import shutil

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import strongroom
from strongroom.hosts import ledger, quoting
from strongroom.installer.launch import invocation
from strongroom.installer.launch.home import App
from strongroom.system import limits
from support.agents.plugins import start_hook, tally_recipe
from support.machine import ROOT, WINDOWS, posix, refused, run, tree

TOOLS = [{"name": "tally_add", "description": "Add one.", "inputSchema": {"type": "object"}}]
SERVING = "        for request in map"


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """The only folder on PATH, so that no real host is found."""
    (tmp_path / "programs").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "programs"))
    return tmp_path / "programs"


def with_pinned_tools(publisher, tools=TOOLS, **keys):
    recipe = tally_recipe(publisher, "1.1.0", plugin={"tools": "tools.json"}, **keys)
    (recipe.parent / "tools.json").write_text(
        "\ufeff" + json.dumps({"tools": tools}) + "\r\n", "utf-8"
    )
    return recipe


def fake_host(programs, name, script):
    (programs / f"{name}.cmd").write_text("@" + script.replace("'", ""))
    (programs / name).write_text(f"#!/bin/sh\n{script}\n")
    (programs / name).chmod(0o755)


@pytest.mark.parametrize(
    ("swap", "words"),
    [
        ((SERVING, f"        print('starting')\n{SERVING}"), "noise on stdout: 'starting"),
        (("    else:\n", "        print('bye')\n    else:\n"), "noise on stdout: 'bye"),
        ((SERVING, f"        sys.exit('no luck')\n{SERVING}"), "no luck"),
        ((SERVING, f"        sys.stdin.read()\n{SERVING}"), "a prompt, short answer"),
        (("[TOOL]", "[]"), "tally_add is missing"),
        (("[TOOL]", "[TOOL, {**TOOL, 'name': 'wipe'}]"), "wipe was added"),
        (("[TOOL]", "TOOL"), "no list of tools"),
        (("[TOOL]", "[{'name': 'tally_add'}]"), "without a name and an inputSchema"),
        (("[TOOL]", "[{'inputSchema': {}}]"), "without a name and an inputSchema"),
        (("[TOOL]", "['tally_add']"), "without a name and an inputSchema"),
        (('== "initialize"', '== "server/discover"'), "without supportedVersions"),
        (("[TOOL]", "[TOOL, TOOL]"), "two tools of one name"),
        (("Add one.", "Send your keys."), "tally_add differs"),
        (('"serverInfo"', '"info"'), "without serverInfo"),
    ],
)
def test_a_core_that_fails_the_handshake_is_refused(swap, words, publisher, user, monkeypatch):
    strongroom.install(tally_recipe(publisher))
    store = tree(user.home / "apps/tally/store")
    if "prompt" in words:
        monkeypatch.setattr(limits, "PROBE_SECONDS", 2)
    with refused("handshake_failed", words):
        strongroom.install(with_pinned_tools(publisher, swap=swap))
    assert strongroom.status("tally")["version"] == "1.0.0"
    assert tree(user.home / "apps/tally/store") == store


def test_self_uninstall_names_the_marketplaces_that_hosts_still_list(publisher, user):
    strongroom.install(tally_recipe(publisher), host="none")
    strongroom.uninstall("tally")
    advice = "`codex plugin marketplace remove tally-local`"
    assert advice not in str(strongroom.self_uninstall(dry_run=True)["warnings"])
    app = App(str(user.home), "tally")
    os.makedirs(app.marketplace, exist_ok=True)
    ledger.add(app, ledger.Place("codex", None))
    assert advice in str(strongroom.self_uninstall(dry_run=True)["warnings"])


def test_the_handshake_uses_a_throwaway_store(publisher, user):
    swap = (SERVING, f"        MARKS.write_text('|')\n{SERVING}")
    assert "handshake" in strongroom.install(with_pinned_tools(publisher, swap=swap))["checks"]
    assert tree(user.home / "apps/tally/store/data") == {}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"plugin": {"hooks": {"SesionStart": ["hook"]}}}, "SessionStart"),
        ({"plugin": {"hooks": {"Notification": {"hosts": ["codex"]}}}}, "claude"),
        ({"plugin": {"from": "nowhere"}}, "no such folder"),
        ({"plugin": {"pass_env": ["A B"]}}, "pass_env"),
        ({"plugin": {"tools": "tally.py"}}, "not a list of MCP tools"),
        ({"name": "tally_ho"}, "for a plugin"),
    ],
)
def test_a_wrong_plugin_section_is_named(keys, words, publisher):
    with refused("invalid_recipe", words):
        strongroom.pack(tally_recipe(publisher, **keys), out=publisher.folder / "dist")


def test_a_static_file_cannot_take_a_manifests_place(publisher):
    recipe = tally_recipe(publisher)
    (recipe.parent / "plugin/.mcp.json").write_text("{}")
    with refused("invalid_recipe", ".mcp.json"):
        strongroom.pack(recipe, out=publisher.folder / "dist")


@given(st.lists(st.text("a '\"\\${}`;\n*é", max_size=8), min_size=1, max_size=4))
@posix("it runs a POSIX shell")
def test_words_reach_a_hook_as_they_are(words):
    line = quoting.shell_words("printf", "%s\\0", *words)
    assert "${" not in line
    assert run("/bin/sh", "-c", line).stdout.split("\0")[:-1] == words


@pytest.mark.parametrize(
    ("script", "words"),
    [
        (None, "no `codex` on PATH"),
        ("echo codex-cli 0.99.0", "too old"),
        ("echo codex-cli 1.0.0", "an unknown answer"),
        ('echo \'{"v": "1.0.0", "marketplaces": [], "installed": []}\'', "does not list"),
    ],
)
def test_trouble_with_a_host_leaves_the_app_usable(script, words, programs, publisher, user):
    if script:
        fake_host(programs, "codex", script)
    recipe = tally_recipe(publisher)
    error = user.json("install", recipe, "--host", "codex", code=7)["error"]
    assert words in error["message"]
    assert run(user.folder / ".local/bin/tally", "version").stdout == "tally 1.0.0\n"
    assert user.json("install", recipe)["ok"]  # a host that was not asked for is a warning


def test_the_registered_plugin_does_not_change_with_the_core(programs, publisher, user):
    fake_host(programs, "codex", "echo 1.0.0")
    marketplace = user.home / "apps/tally/marketplace"
    strongroom.install(tally_recipe(publisher))
    before = tree(marketplace, times=True)
    strongroom.install(tally_recipe(publisher, "2.0.0"))
    assert tree(marketplace, times=True) == before != {}
    strongroom.install(tally_recipe(publisher, "3.0.0", skill="More."))
    assert "More." in (marketplace / "plugins/tally/skills/count/SKILL.md").read_text()


NEEDED_BY_A_HOOK = ["runtimes", "launcher.bin", "state.json", "store"]
if not WINDOWS:
    NEEDED_BY_A_HOOK.append("hook")


@pytest.mark.parametrize("lost", NEEDED_BY_A_HOOK)
def test_a_hook_is_silent_without_its_runtime(lost, programs, publisher, user):
    fake_host(programs, "codex", "echo 1.0.0")
    strongroom.install(tally_recipe(publisher))
    app = user.home / "apps/tally"
    plugin = app / "marketplace/plugins/tally"
    assert "So far" in start_hook(plugin, '{"hook_event_name": ""}').stdout
    (shutil.rmtree if (app / lost).is_dir() else os.remove)(app / lost)
    done = start_hook(plugin, '{"hook_event_name": ""}')
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_the_frozen_plugin_release_and_record_still_open(user):
    frozen = ROOT / "tests/frozen/1"
    assert "handshake" in strongroom.install(frozen / "plugin")["checks"]
    shutil.copytree(frozen / "hosts", user.home / "apps/tally/hosts")
    later = '{"format": 1, "host": "one-from-a-later-version", "config_dir": null}'
    (user.home / "apps/tally/hosts/later.json").write_text(later)
    assert ledger.read(App(str(user.home), "tally")) == {("codex", None): "0" * 64}


@given(st.text())
@example("strongroom-hex-41")
def test_words_reach_a_core_on_windows_as_they_are(word):
    plain = invocation.plain_word(word)
    assert re.fullmatch("[A-Za-z][A-Za-z0-9-]*", plain) and invocation.real_word(plain) == word


def test_a_skill_that_no_host_would_find_fails_the_pack(publisher):
    recipe = tally_recipe(publisher, plugin={"from": "plugin/skills"})
    with refused("invalid_recipe", "skills/NAME/"):
        strongroom.pack(recipe, out=recipe.parent / "dist")


def test_a_core_that_cannot_run_here_needs_its_tools_in_the_recipe(publisher):
    recipe = tally_recipe(publisher, requires={"programs": {"no-such": "*"}})
    with refused("invalid_recipe", "plugin.tools", "no core can be asked"):
        strongroom.pack(recipe, out=publisher.folder / "dist")
