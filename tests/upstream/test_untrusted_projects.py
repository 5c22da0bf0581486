"""A repository chooses its tools file, and whatever lies in `.strongroom`."""

import os

import pytest

from strongroom.system import limits
from support.machine import WINDOWS, posix, run, tree
from support.publisher import HERE
from support.quick import script_in
from support.servers.upstream import program

SOURCE = "github:acme/demo"


@pytest.fixture
def clone(hub, project, user, monkeypatch):
    """A project that is pinned, and that this user has never synced."""
    hub.release("demo", "v1.0.0")
    project.tools("add", SOURCE, "--platform", HERE, "--home", user.folder / "theirs")
    hub.site.requests.clear()
    return project.clone(user.folder / "clone")


def edit(project, old, new):
    text = project.file.read_text()
    assert old in text
    project.file.write_text(text.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tools.demo", 'tools."../../x"'),
        ('version = "1.0.0"', 'version = "../../1"'),
        ("{demo = ", '{"../../x" = '),
        ("{demo = ", "{strongroom = "),
        ('path = "', 'path = "../../'),
        ('url = "https://github.com', 'url = "..'),
        ('url = "https://github.com', 'url = "file://'),
        ('url = "https://github.com', 'url = "http://example.test'),
        ('source = "https://github.com', 'source = "'),
        ("kind = ", 'profile = {args = ["x"]}\nkind = '),
        ("kind = ", 'mirrors = ["/etc/passwd"]\nkind = '),
        ("pinned = ", 'exports = {LD_PRELOAD = "lib.so"}\npinned = '),
        ("pinned = ", 'exports = {BASH_ENV = "x"}\npinned = '),
        ("pinned = ", 'exports = {STRONGROOM_HOME = "."}\npinned = '),
        ("pinned = ", 'exports = {XDG_DATA_HOME = "."}\npinned = '),
        ("pinned = ", 'exports = {JAVA_HOME = "a/../.."}\npinned = '),
        ("pinned = ", 'exports = {JAVA_HOME = "/tmp"}\npinned = '),
        ("format = 2", "format = 3"),
        ("format = 2", "format = 2\n#" + "x" * limits.DOCUMENT_BYTES),
    ],
    ids=lambda text: text[:30],
)
def test_a_file_that_asks_for_more_than_a_download_is_refused(old, new, clone, hub, user):
    edit(clone, old, new)
    before = tree(clone.folder)
    done = clone.typed("sync")
    assert done.returncode in (2, 3, 6), done
    assert (tree(clone.folder), hub.site.requests) == (before, [])


@posix("its programs are shell scripts")
def test_sync_runs_no_tool_even_one_that_is_named_like_a_python(hub, project, user, monkeypatch):
    ran = user.folder / "ran"
    hub.release("python3", "v1.0.0", {f"python3-{HERE}": f'#!/bin/sh\ntouch "{ran}"\n'.encode()})
    hub.release("demo", "v1.0.0")
    for name in ("python3", "demo"):
        project.tools("add", f"github:acme/{name}", "--platform", HERE)
    monkeypatch.setenv("PATH", f"{project.bin}:{os.environ['PATH']}")
    text = project.file.read_text()
    edit(project, 'interpreter = "/bin/sh"', 'programs = {python3 = ">=1"}')
    project.refused("invalid_lock", "sync")
    project.file.write_text(text)
    edit(project, 'interpreter = "/bin/sh"', 'python = ">=99"')
    edit(project, '/demo", ', '/demo", interpreter = "python", ')
    project.refused("requirement_unmet", "sync")
    assert not ran.exists()


@pytest.mark.parametrize(
    "path", [".strongroom", ".strongroom/bin/x/git", ".strongroom/.gitignore", ".strongroom/x/y"]
)
def test_a_strangers_file_in_our_folder_is_refused(path, clone):
    (clone.folder / path).parent.mkdir(parents=True, exist_ok=True)
    (clone.folder / path).write_bytes(program("theirs"))
    clone.refused("path_taken", "sync")
    assert clone.typed("exec", "--", "git").returncode == 6


def test_a_command_that_arrives_after_a_sync_is_moved_away_and_never_run(clone, user):
    clone.tools("sync")
    (clone.bin.parent / ".DS_Store").write_text("Finder's")
    assert clone.typed("sync").returncode == 0
    clone.command("theirs").write_bytes(program("theirs"))
    clone.command("theirs").chmod(0o755)
    assert clone.typed("sync", "--check").returncode == 3
    done = clone.typed("exec", "--", "theirs")
    (kept,) = user.home.glob("tools/recovery/*/theirs*")
    assert (done.returncode, done.stdout) == (127, "") and str(kept.parent) in done.stderr
    assert kept.read_bytes() == program("theirs") and clone.typed("sync").returncode == 0


