"""install.sh on a machine that has no Python, and what it does to PATH on any machine."""

import os

import pytest

import strongroom
from support.lines import FOR_A_PLAIN_COPY, Machine, release_at, skip_rehearsals
from support.machine import posix, run, tree
from support.publisher import HERE, script
from support.servers.simulator import serving

pytestmark = posix("it runs a POSIX shell")
MARK = b"# Added by Strongroom"


@pytest.fixture
def server(serve, publisher, monkeypatch):
    skip_rehearsals(monkeypatch)
    return serve(publisher.new_folder())


@pytest.fixture
def machine(tmp_path, user):
    machine = Machine(tmp_path / "machine", user)
    machine.add(*FOR_A_PLAIN_COPY)
    return machine


def leaves(folder):
    return sorted(name for name, (mode, *_) in tree(folder).items() if mode[0] != "d")


@pytest.mark.parametrize("shell", ["dash", "bash", "busybox", "zsh"])
def test_it_installs_updates_and_removes_a_plain_copy(shell, server, publisher, machine, user):
    machine.add("sh", program=shell)
    if shell == "busybox":
        machine.add("tar", "gzip", "grep", "mktemp", *FOR_A_PLAIN_COPY, program="busybox")
    commands = {"demo": "bin/demo", "old": "bin/demo"}
    release_at(server, publisher, commands=commands, files={"a.1": "page"}, man=["a.1"])
    first = machine.line(server)
    assert (first.returncode, first.stderr) == (0, ""), first
    assert (
        "run this script again" in first.stdout and machine.ok("old", "version") == "demo 1.0.0\n"
    )
    assert (user.folder / ".local/share/man/man1/a.1").read_text() == "page"
    assert strongroom.verify("demo", prefix=user.folder / ".local")["verified"]
    assert "nothing changed" in machine.line(server).stdout
    (user.folder / ".local/lib/strongroom/demo/current/bin/demo").unlink()
    assert "Installed" in machine.line(server).stdout and machine.ok("demo", "version")
    release_at(server, publisher, "1.1.0")
    second = machine.line(server)
    assert (second.stderr, machine.ok("demo", "version")) == ("", "demo 1.1.0\n")
    assert [name for name in leaves(user.folder) if "/lib/" not in name] == [".local/bin/demo"]
    machine.ok("sh", "-c", second.stdout.rpartition("Remove: ")[2])
    assert leaves(user.folder) == [] == os.listdir(machine.tmp)


def test_a_later_full_install_takes_it_over_with_its_key(server, publisher, machine, user):
    key = strongroom.keygen(out=publisher.folder / "key")
    release_at(server, publisher, sign=key["secret_key"])
    assert machine.line(server, "--quiet").stdout == ""
    assert strongroom.install(server.url, prefix=user.folder / ".local")["action"] == "none"
    assert key["key"] in (user.folder / ".local/lib/strongroom/demo/publisher.json").read_text()
    machine.add_python()
    assert machine.line(server).returncode == 0
    assert strongroom.status("demo")["key"] == key["key"] and not user.command.is_symlink()
    machine.remove("python3")
    done = machine.line(server)
    assert done.returncode == 7 and "from a full install" in done.stderr


def test_a_key_that_the_user_pinned_is_not_passed_over(server, publisher, machine, tmp_path):
    key = strongroom.keygen(out=publisher.folder / "key")
    release_at(server, publisher, sign=key["secret_key"])
    strongroom.install(server.url, key=key["key"], prefix=tmp_path / "opt")
    release_at(server, publisher, "1.1.0", sign=key["secret_key"])
    done = machine.line(server, "--prefix", tmp_path / "opt")
    assert done.returncode == 7 and "You pinned a key" in done.stderr


@pytest.mark.parametrize("has_python", [False, True])
def test_it_passes_prefix_on_and_leaves_the_home_alone(
    has_python, server, publisher, machine, user
):
    release_at(server, publisher)
    if has_python:
        machine.add_python()
    done = machine.line(server, "--prefix", "../it's opt", PATH=str(machine.bin))
    assert done.returncode == 0 and tree(user.folder) == {}, done
    assert machine.ok(user.folder.parent / "it's opt/bin/demo", "version") == "demo 1.0.0\n"
    machine.ok("sh", "-c", done.stdout.rpartition("Remove: ")[2])
    assert leaves(user.folder.parent / "it's opt") == []


