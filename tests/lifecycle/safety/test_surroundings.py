"""Tokens, shells, limits and settings that differ from the usual ones."""

import os
import sys
import types

import pytest

import strongroom
from strongroom.installer.sources.forges import servers
from strongroom.locks import lock as locks
from strongroom.release.site.install_scripts import machines
from strongroom.system import machine
from strongroom.system.subprocesses import pip
from support.lines import Machine, conda_python, skip_rehearsals
from support.machine import BIN, ROOT, STRONGROOM, clone, posix, refused, run, tree
from support.quick import script_in
from support.servers.simulator import answering
from support.servers.upstream import asset_for_here


def test_a_revoked_token_does_not_stop_a_public_release(hub, user, monkeypatch):
    def refusing_tokens(request):
        return answering(401)(request) if "Authorization" in request.headers else hub(request)

    hub.release("demo", "v1.0.0")
    hub.site.on("", refusing_tokens)
    monkeypatch.setenv("GITHUB_TOKEN", "ghp_revoked")
    done = user.run("install", "github:acme/demo")
    assert done.returncode == 0 and "ghp_" not in done.stderr
    assert done.stderr.count("warning: api.github.com refused your token") == 1


def test_a_server_below_ghe_com_gets_the_token_that_gh_gives_it(monkeypatch):
    monkeypatch.setenv("GH_HOST", "acme.ghe.com")
    monkeypatch.setenv("GH_TOKEN", "for-acme")
    server = servers.server_of("https://acme.ghe.com/acme/demo")
    assert (server.api, server.token()) == ("https://api.acme.ghe.com", "for-acme")
    assert servers.server_of("https://github.com/acme/demo").token() is None


@posix("it runs `env`")
def test_tools_exec_hands_on_no_passphrase(hub, project, monkeypatch):
    hub.release("demo", "v1.0.0")
    project.tools("add", "github:acme/demo")
    monkeypatch.setenv("STRONGROOM_PASSPHRASE", "hunter2")
    for arguments in (["exec", "--", "env"], ["exec", "--project", ".", "--", "env"]):
        printed = project.typed(*arguments).stdout
        assert "PATH=" in printed and "hunter2" not in printed


def test_an_address_with_a_credential_is_neither_written_nor_printed(hub, project, user):
    hub.release("demo", "v1.0.0")
    file = asset_for_here("demo", "{version}")
    plain = f"https://github.com/acme/demo/releases/download/v{{version}}/{file}"
    said = project.refused("insecure_url", "add", f"{plain}?token=hunter2@1.0.0", "--name", "demo")
    assert "hunter2" not in said and ".netrc" in said
    with refused("insecure_url", "X-Amz-Signature"):
        strongroom.lock(
            "https://files.example.test/demo.zip?X-Amz-Signature=hunter2",
            name="demo",
            version="1",
            out=user.folder / "demo.toml",
        )
    project.tools("add", f"{plain}@1.0.0", "--name", "demo")
    text = project.file.read_text()
    project.file.write_text(
        text.replace(f'source = "{plain}"', f'source = "{plain}?token=hunter2"')
    )
    assert "hunter2" in project.file.read_text()
    assert "hunter2" not in project.typed("list").stdout + str(project.tools("list"))


@posix("it runs a POSIX shell")
def test_a_bundle_for_another_platform_changes_nothing(publisher, user, monkeypatch):
    skip_rehearsals(monkeypatch)
    strongroom.install(publisher.release(name="other"))
    out = publisher.new_folder()
    strongroom.build_release(publisher.recipe(platform="macos-aarch64"), out=out)
    run(sys.executable, "-m", "zipfile", "-e", *out.glob("*-bundle.zip"), out / "unpacked")
    before = tree(user.folder)
    done = run("sh", *out.glob("unpacked/*/install.sh"), "--host", "codex")
    assert done.returncode == 7 and tree(user.folder) == before


@posix("it has no ulimit")
def test_low_limits_give_messages(publisher, user):
    def limited(limit, *command):
        return run("sh", "-c", f'ulimit {limit}; exec "$@"', "sh", *command, cwd=user.folder)

    release = publisher.release()
    strongroom.install(release)
    for files in range(5, 8):  # With fewer, Python itself does not start.
        for command in ([STRONGROOM, "install", release], [user.command, "version"]):
            done = limited(f"-n {files}", *command)
            is_the_shells = done.stderr.startswith("/bin/sh:")  # It needs descriptors itself.
            assert done.returncode == 0 or "open files" in done.stderr or is_the_shells
    (user.folder / "passphrase").write_text("long enough")
    done = limited(
        "-v 1000000", STRONGROOM, "keygen", "--out", "k", "--passphrase-file", "passphrase"
    )
    assert done.returncode == 1 and "not enough memory" in done.stderr
    assert not list(user.folder.glob("k.*"))


