"""Checks 2 and 7 to 9, activation, and what `install`, `status` and `verify` say."""

import json
import os
import stat
from pathlib import Path

import pytest

import strongroom
from strongroom.system import limits, machine
from support.machine import EXE, ROOT, STRONGROOM, posix, refused, run, tree, wait_until
from support.publisher import HERE, edit_lock, make_zip, script, sha256


@pytest.fixture
def installed(publisher):
    return strongroom.install(publisher.release(profile=None))


@posix("its text and its advice are for a POSIX shell")
def test_what_a_person_sees(publisher, user):
    archive = make_zip([("demo", script("2.0.0"))])
    lock = publisher.pin(archive, profile={"args": ["version"], "expect": ["demo 2.0.0"]})
    done = user.run("install", lock)
    assert done.stdout.replace("'\"'\"'", "'").replace(str(user.folder), "~") == (
        f"  ok  platform    {HERE}, and its requirements are met\n"
        f"  ok  address     a local file, {lock.parent}/core.zip\n"
        f"  ok  length      {len(archive)} bytes\n"
        f"  ok  digest      SHA-256 {sha256(archive)}\n"
        "  ok  layout      1 file, safe to unpack\n"
        "  ok  executable  demo\n"
        "  ok  profile     demo 2.0.0\n"
        "Installed demo 2.0.0.\n"
        "Its data is in ~/.local/share/strongroom/apps/demo/store/data\n"
        "~/.local/bin is not on your PATH. Run this, and add it to your shell's start-up file:\n"
        "  export PATH='~/.local/bin':\"$PATH\"\n"
        "Until then, run: '~/.local/bin/demo'\n"
    )
    assert run("sh", "-c", f"{done.stdout.splitlines()[-2]}; demo version").stdout == "demo 2.0.0\n"
    assert "no SBOM, signature not checked" in user.run("status").stdout


@pytest.mark.parametrize("umask", [0o000, 0o277])
@posix("it has no modes")
def test_everything_is_owner_only_whatever_the_umask(publisher, user, umask):
    user.json("install", publisher.release(files={"doc/a": "x"}), umask=umask)
    assert {entry[0] for entry in tree(user.home).values()} == {
        "drwx------",
        "-rw-------",
        "-rwx------",
    }
    assert stat.S_IMODE(user.home.stat().st_mode) == 0o700


def test_installing_again_changes_nothing(publisher, user):
    release = publisher.release()
    strongroom.install(release)
    before = tree(user.folder, times=True)
    assert "already installed" in user.run("install", release).stdout
    assert user.json("install", release)["changed"] is False
    assert tree(user.folder, times=True) == before


@pytest.mark.parametrize(
    "victim",
    [
        "runtimes/*/files/*/bin/demo",
        "runtimes/*/receipt.json",
        "launcher.bin",
        f"../../../../bin/demo{EXE}",
    ],
)
@pytest.mark.parametrize(
    "harm", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:-40])]
)
def test_installing_over_damage_repairs_it_and_keeps_the_data(publisher, user, victim, harm):
    release = publisher.release()
    strongroom.install(release)
    (user.data / "note").write_text("mine")
    harm(next(user.app.glob(victim)))
    result = strongroom.install(release)
    assert (result["action"], result["previous"], user.runtimes()) == ("repair", None, ["1.0.0"])
    assert user.read("STRONGROOM_DATA_DIR", "note") == "mine"


def test_a_reader_that_hangs_up_does_not_stop_the_install(publisher, user):
    process = user.start(STRONGROOM, "install", publisher.release())
    process.stdout.close()
    assert (process.wait(), user.version()) == (0, "1.0.0")


def test_a_dry_run_fetches_and_writes_nothing(publisher, serve, user):
    server = serve(publisher.release().folder)
    assert user.json("install", server.url, "--dry-run")["changed"]
    assert (tree(user.folder), server.asked()) == ({}, [])


def test_a_recipe_installs_and_may_be_rebuilt_under_its_version(publisher, user):
    strongroom.install(publisher.recipe())
    strongroom.install(publisher.recipe(files={"extra": "x"}, env={"ROOT": "{runtime}"}).parent)
    assert user.read("ROOT", "extra") == "x"


def flip_last_byte(release):
    release.core.write_bytes(release.core.read_bytes()[:-1] + b"\1")


def pin_evidence(path):
    return lambda release: release.edit(
        None,
        evidence=[{"kind": "license", "path": f"{release.core.stem}/{path}", "sha256": "0" * 64}],
    )