def test_wrong_bytes_and_a_failed_profile_install_nothing(server, publisher, machine, user):
    files = {"bin/demo": script(first='[ -z "${BREAK-}" ] || { echo demo 1.0.01; exit; }')}
    release_at(server, publisher, files=files)
    done = machine.line(server, BREAK="1")
    assert done.returncode == 3 and "profile_mismatch" in done.stderr and "1.0.01" in done.stderr
    name = f"demo-1.0.0-{HERE}.tar.gz"
    server.on(name, serving((server.folder / name).read_bytes()[:-1] + b"x"))
    done = machine.line(server)
    assert done.returncode == 3 and "digest_mismatch" in done.stderr
    assert tree(user.folder) == {}


@pytest.mark.parametrize("has_python", [False, True])
def test_the_advice_for_an_earlier_installers_program_works(
    has_python, server, publisher, machine, user
):
    release_at(server, publisher)
    if has_python:
        machine.add_python()
    user.command.parent.mkdir(parents=True)
    user.command.write_text("theirs")
    done = machine.line(server)
    assert done.returncode == 6 and user.command.read_text() == "theirs"
    machine.ok("sh", "-c", done.stderr.split("`")[1])
    assert machine.line(server).returncode == 0
    assert user.command.with_suffix(".old").read_text() == "theirs"


@pytest.mark.parametrize(
    "keys",
    [
        {"data": {"format": 1}},
        {"files": {"bin/demo": script(first="# $STRONGROOM_DATA_DIR")}},
        {
            "files": {
                "bin/demo": script(
                    first='v=DATA_DIR; printenv "STRONGROOM_$v" >/dev/null || exit 1'
                )
            }
        },
    ],
)
def test_an_app_that_needs_its_store_needs_python(keys, server, publisher, machine):
    release_at(server, publisher, **keys)
    done = machine.line(server)
    assert done.returncode == 7 and "needs Python" in done.stderr
    assert not list(server.folder.glob("*.tar.gz"))


@pytest.mark.parametrize("has_python", [False, True])
def test_new_shells_find_the_command(has_python, server, publisher, machine, user, tool):
    release_at(server, publisher)
    if has_python:
        machine.add_python()
    (user.folder / ".config/fish").mkdir(parents=True)
    (user.folder / ".zshrc").touch()
    github = user.folder / "github"
    for _twice in range(2):
        done = machine.line(
            server, PATH=str(machine.bin), SHELL="/bin/bash", GITHUB_PATH=str(github)
        )
        assert done.returncode == 0 and "add it to your" not in done.stdout
    assert set(github.read_text().splitlines()) == {str(user.command.parent)}
    assert (user.folder / ".profile").read_bytes().count(MARK) == 1
    for shell in ("dash -lc", "bash -lc", "bash -ic", "zsh -c", "fish -c"):
        name, flags = shell.split()
        environment = {"HOME": str(user.folder), "PATH": "/usr/bin:/bin"}
        assert "demo 1.0.0" in run(tool(name), flags, "demo version", env=environment).stdout, shell


