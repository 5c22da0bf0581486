"""The launcher, through the `NAME` command and through `strongroom run`."""

import marshal
import os
import shutil
import signal
import sys
from pathlib import Path

import pytest

import strongroom
from strongroom.system import handover
from support.machine import STRONGROOM, posix, run, tree
from support.quick import script_in

pytestmark = posix("tests/windows has the launcher's tests")


@pytest.fixture
def executable(publisher):
    release = publisher.release(
        files={"lib/data.txt": "data"},
        env={"DEMO_HOME": "{data}/x", "RAW": "$(id) `id` {other} 'q'"},
    )
    return Path(strongroom.install(release)["executable"])


@pytest.fixture(params=["command", "command with a plan", "run", "run with options"])
def demo(request, executable, user):
    if request.param == "command with a plan":
        user.version()
    if request.param.startswith("command"):
        return [user.command]
    options = ["--home", user.home] if request.param == "run with options" else []
    return [STRONGROOM, "run", "demo", *options, "--"]


def test_arguments_stdin_and_the_exit_code_pass_through(demo):
    arguments = ["", "a b", "--", "--json", "--home", "*", "$HOME", "'\"\n", "\udcff"]
    done = run(*demo, "sh", 'printf "[%s]" "$@"; cat; exit 42', *arguments, input="in\0put")
    assert (done.returncode, done.stderr) == (42, "")
    assert done.stdout == "".join(f"[{argument}]" for argument in arguments) + "in\0put"


def test_the_core_is_the_very_process_and_gets_its_signals(demo, user):
    process = user.start(*demo, "sh", "echo $$; grep SigIgn /proc/self/status; read line")
    assert int(process.stdout.readline()) == process.pid
    assert process.stdout.readline() == run("grep", "SigIgn", "/proc/self/status").stdout
    process.terminate()
    assert process.wait() == -signal.SIGTERM


def test_the_environment_gains_the_apps_variables_and_nothing_else(executable, user):
    given = {"PATH": "/usr/bin:/bin", "PYTHONHOME": "/nowhere", "KEEP": "1"}
    found = dict(
        line.split("=", 1) for line in user.demo("sh", "env", env=given).stdout.splitlines()
    )
    assert {name: value for name, value in found.items() if name not in ("PWD", "SHLVL", "_")} == {
        **given,
        "DEMO_HOME": f"{user.data}/x",
        "RAW": "$(id) `id` {other} 'q'",
        "STRONGROOM_DATA_DIR": str(user.data),
        "STRONGROOM_CUSTODY_DIR": str(user.custody),
        "STRONGROOM_TRANSIENT_DIR": str(user.app / "transient"),
        "STRONGROOM_RUN": str(user.app / "run"),
        "STRONGROOM_HOOK": str(user.app / "hook"),
    }