FAULTS = {
    "check2 platform": (
        lambda r: r.edit(None, platform="macos-aarch64"),
        "unsupported_platform",
        7,
    ),
    "check2 glibc": (lambda r: r.edit("requires", glibc="2.100"), "requirement_unmet", 7),
    "check2 interpreter": (
        lambda r: r.edit("requires", interpreter="/no/ruby"),
        "requirement_unmet",
        7,
    ),
    "check2 python": (lambda r: r.edit("requires", python=">=4"), "requirement_unmet", 7),
    "check2 program": (
        lambda r: r.edit("requires", programs={"no-such": "*"}),
        "requirement_unmet",
        7,
    ),
    "check2 program version": (
        lambda r: r.edit("requires", programs={"git": ">=999"}),
        "requirement_unmet",
        7,
    ),
    "check3": (lambda r: r.edit(None, updates="http://example.test/"), "insecure_url", 3),
    "check4": (lambda r: r.core.write_bytes(r.core.read_bytes() + b"x"), "size_mismatch", 3),
    "check5": (flip_last_byte, "digest_mismatch", 3),
    "check7 digest": (lambda r: r.edit("executable", sha256="0" * 64), "executable_mismatch", 3),
    "check7 absent": (lambda r: r.edit("executable", path="other"), "executable_mismatch", 3),
    "check8 digest": (pin_evidence("bin/demo"), "evidence_mismatch", 3),
    "check8 absent": (pin_evidence("other"), "evidence_mismatch", 3),
    "no core": (lambda r: r.core.unlink(), "download_failed", 4),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_refusal_runs_nothing_and_leaves_the_active_version(fault, publisher, user):
    strongroom.install(publisher.release())
    alter, code, exit_code = FAULTS[fault]
    ran = publisher.folder / "ran"
    release = publisher.release("2.0.0", files={"bin/demo": script("2.0.0", f"touch {ran}")})
    alter(release)
    before = tree(user.folder)
    with refused(code, "expected:", "found:", "No installed version and no data") as caught:
        strongroom.install(release.lock, replace_publisher=True)
    assert caught.value.exit_code == exit_code
    assert (tree(user.folder), ran.exists(), user.version()) == (before, False, "1.0.0")


@posix("it has no glibc or musl")
def test_check2_passes_when_the_requirements_are_met(publisher):
    requires = {"programs": {"git": ">=1.5,<999", "sh": "*"}, "python": ">=3.10", "glibc": "2.4"}
    assert "platform" in strongroom.install(publisher.release(requires=requires))["checks"]


@posix("it has no glibc or musl")
def test_check2_on_musl_refuses_a_glibc_program(publisher, monkeypatch):
    release = publisher.release(requires={"glibc": "2.17"})
    monkeypatch.setattr(machine, "_running_glibc", lambda: None)
    with refused("requirement_unmet", "musl"):
        strongroom.install(release)


@posix("it has no glibc or musl")
def test_a_folder_gives_the_best_lock_for_this_machine(publisher):
    target = {"from": "src"}
    strongroom.install(
        publisher.release(platforms={"any": target, f"{HERE}-musl": target, HERE: target})
    )
    assert strongroom.status("demo")["platform"] == HERE
    with refused("unsupported_platform", "macos-x86_64.toml"):
        strongroom.install(publisher.release(platform="macos-x86_64"))


@pytest.mark.parametrize(
    ("first", "expect", "cause"),
    [
        ("", "demo 2.0", "the line 'demo 2.0'"),
        ("", "demo 2.0 *", "the line"),
        ("", "emo 2.0.0", "the line"),
        ("echo demo 2.0.0; exit 3", "demo 2.0.0", "exit code 3"),
        ("exec sleep 600", "demo 2.0.0", "still running"),
        ("exec yes", "demo 2.0.0", "1 MiB of output"),
        ('echo x >"$0.log"', "demo 2.0.0", "demo.log was added"),
    ],
)
def test_check9_refuses_a_wrong_build(
    installed, publisher, user, monkeypatch, first, expect, cause
):
    monkeypatch.setattr(limits, "PROBE_SECONDS", 0.3 if "sleep" in first else 30)
    release = publisher.release(
        "2.0.0",
        files={"bin/demo": script("2.0.0", first)},
        profile={"args": ["version"], "expect": [expect]},
    )
    with refused("profile_mismatch", cause):
        strongroom.install(release)
    assert (user.version(), user.runtimes()) == ("1.0.0", ["1.0.0"])


def test_check9_runs_the_private_copy_on_throwaway_folders(publisher, user, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "secret")
    seen = publisher.folder / "seen"
    places = '"$0" "$HOME" "$STRONGROOM_DATA_DIR" "$STRONGROOM_CUSTODY_DIR" "$D"'
    first = f'sleep 600 & printf "%s\\n" $! "$GITHUB_TOKEN" {places} >{seen}'
    profile = {"args": ["version"], "expect": ["demo *", "demo 1.0.0 *"]}
    strongroom.install(
        publisher.release(
            files={"bin/demo": script(first=first)}, profile=profile, env={"D": "{data}"}
        )
    )
    helper, token, *paths = seen.read_text().splitlines()
    assert token == ""
    assert all(path.startswith(str(user.app)) and not os.path.exists(path) for path in paths)
    wait_until(lambda: run("ps", "-o", "stat=", helper).stdout[:1] in ("", "Z"))


def test_a_strangers_command_is_never_overwritten(publisher, user):
    user.command.parent.mkdir(parents=True)
    user.command.symlink_to("somewhere")
    with refused("path_taken", "--bin-dir"):
        strongroom.install(publisher.release())
    assert os.readlink(user.command) == "somewhere"
    assert (
        run(
            strongroom.install(publisher.release(), bin_dir=user.folder / "bin")["command"],
            "version",
        ).returncode
        == 0
    )


def test_another_homes_command_is_left_alone(installed, publisher, user):
    result = strongroom.install(publisher.release("2.0.0"), home=user.folder / "second")
    assert (result["command"], len(result["warnings"]), user.version()) == (None, 1, "1.0.0")
    assert user.run("--home", "second", "run", "demo", "--", "version").stdout == "demo 2.0.0\n"


def test_the_home_may_be_reached_through_a_link(publisher, user, monkeypatch):
    (user.folder / "real").mkdir()
    (user.folder / "link").symlink_to("real")
    monkeypatch.setenv("STRONGROOM_HOME", str(user.folder / "link"))
    assert strongroom.install(publisher.release())["data_dir"] == str(
        user.folder / "real/apps/demo/store/data"
    )


@pytest.mark.parametrize("folder", ["..", ".", "runtimes", "store", "store/data"])
def test_no_link_below_the_home_is_followed(installed, publisher, user, folder):
    ours, elsewhere = Path(os.path.normpath(user.app / folder)), user.folder / "elsewhere"
    ours.rename(elsewhere)
    ours.symlink_to(elsewhere)
    before = tree(elsewhere)
    with refused("unsafe_home", "a link"):
        strongroom.install(publisher.release("2.0.0"))
    assert (user.demo("version").returncode, tree(elsewhere)) == (126, before)


def test_several_first_installs_take_turns(publisher, serve, user):
    release = publisher.release()
    server = serve(release.folder)
    release.edit("archive", url=f"{server.url}/{release.core.name}")
    processes = [user.start(STRONGROOM, "install", server.url, "--json") for _ in range(4)]
    assert sorted(json.loads(process.communicate()[0])["changed"] for process in processes) == [
        False
    ] * 3 + [True]
    assert len(server.asked()) == 1


def test_status_and_verify_only_read(installed, user):
    status = user.json("status", "demo")
    assert (status["name"], status["version"], status["previous"], status["intact"]) == (
        "demo",
        "1.0.0",
        None,
        True,
    )
    assert (status["executable"], status["data_dir"]) == (installed["executable"], str(user.data))
    assert user.json("verify", "demo")["ok"]
    Path(installed["executable"]).write_text("changed")
    before = tree(user.folder, times=True)
    assert user.json("verify", "demo", code=3)["error"]["code"] == "runtime_changed"
    assert user.json("status")["apps"][0]["intact"] is False
    assert tree(user.folder, times=True) == before


def test_verify_holds_the_receipt_to_the_lock(installed, user):
    executable, receipt = (
        Path(installed["executable"]),
        next(user.app.glob("runtimes/*/receipt.json")),
    )
    receipt.write_text(
        receipt.read_text().replace(sha256(executable.read_bytes()), sha256(b"forged"))
    )
    executable.write_bytes(b"forged")
    with refused("runtime_changed", "not the one that the lock pins"):
        strongroom.verify("demo")


def test_verify_audits_every_platform_and_runs_nothing(publisher, user):
    ran, target = publisher.folder / "ran", {"from": "src"}
    release = publisher.release(
        files={"bin/demo": script(first=f"touch {ran}")},
        platforms={HERE: target, "macos-aarch64": target},
    )
    assert [core["platform"] for core in strongroom.verify(release)["verified"]] == [
        HERE,
        "macos-aarch64",
    ]
    edit_lock(
        release.folder / "locks/macos-aarch64.toml",
        lambda lock: lock["executable"].update(sha256="0" * 64),
    )
    with refused("executable_mismatch"):
        strongroom.verify(release)
    assert (ran.exists(), tree(user.folder)) == (False, {})


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("", "state_damaged"),
        ("{", "state_damaged"),
        ('{"format": 1}', "state_damaged"),
        ('{"format": 1, "source": "x", "active": 1}', "state_damaged"),
        ('{"format": 99}', "newer_format"),
    ],
)
def test_an_unreadable_state_is_named(installed, user, content, code):
    (user.app / "state.json").write_text(content)
    with refused(code, "state.json"):
        strongroom.status("demo")
    assert user.demo().returncode == 126


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        ([], "command is required"),
        (["instal"], "did you mean install?"),
        (["install"], "SOURCE"),
        (["install", "nowhere"], "nowhere"),
        (["status", "../x"], "not installed"),
        (["run", "demo"], "not installed"),
    ],
)
def test_wrong_usage_is_exit_2_and_one_json_object(user, arguments, text):
    answer = user.json(*arguments, code=2)
    assert (answer["ok"], answer["changed"]) == (False, False)
    assert text in answer["error"]["message"] and answer["error"]["hint"]


