"""A command follows its plan only while all that the Python launcher saw still holds."""

import os
import random
import shutil
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import strongroom
from strongroom.installer.launch.native_plan import Caller, NativePlan
from strongroom.system.filesystem.filelock import FileLock
from strongroom.system.native_launcher import commands
from support.machine import ROOT, run
from support.quick import CountingPython

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it is for Linux alone")
SOURCE = ROOT / "strongroom/system/native_launcher"


@pytest.fixture
def python(tmp_path, monkeypatch):
    return CountingPython(tmp_path, monkeypatch)


@pytest.fixture
def planned(python, publisher, user):
    """An app whose command has a plan, and has followed it."""
    strongroom.install(publisher.release(env={"KEPT": "{data}"}))
    assert (user.version(), user.version(), python.starts()) == ("1.0.0", "1.0.0", 1)


@pytest.mark.parametrize("name", ["run", "hook"])
def test_the_scripts_for_programs_have_plans_too(name, planned, python, user):
    said = [run(user.app / name, "version").stdout for _ in range(3)]
    assert (said, python.starts()) == (["demo 1.0.0\n"] * 3, 1)


def test_a_hooks_encoded_word_is_left_to_the_launcher(planned, user):
    line = [user.app / "hook", "sh", 'echo "$1"']
    assert [run(*line, word).stdout for word in ("a", "strongroom-hex-41")] == ["a\n", "A\n"]


def test_both_ways_give_the_core_the_same_variables_and_descriptors(publisher, user):
    files = {"bin/demo": Path(shutil.which("env")).read_bytes()}
    strongroom.install(publisher.release(files=files, profile=None, env={"KEPT": "ours"}))
    odd = {"INPUT_DRY-RUN": "1", "server.port": "a\nb", "KEPT_TOO": "theirs"}
    secrets = {"STRONGROOM_PASSPHRASE": "x", "STRONGROOM_OPTION_A": "x", "KEPT": "x"}
    given = {"PATH": os.environ["PATH"], **odd, **secrets}
    first, second = (user.demo("-0", env=given).stdout.split("\0") for _ in range(2))
    assert sorted(first) == sorted(second)
    assert {f"{name}={value}" for name, value in odd.items()} <= set(first)
    assert not [each for each in first if each.endswith("=x")]
    line = ["find", "/proc/self/fd", "-lname", "*.lock", "-printf", "%f %l\n"]
    quick = user.demo(*line).stdout
    shutil.rmtree(user.app / "quick")
    slow = user.demo(*line).stdout
    for locks in (quick, slow):
        numbers, paths = zip(*(each.split(" ", 1) for each in locks.splitlines()), strict=True)
        assert sorted(map(os.path.basename, paths)) == ["store.lock", "use.lock"]
        assert min(map(int, numbers)) >= 100


def test_a_link_of_another_name_gives_a_multi_call_program_that_name(publisher, user, tool):
    files = {"bin/demo": Path(tool("busybox")).read_bytes()}
    strongroom.install(publisher.release(files=files, profile=None))
    (user.folder / "echo").symlink_to(user.command)
    for _ in range(2):
        assert "applet not found" in user.demo("hello").stderr
        assert run(user.folder / "echo", "hello").stdout == "hello\n"


@pytest.mark.parametrize("named", ["{folder}/link/demo", "link/demo"])
def test_a_command_can_be_a_scripts_interpreter(named, publisher, user, tmp_path):
    files = {"bin/demo": Path(shutil.which("cat")).read_bytes()}
    strongroom.install(publisher.release(files=files, profile=None))
    (tmp_path / "link").symlink_to(user.command.parent)  # A `#!` line cannot hold a space.
    (script := tmp_path / "script").write_text(f"#!{named.format(folder=tmp_path)}\n")
    script.chmod(0o700)
    assert [run(script, cwd=tmp_path).stdout for _ in range(2)] == [script.read_text()] * 2


def test_one_plan_serves_with_the_homes_variable_and_without(planned, python, user):
    user.demo("version", env={**os.environ, "STRONGROOM_HOME": str(user.home)})
    assert (user.version(), python.starts()) == ("1.0.0", 0)


def test_a_quick_launch_holds_the_locks(planned, python, user):
    running = user.start_demo()
    assert python.starts() == 0
    (version,) = strongroom.status("demo")["running"]
    assert f"process {running.pid}" in version["processes"][0]
    assert not FileLock(str(user.app / "store.lock")).acquire(seconds=0)
    assert FileLock(str(user.app / "gate.lock")).acquire(seconds=0)


@pytest.mark.parametrize("name", ["gate.lock", "store.lock"])
def test_it_waits_for_whoever_has_the_store_alone(name, planned, user):
    lock = FileLock(str(user.app / name))
    lock.acquire()
    waiting = user.start(user.command, "version")
    with pytest.raises(subprocess.TimeoutExpired):
        waiting.wait(0.5)
    lock.release()
    assert waiting.stdout.read() == "demo 1.0.0\n"


def write_in_place(name, text):
    return lambda app: (app / name).write_text(text)


