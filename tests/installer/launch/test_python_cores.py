"""A Python core behaves as it would in a virtual environment."""

import gzip
import json
import os
import shutil
import struct
import sys
from pathlib import Path

import pytest
import tomli

import strongroom
from strongroom.installer.chain import python_download, pythons, virtual_environment
from strongroom.installer.installed.runtimes import bundled_pythons
from strongroom.installer.launch.home import BUNDLED_PYTHON
from strongroom.installer.sources.known.registry import source_at
from strongroom.installer.sources.source import OfferedPython
from strongroom.locks import index
from strongroom.system import handover
from support.machine import BIN, ROOT, missing, posix, refused, run, tree
from support.publisher import HERE, sha256
from support.tarballs import make_tar

MINOR = sys.version_info.minor
PYTHON = {"interpreter": "python"}
CORE = """import json, multiprocessing, os, subprocess, sys


def work(number):
    from mine import worker
    return worker.double(number)


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


if __name__ == "__main__":
    if sys.argv[1] == "version":
        print("demo 1.0.0")
    elif sys.argv[1] == "workers":
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.map(work, [1, 2]), output_of(sys.executable, "-I", "-m", "mine"))
    else:
        exec(sys.argv[1])
"""
FILES = {
    "bin/demo": CORE,
    "mine/__init__.py": "",
    "mine/__main__.py": "print('module')",
    "mine/worker.py": "def double(number): return 2 * number",
}


@pytest.fixture(autouse=True)
def bytecode_is_written(monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)


def install(publisher, files=None, **keys):
    release = publisher.release(files=FILES | (files or {}), target=PYTHON, **keys)
    return Path(strongroom.install(release)["executable"]).parents[2]


def test_its_workers_and_children_find_its_packages_and_write_nothing(publisher, user):
    root = install(publisher)
    before = tree(root)
    assert [user.demo("workers").stdout for _ in range(2)] == ["[2, 4] module\n"] * 2
    assert tree(root) == before and list(user.app.rglob("worker.*.pyc"))


def test_an_unrelated_child_inherits_nothing_of_python(publisher, user):
    install(publisher)
    inherited = json.loads(user.demo("print(json.dumps(dict(os.environ)))").stdout)
    ours = {name for name, value in inherited.items() if str(user.home) in value}
    assert ours and [name for name in ours if not name.startswith("STRONGROOM_")] == []


def test_it_sees_no_library_of_strongroom_or_of_the_system(publisher, user):
    root = install(publisher, {"hook.pth": "import sys; sys.from_pth = True"})
    code = "print(json.dumps([sys.from_pth, [each for each in sys.path if '-packages' in each]]))"
    ran_pth, packages = json.loads(user.demo(code).stdout)
    assert ran_pth and [Path(each).is_relative_to(root.parent) for each in packages] == [True]


def test_it_works_in_a_copied_home(publisher, user):
    install(publisher)
    shutil.copytree(user.home, user.folder / "copy", symlinks=True)
    done = user.run("run", "--home", "copy", "demo", "import mine; print(mine.__file__)")
    assert Path(done.stdout.strip()).is_relative_to(user.folder / "copy")


def elf_module(machine=62):
    """The header of a shared library with nothing in it."""
    start = b"\x7fELF\2\1\1" + bytes(9)
    return start + struct.pack("<HHIQQQIHHHHHH", 3, machine, 1, 0, 0, 0, 0, 64, 56, 0, 64, 0, 0)


def metadata(name, *lines):
    return {f"{name}-1.dist-info/METADATA": "\n".join([f"Name: {name}", "Version: 1", *lines, ""])}


def packed_range(publisher, files, platform="linux-x86_64", **keys):
    release = publisher.release(files=FILES | files, target=PYTHON, platform=platform, **keys)
    return tomli.loads(release.lock.read_text()).get("requires", {}).get("python")


def builds(module, *minors):
    return {f"{module}.cpython-3{n}-x86_64-linux-gnu.so": elf_module() for n in minors}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (metadata("a", "Requires-Python: >=3.8"), None),
        (builds("a/fast", 11), "==3.11.*"),
        (
            builds("a/fast", 10, 11, 13) | {"a/fast.cp311-win_amd64.pyd": "MZ"},
            ">=3.10,<3.14,!=3.12.*",
        ),
        (builds("a/fast", 11, 12) | builds("b", 12, 13), "==3.12.*"),
        (metadata("a", "Requires-Python: >=3.12"), ">=3.12"),
        (metadata("a", "Requires-Dist: tomli; python_version < '3.11'"), ">=3.11"),
        (metadata("a", "Requires-Dist: b; python_version < '3.11'") | metadata("b"), None),
        (metadata("a") | {"a-1.dist-info/WHEEL": "Tag: cp312-abi3-linux_x86_64\n"}, ">=3.12"),
    ],
)
def test_its_packages_decide_which_pythons_the_lock_admits(files, expected, publisher):
    assert packed_range(publisher, files) == expected