def test_help_and_version(user):
    assert user.run("--version").stdout == f"strongroom {strongroom.__version__}\n"
    overview = user.run("--help").stdout
    for module in (ROOT / "strongroom/commands").glob("*/[a-z]*.py"):
        if module.parent.name == "tools":
            continue  # Those are below one command, and tests/upstream has them.
        assert f"  {module.stem} " in overview
        assert "--json" in user.run(module.stem, "--help").stdout


def test_a_publishers_text_cannot_steer_the_terminal(publisher, user):
    release = publisher.release().edit(None, **{"\x1b[2Jkey": 1})
    assert "\\x1b[2Jkey" in user.run("install", release).stderr


@pytest.mark.parametrize(
    ("kind", "makers"),
    [
        ("TrustedLock", {"policy"}),
        ("AdmittedLock", {"admission"}),
        ("VerifiedArchive", {"fetch"}),
        ("StagedRuntime", {"staging"}),
        ("ProvenRuntime", {"probe", "reuse"}),
        ("ProvenComponent", {"copies"}),
        ("ProvenRelease", {"install", "activation"}),
    ],
)
def test_only_its_check_makes_each_type_of_the_chain(kind, makers):
    sources = [
        path for marker in ROOT.glob("*/__init__.py") for path in marker.parent.rglob("*.py")
    ]
    assert {path.stem for path in sources if f"{kind}(" in path.read_text()} == makers


