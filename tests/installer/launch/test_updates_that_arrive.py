"""`self_command`, the notice of an update or a withdrawal, and an update's own installer."""

import io
import json
import shutil
import time
import zipfile

import pytest

import strongroom
from strongroom.release.site import embedded
from support.advice import follow_next_line, next_line
from support.lines import Machine, release_at
from support.machine import WINDOWS, posix, wait_until
from support.publisher import make_zip
from support.quick import CountingPython
from support.servers.sites import Site
from support.terminal import at_a_terminal

KEYS = {"self_command": "self", "update_notice": True}
PURGE = ("--purge-data", "--purge-runtime", "--confirm", "DELETE-DEMO")


@pytest.fixture
def site(publisher, serve, monkeypatch):
    monkeypatch.delenv("CI", raising=False)
    return Site(publisher, serve, monkeypatch, key="key")


def screen(user, *arguments):
    code, text = at_a_terminal(user, [user.command, *arguments])
    assert code == 0, text
    return text.replace("\r", "")


def wait_for_the_check(user):
    wait_until(lambda: '"version"' in (user.app / "notice.json").read_text())


def test_the_self_command_reaches_strongroom(site, user):
    site.release("1.0.0", self_command="self", commands={"demo": "bin/demo", "other": "bin/demo"})
    strongroom.install(site.url)
    assert user.version() == user.version() == "1.0.0"
    assert user.demo("self").stdout.startswith("usage: demo self COMMAND")
    assert user.demo("self", "reset").returncode == 2
    assert user.demo("version", "self").stdout == "demo 1.0.0\n"
    site.release("1.1.0", self_command="self")
    assert "demo self rollback --with-data" in user.demo("self", "update").stdout
    assert json.loads(user.demo("self", "status", "--json").stdout)["version"] == "1.1.0"
    assert user.demo("self", "rollback").returncode == 0 and user.version() == "1.0.0"
    assert user.run("run", "demo", "--command", "other", "--", "self").stdout == ""
    assert user.demo("self", "backup", "--destination", user.folder / "saved").returncode == 0
    next(user.app.glob("runtimes/1.0.0*/files/*/bin/demo")).write_text("damaged")
    assert user.demo("self", "uninstall").returncode == 0 and not user.command.exists()


@posix("it pastes the advice into a shell")
@pytest.mark.parametrize("home", [None, "another home"])
def test_advice_under_the_self_command_needs_no_strongroom_on_path(home, site, user, monkeypatch):
    home = user.folder / home if home else user.home
    for version in ("1.0.0", "1.1.0"):
        site.release(version, self_command="self")
        strongroom.install(site.url, home=home)
    monkeypatch.setenv("PATH", f"{user.command.parent}:/usr/bin:/bin")
    assert not shutil.which("strongroom")

    next(home.glob("apps/demo/runtimes/1.0.0*/files/*/bin/demo")).write_text("damaged")
    refusal = user.demo("self", "rollback")
    assert "`demo self rollback --repair`" in next_line(refusal)
    follow_next_line(user, "demo self rollback", refusal)
    assert user.version() == "1.0.0"

    shutil.rmtree(home / "apps/demo/store")  # No command of `demo self` makes a store.
    backup = ("self", "backup", "--destination", user.folder / "saved")
    follow_next_line(user, "demo self backup", user.demo(*backup))
    assert user.demo(*backup).returncode == 0


def test_after_leaving_a_withdrawn_version_no_rollback_to_it_is_advised(site, user):
    site.release("1.0.0", "1.1.0")
    strongroom.install(site.url)
    (user.data / "note").write_text("kept in a snapshot")
    site.withdraw("1.1.0")
    said = user.run("update", "demo").stdout
    assert "demo 1.0.0" in said and "rollback" not in said
    assert user.json("rollback", "demo", "--with-data", code=6)["error"]["code"] == "withdrawn"


def test_without_the_key_self_is_the_programs_own_word(publisher, user):
    strongroom.install(publisher.release())
    assert (user.demo("self", "update").returncode, user.demo("self").stdout) == (0, "")


def test_a_user_at_a_terminal_learns_of_an_update_once_a_day(site, user):
    site.release("1.0.0", **KEYS)
    strongroom.install(site.url)
    site.release("1.1.0", **KEYS)
    assert user.version() == user.version() and not (user.app / "notice.json").exists()
    assert screen(user, "version") == "demo 1.0.0\n"
    wait_for_the_check(user)
    site.server.requests.clear()
    assert user.demo("version").stderr == ""
    told = "demo 1.1.0 is available, and you have 1.0.0. Run: demo self update\n"
    assert screen(user, "version") == f"{told}demo 1.0.0\n"
    assert [screen(user, "version") for _ in range(3)] == ["demo 1.0.0\n"] * 3
    assert site.server.requests == []
    (user.app / "notice.json").unlink()
    (user.app / "notice.json").write_text(
        json.dumps({"format": 1, "checked_at": int(time.time()) - 86_398})
    )
    assert screen(user, "version") == screen(user, "version") == "demo 1.0.0\n"
    time.sleep(2)  # Only the clock changes now, which the native launcher must notice too.
    screen(user, "version")
    wait_for_the_check(user)
    assert "Updated to demo 1.1.0" in screen(user, "self", "update")
    assert screen(user, "version") == "demo 1.1.0\n"


