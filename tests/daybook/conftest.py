import os

import pytest

import strongroom
from support.agents.daybook import Installed, Memory
from support.machine import WINDOWS

# They need Debian's Chromium and POSIX's links, or else a named pipe.
collect_ignore = ["page"] if WINDOWS else ["broker/test_pipe.py"]


@pytest.fixture(autouse=True)
def no_switches(monkeypatch):
    for name in [
        name for name in os.environ if name.startswith(("DAYBOOK_", "GIT_", "CLAUDECODE", "CODEX_"))
    ]:
        monkeypatch.delenv(name)


@pytest.fixture
def memory(tmp_path):
    memory = Memory(tmp_path / "memory")
    yield memory
    memory.service.close()


@pytest.fixture
def daybook(packed_daybook, user):
    strongroom.install(packed_daybook, host="none")
    installed = Installed(user)
    yield installed
    installed.stop()