@posix("the test's program is a shell script")
@pytest.mark.parametrize("answer", ["echo helper 2.0; exit 1", "echo some helper"])
def test_check2_refuses_a_program_that_gives_no_version(publisher, user, monkeypatch, answer):
    (user.folder / "helper").write_text(f"#!/bin/sh\n{answer}\n")
    (user.folder / "helper").chmod(0o700)
    monkeypatch.setenv("PATH", str(user.folder))
    with refused("requirement_unmet", "--version gives no version"):
        strongroom.install(publisher.release(requires={"programs": {"helper": ">=1"}}))


@posix("its cores are for Python, which always starts")
def test_check9_refuses_a_program_that_cannot_start(publisher):
    content = b"#!/no/such/interpreter\n"
    lock = publisher.pin(make_zip([("demo", content)]), content=content, profile={"args": ["x"]})
    with refused("profile_mismatch", "a program that starts"):
        strongroom.install(lock)


def test_verify_holds_the_receipts_way_to_launch_to_the_lock(installed, user):
    path = next(user.app.glob("runtimes/*/receipt.json"))
    receipt = json.loads(path.read_text())
    receipt["launch"]["env"] = {"ADDED": "later"}
    path.write_text(json.dumps(receipt))
    with refused("runtime_changed", "the receipt does not fit the lock"):
        strongroom.verify("demo")
