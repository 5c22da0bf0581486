"""What a core and its Python need from a user's machine is named, and no path of the builder's."""

import shutil
import struct
import tarfile
from pathlib import Path

import distlib
import pytest

import strongroom
from strongroom.release.projects import conda
from strongroom.release.recipes import recipe as recipes
from strongroom.system.report import Reporter
from support import projects
from support.lines import conda_python
from support.machine import ROOT, posix, refused
from support.projects import lock_text, members, ok
from support.publisher import HERE


def packed(publisher, program, platform, **keys):
    target = {"from": "src/demo", **keys.pop("target", {})}
    files = {"demo": program, "../LICENSE": "MIT"}
    recipe = publisher.recipe(files=files, platforms={platform: target}, **keys)
    return strongroom.pack(recipe, out=recipe.parent / "dist")


def mac_program(*libraries, text=b""):
    """A program for Apple silicon that has its load commands and nothing else."""
    commands = b"".join(
        struct.pack("<6I104s", 0xC, 128, 24, 0, 0, 0, name.encode()) for name in libraries
    )
    header = struct.pack("<8I", 0xFEEDFACF, 0x0100000C, 0, 2, len(libraries), len(commands), 0, 0)
    return header + commands + text


def test_a_mac_program_that_links_homebrews_libraries(publisher):
    system, homebrew = "/usr/lib/libSystem.B.dylib", "/opt/homebrew/opt/pcre2/lib/libpcre2.dylib"
    (warning,) = packed(publisher, mac_program(system, homebrew), "macos-aarch64")["warnings"]
    assert homebrew in warning and system not in warning


def test_a_windows_program_that_needs_the_compilers_runtime(publisher):
    plain = Path(distlib.__file__).with_name("t64.exe").read_bytes()
    assert not packed(publisher, plain, "windows-x86_64")["warnings"]
    needing = plain.replace(b"KERNEL32.dll\0", b"MSVCP140.dll\0")
    (warning,) = packed(publisher, needing, "windows-x86_64")["warnings"]
    assert "MSVCP140.dll" in warning and "SHLWAPI" not in warning


@pytest.mark.slow
@posix("it compiles for Linux")
def test_the_lock_has_the_highest_glibc_of_any_file(publisher, tmp_path, tool):
    source = "int getentropy(void *, unsigned long); int f(void *b) { return getentropy(b, 1); }"
    ok(tool("gcc"), "-shared", "-xc", "-", "-o", tmp_path / "part.so", input=source)
    recipe = publisher.recipe(files={"lib/part.so": (tmp_path / "part.so").read_bytes()})
    (core,) = strongroom.pack(recipe, out=tmp_path / "dist")["cores"]
    assert 'glibc = "2.25"' in lock_text(core)


@pytest.mark.parametrize(
    "line",
    [
        "#!/home/builder/venv/bin/python3.13",
        "#!/bin/sh\n'''exec' '/home/builder x/python' \"$0\"\n' '''",
    ],
)
def test_no_path_of_the_builder_stays_in_a_python_core(publisher, line):
    files = {
        "bin/demo": f"{line}\nprint('demo 1.0.0')\n",
        "demo-1.dist-info/METADATA": "Name: demo\nVersion: 1\n",
        "demo-1.dist-info/direct_url.json": '{"url": "file:///home/builder/demo"}',
    }
    recipe = publisher.recipe(files=files, target={"interpreter": "python"})
    (core,) = strongroom.pack(recipe, out=recipe.parent / "dist")["cores"]
    assert not [name for name, content in members(core).items() if b"builder" in content]
    assert "profile" in strongroom.install(recipe.parent / "dist")["checks"]


@pytest.fixture
def standalone(tmp_path):
    """A Python with no conda-meta and with its licences in one folder, as a standalone build."""
    folder = tmp_path / "python"
    leave_out = shutil.ignore_patterns("conda-meta", "test", "__pycache__", "share")
    shutil.copytree(conda_python(), folder, symlinks=True, ignore=leave_out)
    texts = {"licenses/LICENSE.openssl-3.txt": "OpenSSL's own words"}
    return projects.write_tree(folder, {**texts, "lib/python3.13/lib-dynload/.empty": ""})


@pytest.mark.slow
@posix("the Python is for Linux")
def test_a_standalone_python_keeps_its_licences_and_must_start_silently(
    publisher, standalone, tmp_path
):
    recipe = publisher.recipe(target={"python": str(standalone)})
    (core,) = strongroom.pack(recipe, out=tmp_path / "part")["cores"]
    with tarfile.open(*core["pythons"]) as archive:
        assert "python/lib/python3.13/lib-dynload/.empty" in archive.getnames()
        notices = archive.extractfile("python/THIRD-PARTY-NOTICES.txt").read().decode()
    assert "OpenSSL's own words" in notices and "bzip2" in notices
    with open(standalone / "lib/python3.13/ssl.py", "a") as module:
        module.write("print('Could not find something', file=sys.stderr)\n")
    with refused("rehearsal_failed", "Could not find something"):
        strongroom.build_release(recipe, out=tmp_path / "dist")


@pytest.mark.parametrize(("prefix", "is_safe"), [("/private/tmp/env", False), ("/opt/env", True)])
def test_a_python_for_macos_must_not_look_where_any_user_can_write(publisher, prefix, is_safe):
    folder = projects.write_tree(
        publisher.new_folder(),
        {
            "lib/python3.13/os.py": "",
            "include/python3.13/patchlevel.h": '#define PY_VERSION "3.13.1"\n',
            "bin/python3.13": "",
        },
    )
    text = f'\0OPENSSLDIR: "{prefix}/ssl"\0'.encode()
    (folder / "bin/python3.13").write_bytes(mac_program(text=text))
    keys = {"target": {"python": str(folder)}}
    if is_safe:
        assert packed(publisher, mac_program(), "macos-aarch64", **keys)["cores"][0]["pythons"]
        return
    with refused("invalid_recipe", f"{prefix}/ssl", 'python = { version = "3.13" }'):
        packed(publisher, mac_program(), "macos-aarch64", **keys)


@pytest.mark.slow
@posix("the sample is for Linux")
def test_the_frozen_pins_give_their_python_and_another_digest_gives_none(publisher, monkeypatch):
    projects.share_caches(monkeypatch)
    recipe = publisher.recipe(target={"python": {"version": "3.13"}})
    pins = Path(shutil.copy(ROOT / "tests/frozen/python-1" / conda.FILE_NAME, recipe.parent))
    frozen = pins.read_text()
    (core,) = strongroom.pack(recipe, out=recipe.parent / "dist")["cores"]
    with tarfile.open(*core["pythons"]) as archive:
        assert b"3.13.16" in archive.extractfile("python/THIRD-PARTY-NOTICES.txt").read()
    assert pins.read_text() == frozen
    first = conda.pin(recipes.load(str(recipe)), [], Reporter())["3.13", HERE][0]
    pins.write_text(frozen.replace(first.sha256, "0" * 64))
    monkeypatch.setenv("XDG_CACHE_HOME", str(publisher.new_folder()))
    with refused("download_failed", "could not be fetched"):
        strongroom.pack(recipe, out=recipe.parent / "dist")
    pins.write_text(frozen.replace("format = 1", "format = 2"))
    with refused("newer_format"):
        strongroom.pack(recipe, out=recipe.parent / "dist")
