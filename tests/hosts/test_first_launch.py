"""A plugin from a release's marketplace installs its own app, started as a host would start it."""

import json
import shutil
import sys
import threading
from pathlib import Path

import pytest

import strongroom
from strongroom.release import release as publish
from strongroom.release.site.rehearsal import Rehearsed
from support.agents.mcp import Lines, with_sdk
from support.agents.plugins import start_hook, tally_release
from support.machine import EXE, ROOT, WINDOWS, missing, posix, wait_until
from support.servers.simulator import answering, honest, serving


@pytest.fixture
def plugin(publisher, serve, monkeypatch):
    """Release a version, and return the plugin as a host's cache holds it."""
    monkeypatch.setattr(publish, "_rehearse", lambda *_: Rehearsed([], "it is tested elsewhere"))
    out = publisher.folder / "dist"

    def release(version="1.0.0", **keys):
        tally_release(publisher, version, out, **{"url": f"{server.url}/{{archive}}", **keys})
        name = "tally-windows" if WINDOWS else "tally"
        return shutil.copytree(out / "marketplace/plugins" / name, publisher.new_folder() / "cache")

    server = release.server = serve(out)
    return release


def command_of(folder):
    if WINDOWS:  # without the script that finds Python, so that a kill reaches the server
        return [sys.executable, "-I", folder / "strongroom/strongroom.pyz", "--serve", "claude"]
    arguments = json.loads((folder / ".mcp.json").read_text())["mcpServers"]["tally"]["args"]
    return [sys.executable, *(a.replace("${CLAUDE_PLUGIN_ROOT}", str(folder)) for a in arguments)]


def launch(user, folder):
    return Lines(user.start(*command_of(folder)))


def hook(folder):
    done = start_hook(folder, '{"hook_event_name": "SessionStart"}')
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def held_back(gate):
    return lambda request: (gate.wait(), honest(request))


def test_the_sdk_lists_tools_during_the_download_and_its_call_waits(plugin, user):
    folder, gate = plugin(), threading.Event()
    plugin.server.on(".zip", held_back(gate))

    async def conversation(session):
        listed = await session.list_tools()
        assert not (user.home / "apps/tally/state.json").exists()
        gate.set()
        return listed.tools[0].name, (await session.call_tool("tally_add", {})).content[0].text

    assert with_sdk(command_of(folder), conversation) == ("tally_add", "tally 1.0.0 counts 1")


@pytest.mark.slow
def test_a_signed_plugin_pins_its_key_and_a_later_one_may_bring_another(plugin, user):
    for version in ("1.0.0", "2.0.0"):
        pair = strongroom.keygen(out=user.folder / f"key-{version}")
        launch(user, plugin(version, sign=pair["secret_key"], break_updates=True)).call("tally_add")
        wait_until(lambda version=version: strongroom.status("tally")["version"] == version)
        assert strongroom.status("tally")["key"] == pair["key"]


def test_once_installed_the_server_is_the_core_and_outlives_the_cache(plugin, user):
    folder = plugin()
    assert hook(folder) == ""
    assert not user.home.exists()
    launch(user, folder).call("tally_add")
    assert "counts 1" in hook(folder)
    later = launch(user, folder)
    assert WINDOWS or b"tally.py" in Path(f"/proc/{later.process.pid}/cmdline").read_bytes()
    shutil.rmtree(folder)
    assert later.text("tally_add") == "tally 1.0.0 counts 2"
    (core,) = strongroom.verify("tally")["verified"]
    assert (core["name"], core["version"]) == ("tally", "1.0.0")


def test_the_install_goes_on_after_the_host_kills_the_server(plugin, user):
    folder, gate = plugin(), threading.Event()
    plugin.server.on(".zip", held_back(gate))
    first = launch(user, folder)
    wait_until(plugin.server.asked)
    first.process.kill()
    gate.set()
    wait_until((user.folder / f".local/bin/strongroom{EXE}").exists)
    assert launch(user, folder).text("tally_add") == "tally 1.0.0 counts 1"
    assert len(plugin.server.asked()) == 1


def test_launches_at_once_install_once(plugin, user):
    folder = plugin()
    servers = [launch(user, folder) for _ in range(4)]
    for server in servers:
        server.send("tools/call", name="tally_add", arguments={})
    assert all("counts" in server.reply()["content"][0]["text"] for server in servers)
    assert len(plugin.server.asked()) == 1


