"""The script that removes one guard at a time, on a project of one file."""

import sys

import pytest

from support.machine import ROOT, posix, run

pytestmark = [pytest.mark.slow, posix("the sweep needs bubblewrap")]

SHOP = '''"""Sell things."""

from __future__ import annotations


def require_name(name):
    if not name:
        raise ValueError("no name")


def sell(name, count):
    require_name(name)
    if count < 0 or count > 9:
        raise ValueError("bad count")
    if name == "rope":
        return "is sold out"
    try:
        return name[count]
    except IndexError:
        raise ValueError("too short") from None
'''
TESTS = """
import contextlib, pathlib, subprocess, sys
import pytest, shop

def test_in_a_child_without_variables():
    done = subprocess.run([sys.executable, "-c", "import shop; shop.sell('a', -1)"], env={})
    assert done.returncode == 1

def test_any_error_will_do():
    with pytest.raises(ValueError):
        shop.sell("", 0)

def test_the_very_error():
    with pytest.raises(ValueError, match="too short"):
        shop.sell("a", 1)

def test_passes_only_once():
    shop.sell("rope", 0)
    pathlib.Path("once").mkdir()

def test_writes_where_it_should_not():
    with contextlib.suppress(OSError):
        pathlib.Path("../outside").write_text("changed")
    pathlib.Path("shop.py").unlink()
"""
ADDED = """
def test_each_reason():
    assert shop.sell("rope", 0) == "is sold out"
    for name, count, reason in [("", 0, "no name"), ("a", 10, "bad count")]:
        with pytest.raises(ValueError, match=reason):
            shop.sell(name, count)
"""


def test_the_sweep_lists_open_guards_and_resumes(tmp_path, tool):
    tool("bwrap")
    project = tmp_path / "project"
    assert run(tool("git"), "init", "-q", project).returncode == 0
    (project / ".gitignore").write_text("build\n")
    (project / "shop.py").write_text(SHOP)
    (project / "test_shop.py").write_text(TESTS)
    (tmp_path / "outside").write_text("kept")

    def sweep(code, *options):
        done = run(sys.executable, ROOT / "scripts/sweep_guards", "shop.py", *options, cwd=project)
        assert done.returncode == code, done
        return done.stdout

    assert sweep(1, "--tests", "-k", "not writes").splitlines()[-6:] == [
        "Left out, since it fails with every guard in place: test_shop.py::test_passes_only_once",
        "shop.py:7: survived 1 of 1 tests: unless name",
        "shop.py:12: survived 1 of 1 tests: require_name()",
        "shop.py:13: unreached: if count > 9",
        "shop.py:15: unreached: if name == 'rope'",
        "6 guards: 2 proven, 2 survived, 2 unreached",
    ]

    again = sweep(1, "--tests", "-k", "not once")
    assert "in 1 of 4 tests" in again and "Removing" not in again
    assert (project / "shop.py").read_text() == SHOP
    assert (tmp_path / "outside").read_text() == "kept"

    (project / "test_shop.py").write_text(TESTS + ADDED)
    last = sweep(0, "--tests", "-k", "not once")
    assert "in 1 of 5 tests" in last and last.count("Removing") == 4
    assert last.endswith("6 guards: 6 proven, 0 survived, 0 unreached\n")
