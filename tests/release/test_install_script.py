"""install.sh, in real shells with real downloaders, on a machine that has a Python."""

import json
import random
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

import strongroom
from strongroom.release.site.install_scripts import machines
from support.lines import Machine, release_at, skip_rehearsals
from support.machine import missing, posix, refused, run, tree
from support.publisher import HERE
from support.servers.simulator import answering, dropping_after, endless, serving

pytestmark = posix("it runs a POSIX shell")
TARGET = {"from": "src", "executable": "bin/demo"}


@pytest.fixture
def site(serve, tmp_path, monkeypatch):
    skip_rehearsals(monkeypatch)
    return serve(tmp_path / "site")


@pytest.fixture
def machine(tmp_path, user):
    machine = Machine(tmp_path / "machine", user)
    machine.add_python()
    return machine


def equip(machine, tools):
    if tools == "busybox":
        machine.remove("curl")
        names = [
            path.name
            for path in machine.bin.iterdir()
            if path.name not in ("python3", "getconf", "printenv")
        ]
        machine.add(*names, "wget", program="busybox")
    elif tools == "zsh":
        machine.add_script("sh", f'umask 177; exec {shutil.which("zsh") or missing("zsh")} "$@"')
    elif tools == "bash, wget and openssl":
        machine.remove("curl", "sha256sum")
        machine.add("sh", program="bash")
        machine.add("wget", "openssl")


def assert_refused_cleanly(done, machine, code, exit_code):
    assert (done.returncode, re.findall(r"error \((\w+)\)", done.stderr)) == (exit_code, [code]), (
        done
    )
    assert "\nNext: " in done.stderr
    assert (tree(machine.user.folder), tree(machine.tmp)) == ({}, {})


@pytest.mark.parametrize(
    "tools",
    [
        "dash and curl",
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in ("busybox", "bash, wget and openssl", "zsh")
        ),
    ],
)
def test_the_line_installs_pins_the_key_and_run_again_updates(
    site, publisher, machine, user, tools
):
    equip(machine, tools)
    pair = strongroom.keygen(out=publisher.folder / "key")
    release_at(site, publisher, sign=pair["secret_key"])
    done = machine.line(site)
    assert (done.returncode, done.stderr) == (0, "") and pair["key"] in done.stdout, done
    assert (machine.ok("demo", "version"), tree(machine.tmp)) == ("demo 1.0.0\n", {})
    release_at(site, publisher, "2.0.0", sign=pair["secret_key"])
    assert json.loads(machine.line(site, "--json").stdout)["action"] == "update"
    assert (user.version(), strongroom.status("demo")["key"]) == ("2.0.0", pair["key"])


@pytest.mark.slow
def test_the_printed_line_works_and_leaves_a_command_that_updates(site, publisher, machine, user):
    (line,) = release_at(site, publisher)["lines"].values()
    machine.ok("sh", "-c", f"{line} -s -- --dry-run")
    assert tree(user.folder) == {}
    machine.ok("sh", "-c", line)
    release_at(site, publisher, "2.0.0")
    machine.ok("strongroom", "update", "demo")
    assert user.version() == "2.0.0"


@pytest.mark.slow
def test_a_script_with_another_key_needs_replace_publisher(site, publisher, machine, user):
    first, second = (strongroom.keygen(out=publisher.folder / name) for name in "ab")
    release_at(site, publisher, sign=first["secret_key"])
    assert machine.line(site, "--key", second["key"]).returncode == 3
    assert machine.line(site).returncode == 0
    release_at(site, publisher, "2.0.0", sign=second["secret_key"], break_updates=True)
    assert (machine.line(site).returncode, user.version()) == (3, "1.0.0")
    assert machine.line(site, "--replace-publisher").returncode == 0
    assert strongroom.status("demo")["key"] == second["key"]


