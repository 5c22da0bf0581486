"""Daybook on Windows: its named pipe, and its key."""

import _winapi
import ctypes
import subprocess
import zipfile
from contextlib import closing

import pytest

import strongroom
from daybook.protocol import wire
from daybook.system import endpoint, keys
from strongroom.system.windows import access, api
from support.agents.daybook import note


def test_the_pipe_is_asked_for_as_local_and_for_this_account_alone(tmp_path, monkeypatch):
    create, modes = _winapi.CreateNamedPipe, []
    monkeypatch.setattr(
        _winapi, "CreateNamedPipe", lambda *given: modes.append(given[1:3]) or create(*given)
    )
    with closing(endpoint.Listener(str(tmp_path))) as listener:
        found = ctypes.create_string_buffer(4096)
        handle, size = api.Handle(listener._handle), ctypes.byref(ctypes.c_ulong())
        api.call(api.advapi.GetKernelObjectSecurity, handle, 4, found, len(found), size)
        granted = access.text_of(found, 4)
    assert granted.count("(") == 1 and not access.lets_others_in(granted)
    assert modes[0][0] & _winapi.FILE_FLAG_FIRST_PIPE_INSTANCE and modes[0][1] & 0x8


def test_another_accounts_pipe_is_not_spoken_to(tmp_path, monkeypatch):
    with closing(endpoint.Listener(str(tmp_path))):
        everyone = (ctypes.c_void_p * 1)()
        api.call(api.advapi.ConvertStringSidToSidW, "S-1-1-0", everyone)
        monkeypatch.setattr(endpoint, "_this_user", lambda: everyone)
        assert endpoint.connect(str(tmp_path), 5) is None


def test_a_client_without_the_key_is_told_nothing(daybook):
    daybook.write(note())
    with closing(endpoint.connect(str(daybook.app / "transient"), 20)) as stranger:
        stranger.sendall(bytes(32))
        stranger.sendall(stranger.recv(64)[32:])
        with pytest.raises(ConnectionError):
            wire.send(stranger, b"1\0build\x000\0stop\0/")
            wire.send(stranger, b"")
            wire.receive(stranger, 100)


def test_nul_is_no_terminal(daybook):
    refusal = daybook.json("confirm", "x", code=6, input=None, stdin=subprocess.DEVNULL)
    assert refusal["error"]["code"] == "terminal_required"


def test_the_key_is_wrapped_here_and_bare_in_a_backup(daybook, user):
    daybook.write(note())
    path, backup = daybook.app / "store/custody/key", user.folder / "backup.zip"
    strongroom.backup("daybook", destination=backup)
    with zipfile.ZipFile(backup) as archive:
        bare = archive.read("custody/key")
    assert len(bare) == 32 and bare not in path.read_bytes()
    strongroom.restore("daybook", backup=backup)
    assert keys.read(str(path)) == bare and bare not in path.read_bytes()
    path.write_bytes(path.read_bytes()[:-9])
    assert "Windows account" in daybook.json("search", "a", code=3)["error"]["message"]