@posix("its command is no shell script")
def test_a_command_that_is_deleted_as_it_starts_gives_a_message(publisher, user):
    strongroom.install(publisher.release())
    script = script_in(user.command)
    strongroom.uninstall("demo")
    done = run("sh", "-c", script, user.command, "version")
    assert done.returncode == 2 and "not installed" in done.stderr


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@posix("it runs POSIX shells")
def test_doctors_fixes_can_be_pasted_into_the_users_shell(
    publisher, user, tool, monkeypatch, shell
):
    monkeypatch.setenv("SHELL", tool(shell))
    monkeypatch.setenv("PATH", f"{BIN}:/usr/bin:/bin")
    (user.folder / ".zshrc").touch()
    strongroom.install(publisher.release())
    user.data.rmdir()
    fixes = [each["fix"] for each in strongroom.doctor()["findings"]]
    assert len(fixes) == 2
    # Only an interactive zsh takes a # for a word.
    how = ["-i"] if shell == "zsh" else []
    done = run(shell, *how, input="\n".join([*fixes, "demo version\n"]), start_new_session=True)
    assert "demo 1.0.0" in done.stdout and user.data.is_dir()


@posix("it runs a POSIX shell")
def test_no_search_for_python_starts_apples_stub(publisher, user, tmp_path):
    strongroom.install(publisher.release())
    mac = Machine(tmp_path / "mac", user)
    mac.add_script("uname", "echo Darwin")
    python = os.path.realpath(sys._base_executable)
    command = (
        script_in(user.command).replace(sys._base_executable, "/gone").replace(python, "/gone")
    )
    path = f"{mac.bin}:/usr/bin"
    for script in (["-c", command, user.command], [ROOT / "install.sh", "--help"]):
        traced = mac.run("/bin/sh", "-x", *script, PATH=path).stderr
        assert "+ continue" in traced and "+ python3 -I" not in traced


@posix("it replaces os.uname")
@pytest.mark.parametrize("has_rosetta", [True, False])
def test_an_intel_core_on_apple_silicon(publisher, monkeypatch, tmp_path, has_rosetta):
    release = publisher.release(platform="macos-x86_64")
    lock = locks.parse(release.lock.read_bytes(), "")
    rows = machines.rows([lock], {lock.platform: []}, for_windows=False)
    assert [row.machine for row in rows] == ["macos-x86_64", "macos-aarch64"]
    monkeypatch.setattr(machine, "sys", types.SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(os, "uname", lambda: types.SimpleNamespace(machine="arm64", version=""))
    monkeypatch.setattr(machine, "_ROSETTA", str(tmp_path if has_rosetta else tmp_path / "none"))
    if has_rosetta:
        assert strongroom.install(release, dry_run=True)["action"] == "install"
    else:
        with refused("unsupported_platform", "--install-rosetta"):
            strongroom.install(release.lock)


def test_pip_gets_the_users_index_but_not_their_places(user, monkeypatch):
    settings = user.folder / "pip.conf"
    settings.write_text(
        "[global]\nuser = true\nindex-url = https://one.test/\n"
        "[install]\ntarget = /elsewhere\nindex-url = https://two.test/\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(settings))
    monkeypatch.setenv("PIP_PREFIX", "/elsewhere")
    monkeypatch.delenv("PIP_INDEX_URL", raising=False)
    variables = pip.environment(sys.executable, "install")
    listed = run(sys.executable, "-m", "pip", "config", "list", env=variables).stdout
    assert "index-url='https://two.test/'" in listed
    assert "elsewhere" not in listed and ".user" not in listed


@pytest.mark.slow
@posix("it runs a POSIX shell")
def test_the_toolkit_outlives_its_python_and_keeps_its_extras(
    publisher, user, tmp_path, monkeypatch
):
    system = tmp_path / "bin"
    system.mkdir()
    (system / "python3").symlink_to(f"{conda_python('3.11')}/bin/python3")
    monkeypatch.setenv("PATH", f"{user.command.parent}:{system}:/usr/bin:/bin")
    (user.folder / ".config/pip").mkdir(parents=True)
    (user.folder / ".config/pip/pip.conf").write_text("[global]\nuser = true\n")
    source = clone(tmp_path / "clone")
    done = run("sh", source / "install.sh", publisher.release())
    assert done.returncode == 0, done
    user.strongroom = user.command.with_name("strongroom")
    recipe = publisher.recipe(patches=1)
    advice = user.run("release", recipe, "--out", "dist").stderr.rpartition("Next: ")[2]
    assert run("sh", "-c", advice.split("`")[1]).returncode == 0
    (system / "python3").unlink()
    (system / "python3").symlink_to(f"{conda_python('3.12')}/bin/python3")
    encrypt = ["backup", "demo", "--destination", "demo.age", "--encrypt"]
    monkeypatch.setenv("STRONGROOM_PASSPHRASE", "long enough")
    assert "doctor --fix" in user.json(*encrypt, code=7)["error"]["hint"]
    assert [each["code"] for each in user.json("doctor", code=3)["findings"]] == ["python_replaced"]
    assert user.json("doctor", "--fix")["healthy"]
    assert user.json(*encrypt)["encrypted"]
    assert run("sh", source / "install.sh", "demo").returncode == 0
    assert user.json("release", recipe, "--out", "dist")["ok"]
    assert len(list(user.home.glob("toolkit/full-*"))) == 1