def link_in_place_of(name):
    def change(app):
        moved = shutil.move(os.path.normpath(app / name), app.parents[2] / "moved")
        os.symlink(moved, os.path.normpath(app / name))

    return change


REFUSED = {
    "state": (write_in_place("state.json", "{"), "is damaged"),
    "marker": (write_in_place("store/format.json", '{"format":1,"store_format":9}'), "cannot read"),
    "launcher": (write_in_place("launcher.bin", ""), "missing or damaged"),
    "data gone": (lambda app: (app / "store/data").rmdir(), "is missing"),
    "store linked": (link_in_place_of("store"), "link"),
    "runtimes linked": (link_in_place_of("runtimes"), "link"),
    "apps linked": (link_in_place_of(".."), "link"),
}


@pytest.mark.parametrize("change", REFUSED)
def test_what_the_launcher_refuses_is_refused_in_spite_of_a_plan(change, planned, user):
    apply, reason = REFUSED[change]
    apply(user.app)
    done = user.demo("version")
    assert (done.returncode, done.stdout) == (126, "") and reason in done.stderr


def test_a_swap_that_was_interrupted_is_finished_first(planned, user):
    shutil.copytree(user.app / "store", user.app / "store.incoming")
    (user.app / "store.incoming/data/note").write_text("restored")
    assert user.version() == "1.0.0"
    (user.app / "swap.json").write_text('{"format": 1, "keep_as": "20260101T000000.000000Z-a"}')
    assert user.read("STRONGROOM_DATA_DIR", "note") == "restored"


@pytest.mark.parametrize("how", ["cp -a", "cp -al", "mv"])
def test_a_copied_or_moved_command_never_follows_the_former_homes_plan(
    how, planned, user, tmp_path, monkeypatch
):
    former = user.command
    user.move_to(tmp_path / "elsewhere", how, monkeypatch)
    for _ in range(2):
        run("env", former, "version")
        assert user.shell('echo "$KEPT"') == f"{user.data}\n"


def test_a_chosen_home_gets_its_warning_and_a_host_its_mark(planned, publisher, user):
    other = user.folder / "other"
    strongroom.install(publisher.release(), home=other)
    assert user.demo("version").stderr == ""
    for _ in range(2):
        done = user.demo("version", env={**os.environ, "STRONGROOM_HOME": str(other)})
        assert "not the data in STRONGROOM_HOME" in done.stderr
    user.demo("version", env={**os.environ, "STRONGROOM_HOST": "codex"})
    assert (user.app / "codex.lock").exists()


def test_launches_during_updates_run_one_whole_version_and_then_the_last(planned, publisher, user):
    releases = [publisher.release(f"{number}.0.0") for number in range(2, 7)]
    seen = []
    with ThreadPoolExecutor(1) as pool:
        updating = pool.submit(lambda: list(map(strongroom.install, releases)))
        while not updating.done():
            seen.append(user.version())
    assert updating.result() and seen == sorted(seen) and user.version() == "6.0.0"
    strongroom.rollback("demo")
    assert user.version() == "5.0.0"


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="it needs root")
def test_another_users_plan_or_data_is_not_taken(planned, python, user):
    os.chown(user.app / "quick/command-demo", 65534, -1)
    assert (user.version(), python.starts()) == ("1.0.0", 1)
    (user.app / "quick/command-demo").unlink()
    user.version()
    os.chown(user.data, 65534, -1)
    assert user.demo("version").returncode == 126


def test_doctor_fixes_commands_that_came_from_another_processor(publisher, user):
    strongroom.install(publisher.release())
    (other,) = (path for path in SOURCE.glob("*.bin") if path.stem != os.uname().machine)
    for path in (user.command, user.app / "run", user.app / "hook"):
        path.write_bytes(path.read_bytes().replace(commands.program(), other.read_bytes()))
    assert user.json("doctor", "demo", code=3)["ok"] is False
    user.json("doctor", "demo", "--fix")
    assert user.version() == "1.0.0"


def test_a_tool_follows_its_plan_until_its_pin_or_a_byte_changes(python, hub, project, user):
    hub.release("demo", "v1.0.0")
    project.tools("add", "github:acme/demo")
    pinned = project.file.read_bytes()
    hub.release("demo", "v2.0.0")
    project.tools("upgrade")
    assert [project.says("demo"), project.says("demo"), python.starts()] == [*["demo 2.0.0"] * 2, 1]
    project.file.write_bytes(pinned)
    assert [project.says("demo") for _ in range(3)] == ["demo 1.0.0"] * 3
    (program,) = user.home.glob("tools/runtimes/demo-1.0.0*/files/**/demo")
    program.write_bytes(program.read_bytes().replace(b"1.0.0", b"6.6.6"))
    assert "has changed" in run(project.command("demo")).stderr
    project.file.unlink()
    project.tools("clean")
    assert os.listdir(user.home / "tools/projects") == []


