"""The README's commands work as shown."""

import shutil

import pytest

from support.machine import BIN, block
from support.manual import assert_shown_is_said


@pytest.mark.slow
def test_the_readmes_release(user, github):
    (user.folder / "strongroom.toml").write_text(block("README.md", "toml"))
    (user.folder / "build/linux/bin").mkdir(parents=True)
    shutil.copy(BIN / "rg", user.folder / "build/linux/bin/demo")
    assert_shown_is_said(block("README.md", "console").partition("$ strongroom publish")[0], user)


@pytest.mark.slow
def test_the_readmes_tools(hub, user):
    hub.release("demo", "v1.2.0")
    assert_shown_is_said(block("README.md", "console", 1), user)