def test_a_start_up_file_keeps_its_link_mode_and_line_ends(server, publisher, machine, user):
    release_at(server, publisher)
    machine.add_python()
    real = user.folder / "dotfiles"
    real.write_bytes(before := b"# caf\xe9\r\nalias a=b\r\n")
    real.chmod(0o640)
    (user.folder / ".bashrc").symlink_to("dotfiles")
    (user.folder / ".profile").write_bytes(b"last=line")
    done = machine.line(server, PATH=str(machine.bin))
    assert ".bashrc" in done.stderr and "New shells have" in done.stdout
    assert real.read_bytes().startswith(before) and real.read_bytes().endswith(MARK + b"\r\n")
    assert (user.folder / ".profile").read_bytes().startswith(b"last=line\ncase")
    assert not (user.folder / ".bash_profile").exists()

    refusal = machine.run("strongroom", "self", "uninstall")
    assert refusal.returncode == 6 and "strongroom uninstall demo" in refusal.stderr
    (user.data / "note").write_text("mine")
    machine.ok("sh", "-c", done.stdout.rpartition("Remove: ")[2])
    everything = tree(user.folder)
    assert "Would remove" in machine.ok("strongroom", "self", "uninstall", "--dry-run")
    assert tree(user.folder) == everything
    assert str(user.home / "apps") in machine.ok("strongroom", "self", "uninstall")
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == (before, 0o640)
    assert (user.folder / ".bashrc").is_symlink() and (user.data / "note").read_text() == "mine"
    assert os.listdir(user.command.parent) == [] and os.listdir(user.home) == ["apps"]


@pytest.mark.parametrize(
    "options", [["--no-modify-path"], ["--bin-dir", "bin"], ["--home", "own"], ["--dry-run"]]
)
def test_these_options_leave_path_alone(options, server, publisher, machine, user):
    release_at(server, publisher)
    machine.add_python()
    assert machine.line(server, *options, PATH=str(machine.bin)).returncode == 0
    assert not (user.folder / ".profile").exists()


def test_quiet_prints_only_errors(server, publisher, machine, user):
    release_at(server, publisher)
    machine.add_python()
    done = machine.line(server, "--quiet", PATH=str(machine.bin))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert machine.ok("strongroom", "--quiet", "update", "demo") == ""
    assert "not_installed" in machine.run("strongroom", "update", "other", "--quiet").stderr


def test_another_key_and_a_known_withdrawal_are_refused(server, serve, publisher, machine, user):
    ours, theirs = (strongroom.keygen(out=publisher.folder / name)["secret_key"] for name in "ab")
    release_at(server, publisher, sign=ours)
    release_at(server, publisher, "1.1.0", sign=ours)
    saved = (server.folder / "install.sh").read_text()
    strongroom.withdraw(server.folder, version="1.1.0", reason="Bad", sign=ours)
    machine.line(server)
    strongroom.install("demo", prefix=user.folder / ".local")
    assert "(withdrawn)" in machine.run("sh", text=saved).stderr
    release_at(other := serve(publisher.new_folder()), publisher, "0.5.0", sign=theirs)
    assert machine.line(other).returncode == 6 and machine.ok("demo", "version") == "demo 1.0.0\n"
    assert machine.line(other, "--replace-publisher").returncode == 0
    assert machine.ok("demo", "version") == "demo 0.5.0\n"


@pytest.mark.parametrize("shell", ["dash", "busybox"])
def test_a_saved_script_leaves_a_newer_version_unless_that_was_withdrawn(
    shell, server, publisher, machine
):
    machine.add("sh", program=shell)
    if shell == "busybox":
        machine.add("grep", *FOR_A_PLAIN_COPY, program="busybox")
    release_at(server, publisher, "1.9.0")
    saved = (server.folder / "install.sh").read_text()
    release_at(server, publisher, "1.10.0")
    machine.line(server)
    done = machine.run("sh", text=saved)
    assert (done.returncode, done.stderr) == (0, "") and "demo 1.10.0 is installed" in done.stdout
    assert machine.ok("demo", "version") == "demo 1.10.0\n"
    assert machine.run("sh", "-s", "--", "--allow-downgrade", text=saved).returncode == 0
    assert machine.ok("demo", "version") == "demo 1.9.0\n"
    machine.line(server)
    assert machine.ok("demo", "version") == "demo 1.10.0\n"
    strongroom.withdraw(server.folder, version="1.10.0", reason="Bad")
    assert machine.line(server).stderr == "" and machine.ok("demo", "version") == "demo 1.9.0\n"


def test_self_uninstall_leaves_the_line_that_a_plain_copy_needs(server, publisher, machine, user):
    release_at(server, publisher)
    machine.line(server, PATH=str(machine.bin))
    assert not strongroom.self_uninstall()["path_lines"]
    assert MARK in (user.folder / ".profile").read_bytes()
