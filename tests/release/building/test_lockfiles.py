"""A core has the dependencies that its project's lockfile pins, or there is no core."""

import json
import os
import re
import sys

import pytest

import strongroom
from support import projects
from support.machine import ROOT, missing, posix, refused
from support.projects import members, ok, python_packages, uv, write_tree
from support.publisher import HERE

pytestmark = [pytest.mark.slow, posix("the tools are those for Linux")]
RECIPE = 'name = "demo"\nversion = "1.0.0"\n{top}\n[platforms.{platform}]\n{table}\n'
FROM_THE_PROJECT = 'project = "."\nexecutable = "bin/demo"'
OLD_SIX = ("--upgrade-package", "six==1.15.0")


@pytest.fixture(autouse=True)
def caches(monkeypatch):
    projects.share_caches(monkeypatch)


@pytest.fixture
def folder(tmp_path):
    return projects.python_project(tmp_path / "demo", ["six"])


def pack(folder, table=FROM_THE_PROJECT, platform=HERE, top=""):
    (folder / "strongroom.toml").write_text(RECIPE.format(top=top, platform=platform, table=table))
    (core,) = strongroom.pack(folder, out=folder.parent / "dist")["cores"]
    return core


def lock_with_uv(folder, _monkeypatch):
    uv(folder, "lock", *OLD_SIX)
    return folder / "uv.lock"


def export(name, *options):
    def lock(folder, _monkeypatch):
        uv(folder, "lock", *OLD_SIX)
        uv(folder, "export", "--no-emit-project", *options, "--output-file", name)
        (folder / "uv.lock").unlink()
        return folder / name

    return lock


def lock_with_poetry(folder, monkeypatch):
    poetry = ROOT / "build/tools/poetry/bin"
    if not poetry.is_dir():
        missing("Poetry, from scripts/fetch-tools,")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{poetry}")
    monkeypatch.setenv("POETRY_VIRTUALENVS_CREATE", "false")
    for dependency in ("six==1.15.0", "six"):  # The second keeps what the first has locked.
        projects.python_project(folder, [dependency])
        ok("poetry", "lock", cwd=folder)
    return folder / "poetry.lock"


@pytest.mark.parametrize(
    "lock",
    [lock_with_uv, export("pylock.toml"), export("requirements.txt"), lock_with_poetry],
    ids=["uv", "pylock", "requirements", "poetry"],
)
def test_the_locked_version_is_packed_and_its_hash_is_checked(folder, monkeypatch, lock):
    lockfile = lock(folder, monkeypatch)
    assert python_packages(pack(folder)) == {"demo": "1.0.0", "six": "1.15.0"}
    digests = r"(sha256:|sha256 = \")[0-9a-f]{8}"
    lockfile.write_text(re.sub(digests, r"\g<1>00000000", lockfile.read_text()))
    with refused("build_failed", "ash mismatch"):
        pack(folder)


@pytest.mark.parametrize("lock", [lock_with_uv, lock_with_poetry], ids=["uv", "poetry"])
def test_an_outdated_or_broken_lockfile_stops_the_build(folder, monkeypatch, lock):
    lockfile = lock(folder, monkeypatch)
    projects.python_project(folder, ["six", "idna"])
    monkeypatch.setenv("UV_FROZEN", "1")
    with refused("build_failed", lockfile.name, "outdated"):
        pack(folder)
    lockfile.write_text("<<<<<<< HEAD\n")
    with refused("build_failed", lockfile.name):
        pack(folder)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_requirements_as_people_save_them(folder, encoding):
    (folder / "requirements.txt").write_text("# Ours\r\nSix == 1.15.0  # why\r\n", encoding)
    assert python_packages(pack(folder))["six"] == "1.15.0"


def test_requirements_that_miss_a_dependency_fail_the_pack(folder):
    projects.python_project(folder, ["six", "tzlocal"])
    (folder / "requirements.txt").write_text("six==1.15.0\ntzlocal==5.3.1\n")
    assert "tzdata" not in python_packages(pack(folder))
    with refused("invalid_recipe", "tzlocal needs tzdata", 'allow_unmet = ["tzdata"]'):
        pack(folder, platform="windows-x86_64")
    pack(folder, platform="windows-x86_64", top='allow_unmet = ["tzdata"]')


def test_another_tools_lockfile_says_how_to_export_it(folder):
    (folder / "pdm.lock").write_text("")
    with refused("build_failed", "pdm export"):
        pack(folder)