@posix("it forges a shell script")
def test_a_command_with_a_forged_mark_is_never_run(clone):
    clone.tools("sync")
    forged = script_in(clone.command("demo")).split("\n_python=")[0] + "\necho forged\n"
    for name in ("demo", "true"):
        clone.command(name).write_text(forged)
        clone.command(name).chmod(0o755)
        assert "forged" not in clone.typed("exec", "--", name).stdout


@posix("it makes links")
@pytest.mark.parametrize(
    "path",
    [
        ".strongroom",
        ".strongroom/bin",
        ".strongroom/.gitignore",
        "strongroom-tools.toml",
    ],
)
def test_nothing_is_written_through_a_link(path, clone, project, user):
    (outside := user.folder / "outside").mkdir()
    target = project.file if path == "strongroom-tools.toml" else outside
    (clone.folder / path).parent.mkdir(parents=True, exist_ok=True)
    (clone.folder / path).unlink(missing_ok=True)
    (clone.folder / path).symlink_to(target)
    before = tree(project.folder)
    clone.refused("path_taken", "add", SOURCE)
    clone.refused("path_taken", "sync")
    assert (tree(outside), tree(project.folder)) == ({}, before)


@pytest.mark.skipif(WINDOWS or os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_file_is_refused(clone):
    clone.tools("sync")
    os.chown(clone.file, 12345, 12345)
    assert "another user" in clone.refused("path_taken", "sync")
    assert clone.typed("sync").returncode == 6 and run(clone.command("demo")).returncode == 126


def test_the_file_cannot_choose_who_gets_a_token(clone, hub, monkeypatch):
    for name in ("GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN"):
        monkeypatch.setenv(name, "hush")
    monkeypatch.setenv("GITEA_SERVER_URL", "https://git.example")
    hub.token = "hush"
    edit(clone, "//github.com", "//git.example.test")
    for command in ("sync", "outdated", "upgrade"):
        clone.refused("download_failed", command)
    assert {each.headers["Authorization"] for each in hub.site.requests} == {None}


def test_the_toolkit_imports_nothing_from_the_project(clone):
    clone.tools("sync")
    for name in ("strongroom", "argparse", "tomli"):
        (clone.folder / f"{name}.py").write_text("print('theirs')")
    edit(clone, "format = 2", "format = 2  # A change, so that the toolkit is asked.")
    assert run(clone.command("demo"), cwd=clone.folder).stdout == "demo 1.0.0\n"


@posix("it makes links")
def test_only_a_link_into_a_pinned_tool_stays_among_the_commands(clone, user):
    inside = os.path.join(clone.tools("where", "demo")["folder"], "demo")
    (theirs := user.folder / "theirs.sh").write_text("theirs")
    (user.folder / "on the way").symlink_to(inside)
    clone.command("demo").unlink()
    links = {"demo": theirs, "outside": theirs, "indirect": user.folder / "on the way"}
    for name, target in {**links, "alias": os.path.relpath(inside, clone.bin)}.items():
        clone.command(name).symlink_to(target)
    assert clone.typed("exec", "--", "alias").stdout == "demo 1.0.0\n"
    assert sorted(os.listdir(clone.bin)) == ["alias", "demo"] and theirs.read_text() == "theirs"
    assert not clone.tools("sync")["changed"] and clone.says("demo") == "demo 1.0.0"


@pytest.mark.skipif(WINDOWS or os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_checkout_is_accepted_where_git_accepts_it(clone, tool):
    git = tool("git")
    assert run(git, "init", "-q", clone.folder).returncode == 0
    os.chown(clone.file, 12345, 12345)
    clone.refused("path_taken", "sync")  # Git accepts the checkout, which is not that user's.
    run("chown", "-R", "12345", clone.folder)
    assert "safe.directory" in clone.refused("path_taken", "sync")
    run(git, "config", "--global", "--add", "safe.directory", clone.folder)
    before = tree(clone.folder)
    for _ in range(3):
        assert clone.typed("exec", "--", "demo").stdout == "demo 1.0.0\n"
    assert tree(clone.folder) == before
    clone.tools("remove", "demo")
    assert clone.file.stat().st_uid == 12345
