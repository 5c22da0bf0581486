"""Source trees for `init` and `project`, and a look into the cores that they give."""

import json
import os
import re
import zipfile
from pathlib import Path

from support.machine import BIN, ROOT, run

PYPROJECT = """\
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[project]
name = "demo"
version = "1.0.0"
description = "A demo"
requires-python = ">=3.10"
dependencies = {}
scripts = {{ demo = "demo:main" }}
"""


def write_tree(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8", newline="")
    return folder


def python_project(folder, dependencies, source="def main(): pass\n"):
    files = {"pyproject.toml": PYPROJECT.format(json.dumps(dependencies)), "demo.py": source}
    return write_tree(folder, files)


def ok(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done
    return done.stdout


def uv(folder, *arguments):
    return ok(BIN / "uv", "--quiet", *arguments, cwd=folder)


def share_caches(monkeypatch):
    """Keep downloads between tests. What they test is never taken from there unchecked."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(ROOT / "build/cache"))
    monkeypatch.setenv("npm_config_cache", str(ROOT / "build/cache/npm"))
    monkeypatch.setenv("PATH", f"/usr/bin{os.pathsep}{os.environ['PATH']}")


def members(core):
    """Return each file's content, by its path below the top folder."""
    with zipfile.ZipFile(core["archive"]) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def python_packages(core):
    found = (re.fullmatch(r"(\w+)-(.+)\.dist-info/METADATA", name) for name in members(core))
    return {each[1]: each[2] for each in found if each}


def lock_text(core):
    return Path(core["lock"]).read_text()