def rewrite_and_put_the_time_back(path):
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"demo", b"evil").replace(b"data", b"evil"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_by_link(path):
    shutil.move(path, path.parents[5] / "moved")
    path.symlink_to(path.parents[5] / "moved")


CHANGES = {
    "executable, time put back": rewrite_and_put_the_time_back,
    "data file, time put back": lambda path: rewrite_and_put_the_time_back(
        path.parent / "../lib/data.txt"
    ),
    "file added": lambda path: (path.parent / "libevil.so").touch(),
    "file removed": lambda path: (path.parent / "../lib/data.txt").unlink(),
    "made writable by all": lambda path: path.chmod(0o777),
    "replaced by a link": replace_by_link,
    "folder replaced by a link": lambda path: replace_by_link(path.parent),
    "runtime removed": lambda path: shutil.rmtree(path.parents[3]),
    "receipt removed": lambda path: (path.parents[3] / "receipt.json").unlink(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_runtime_is_refused_with_126(executable, user, change):
    assert user.version() == "1.0.0"  # This leaves a plan, so both ways must notice.
    CHANGES[change](executable)
    for done in (user.demo("version"), user.demo("version"), user.run("run", "demo", "version")):
        assert (done.returncode, done.stdout) == (126, "")
        assert "has changed" in done.stderr and "strongroom install" in done.stderr


def test_a_touched_file_is_hashed_once_and_then_trusted_again(executable, user):
    stamps = executable.parents[3] / "stamps.json"
    first = stamps.read_bytes()
    os.utime(executable)
    assert user.version() == "1.0.0"
    refreshed = (stamps.read_bytes(), stamps.stat().st_ino)
    assert user.version() == "1.0.0"
    assert first != refreshed[0] and refreshed == (stamps.read_bytes(), stamps.stat().st_ino)
    stamps.write_text("junk")
    assert user.version() == "1.0.0"


def test_a_copied_home_still_launches(executable, user):
    shutil.copytree(user.home, user.folder / "copy")
    assert user.run("run", "--home", "copy", "demo", "version").stdout == "demo 1.0.0\n"


def test_a_launch_imports_next_to_nothing(executable, user):
    traced = user.folder / "traced"
    traced.write_text(script_in(user.command).replace("-I -S", "-I -S -X importtime"))
    baseline = run(
        handover.python_for_launching(), "-I", "-S", "-X", "importtime", "-c", "import os, marshal"
    )
    ours, theirs = (
        {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
        for done in (run("sh", traced), baseline)
    )
    assert "strongroom.installer.launch.launcher" in ours
    assert {name for name in ours - theirs if not name.startswith("strongroom")} <= {
        "_json",
        "fcntl",
        "errno",
    }


def test_a_python_without_the_private_json_module_launches(executable, user):
    blocked = user.folder / "blocked"
    start = "import marshal\n"
    script = script_in(user.command)
    assert start in script
    blocked.write_text(script.replace(start, f'{start}sys.modules["_json"] = None\n'))
    assert run("sh", blocked, "version").stdout == "demo 1.0.0\n"
    (user.app / "state.json").write_text("{")
    assert "is damaged" in run("sh", blocked, "version").stderr


def test_another_python_takes_the_launchers_source(executable, user):
    made_by, modules = marshal.loads((user.app / "launcher.bin").read_bytes())
    foreign = {name: (source, b"other bytecode") for name, (source, _) in modules.items()}
    (user.app / "launcher.bin").write_bytes(marshal.dumps((made_by + 1, foreign)))
    os.utime(executable)  # so that the modules for hashing are needed too
    assert user.version() == "1.0.0"


def test_the_command_outlives_its_python_or_says_how_to_fix_it(publisher, user, monkeypatch):
    for folder in ("old", "new"):
        (user.folder / folder).mkdir()
        (user.folder / folder / "python3").symlink_to(handover.python_for_launching())
    monkeypatch.setattr(handover, "python_for_launching", lambda: str(user.folder / "old/python3"))
    strongroom.install(publisher.release())
    (user.folder / "old/python3").unlink()
    assert user.demo("version", env={"PATH": str(user.folder / "new")}).stdout == "demo 1.0.0\n"
    shutil.rmtree(user.app / "quick", ignore_errors=True)  # With a plan, it needs no Python.
    done = user.demo("version", env={"PATH": str(user.folder / "old")})
    assert done.returncode == 126 and "Install Python" in done.stderr


def test_a_path_with_shell_syntax_stays_a_path(publisher, user):
    home = user.folder / 'a $(touch x) `touch x` "q" {data}\ntouch x #'
    strongroom.install(publisher.release(env={"D": "{custody}"}), home=home)
    assert (
        user.demo("sh", 'printf %s "$D"', cwd=user.folder).stdout
        == f"{home}/apps/demo/store/custody"
    )
    assert not (user.folder / "x").exists()
    assert not strongroom.install(publisher.release(env={"D": "{custody}"}), home=home)["changed"]


@pytest.mark.parametrize("target", [{"interpreter": "python"}, {}])
def test_a_python_cores_bytecode_stays_out_of_its_runtime(publisher, user, target, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    files = {
        "bin/demo": f"#!{sys.executable}\nimport helper",
        "bin/helper.py": "print('demo 1.0.0')",
    }
    root = Path(
        strongroom.install(publisher.release(files=files, target=target, platform="any"))[
            "executable"
        ]
    ).parents[2]
    before = tree(root)
    assert [user.version(), user.version()] == ["1.0.0"] * 2
    assert tree(root) == before and list(user.app.rglob("helper.*.pyc"))


@posix("the test makes a link")
def test_a_missing_folder_is_never_made_through_a_link(publisher, user):
    installed = strongroom.install(publisher.release(files={"lib/deep/text": ""}))
    library, outside = Path(installed["executable"]).parents[1] / "lib", user.folder / "outside"
    shutil.rmtree(library)
    outside.mkdir()
    library.symlink_to(outside)
    strongroom.install("demo")
    assert os.listdir(outside) == []