def test_commands_that_were_moved_to_another_project_run_its_pin(hub, project, user):
    hub.release("demo", "v1.0.0")
    project.tools("add", "github:acme/demo")
    other = project.clone(user.folder / "other")
    hub.release("demo", "v2.0.0")
    other.tools("upgrade")
    assert project.says("demo") == "demo 1.0.0"
    shutil.rmtree(other.bin.parent)
    project.bin.parent.rename(other.bin.parent)
    assert other.says("demo") == "demo 2.0.0"


class Bare:
    """A command of any build of launch.c, whose plan says `quick` and whose launcher `slow`."""

    def __init__(self, folder, program, monkeypatch):
        monkeypatch.setattr(commands, "program", program.read_bytes)
        self.path, self.plan, self.lock = folder / "command", folder / "q/plan", folder / "a.lock"
        self.path.write_bytes(commands.wrap(b"echo sh", str(self.plan), ["/bin/echo", "slow"]))
        self.path.chmod(0o700)
        self.lock.touch()
        plan = NativePlan(Caller(str(self.path), str(self.plan)))
        plan.require_unset_or("HOME", os.environ["HOME"])
        plan.require_own_folder(str(folder))
        plan.require_no_argument_with("-")
        plan.pass_gate(str(self.lock))
        plan.share_lock(str(self.lock))
        plan.require_missing(str(folder / "none"))
        plan.require_as_now(str(self.lock))
        plan.write(["/bin/echo", "quick"], None, ("SECRET",), {"A": "b"})


def test_no_cut_or_changed_plan_is_followed(tmp_path, monkeypatch):
    bare = Bare(tmp_path, SOURCE / f"{os.uname().machine}.bin", monkeypatch)
    whole = bare.plan.read_bytes()
    assert run(bare.path, "a").stdout == "quick a\n"
    for at in range(0, len(whole), 3):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            bare.plan.write_bytes(damaged)
            assert run(bare.path, "a").stdout == "slow a\n", damaged


@pytest.mark.slow
@pytest.mark.parametrize("changed", ["a/0", "b/1500", "c/2300", "d/3199"])
def test_a_change_is_seen_whichever_thread_checks_the_file(changed, python, publisher, user):
    files = {f"{'abcd'[number // 800]}/{number}": "same" for number in range(3200)}
    installed = strongroom.install(publisher.release(files=files))
    assert (user.version(), user.version(), python.starts()) == ("1.0.0", "1.0.0", 1)
    (Path(installed["executable"]).parents[1] / changed).write_text("sane")
    done = user.demo("version")
    assert (done.returncode, done.stdout) == (126, "") and changed in done.stderr


@pytest.mark.slow
def test_damaged_plans_and_commands_under_the_sanitizers(tmp_path, monkeypatch, tool):
    flags = ["-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run([tool("gcc"), *flags, "-o", tmp_path / "built", SOURCE / "launch.c"], check=True)
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # An exec frees its memory.
    bare = Bare(tmp_path, tmp_path / "built", monkeypatch)
    assert run(bare.path).stdout == "quick\n"
    chance = random.Random(os.environ.get("FUZZ_SEED", "0"))

    def damage(data):
        at = chance.randrange(len(data))
        odd = [b"", b"\0", b"\0\0", b"9" * 30, b"\0a" * 2000, b"\0e" * 2000, b"\0v", b"\0s", b"\0x"]
        odd += [b"\0j1", b"\0j2", b"\0j99", b"\0j0" * 20, b"\0j1\0f/" * 20]
        odd += [b"\0l%s" % bytes(bare.lock) * 100, bytes([chance.randrange(256)])]
        return data[:at] + chance.choice(odd) + data[at + chance.choice([0, 1, 9, len(data)]) :]

    def survives():
        done = run(bare.path, "a")
        assert done.returncode >= 0 and "Sanitizer" not in done.stderr, done
        assert "runtime error" not in done.stderr, done

    body = bare.plan.read_bytes().partition(b"\0")[2]
    for _ in range(400):
        changed = damage(body)  # The checksum is fixed, or nothing would get past it.
        bare.plan.write_bytes(b"1%d\0%s" % (zlib.adler32(changed), changed))
        survives()
    records = bare.path.read_bytes().removeprefix(commands.program())[:-8]
    for _ in range(150):
        changed = damage(records)
        length = chance.choice([len(changed)] * 4 + [0, 1, 10**8 - 1])
        bare.path.write_bytes(commands.program() + changed + b"%08d" % length)
        survives()


@pytest.mark.slow
def test_the_build_for_aarch64(tmp_path, monkeypatch, tool):
    bare = Bare(tmp_path, SOURCE / "aarch64.bin", monkeypatch)
    assert run(tool("qemu-aarch64-static"), bare.path, "a").stdout == "quick a\n"
    bare.lock.write_text("changed")
    assert run(tool("qemu-aarch64-static"), bare.path, "a").stdout == "slow a\n"


@pytest.mark.slow
def test_the_shipped_programs_are_what_the_source_builds(tmp_path):
    subprocess.run([ROOT / "scripts/build-native-launcher", tmp_path], check=True)
    built = {path.name: path.read_bytes() for path in tmp_path.glob("*.bin")}
    assert built == {path.name: path.read_bytes() for path in SOURCE.glob("*.bin")}
