"""`doctor` finds every fault at once, changes nothing, and its commands fix them."""

import os
from pathlib import Path

import pytest

import strongroom
from strongroom.installer.launch import store
from strongroom.system import handover
from support.machine import BIN, posix, run, tree


def codes(diagnosis):
    return {finding["code"] for finding in diagnosis["findings"]}


@posix("it runs a POSIX shell")
def test_every_finding_comes_with_a_command_that_fixes_it(publisher, user, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(handover, "python_for_launching", lambda: "/gone/python")
        Path(strongroom.install(publisher.release())["executable"]).write_text("changed")
        strongroom.reset("demo", confirm="RESET-DEMO")
        patch.setattr(store, "_carry_out_swap", lambda app: None)
        strongroom.reset("demo", confirm="RESET-DEMO")
    user.data.chmod(0o755)
    before = tree(user.folder, times=True)
    diagnosis = user.json("doctor", code=3)
    assert codes(diagnosis) == {
        "runtime_changed",
        "interpreter_missing",
        "not_on_path",
        "loose_modes",
        "interrupted_swap",
        "recovery_copies",
    }
    assert (
        strongroom.status("demo")["interrupted_swap"]
        and "fix: " in user.run("doctor", "demo").stdout
    )
    assert tree(user.folder, times=True) == before
    fixes = [finding["fix"] for finding in diagnosis["findings"]]
    script = "\n".join([*fixes, "strongroom doctor >&2"])
    done = run("sh", "-ec", script, env={**os.environ, "PATH": f"{BIN}:{os.environ['PATH']}"})
    assert done.returncode == 0 and "No problems with demo.\n" in done.stderr


@pytest.mark.parametrize(
    ("harm", "code"),
    [
        (lambda user: user.command.unlink(), "command_missing"),
        (lambda user: user.custody.rmdir(), "store_missing"),
        (lambda user: (user.app / "state.json").write_text("junk"), "state_damaged"),
        (lambda user: (user.folder / "interpreter.exe").unlink(), "requirement_unmet"),
    ],
)
def test_other_problems(publisher, user, harm, code):
    (user.folder / "interpreter.exe").touch(0o700)
    strongroom.install(
        publisher.release(requires={"interpreter": str(user.folder / "interpreter.exe")})
    )
    (user.data / "the app's own file").touch(0o644)
    assert strongroom.doctor()["healthy"]
    harm(user)
    assert code in codes(strongroom.doctor()) and not strongroom.doctor()["healthy"]


@posix("it runs a POSIX shell")
def test_suggested_commands_act_on_the_home_in_question(publisher, user):
    for home in (user.home, user.folder / "other home"):
        strongroom.install(publisher.release(), home=home)
        said = user.run("reset", "demo", "--confirm", "RESET-DEMO", "--home", home).stdout
    undo = said.partition("To undo it: ")[2]
    prune = strongroom.doctor(home=home)["findings"][-1]["fix"]
    assert (
        run(
            "sh", "-ec", undo + prune, env={**os.environ, "PATH": str(BIN)}, executable="/bin/sh"
        ).returncode
        == 0
    )
    assert [
        len(strongroom.status("demo", home=each)["recovery"]) for each in (user.home, home)
    ] == [1, 0]


def test_status_lists_an_app_that_cannot_be_read_with_its_problem(publisher, user):
    for name in ("demo", "other"):
        strongroom.install(publisher.release(name=name))
    (user.app / "state.json").write_text("junk")
    damaged, whole = user.json("status")["apps"]
    assert (damaged["name"], damaged["intact"], damaged.keys()) == ("demo", False, whole.keys())
    assert "is damaged" in damaged["problem"] and whole["problem"] is None
    assert "is damaged" in user.run("status").stdout