@pytest.mark.parametrize(
    "platform", ["windows-x86_64", "linux-aarch64", "linux-x86_64-musl", "any"]
)
def test_a_module_for_another_platform_alone_fails_the_pack(platform, publisher):
    with refused("invalid_recipe", "another platform", "a/fast.cpython-311"):
        packed_range(publisher, builds("a/fast", 11), platform)


def test_other_foreign_binaries_pass_and_modules_that_exclude_each_other_do_not(publisher):
    foreign = {"pip/t64.exe": "MZ\0", "prebuilds/libarm.so": elf_module(machine=183)}
    assert packed_range(publisher, foreign) is None
    with refused("invalid_recipe", "no one Python", "a: ==3.11.*", "b: ==3.12.*"):
        packed_range(publisher, builds("a", 11) | builds("b", 12))
    with refused("invalid_recipe", "no one Python", "requires.python"):
        packed_range(publisher, builds("a", 11), requires={"python": ">=3.12"})


def test_a_missing_requirement_is_named(publisher):
    files = FILES | metadata("a", "Requires-Dist: gone", "Requires-Dist: more; extra == 'x'")
    recipe = publisher.recipe(files=files, target=PYTHON)
    with refused("invalid_recipe", "a needs gone", 'allow_unmet = ["gone"]'):
        strongroom.pack(recipe, out=recipe.parent / "dist")


def test_a_wheels_console_script_is_written_for_it(publisher, user):
    files = metadata("a") | {
        "a-1.dist-info/entry_points.txt": "[console_scripts]\nTool = cli:App.main [x]\n",
        "cli.py": "class App:\n    def main(): print('demo 1.0.0')",
    }
    strongroom.install(publisher.release(files=files, target=PYTHON | {"executable": "bin/Tool"}))
    assert user.version() == "1.0.0"


@pytest.fixture
def other_python(tmp_path, monkeypatch):
    """Another minor version, as the only Python on PATH."""
    minor = 13 if MINOR == 12 else 12
    real = ROOT / f"build/tools/python3.{minor}/bin/python3.{minor}"
    if not real.exists():
        missing(real)
    (tmp_path / "pythons").mkdir()
    (tmp_path / "pythons/python3").write_text("#!/bin/sh\nexit 1\n")  # As a broken shim would be.
    (tmp_path / "pythons/python3").chmod(0o755)
    path = tmp_path / f"pythons/python3.{minor}"
    path.symlink_to(real)
    monkeypatch.setenv("PATH", str(path.parent))
    return path


@posix("the test's Pythons are for Linux")
def test_a_fitting_python_is_picked_from_path_and_picked_again_when_lost(
    publisher, user, other_python
):
    version = other_python.name.removeprefix("python")
    show = "print(*sys.version_info[:2], sep='.')"
    install(publisher, requires={"python": f"=={version}.*"})
    assert user.demo(show).stdout == f"{version}\n"
    moved = other_python.rename(user.folder / other_python.name)
    done = user.demo(show)
    assert done.returncode == 126 and "strongroom install" in done.stderr
    with refused("requirement_unmet", "no fitting one on PATH"):
        strongroom.install("demo")
    os.environ["PATH"] = str(moved.parent)
    assert "interpreter_missing" in [each["code"] for each in strongroom.doctor()["findings"]]
    assert strongroom.install("demo")["action"] == "repair"
    assert user.demo(show).stdout == f"{version}\n"


@posix("the test makes links")
def test_a_core_for_any_python_outlives_its_own(publisher, user, monkeypatch):
    short_lived = user.folder / f"python3.{MINOR}"
    short_lived.symlink_to(handover.python_for_launching())
    own = pythons.our_own()._replace(executable=str(short_lived))
    monkeypatch.setattr(pythons, "our_own", lambda: own)
    install(publisher)
    short_lived.unlink()
    assert user.demo("import mine; print('found')").stdout == "found\n"