@posix("it counts the native launcher's hand-overs")
@pytest.mark.parametrize("switch", [None, "CI", "STRONGROOM_NO_UPDATE_CHECK"])
def test_the_native_launcher_hands_over_only_when_there_is_work(
    switch, site, user, tmp_path, monkeypatch
):
    python = CountingPython(tmp_path, monkeypatch)
    site.release("1.0.0", **KEYS)
    strongroom.install(site.url)
    if switch:
        monkeypatch.setenv(switch, "1")
    else:
        screen(user, "version")
        wait_for_the_check(user)
        time.sleep(0.2)  # The check lets go of the app's lock.
    screen(user, "version")
    python.starts()
    assert (screen(user, "version"), user.version(), python.starts()) == (
        "demo 1.0.0\n",
        "1.0.0",
        0,
    )
    assert (user.app / "notice.json").exists() == (switch is None)
    assert user.demo("self").stdout.startswith("usage") and python.starts() == 1


def test_a_known_withdrawal_is_shown_without_the_key_too(site, user):
    site.release("1.0.0", "1.1.0")
    strongroom.install(site.url)
    assert screen(user, "version") == screen(user, "version") == "demo 1.1.0\n"
    site.withdraw("1.1.0", "It eats \u202edata.")
    strongroom.check_update("demo")
    assert user.demo("version").stderr == user.demo("version").stderr == ""
    told = "demo 1.1.0 was withdrawn: It eats ?data. Run: strongroom update demo\n"
    assert screen(user, "version") == screen(user, "version") == f"{told}demo 1.1.0\n"
    assert not (user.app / "notice.json").exists()


def release_with_a_later_installer(site, monkeypatch, version, name="demo", python="3.10"):
    """Its installer says that it is 99.0.0, and reads a key that this one does not know."""
    archive, notices = embedded._archive_and_notices()
    with zipfile.ZipFile(io.BytesIO(archive)) as own:
        members = {each: own.read(each) for each in own.namelist()}
    members["about.json"] = json.dumps({"version": "99.0.0", "python": python}).encode()
    top = "strongroom/__init__.py"
    members[top] = members[top].replace(strongroom.__version__.encode(), b"99.0.0")
    members["__main__.py"] = (
        b"import sys; print('later', file=sys.stderr)\n" + members["__main__.py"]
    )
    with monkeypatch.context() as patch:
        patch.setattr(
            embedded, "_archive_and_notices", lambda: (make_zip(members.items()), notices)
        )
        patch.setattr(embedded, "VERSION", "99.0.0")
        patch.setattr(embedded, "OLDEST_PYTHON", python)
        release_at(site.server, site._publisher, version, sign=site.secret(site.key), name=name)


@pytest.fixture
def machine(site, tmp_path, user, publisher):
    if WINDOWS:
        pytest.skip("not on Windows: it runs install.sh")
    machine = Machine(tmp_path / "machine", user)
    machine.add_python()
    return machine


def install_by_script(site, machine, publisher):
    release_at(site.server, publisher, sign=site.secret(site.key))
    assert machine.line(site.server).returncode == 0


@pytest.mark.parametrize("which", ["demo", "--all"])
def test_an_update_brings_its_installer_for_that_app_alone(
    which, site, machine, publisher, user, monkeypatch
):
    install_by_script(site, machine, publisher)
    strongroom.install(publisher.release(name="other"))
    release_with_a_later_installer(site, monkeypatch, "1.1.0")
    assert "can be updated to 1.1.0" in machine.ok("strongroom", "update", which, "--check")
    assert "later" in machine.run("strongroom", "update", which, "--dry-run").stderr
    assert not (user.app / "installer.pyz").exists()
    done = machine.run("strongroom", "update", which)
    assert done.returncode == 0 and "later" in done.stderr and user.version() == "1.1.0"
    assert "later" in machine.run("strongroom", "status", "demo").stderr
    assert "later" in machine.run("strongroom", "update", "--all", "--check").stderr
    for arguments in (
        ["status", "other"],
        ["backup", "other", "--destination", "demo"],
        ["status"],
    ):
        assert "later" not in machine.run("strongroom", *arguments).stderr
    assert machine.ok("strongroom", "--version") == f"strongroom {strongroom.__version__}\n"
    machine.ok("strongroom", "uninstall", "demo", *PURGE)
    assert not user.app.exists()


def test_no_installer_is_taken_without_a_pinned_key(site, machine, publisher, user, monkeypatch):
    site.key = None
    install_by_script(site, machine, publisher)
    site.key = "key"
    release_with_a_later_installer(site, monkeypatch, "1.1.0")
    done = machine.run("strongroom", "update", "demo", "--key", site.public("key"))
    assert done.returncode == 0 and "later" not in done.stderr and user.version() == "1.1.0"


def test_no_installer_is_run_that_the_index_does_not_pin(
    site, machine, publisher, user, monkeypatch
):
    install_by_script(site, machine, publisher)
    release_with_a_later_installer(site, monkeypatch, "1.1.0")
    installer = site.folder / "demo-1.1.0-installer.pyz"
    installer.write_bytes(installer.read_bytes()[:-1] + b"x")
    done = machine.run("strongroom", "update", "demo")
    assert done.returncode == 3 and "later" not in done.stderr and user.version() == "1.0.0"


def test_an_installer_that_needs_a_newer_python_says_so(
    site, machine, publisher, user, monkeypatch
):
    install_by_script(site, machine, publisher)
    release_with_a_later_installer(site, monkeypatch, "1.1.0", python="3.99")
    done = machine.run("strongroom", "update", "demo")
    assert done.returncode == 7 and "Python 3.99" in done.stderr
    assert "1.0.0" in machine.ok("strongroom", "status", "demo")
