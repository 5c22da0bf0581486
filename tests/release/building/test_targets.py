"""`targets`, `[platforms.default]`, `build_env`, `files` and `sign`."""

import shutil
import sys
from pathlib import Path

import distlib
import pytest
import tomli

import strongroom
from strongroom.locks.platforms import USUAL
from strongroom.system import machine
from support.machine import block, posix, refused, run
from support.projects import lock_text, members, ok
from support.publisher import HERE

WRITE = "import os, sys; open(sys.argv[1], 'w').write(os.environ['WHAT'])"
DEFAULT = {
    "build": [sys.executable, "-c", WRITE, "{scratch}/demo.py"],
    "build_env": {"WHAT": "# {os} {arch} demo{exe} {version} $HOME"},
    "from": "{scratch}",
    "interpreter": "python",
    "executable": "demo.py",
}
WINDOWS_PROGRAM = Path(distlib.__file__).with_name("t64.exe")


def pack(publisher, targets=USUAL, own=None, **default):
    platforms = {"default": DEFAULT | default, **(own or {})}
    recipe = publisher.recipe(
        files={"doc/demo.1": ".TH A 1"}, targets=list(targets), platforms=platforms, profile=None
    )
    cores = strongroom.pack(recipe, out=recipe.parent / "dist")["cores"]
    return {each["platform"]: each for each in cores}


def test_the_default_serves_each_target_and_a_platforms_own_keys_win(publisher):
    own = {"macos-x86_64": {"build_env": {"WHAT": "# own"}}, "windows-aarch64": {}}
    cores = pack(publisher, own=own)
    assert {name: members(core)["demo.py"].decode() for name, core in cores.items()} == {
        "linux-x86_64": "# linux amd64 demo 1.0.0 $HOME",
        "linux-aarch64": "# linux arm64 demo 1.0.0 $HOME",
        "macos-x86_64": "# own",
        "macos-aarch64": "# darwin arm64 demo 1.0.0 $HOME",
        "windows-x86_64": "# windows amd64 demo.exe 1.0.0 $HOME",
        "windows-aarch64": "# windows arm64 demo.exe 1.0.0 $HOME",
    }


MEET = """
import pathlib, sys, time
pathlib.Path(sys.argv[1]).write_text("")
pathlib.Path(sys.argv[2] + ".here").write_text("")
for _ in range(3000):
    if len(list(pathlib.Path().glob("*.here"))) == 2:
        sys.exit()
    time.sleep(0.01)
sys.exit("alone")
"""


def test_targets_are_built_at_once(publisher, monkeypatch):
    monkeypatch.setattr(machine, "worker_threads", lambda: 2)
    build = [sys.executable, "-c", MEET, "{scratch}/demo.py", "{arch}"]
    assert len(pack(publisher, USUAL[:2], build=build)) == 2


def test_builds_that_write_to_one_place_take_turns(publisher):
    build = [sys.executable, "-c", f"{WRITE}; import time; time.sleep(0.2)", "demo.py"]
    cores = pack(publisher, USUAL[:2], build=build, **{"from": "demo.py"})
    assert [members(cores[name])["demo.py"][:13] for name in USUAL[:2]] == [
        b"# linux amd64",
        b"# linux arm64",
    ]


def test_files_are_added_and_a_man_page_among_them_is_installed(publisher):
    files = {"share/man/man1/demo.1": "src/doc/demo.1", "more": "src/doc"}
    (core,) = pack(publisher, [HERE], files=files).values()
    assert members(core)["share/man/man1/demo.1"] == members(core)["more/demo.1"] == b".TH A 1"
    assert "share/man/man1/demo.1" in lock_text(core)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"targets": ["linux-amd64"]}, "linux-x86_64"),
        ({"targets": []}, "targets"),
        ({"files": {"../up": "src/doc/demo.1"}}, "../up"),
        ({"files": {"a": "nowhere"}}, "nowhere"),
        ({"files": {"demo.py": "src/doc/demo.1"}}, "demo.py"),
        ({"build_env": {"A=B": "c"}}, "A=B"),
        ({"build_env": {"CGO_ENABLED": 0}}, "CGO_ENABLED"),
        ({"project": "."}, "cannot go with `from`"),
        ({"python": {"version": 3.13}}, '"3.13"'),
        ({"python": {"version": "3.9"}}, "from 3.10 on"),
        ({"sign": ["signer"]}, "{file}"),
        ({"biuld": []}, "biuld"),
    ],
)
def test_a_slip_is_named(publisher, keys, cause):
    with refused("invalid_recipe", cause):
        pack(publisher, **{"targets": [HERE], **keys})


def signed(publisher, command):
    target = {"from": "src/demo.exe", "sign": command}
    recipe = publisher.recipe(
        files={"demo.exe": WINDOWS_PROGRAM.read_bytes()}, platforms={"windows-x86_64": target}
    )
    (core,) = strongroom.pack(recipe, out=recipe.parent / "dist")["cores"]
    assert (recipe.parent / "src/demo.exe").read_bytes() == WINDOWS_PROGRAM.read_bytes()
    return core


@pytest.mark.slow
@posix("osslsigncode is for Linux")
def test_the_signed_program_is_the_one_that_is_hashed(publisher, tmp_path, tool):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=Tests"]
    request += ["-addext", "extendedKeyUsage=codeSigning", "-keyout", key, "-out", certificate]
    ok(tool("openssl"), *request)
    export = ["pkcs12", "-export", "-passout", "pass:", "-inkey", key, "-in", certificate]
    ok("openssl", *export, "-out", publisher.folder / "cert.p12")
    tool("osslsigncode")
    guide = tomli.loads(block("docs/shipping/building.md", "toml", 2))
    core = signed(publisher, guide["platforms"]["windows-x86_64"]["sign"])
    (tmp_path / "demo.exe").write_bytes(members(core)["demo.exe"])
    verify = ["osslsigncode", "verify", "-CAfile", certificate, "-in"]
    assert "Signature verification: ok" in ok(*verify, tmp_path / "demo.exe")
    assert run(*verify, shutil.copy(WINDOWS_PROGRAM, tmp_path / "plain.exe")).returncode
    strongroom.verify(Path(core["lock"]))


def test_a_signer_that_fails_or_changes_nothing_stops_the_pack(publisher):
    with refused("build_failed", "windows-x86_64.sign"):
        signed(publisher, [sys.executable, "-c", "exit(1)", "{file}"])
    with refused("invalid_recipe", "has left demo.exe as it was"):
        signed(publisher, [sys.executable, "-c", "", "{file}"])
    with refused("invalid_recipe", "has left demo.exe as it was"):
        signed(publisher, [sys.executable, "-c", "", "{file}", "{signed}"])
