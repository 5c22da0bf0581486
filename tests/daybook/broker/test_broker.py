"""The broker: who may talk to it, many clients at once, and kills."""

import os
import random
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import strongroom
from daybook.protocol import wire
from support.agents.daybook import Installed, note
from support.machine import WINDOWS, has_ended, posix, wait_until


@posix("its limit is another")
def test_a_home_too_long_for_sqlite_is_named(packed_daybook, user):
    strongroom.install(packed_daybook, host="none", home=user.folder.joinpath(*["long" * 50] * 3))
    daybook = Installed(user)
    error = daybook.json("search", "a", code=1)["error"]
    daybook.stop()
    assert "SQLite opens none over 504" in error["message"]


def test_confirm_and_forget_want_a_terminal(daybook):
    id_ = daybook.write(note(title="\x1b[2Ja\x07"))["id"]
    for command in (
        ["confirm", id_],
        ["forget", id_],
        ["verify", "--accept"],
        ["note", "--confirm"],
    ):
        assert daybook.json(*command, code=6)["error"]["code"] == "terminal_required"
    assert daybook.at_terminal("confirm", id_)["notes"][0]["trust"] == "confirmed"
    for command in (["read", id_], ["search", "zlib"], ["log"], ["graph"], ["export"]):
        shown = daybook.run(*command).stdout
        assert id_ in shown
        assert "\x07" not in shown
    assert daybook.at_terminal("forget", id_)["forgotten"] == [id_]
    assert daybook.json("read", id_, code=2)["missing"] == [id_]


def test_many_clients_start_one_broker_and_lose_nothing(daybook):
    clients = 4 if WINDOWS else 16  # each is three processes there

    def write(client):
        server = daybook.server()
        notes = [note(f"c{client}/n{number}") for number in range(10)]
        return [server.call("memory_note", notes=[each])["structuredContent"] for each in notes]

    with ThreadPoolExecutor(clients) as pool:
        results = [each for results in pool.map(write, range(clients)) for each in results]
    ids = {result["receipts"][0]["id"] for result in results}
    assert {entry["id"] for entry in daybook.json("export")["entries"]} == ids
    assert len(ids) == 10 * clients
    assert daybook.json("verify")["problems"] == []


@pytest.mark.parametrize("kills", [3, pytest.param(60, marks=pytest.mark.slow)])
def test_every_acknowledged_note_outlives_a_kill(kills, daybook):
    server, acknowledged, done = daybook.server(), [], threading.Event()

    def write():
        while not done.is_set():
            result = server.call("memory_note", notes=[note(f"k{len(acknowledged)}")])
            acknowledged.append(result["structuredContent"]["receipts"][0]["id"])

    moments = random.Random(0)
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(write)
        try:
            for _ in range(kills):
                pid = daybook.broker()
                time.sleep(moments.random() / 20)
                os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        finally:
            done.set()
        writing.result()
    assert [entry["id"] for entry in daybook.json("export")["entries"]] == acknowledged != []
    assert daybook.json("verify")["problems"] == []


@posix("it has a named pipe instead")
def test_the_broker_has_one_private_socket_and_leaves_when_idle(daybook, monkeypatch):
    pid = daybook.broker()
    opened = [os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir() if path.exists()]
    sockets = [name[8:-1] for name in opened if name.startswith("socket:")]
    assert sockets
    assert set(sockets) <= set(Path("/proc/net/unix").read_text().split())
    assert (daybook.app / "transient/broker.sock").stat().st_mode & 0o077 == 0
    monkeypatch.setenv("DAYBOOK_IDLE_SECONDS", "1")
    daybook.keys("a")
    wait_until(lambda: has_ended(pid))


@posix("it has a named pipe instead")
def test_a_client_without_the_key_is_told_nothing(daybook, monkeypatch):
    daybook.write(note())
    monkeypatch.chdir(daybook.app / "transient")
    with socket.socket(socket.AF_UNIX) as stranger:
        stranger.connect("broker.sock")
        stranger.sendall(bytes(32))
        stranger.sendall(stranger.recv(64)[32:])  # its own proof, sent back
        with pytest.raises(ConnectionError):
            wire.send(stranger, b"1\0build\x000\0stop\0/")
            wire.send(stranger, b"")
            wire.receive(stranger, 100)


@posix("it has a named pipe instead")
def test_a_listener_without_the_key_or_the_mode_is_told_nothing(daybook, monkeypatch):
    daybook.write(note())
    daybook.stop()
    monkeypatch.chdir(daybook.app / "transient")
    os.remove("broker.sock")
    with socket.create_server("broker.sock", family=socket.AF_UNIX) as impostor:
        os.chmod("broker.sock", 0o666)
        assert "not yours alone" in daybook.json("search", "a", code=6)["error"]["message"]
        os.chmod("broker.sock", 0o600)
        asking = daybook.user.start(daybook.command, "search", "quokka")
        with impostor.accept()[0] as connection:
            connection.recv(32)
            connection.sendall(bytes(64))
            assert connection.recv(1000) == b""
        assert asking.wait() == 6


@posix("it has a named pipe instead")
def test_a_home_too_long_for_a_socket_address(packed_daybook, user):
    strongroom.install(packed_daybook, host="none", home=user.folder / ("long" * 60))
    daybook = Installed(user)
    daybook.write(note())
    assert daybook.keys("zlib") == ["build/zlib"]
    assert daybook.json("stop")["stopped"]