@pytest.mark.parametrize(
    ("reply", "words"),
    [(answering(404), "No proxy setting reached"), (serving(b"wrong"), "size_mismatch")],
)
def test_a_failure_is_a_tool_error_and_the_next_call_tries_again(reply, words, plugin, user):
    folder = plugin()
    plugin.server.on(".zip", reply)
    server = launch(user, folder)
    result = server.call("tally_add")
    assert result["isError"]
    assert words in result["content"][0]["text"]
    assert hook(folder) == ""
    plugin.server.on(".zip", honest)
    assert server.text("tally_add") == "tally 1.0.0 counts 1"


@pytest.mark.slow
def test_a_call_is_told_of_a_long_install(plugin, user):
    folder, gate = plugin(), threading.Event()
    plugin.server.on(".zip", lambda request: (gate.wait(15), answering(503)(request)))
    server = launch(user, folder)
    assert "still installing" in server.text("tally_add")
    plugin.server.on(".zip", honest)
    gate.set()
    assert server.text("tally_add") == "tally 1.0.0 counts 1"


def test_a_lock_never_downgrades_and_never_undoes_a_rollback(plugin, user):
    oldest, old, new = plugin("0.9.0"), plugin("1.0.0"), plugin("1.1.0")
    assert "1.0.0" in launch(user, old).text("tally_add")
    assert "1.0.0" in launch(user, oldest).text("tally_add")
    settled = json.loads((oldest / "strongroom/plugin.json").read_text())["release"]
    assert settled in next((user.home / "apps/tally/hosts").iterdir()).read_text()
    assert "1.1.0" in launch(user, new).text("tally_add")
    assert "1.1.0" in launch(user, old).text("tally_add")
    with pytest.MonkeyPatch.context() as no_hosts:
        no_hosts.setenv("PATH", "")
        strongroom.rollback("tally")
    assert "1.0.0" in launch(user, new).text("tally_add")


def test_a_failed_update_leaves_the_old_version_serving(plugin, user):
    launch(user, plugin()).call("tally_add")
    newer = plugin("1.1.0")
    plugin.server.on(".zip", answering(404))
    assert launch(user, newer).text("tally_add") == "tally 1.0.0 counts 2"


def test_without_an_address_the_plugin_carries_its_core_and_only_that(plugin, user):
    plugin("1.0.0", url="{archive}")
    folder = plugin("1.1.0", url="{archive}")
    assert [path.name for path in folder.rglob("*.zip")] == ["tally-1.1.0-any.zip"]
    server = launch(user, folder)
    assert server.ask("server/discover")["code"] == -32601
    assert server.text("tally_add") == "tally 1.1.0 counts 1"
    assert server.close() == 0


ONLY_STATELESS = (
    "def main(",
    """def answer(method, as_before=answer):
    if method == "initialize":
        return {"error": {"code": -32022, "message": "Unsupported protocol version"}}
    reply = as_before(method)
    if method == "server/discover":
        reply = {"result": {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}}
    reply.get("result", {}).update(resultType="complete", ttlMs=0, cacheScope="private")
    return reply


def main(""",
)


def test_a_server_that_speaks_only_the_stateless_protocol(plugin, user):
    folder, gate = plugin(swap=ONLY_STATELESS), threading.Event()
    plugin.server.on(".zip", held_back(gate))

    async def conversation(session):
        listed = await session.list_tools()
        gate.set()
        return listed.tools[0].name, (await session.call_tool("tally_add", {})).content[0].text

    for count in (1, 2):  # The stand-in answers first, and then the installed core.
        said = with_sdk(command_of(folder), conversation, greeting="discover")
        assert said == ("tally_add", f"tally 1.0.0 counts {count}")


@pytest.mark.slow
@posix("the Windows plugin has a script of its own")
def test_a_python3_that_is_too_old_hands_over_to_a_newer_one(plugin, user, monkeypatch, tool):
    folder, programs = plugin(), user.folder / "programs"
    programs.mkdir()
    for name, version in (("python3", "3.9"), ("python3.12", "3.12")):
        python = ROOT / f"build/tools/python{version}/bin/python3"
        (programs / name).symlink_to(python if python.exists() else missing(python))
    (programs / "dirname").symlink_to(tool("dirname"))
    monkeypatch.setenv("PATH", str(programs))
    server = Lines(user.start(programs / "python3", *command_of(folder)[1:]))
    assert server.text("tally_add") == "tally 1.0.0 counts 1"
