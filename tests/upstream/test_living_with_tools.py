"""Added files, nested projects, bots, mirrors, images, and clones that have only Python."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest

import strongroom
from strongroom.installer.resolve import picking
from strongroom.locks import versions
from support.machine import WINDOWS, posix, refused, run
from support.publisher import HERE
from support.servers.upstream import SPELLED, Project, asset_for_here, usual_assets

ELSEWHERE = "macos-aarch64"


@pytest.fixture
def demo(hub, project):
    hub.release("demo", "v1.0.0")
    project.tools("add", "github:acme/demo")
    return Path(project.tools("where", "demo")["folder"])


def test_added_files_stop_nothing_and_a_changed_one_is_repaired_in_place(demo, project, hub):
    (demo / "logs").mkdir()
    (demo / "logs/today").write_text("mine")
    hub.site.requests.clear()
    for _ in range(3):
        assert project.says("demo") == project.typed("exec", "--", "demo").stdout.strip()
    assert (demo / "logs/today").read_text() == "mine" and not hub.site.requests
    checked = project.typed("sync", "--check")
    assert checked.returncode == 3 and str(demo / "logs") in checked.stdout
    (demo / "README").write_text("changed")
    assert run(project.command("demo")).returncode == 126
    assert project.tools("where", "demo")["folder"] == str(demo)
    assert (demo / "README").read_text() == "Hello"


def test_a_file_inherits_from_those_above_it_in_its_checkout(demo, project, hub, user):
    for name, tag in (("other", "v1.0.0"), ("other", "v2.0.0"), ("outside", "v1.0.0")):
        hub.release(name, tag)
    Project(user.folder).tools("add", "github:acme/outside")
    (project.folder / ".git").mkdir()
    project.tools("add", "github:acme/other@1")
    inner = Project(project.folder / "svc")
    inner.tools("add", "github:acme/other@2")
    shutil.rmtree(project.bin.parent)
    for _ in range(2):
        said = [inner.typed("exec", "--", name).stdout for name in ("demo", "other", "outside")]
        assert said == ["demo 1.0.0\n", "other 2.0.0\n", ""]
    assert inner.typed("run", "demo").stdout == "demo 1.0.0\n"
    for command in ("list", "sync"):
        listed = {each["name"]: each["version"] for each in inner.tools(command)["tools"]}
        assert listed == {"other": "2.0.0", "demo": "1.0.0"}
    assert inner.tools("where", "demo")["folder"] == str(demo)
    hub.release("demo", "v3.0.0")
    project.file.write_text(
        project.file.read_text().replace('version = "1.0.0"', 'version = "3.0.0"', 1)
    )
    assert inner.tools("lock")["file"] == str(project.file)
    assert inner.typed("exec", "--", "demo").stdout == "demo 3.0.0\n"


def test_a_tool_for_another_system_is_skipped(demo, project, hub):
    hub.release("other", "v1.0.0", usual_assets("other", "1.0.0", [ELSEWHERE]))
    project.tools("add", "github:acme/other")
    assert [each["name"] for each in project.tools("sync", "--check")["tools"]] == ["demo"]
    assert project.typed("sync").returncode == 0
    project.refused("unsupported_platform", "sync", "other")


@pytest.mark.parametrize("count", [1, -1], ids=["its version", "its addresses too"])
def test_a_bot_raises_a_version(demo, project, hub, count):
    hub.release("demo", "v2.0.0")
    project.file.write_text(project.file.read_text().replace("1.0.0", "2.0.0", count))
    assert "`strongroom tools lock`" in project.refused("invalid_lock", "sync")
    listed = project.typed("list").stdout
    assert "2.0.0 (not locked)" in listed and "strongroom tools lock" in listed
    assert project.tools("lock")["upgraded"][0]["version"] == "2.0.0"
    assert not project.tools("list")["tools"][0]["needs_lock"]
    assert project.says("demo") == "demo 2.0.0" and not project.tools("lock")["changed"]
    assert project.pinned("demo")["platforms"].keys() == SPELLED.keys()


@pytest.mark.parametrize("flag", ["--version", "--quiet", "-h"])
def test_exec_asks_for_two_dashes_before_a_command_with_a_flag(demo, project, flag):
    refusal = project.typed("exec", "demo", flag)
    assert refusal.returncode == 2 and not refusal.stdout
    advised = refusal.stderr.partition("strongroom tools ")[2].split()
    assert project.typed(*advised).stdout.strip() == f"demo 1.0.0 {flag}"


def test_lock_keeps_line_ends(demo, project, hub):
    hub.release("demo", "v2.0.0")
    project.file.write_text(project.file.read_text().replace("1.0.0", "2.0.0"), newline="\r\n")
    assert project.tools("lock")["changed"]
    assert project.file.read_bytes().count(b"\r\n") == project.file.read_bytes().count(b"\n")


def test_the_folder_of_a_version_that_is_gone_leaves_path(demo, project, monkeypatch):
    monkeypatch.setenv("PATH", f"{demo}{os.pathsep}{os.environ['PATH']}")
    assert str(demo) not in project.tools("env")["variables"]["PATH"]


def test_lock_does_not_accept_a_file_that_was_replaced(demo, project, hub):
    hub.repositories["demo"][0]["assets"] = usual_assets("demo", "1.0.0", says="swapped")
    before = project.file.read_bytes()
    assert not project.tools("lock")["changed"] and project.file.read_bytes() == before


def test_a_mirror_serves_every_platform_and_a_gap_in_it_is_said(demo, project, hub, user):
    mirror, tools = user.folder / "mirror", strongroom.Tools(project.folder, home=user.folder / "a")
    assert len(tools.mirror(mirror)["added"]) == len(SPELLED)
    hub.site.requests.clear()
    assert not tools.mirror(mirror)["changed"]
    assert not tools.sync(mirror=mirror, mirror_only=True)["warnings"] and not hub.site.requests
    file = next(mirror.rglob(asset_for_here("demo", "1.0.0")))
    file.write_text("another")
    tools = strongroom.Tools(project.folder, home=user.folder / "b")
    with refused("path_taken", file.name):
        tools.mirror(mirror)
    with refused("size_mismatch", "Delete that file"):
        tools.sync(mirror=mirror, mirror_only=True)
    file.unlink()
    with refused("download_failed", "lacks demo 1.0.0", "tools mirror"):
        tools.sync(mirror=mirror, mirror_only=True)
    assert not hub.site.requests
    assert "lacks demo 1.0.0" in tools.sync(mirror=mirror)["warnings"][0]


@posix("a plain copy is made of links")
def test_a_prefix_gets_what_is_pinned_and_nothing_that_was_added(
    demo, project, hub, user, publisher
):
    (demo / "added").write_text("mine")
    prefix = user.folder / "usr"
    assert project.tools("sync", "--prefix", prefix)["changed"]
    assert run(prefix / "bin/demo").stdout == "demo 1.0.0\n" and not list(prefix.rglob("added"))
    assert not project.tools("sync", "--prefix", prefix, "--check")["changed"]
    hub.release("demo", "v1.1.0")
    project.tools("upgrade")
    project.tools("sync", "--prefix", prefix, "--home", user.folder / "none")
    assert run(prefix / "bin/demo").stdout == "demo 1.1.0\n" and not (user.folder / "none").exists()
    strongroom.install(publisher.release(), prefix=user.folder / "opt")
    project.refused("path_taken", "sync", "--prefix", user.folder / "opt")


def test_the_tools_of_a_missing_project_stay_for_a_while(demo, project, user, monkeypatch):
    project.folder.rename(user.folder / "unmounted")
    assert project.tools("clean")["missing"] == [str(project.folder)] and demo.exists()
    assert project.tools("clean", "--forget-missing", "--dry-run")["removed"]
    later = time.time() + 31 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    assert project.tools("clean")["forgotten"] and not demo.exists()


def test_vendor_replaces_only_its_own_files(demo, project):
    (attributes := project.folder / ".gitattributes").write_text("* text=auto")
    assert project.tools("vendor")["changed"] and not project.tools("vendor")["changed"]
    assert attributes.read_text().splitlines()[:2] == ["* text=auto", "/strongroom -text"]
    (project.folder / "strongroom").write_text("#!/bin/sh\necho mine\n")
    project.refused("path_taken", "vendor")


def test_upgrade_names_what_it_could_not_check(project, serve, tmp_path):
    for name, content in usual_assets("demo", "1.0.0").items():
        (tmp_path / name).write_bytes(content)
    project.tools("add", f"{serve(tmp_path).url}/demo_{{version}}_{{os}}_{{arch}}.zip@1.0.0")
    said = project.typed("upgrade")
    assert "demo was not checked" in said.stderr and "nothing to upgrade" not in said.stdout


@pytest.mark.parametrize(
    ("own", "names", "x86_64"),
    [
        ("runc", ["runc.amd64", "runc.arm64", "runc.amd64.asc", "runc.tar.xz"], "runc.amd64"),
        ("k3s", ["k3s", "k3s-arm64", "k3s-airgap-images-amd64.tar.gz", "k3s-images.txt"], "k3s"),
        ("k3sup", ["k3sup", "k3sup-arm64", "k3sup-darwin", "k3sup.exe", "k3sup.sha256"], "k3sup"),
        ("x", ["x-linux-amd64.d.tar.gz", "x-linux-amd64.d.ts"], "x-linux-amd64.d.tar.gz"),
    ],
)
def test_unusual_names_of_assets(own, names, x86_64):
    assert picking.pick(names, "1.0", (own,), {}).assets["linux-x86_64"] == x86_64


def test_a_platform_that_has_only_an_installer_is_named():
    names = ["hugo_1.0_darwin-universal.pkg", f"hugo_1.0_{HERE}.tar.gz"]
    assert (
        ".pkg, which is an installer" in picking.pick(names, "1.0", ("hugo",), {}).doubts[ELSEWHERE]
    )


def test_a_letter_follows_its_version():
    order = ["3.5a1", "3.5", "3.5a", "3.5b", "3.6"]
    assert all(map(versions.is_lower, order, order[1:])) and not versions.is_pre_release("3.5a")


def test_a_clone_with_only_python_uses_the_vendored_installer(demo, project, user):
    project.tools("vendor")
    clone = user.folder / "clone"
    shutil.copytree(project.folder, clone, ignore=shutil.ignore_patterns(".strongroom"))
    variables = {**os.environ, "HOME": str(clone), "PATH": "/usr/bin:/bin"}
    script = ["./strongroom"]
    if WINDOWS:
        script = ["cmd", "/c", "strongroom.cmd"]
        variables |= {
            "LOCALAPPDATA": str(clone / "x"),
            "PATH": os.path.dirname(sys._base_executable),
        }
    for words, said in (
        (["exec", "--", "demo"], "demo 1"),
        (["sync"], "1 tool"),
        (["where", "demo"], "files"),
        (["env"], "PATH"),
        (["run", "demo"], "demo 1"),
        (["list"], "demo"),
        (["mirror", "mirror"], "Added 4"),
        (["clean"], "nothing"),
    ):
        done = run(*script, "tools", *words, cwd=clone, env=variables)
        assert done.returncode == 0 and said in done.stdout, done.stderr
    done = run(*script, "tools", "lock", cwd=clone, env=variables)
    assert "toolkit_required" in done.stderr
