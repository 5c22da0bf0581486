"""What a Linux machine releases, used on a bare Windows Python. The commands are a user's own."""

import json
import re
import shutil
import sys

import pytest
import tomli

import strongroom
from support.agents.daybook import RECIPE, Installed, event, note
from support.agents.hosts import loopback_only
from support.agents.model import Model
from support.machine import ROOT, clone, run, tree
from support.windows.wine import PYTHON, WINE, WindowsUser, windows_path

pytestmark = pytest.mark.slow


@pytest.fixture
def windows(tmp_path):
    yield (user := WindowsUser(tmp_path / "Zoë O'Neil"))
    user.log_off()


def daybook_release(folder, version):
    """Without the models' wheels, which `release` would fetch."""
    source = shutil.copytree(RECIPE.parent, folder / version / "apps/daybook")
    shutil.copy(ROOT / "LICENSE", folder / version)
    for path in (source / RECIPE.name, source / "core/daybook/__init__.py"):
        path.write_text(path.read_text().partition("[options.")[0].replace("0.3.0", version))
    strongroom.build_release(source, out=folder / version / "dist")
    return folder / version / "dist"


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    return daybook_release(tmp_path_factory.mktemp("daybook"), "0.1.0")


def call(tool, **arguments):
    return json.dumps(
        {"id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    )


def first_launch(plugin):
    """A command that starts the server by its manifest, and prints its answer to one call."""
    server = json.loads((plugin / ".mcp.json").read_text())["mcpServers"]["daybook"]
    words = [each.replace("${CLAUDE_PLUGIN_ROOT}", windows_path(plugin)) for each in server["args"]]
    converse = (
        "import subprocess as s, sys; p = s.Popen(sys.argv[2:], stdin=-1, stdout=-1, bufsize=0);"
        "p.stdin.write(sys.argv[1].encode() + b'\\n'); print(p.stdout.readline()); p.communicate()"
    )
    request = call("memory_note", notes=[note("first", kind="goal")])
    return PYTHON, "-c", converse, request, server["command"], *words


def test_ripgrep_from_a_bundle_and_what_stops_it(windows, tmp_path):
    out = tmp_path / "dist"
    platforms = ["windows-x86_64", "macos-aarch64"]
    strongroom.build_release(ROOT / "examples/ripgrep", out=out, platforms=platforms)
    script = windows.extract(next(out.glob("*windows*-bundle.zip"))) / "install.cmd"
    (stub := tmp_path / "WindowsApps").mkdir()
    (stub / "python.bat").write_text("@echo Python was not found\r\n@exit /b 9009\r\n")
    (windows.folder / "python.bat").write_text("@echo > planted\r\n")
    before = tree(windows.folder)
    for path in ("C:\\nothing", "C:\\OldPython", windows_path(stub)):
        assert "needs Python 3.10" in windows.script(script, code=7, PATH=path)
    foreign = f'"{windows_path(out / "locks/macos-aarch64.toml")}"'
    assert "windows-x86_64.toml" in windows.script(script, foreign, code=7)
    alone = shutil.copy(script, tmp_path)
    assert "Extract the whole ZIP" in windows.script(alone, code=2)
    assert tree(windows.folder) == before

    said = windows.script(script, PATH="C:\\OldPython", STRONGROOM_PYTHON=PYTHON)
    assert "Installed rg" in said and "any key" not in said
    shutil.copy(WINE.parents[1] / "prefix/drive_c/venv/Scripts/rg.exe", stub / "python.exe")
    assert "already" in windows.script(script, PATH=f"{windows_path(stub)};C:\\Python")
    double_click = f'cmd.exe /c ""{windows_path(script)}" "'  # Wine does not set this variable
    assert "any key" in windows.script(script, text="\n", CMDCMDLINE=double_click)
    shutil.rmtree(script.parent)
    assert windows.run("rg", "-F", '"a&b" 100%^', text='x\n"a&b" 100%^\n') == '"a&b" 100%^\n'
    assert windows.json("strongroom", "doctor")["findings"] == []


def test_install_cmd_from_a_fresh_clone(windows, tmp_path):
    """pip's wheels are fetched here, since Wine may not share this machine's settings for it."""
    needed = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    needed += re.findall(r"(?m)^(\S+==\S+)", RECIPE.with_name("requirements.txt").read_text())
    target = ["--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:"]
    fetch = ["pip", "download", *target, "--dest", tmp_path / "wheels", "colorama", "setuptools"]
    assert run(sys.executable, "-m", *fetch, *needed).returncode == 0
    source = clone(tmp_path / "a clone (1)")
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": windows_path(tmp_path / "wheels")}
    assert "Installed daybook" in windows.script(source / "install.cmd", **offline)
    shutil.rmtree(source)
    assert "Created" in windows.run("daybook", "note", "--key=first", "--title=It works")
    assert windows.json("strongroom", "doctor")["findings"] == []


def test_daybook_lives_a_whole_life_and_travels_both_ways(windows, dist, user, tmp_path):
    bundle = windows.extract(dist / "daybook-0.1.0-any-bundle.zip")
    windows.script(bundle / "install.cmd", "--host none")

    def keys():
        return sorted(hit["key"] for hit in windows.json("daybook", "search", "title")["hits"])

    assert "created" in windows.run("daybook", "mcp", text=call("memory_note", notes=[note("win")]))
    assert keys() == ["win"]
    shutil.rmtree(bundle)
    newer = windows.extract(next(daybook_release(tmp_path, "0.3.0").glob("*-bundle.zip")))
    newer.rename(bundle)
    assert windows.json("strongroom", "update", "daybook")["version"] == "0.3.0"
    windows.run("strongroom", "backup", "daybook", "--destination", "windows.zip")
    windows.run("strongroom", "reset", "daybook", "--confirm", "RESET-DAYBOOK")
    assert keys() == []
    windows.run("strongroom", "restore", "daybook", "--backup", "windows.zip")
    assert keys() == ["win"]

    strongroom.install(dist, host="none")
    strongroom.restore("daybook", backup=windows.folder / "windows.zip")
    linux = Installed(user)
    linux.json("projects", "--adopt", linux.json("projects")["projects"][0]["id"])
    linux.write(note("linux"))
    assert linux.json("verify")["ok"]
    strongroom.backup("daybook", destination=windows.folder / "linux.zip")
    windows.run("strongroom", "restore", "daybook", "--backup", "linux.zip")
    assert windows.json("daybook", "verify")["ok"] and keys() == ["linux", "win"]

    purge = ["--purge-data", "--purge-runtime", "--confirm", "DELETE-DAYBOOK"]
    windows.run("strongroom", "uninstall", "daybook", *purge)
    assert list((windows.home / "apps").iterdir()) == []


def test_the_marketplaces_windows_plugin_by_its_own_lines(windows, dist):
    plugin = windows.folder / "cache (1)/daybook"
    shutil.copytree(dist / "marketplace/plugins/daybook-windows", plugin)
    hooks = json.loads((plugin / "strongroom/codex-hooks.json").read_text())["hooks"]
    line = f'cmd /C "{hooks["SessionStart"][0]["hooks"][0]["commandWindows"]}"'  # as Codex does
    start = {"text": event("SessionStart", windows_path(windows.folder))}
    assert windows.run(line, **start, PLUGIN_ROOT=windows_path(plugin)) == ""

    assert "created" in windows.run(*first_launch(plugin))
    assert "first" in windows.run(line, **start, PLUGIN_ROOT=windows_path(plugin))


@pytest.mark.parametrize("route", ["bundle", "marketplace"])
def test_daybook_in_the_real_claude_code_for_windows(route, dist, tmp_path):
    with loopback_only():
        windows, model = WindowsUser(tmp_path / "Zoë O'Neil"), Model("daybook")
        windows.variables["PATH"] += ";C:\\Claude"
        windows.variables |= {
            "CLAUDE_CONFIG_DIR": windows_path(windows.folder / "claude config"),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DAYBOOK_MODE": "off",
        }
        try:
            windows.log_off()  # so that Wine starts again within this network
            if route == "bundle":
                windows.script(windows.extract(next(dist.glob("*-bundle.zip"))) / "install.cmd")
            else:
                windows.run("claude", "plugin", "marketplace", "add", dist / "marketplace")
                windows.run("claude", "plugin", "install", "daybook-windows@daybook")
                windows.run(*first_launch(dist / "marketplace/plugins/daybook-windows"))
            windows.run("daybook", "note", "--kind=goal", "--key=ship", "--title=Ship on Windows")
            talk = model.script()
            windows.run("claude", "-p", talk.prompt)
            assert "Ship on Windows" in talk.seen(0) and "memory_search" in str(talk.requests)
            (standing,) = windows.json("strongroom", "status", "daybook")["hosts"]
            assert (standing["registered"], standing["problem"]) == (True, None)
        finally:
            windows.log_off()
            model.stop()
