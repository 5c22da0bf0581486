"""The commands in the users' guides work as shown."""

import os

import pytest

from support.machine import block, posix
from support.manual import follow


@posix("it runs a POSIX shell")
def test_the_lifecycle_walk(user):
    follow(block("docs/using/lifecycle.md", "sh"), user)
    assert os.listdir(user.home / "apps") == []


@pytest.mark.slow
def test_the_installing_walk(user):
    follow(block("docs/using/installing.md", "sh"), user)
    assert (user.folder / ".local/bin/rg").exists()
