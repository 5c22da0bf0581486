"""The launcher without `exec`, and the programs that Strongroom starts."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import strongroom
from strongroom.system import handover
from strongroom.system.native import programs
from strongroom.system.subprocesses import process
from support.machine import BIN, STRONGROOM, has_ended, run, wait_until

CORE = """
import json, os, signal, subprocess, sys, time
verb, *words = sys.argv[1:]
if verb == "version":
    print("demo 1.0.0")
if verb == "echo":
    sys.stdout.buffer.write(json.dumps(words).encode() + sys.stdin.buffer.read())
    sys.exit(-2)
if verb == "family":
    signal.signal(signal.SIGINT, lambda *_: sys.exit(77))
    sleeper = [sys.executable, "-c", "import time; time.sleep(60)"]
    helper = subprocess.Popen(sleeper, creationflags=subprocess.DETACHED_PROCESS)
    print(os.getpid(), helper.pid, flush=True)
    for _ in range(600):
        time.sleep(0.1)
"""
CTRL_C = """
import ctypes, signal, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE)
pids = child.stdout.readline()
signal.signal(signal.SIGINT, signal.SIG_IGN)
assert ctypes.windll.kernel32.GenerateConsoleCtrlEvent(0, 0)
print(child.wait(20), pids.decode())
"""


@pytest.fixture
def demo(publisher, user):
    strongroom.install(publisher.release(files={"bin/demo": CORE}))
    return user.command


@pytest.mark.parametrize("by_run", [False, True])
def test_arguments_bytes_and_the_exit_code_pass_through(demo, by_run):
    words = ["", "a b", '"', 'a\\"b\\', "a b\\", "&|<>()", "%PATH%", "^", "!x!", "*", "é日本\n"]
    start = [STRONGROOM, "run", "demo", "--"] if by_run else [demo]
    done = subprocess.run([*start, "echo", *words], input=bytes(range(256)), capture_output=True)
    assert done.stdout == json.dumps(words).encode() + bytes(range(256))
    assert done.returncode == 2**32 - 2


@settings(max_examples=10)
@given(st.lists(st.text('a \\"\t'), min_size=20, max_size=20))
def test_any_words_come_back_from_a_command_line(words):
    show = [handover.python_for_launching(), "-I", "-S", "-c", "import sys; print(sys.argv[1:])"]
    line = " ".join(map(programs._quoted, show + words))
    assert subprocess.check_output(line, text=True).strip() == str(words)


def test_killing_the_command_ends_the_core_and_spares_its_helper(demo, user):
    command = user.start(demo, "family")
    core, helper = command.stdout.readline().split()
    command.kill()
    wait_until(lambda: has_ended(core), 20)
    assert not has_ended(helper)
    os.kill(int(helper), signal.SIGTERM)


def test_ctrl_c_is_the_cores_to_handle(demo):
    python = handover.python_for_launching()
    done = run(python, "-c", CTRL_C, demo, "family", creationflags=subprocess.CREATE_NO_WINDOW)
    code, _core, helper = done.stdout.split()
    os.kill(int(helper), signal.SIGTERM)
    assert code == "77"


def test_a_check_leaves_no_process_behind(demo):
    with process.Child([str(demo), "family"], seconds=60) as child:
        family = child.read_line().split()
    wait_until(lambda: all(map(has_ended, family)), 20)


def test_a_change_is_refused_even_with_its_time_put_back(demo, user):
    core = Path(strongroom.status("demo")["executable"])
    before = core.stat()
    core.write_bytes(core.read_bytes().replace(b"demo", b"evil"))
    os.utime(core, ns=(before.st_atime_ns, before.st_mtime_ns))
    done, hook = user.demo("version"), run(user.app / "hook.exe", "version")
    assert (done.returncode, done.stdout, hook.returncode, hook.stdout) == (126, "", 0, "")


def test_an_update_and_a_removal_succeed_while_the_old_exe_runs(publisher, user, monkeypatch):
    def release(version):
        target = {"executable": "rg.exe"}
        files, platforms = {"rg.exe": (BIN / "rg.exe").read_bytes()}, {"from": "src", **target}
        return publisher.release(
            version, files=files, profile=None, platforms={"windows-x86_64": platforms}
        )

    strongroom.install(release("1.0.0"))
    running = user.start(user.command, "--line-buffered", "b")
    print("abc", file=running.stdin, flush=True)
    assert running.stdout.readline() == "abc\n"
    python = handover.python_for_launching().upper()  # so that the running command is rewritten
    monkeypatch.setattr(handover, "python_for_launching", lambda: python)
    for version in ("2.0.0", "3.0.0"):
        strongroom.install(release(version))
    assert user.runtimes() == ["1.0.0", "2.0.0", "3.0.0"]
    assert running.communicate("b\n")[0] == "b\n"
    strongroom.uninstall("demo")
    assert os.listdir(user.command.parent) == []


def test_output_on_a_cp1252_pipe(publisher, user):
    home = user.folder / "é 日本"
    command = [STRONGROOM, "install", publisher.release(), "--home", home]
    assert "é \\u65e5\\u672c" in subprocess.check_output(command, encoding="cp1252")
    assert user.json("status", "demo", "--home", home)["data_dir"].startswith(str(home))
    assert user.version() == "1.0.0"


def test_a_batch_file_gets_text_and_the_working_folder_is_not_searched(user, monkeypatch):
    folder = user.folder / "npm (x86)"
    folder.mkdir()
    show = f'"{handover.python_for_launching()}" -c "import sys; print(ascii(sys.argv[1:]))"'
    (folder / "host.cmd").write_text(f"@{show} %*\n")
    (user.folder / "host.cmd").write_text("@echo impostor\n")
    monkeypatch.chdir(user.folder)
    monkeypatch.setenv("PATH", str(folder))
    words = ["a&b", "100%OS%", "C:\\a (b)\\é"]
    assert process.run(["host", *words], seconds=60).stdout.strip() == ascii(words)
    with pytest.raises(OSError, match="cannot be given"):
        process.run(["host", '"&calc'], seconds=60)


def test_nul_is_no_terminal(user):
    done = user.json("keygen", "--out", "key", input=None, stdin=subprocess.DEVNULL)
    assert not done["encrypted"]