@pytest.mark.slow
@posix("the test's Pythons are for Linux")
def test_on_python_3_10_the_launcher_leaves_the_toolkits_environment(tmp_path):
    python = ROOT / "build/tools/python3.10/bin/python3"
    assert run(python, "-m", "venv", "--without-pip", tmp_path / "venv").returncode == 0
    code = "from strongroom.system import handover; print(handover.python_for_launching())"
    found = run(tmp_path / "venv/bin/python", "-B", "-c", code, cwd=ROOT).stdout.strip()
    assert Path(found).parent.resolve() == python.parent.resolve()


@posix("the test's app is a shell script")
def test_a_core_that_starts_a_python_by_itself_runs_every_time(publisher, user):
    start = f'#!/bin/sh\ncd "${{0%/*}}/.." && exec {sys.executable} -E -m mine\n'
    files = FILES | {"bin/demo": start}
    release = publisher.release(files=files, profile={"expect": ["module"]})
    root = Path(strongroom.install(release)["executable"]).parents[2]
    before = tree(root)
    assert [user.demo().stdout for _ in range(2)] == ["module\n"] * 2
    assert tree(root) == before and list(root.parent.glob("bytecode/*/__init__.*.pyc"))
    assert strongroom.doctor()["healthy"]


def test_a_native_command_of_a_python_core_runs_by_itself(publisher, user):
    program = next(BIN.glob("rg*"))
    commands = {"demo": "bin/demo", "rg": f"bin/{program.name}"}
    install(publisher, {commands["rg"]: program.read_bytes()}, commands=commands, platform=HERE)
    assert run(user.command.with_stem("rg"), "b+", input="abc\n").stdout == "abc\n"


@posix("the test's Pythons are shell scripts")
def test_no_python_among_a_projects_tools_is_ever_started(publisher, user, monkeypatch):
    folders = [user.folder / "project/.strongroom/bin", user.folder / "bin"]
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / "python3").write_text('#!/bin/sh\n: >"$0.ran"\n')
        (folder / "python3").chmod(0o700)
    release = publisher.release(files=FILES, target=PYTHON).edit("requires", python=">=4")
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    with refused("requirement_unmet", "no fitting one on PATH"):
        strongroom.install(release)
    assert [(folder / "python3.ran").exists() for folder in folders] == [False, True]


@pytest.mark.parametrize("version", [None, "3.12.0"])
def test_a_downloaded_python_must_be_the_one_that_the_index_describes(user, version):
    members = [("python/bin/python3", "")]
    if version:
        about = bundled_pythons.Description(f"{version}-{'0' * 12}", version, [HERE], True)
        members += [(f"python/{BUNDLED_PYTHON}", bundled_pythons.dump_description(about).decode())]
    archive, path = gzip.compress(make_tar(*members)), user.folder / "python.tar.gz"
    path.write_bytes(archive)
    pin = index.Python(HERE, path.name, "3.13.0", (HERE,), len(archive), sha256(archive))
    offered = OfferedPython(pin, [source_at(str(path))])
    with refused("unsafe_layout", "is not the Python that the index describes"):
        python_download.fetch(offered, str(user.home), str(user.folder), strongroom.Reporter())
    assert os.listdir(user.folder) == [path.name]


def test_of_two_redirectors_for_windows_the_newer_one_is_copied(tmp_path):
    (folder := tmp_path / "venv/scripts/nt").mkdir(parents=True)
    for name in ("python.exe", "venvlauncher.exe"):
        (folder / name).write_text(name)
    python = pythons.Python("3.13.0", sys.executable, str(tmp_path))
    virtual_environment._copy_redirector(python, str(tmp_path / "copy"))
    assert (tmp_path / "copy").read_text() == "venvlauncher.exe"


def test_allow_unmet_lets_a_missing_requirement_pass(publisher):
    files = metadata("a", "Requires-Dist: Gone.Away")
    assert packed_range(publisher, files, allow_unmet=["gone-away"]) is None


def test_what_a_package_has_vendored_declares_no_requirement_and_no_script(publisher):
    vendored = metadata("a/_vendor/b", "Requires-Dist: gone") | {
        "a/_vendor/b-1.dist-info/entry_points.txt": "[console_scripts]\ntool = b:main\n"
    }
    assert packed_range(publisher, vendored) is None
    with refused("invalid_recipe", "is not a file"):
        publisher.release(files=vendored, target=PYTHON | {"executable": "bin/tool"})


def test_a_package_must_have_the_version_that_the_lockfile_pins(publisher):
    with refused("build_failed", "requirements.txt", "a 1, not 2"):
        packed_range(publisher, metadata("a") | {"../requirements.txt": "a==2\n"})
