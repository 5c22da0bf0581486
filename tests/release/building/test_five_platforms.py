"""A Python project and a Go project go through `init` and `release`, unedited, and then run."""

import filecmp
import shutil
import tarfile

import pytest

import strongroom
from strongroom.locks.platforms import USUAL
from strongroom.release.pythons import mach_o
from support import projects
from support.machine import block, posix
from support.manual import Shell, assert_output, examples
from support.projects import members, ok, python_packages
from support.roots import BareRoot
from support.windows.wine import WindowsUser

pytestmark = [pytest.mark.slow, posix("one Linux machine builds for all")]
GUIDE = "docs/shipping/building.md"
QEMU = ["qemu-aarch64-static", "-L", "/usr/aarch64-linux-gnu"]
PYTHON_SOURCE = """\
import argparse, platform, sqlite3, ssl, six
from markupsafe import _speedups, escape
from msgpack import _cmsgpack

def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--version", action="version", version="demo 1.0.0")
    parser.parse_args()
    print(platform.python_version_tuple()[1], six.__version__, escape("<"))
"""
PRINTED = "13 1.15.0 &lt;"


@pytest.fixture(autouse=True)
def caches(monkeypatch):
    projects.share_caches(monkeypatch)


def released(project):
    """Run the guide's two commands, and return each platform's files."""
    with Shell(project.parent / "jo") as shell:
        shell.run(f"cd {project}")
        for _, command, shown in examples(GUIDE)[:2]:
            assert_output(command, shown, shell.run(command))
    dist = (project / "dist").rename(project.parent / "dist")
    assert sorted(lock.stem for lock in dist.glob("locks/*")) == sorted(USUAL)
    return {
        platform: {
            "archive": dist / f"demo-1.0.0-{platform}.zip",
            "bundle": dist / f"demo-1.0.0-{platform}-bundle.zip",
            "lock": dist / f"locks/{platform}.toml",
            "pythons": [
                path
                for path in dist.glob(f"demo-1.0.0-{platform}-python.*")
                if path.suffix in (".gz", ".zip")
            ],
        }
        for platform in USUAL
    }


def assert_the_same_from_another_folder(project, cores, other):
    shutil.copytree(project, other, symlinks=True)
    for again in strongroom.pack(other, out=other / "dist")["cores"]:
        first = cores[again["platform"]]
        assert filecmp.cmp(again["archive"], first["archive"], shallow=False)
        for pair in zip(again["pythons"], first["pythons"], strict=True):
            assert filecmp.cmp(*pair, shallow=False)


def unpacked(core, folder):
    folder.mkdir()
    ok("unzip", "-q", core["archive"], cwd=folder)
    return next(folder.iterdir())


def test_a_python_project(tmp_path, authority, tool):
    project = tmp_path / "demo"
    projects.python_project(project, ["markupsafe", "msgpack", "six", "tzlocal"], PYTHON_SOURCE)
    projects.uv(project, "lock", "--upgrade-package", "six==1.15.0")
    cores = released(project)
    assert block(GUIDE, "toml", 1) in (project / "strongroom.toml").read_text()
    for platform, core in cores.items():
        assert python_packages(core)["six"] == "1.15.0"
        assert ("tzdata" in python_packages(core)) == platform.startswith("windows")
        assert not [name for name, data in members(core).items() if bytes(tmp_path) in data]
    assert 'glibc = "2.' in projects.lock_text(cores["linux-aarch64"])
    assert_the_same_from_another_folder(project, cores, tmp_path / "else where")

    root = BareRoot(tmp_path / "root", authority, tool)
    shutil.copy(cores["linux-x86_64"]["bundle"], root.folder / "bundle.zip")
    root.run("unzip -q /bundle.zip; sh ./*/install.sh --no-modify-path 2>&1")
    assert root.run("demo") == f"{PRINTED}\n"

    arm = unpacked(cores["linux-aarch64"], tmp_path / "arm")
    ok("tar", "-xf", *cores["linux-aarch64"]["pythons"], cwd=tmp_path / "arm")
    python = [tool(QEMU[0]), *QEMU[1:], tmp_path / "arm/python/bin/python3"]
    assert ok(*python, "-c", "import demo; demo.main()", cwd=arm) == f"{PRINTED}\n"

    windows = WindowsUser(tmp_path / "Zoë")
    windows.variables["PATH"] = windows.variables["PATH"].replace("C:\\Python;", "")
    try:
        windows.script(windows.extract(cores["windows-x86_64"]["bundle"]) / "install.cmd")
        assert windows.run("cmd /c demo").strip() == PRINTED
    finally:
        windows.log_off()

    # No Mac is here. What an ARM Mac checks before it runs a file is the hash of each page.
    compiled = members(cores["macos-aarch64"])
    (makers,) = (data for name, data in compiled.items() if "_speedups.cpython" in name)
    changed = makers[:8000] + bytes([makers[8000] ^ 1]) + makers[8001:]
    assert mach_o.signed_again(makers) == makers and mach_o.signed_again(changed) != changed
    with tarfile.open(*cores["macos-aarch64"]["pythons"]) as bundled:
        libcrypto = bundled.extractfile("python/lib/libcrypto.3.dylib").read()
    assert b"\0/etc/ssl/cert.pem\0" in libcrypto
    assert mach_o.signed_again(libcrypto) == libcrypto


GO_MODULE = {
    "go.mod": "module example.test/demo\n\ngo 1.19\n",
    "main.go": 'package main\n\nimport "os"\nimport "runtime"\n\nvar version = "1.0.0"\n\n'
    'func main() {\n\t_ = "--version"\n'
    '\tos.Stdout.WriteString(version + " " + runtime.GOOS + " " + runtime.GOARCH + "\\n")\n}\n',
    "VERSION": "1.0.0\n",
}


def test_a_go_project(tmp_path, authority, tool):
    tool("go")
    project = projects.write_tree(tmp_path / "demo", GO_MODULE)
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@t.test"]
    for step in (["init"], ["add", "."], ["commit", "-m", "t"], ["tag", "v1.0.0"]):
        ok(*git, *step, cwd=project)
    cores = released(project)
    assert_the_same_from_another_folder(project, cores, tmp_path / "else where")
    root = BareRoot(tmp_path / "root", authority, tool)
    shutil.copy(unpacked(cores["linux-x86_64"], tmp_path / "x") / "demo", root.folder / "bin")
    assert root.run("demo") == "1.0.0 linux amd64\n"
    arm = unpacked(cores["linux-aarch64"], tmp_path / "arm")
    assert ok(tool(QEMU[0]), arm / "demo") == "1.0.0 linux arm64\n"
    windows = WindowsUser(tmp_path / "Zoë")
    try:
        program = unpacked(cores["windows-x86_64"], tmp_path / "windows") / "demo.exe"
        assert windows.run(program, "--version").strip() == "1.0.0 windows amd64"
    finally:
        windows.log_off()

    # The guide's own recipe for Go, while the compiler's cache is warm.
    recipe = f'name = "demo"\nversion = "1.0.0"\n{block(GUIDE, "toml")}'
    projects.write_tree(project, {"strongroom.toml": recipe, "docs/demo.1": ".TH DEMO 1\n"})
    packed = strongroom.pack(project, out=tmp_path / "packed")["cores"]
    assert ["share/man/man1/demo.1" in members(core) for core in packed] == [True] * 5
