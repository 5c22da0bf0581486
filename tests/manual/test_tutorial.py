"""The tutorial works from its first command to its last, with only what it says that you need."""

import os
import socket

import pytest

from support.machine import ROOT, wait_until
from support.manual import Shell


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.mark.slow
def test_the_tutorial(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with Shell(tmp_path / "jo", {"8642": port}, path="/usr/bin:/bin") as shell:
        shell.run(f'cd "{ROOT}"')
        first_release = "strongroom release --out site --sign keys/jot.key"
        shell.follow(
            "docs/tutorial.md", {first_release: lambda: wait_until(lambda: is_listening(port))}
        )
        wait_until(lambda: not is_listening(port))
    assert os.listdir(shell.home / ".local/bin") == os.listdir(shell.home / ".local/share") == []
    assert not (shell.home / "jot-tutorial").exists()