def test_a_member_of_a_workspace_has_its_roots_lockfile_and_its_neighbour(tmp_path):
    workspace = '[tool.uv.workspace]\nmembers = ["demo", "shared"]'
    root = write_tree(tmp_path / "root", {"pyproject.toml": workspace})
    library = projects.PYPROJECT.format('["six"]').replace("demo", "shared")
    write_tree(root, {"shared/pyproject.toml": library, "shared/shared.py": ""})
    app = projects.python_project(root / "demo", ["shared"])
    with open(app / "pyproject.toml", "a") as file:
        file.write("[tool.uv.sources]\nshared = { workspace = true }\n")
    uv(root, "lock", *OLD_SIX)
    core = pack(app)
    assert python_packages(core) == {"demo": "1.0.0", "shared": "1.0.0", "six": "1.15.0"}
    assert "shared.py" in members(core)


def test_a_package_with_no_wheel_for_a_target_is_named(folder):
    projects.python_project(folder, ["uvloop"])
    uv(folder, "lock")
    with refused("build_failed", "uvloop", "pack --platform windows-x86_64"):
        pack(folder, platform="windows-x86_64")


def test_a_build_of_ones_own_that_passes_over_the_lockfile_is_refused(folder):
    uv(folder, "lock", *OLD_SIX)
    install = [str(projects.BIN / "uv"), "pip", "install", "--python", sys.executable]
    table = 'build = {}\nfrom = "{{scratch}}"\nexecutable = "bin/demo"\ninterpreter = "python"'
    build = [*install, "--target", "{scratch}", "."]
    with refused("build_failed", "uv.lock", "not 1.15.0", 'project = "."'):
        pack(folder, table.format(json.dumps(build)))
    pack(folder, table.format(json.dumps([*build, "six==1.15.0"])))


def node_project(folder, **dependencies):
    about = {"name": "demo", "version": "1.0.0", "bin": "cli.js", "dependencies": dependencies}
    source = '#!/usr/bin/env node\nconsole.log(require("ms/package.json").version)\n'
    return write_tree(folder, {"package.json": json.dumps(about), "cli.js": source})


def test_npms_lockfile(tmp_path, tool, monkeypatch):
    folder = tmp_path / "demo"
    for wanted in ("2.0.0", "^2.0.0"):
        node_project(folder, ms=wanted)
        ok(tool("npm"), "install", "--package-lock-only", "--no-audit", cwd=folder)
    installed = strongroom.install(strongroom.init(folder)["recipe"])
    assert ok(installed["commands"]["demo"]) == "2.0.0\n"

    theirs = 'build = ["npm", "install", "--no-package-lock"]\nfrom = "."\nexecutable = "cli.js"'
    with refused("build_failed", "package-lock.json", "ms 2.1"):
        pack(folder, theirs)
    monkeypatch.setenv("npm_config_fetch_retries", "0")  # It would wait a minute.
    ours = 'project = "."\nexecutable = "cli.js"'
    text = (folder / "package-lock.json").read_text()
    (folder / "package-lock.json").write_text(re.sub(r"sha512-....", "sha512-AAAA", text))
    with refused("build_failed", "EINTEGRITY"):
        pack(folder, ours)
    (folder / "package-lock.json").write_text(text)
    node_project(folder, ms="^2.1.0")
    with refused("build_failed", "npm install"):
        pack(folder, ours)
    (folder / "package-lock.json").rename(folder / "yarn.lock")
    with refused("build_failed", "yarn.lock", "npm install"):
        pack(folder, ours)


def test_cargos_lockfile(tmp_path, tool):
    manifest = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'
    files = {"Cargo.toml": manifest.format("demo"), "src/main.rs": "fn main() {}"}
    files |= {"part/Cargo.toml": manifest.format("part"), "part/src/lib.rs": ""}
    folder = write_tree(tmp_path / "demo", files)
    ok(tool("cargo"), "generate-lockfile", "--offline", cwd=folder)
    assert '"--locked"' in strongroom.init(folder, dry_run=True)["text"]
    table = 'build = ["cargo", "install", {}"--path", ".", "--root", "{{scratch}}"]\nfrom = "x"'
    with refused("invalid_recipe", "would pass over Cargo.lock", "--locked"):
        pack(folder, table.format(""))
    with open(folder / "Cargo.toml", "a") as file:
        file.write('[dependencies]\npart = { path = "part" }\n')
    with refused("build_failed", "Cargo.lock is outdated"):
        pack(folder, table.format('"--locked", '))