@pytest.mark.slow
def test_a_saved_script_installs_its_own_version_whatever_the_locks_say_now(
    site, publisher, machine, user
):
    release_at(site, publisher)
    saved = (site.folder / "install.sh").read_text()
    release_at(site, publisher, "2.0.0")
    assert machine.run("sh", text=saved).returncode == 0
    assert user.version() == "1.0.0" and not site.asked(".toml")


def test_cut_short_anywhere_it_does_nothing(site, publisher, machine, user):
    release_at(site, publisher)
    script = (site.folder / "install.sh").read_text().rstrip()
    line_ends = [found.end() for found in re.finditer("\n", script)]
    anywhere = random.Random(0).sample(range(len(script)), 50)
    for length in {*line_ends, *anywhere, *range(len(script) - 40, len(script))}:
        assert machine.run("sh", text=script[:length]).stdout == ""
    assert (site.requests, tree(user.folder), tree(machine.tmp)) == ([], {}, {})


def flipped(request):
    content = bytearray(request.content())
    content[len(content) // 2] ^= 1
    serving(bytes(content))(request)


FAULTS = {
    "cut installer": (".pyz", dropping_after(1000), "download_failed", 4),
    "missing installer": (".pyz", answering(404), "download_failed", 4),
    "swapped installer": (".pyz", flipped, "digest_mismatch", 3),
    "sign-in page": (".pyz", serving(b"<html>"), "size_mismatch", 3),
    "endless installer": (
        ".pyz",
        endless(b"HTTP/1.0 200 OK\r\n\r\n", bytes(65536)),
        "size_mismatch",
        3,
    ),
    "swapped core": (".zip", flipped, "digest_mismatch", 3),
}


@pytest.mark.parametrize("tools", ["dash and curl", "busybox"])
def test_wrong_bytes_get_one_message_and_leave_nothing(site, publisher, machine, tools):
    equip(machine, tools)
    release_at(site, publisher)
    for ending, reply, code, exit_code in FAULTS.values():
        site.on(".pyz", serving(None))
        site.on(ending, reply)
        assert_refused_cleanly(machine.line(site), machine, code, exit_code)


@pytest.mark.slow
def test_a_core_that_breaks_off_leaves_nothing(site, publisher, machine):
    release_at(site, publisher)
    site.on(".zip", dropping_after(100), answering(404))
    assert_refused_cleanly(machine.line(site), machine, "download_failed", 4)


def test_a_missing_tool_is_named(site, publisher, machine):
    release_at(site, publisher)
    for tool, named in (
        ("curl", "curl or wget"),
        ("sha256sum",) * 2,
        ("mktemp",) * 2,
        ("python3", "mkdir"),  # Without Python, it makes a plain copy.
    ):
        (machine.bin / tool).rename(machine.bin / "away")
        done = machine.line(site)
        assert_refused_cleanly(done, machine, "requirement_unmet", 7)
        assert named in done.stderr
        (machine.bin / "away").rename(machine.bin / tool)


@pytest.mark.slow
def test_a_mirror_stands_in_for_a_swapped_file(site, serve, publisher, machine, user):
    mirror = serve(site.folder)
    release_at(site, publisher, mirrors=[f"{mirror.url}/{{archive}}"])
    site.on(".pyz", flipped)
    assert machine.line(site).returncode == 0 and mirror.asked(".pyz")


@pytest.mark.parametrize(
    ("system", "processor", "kernel", "chosen"),
    [
        ("Linux", "aarch64", "", "linux-aarch64-musl"),
        ("Darwin", "arm64", "", "macos-aarch64"),
        ("Darwin", "x86_64", "RELEASE_ARM64_T6000", "macos-aarch64"),
        ("Darwin", "x86_64", "RELEASE_X86_64", None),
        ("Linux", "riscv64", "", None),
        ("FreeBSD", "amd64", "", None),
    ],
)
@pytest.mark.slow
def test_which_platform_a_machine_gets(site, publisher, machine, system, processor, kernel, chosen):
    platforms = dict.fromkeys(["linux-aarch64-musl", "macos-aarch64"], TARGET)
    release_at(site, publisher, platforms=platforms)
    machine.add_script(
        "uname", f"case $1 in -s) echo {system};; -m) echo {processor};; *) echo {kernel};; esac"
    )
    machine.add_script("python3", '[ "$3" != --from-script ] || echo "$4"')
    done = machine.line(site)
    if chosen:
        assert done.stdout == f"{chosen}\n"
    else:
        assert_refused_cleanly(done, machine, "unsupported_platform", 7)
        assert "linux-aarch64-musl, macos-aarch64" in done.stderr and not site.requests


def test_glibc_is_told_from_musl_though_musls_loader_is_there(site, publisher, machine, tool):
    tool("musl-gcc")
    release_at(site, publisher, platforms=dict.fromkeys([HERE, f"{HERE}-musl"], TARGET))
    machine.add_script("python3", '[ "$3" != --from-script ] || echo "$4"')
    assert machine.line(site).stdout == f"{HERE}\n"
    machine.add_script("getconf", "exit 1")  # As musl's does for a name that only glibc has.
    assert machine.line(site).stdout == f"{HERE}-musl\n"


def test_no_value_from_the_recipe_becomes_code(site, publisher, machine, user, tool):
    hostile = "$(touch${IFS}owned)`touch owned`';touch owned;'\"\u2019<APP>".replace("{IFS}", "IFS")
    release_at(
        site, publisher, "1!2~3+4", url=f"{site.url}/{{archive}}?{hostile}", description=hostile
    )
    machine.add("touch")
    done = machine.line(site)
    assert (done.returncode, user.version()) == (0, "1!2~3+4"), done
    assert not (user.folder / "owned").exists()
    checked = run(tool("shellcheck"), site.folder / "install.sh")
    assert checked.returncode == 0, checked.stdout


@given(st.text(st.characters(codec="utf-8"), min_size=1))
def test_any_address_is_one_plain_word_and_is_read_back(address):
    words = machines.Pinned("a", 1, "0" * 64, [address]).words()
    assert re.fullmatch(r"'a' 1 '0+' '[^\s'\"`$\\<>]+'", words) and words.isascii()
    assert machines.pinned_in(words)[0].addresses == [machines.encoded(address)]


def test_there_is_no_script_without_a_whole_address_nor_over_a_strangers(site, publisher):
    assert release_at(site, publisher, url="{archive}")["lines"] == {}
    assert not (site.folder / "install.sh").exists()
    (site.folder / "install.sh").write_text("mine")
    released = release_at(site, publisher, "1.1.0")
    assert (site.folder / "install.sh").read_text() == "mine" and released["lines"] == {}
    assert any("is not Strongroom's" in warning for warning in released["warnings"])


@pytest.mark.slow
def test_verify_audits_the_script_and_what_it_fetches(site, publisher):
    pair = strongroom.keygen(out=publisher.folder / "key")
    release_at(site, publisher, sign=pair["secret_key"])
    reporter = strongroom.Reporter()
    strongroom.verify(site.url, key=pair["key"], reporter=reporter)
    assert "script" in reporter.checks
    site.on(".pyz", flipped)
    with refused("digest_mismatch", "installer.pyz"):
        strongroom.verify(site.url)
    with (site.folder / "install.sh").open("a") as script:
        script.write("echo more")
    with refused("signature_invalid", "install.sh"):
        strongroom.verify(site.folder, key=pair["key"])
    with (site.folder / f"locks/{HERE}.toml").open("a") as lock:
        lock.write("# edited")
    for bundle in site.folder.glob("*-bundle.zip*"):
        bundle.unlink()
    with refused("digest_mismatch", "in demo-1.0.0-installer.pyz"):
        strongroom.verify(site.folder)
    publisher.release("2.0.0", url=f"{site.url}/{{archive}}", out=site.folder)
    assert "installs demo 1.0.0" in strongroom.verify(site.folder)["warnings"][0]
