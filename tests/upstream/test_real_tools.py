"""Five real programs on a real Gitea: one person pins them, and another syncs a fresh clone."""

import gzip
import io
import json
import tarfile
from pathlib import Path

import pytest

import strongroom
from strongroom.sbom import schema
from support.machine import BIN, ROOT, STRONGROOM, missing, refused, run
from support.publisher import HERE, make_zip, sha256
from support.servers.upstream import Project, usual_assets
from support.tarballs import COMPRESSORS

pytestmark = pytest.mark.slow
CPU = HERE.partition("-")[2]


def fetched(name):
    path = ROOT / "build/tools" / name / "bin" / name
    return path if path.exists() else missing(f"{name}, from scripts/fetch-tools,")


def tarball(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w", dereference=True) as writer:
        for name, path in files.items():
            writer.add(path, name)
    return archive.getvalue()


def git(folder, *arguments):
    done = run("git", "-c", "user.name=t", "-c", "user.email=t@t.test", *arguments, cwd=folder)
    assert done.returncode == 0, done
    return done.stdout


@pytest.fixture
def published(gitea, tool):
    """Each program's repository, with one release in that program's usual style."""
    triple = f"{CPU}-unknown-linux-gnu"
    releases = {
        "ripgrep": (
            "14.0.0",
            f"ripgrep-14.0.0-{triple}.tar.gz",
            gzip.compress(tarball({"top/rg": BIN / "rg"}), 1),
        ),
        "uv": (
            "0.9.0",
            f"uv-{triple}.tar.zst",
            COMPRESSORS["zst"](tarball({f"uv/{name}": BIN / name for name in ("uv", "uvx")})),
        ),
        "actionlint": (
            "v1.7.0",
            f"actionlint_1.7.0_linux_{CPU}.zip",
            make_zip([("actionlint", fetched("actionlint").read_bytes())]),
        ),
        "minisign": (
            "0.11",
            f"minisign-0.11-linux-{CPU}.tar.xz",
            COMPRESSORS["xz"](tarball({"minisign": tool("minisign")})),
        ),
        "age": ("cli/v1.1.1", f"age-linux-{CPU}", Path(tool("age")).read_bytes()),
    }
    repositories = {}
    for name, (tag, asset, content) in releases.items():
        repositories[name] = gitea.new_repository(name=name)
        sums = f"{sha256(content).upper()} *{asset}\r\n".encode()
        gitea.release(
            repositories[name],
            tag,
            {asset: content, "SHA256SUMS": sums, f"{name}_amd64.deb": b"!<arch>"},
        )
    return repositories


def test_a_team_and_its_five_tools(published, gitea, user, project, monkeypatch, tool, serve):
    monkeypatch.delenv("GITEA_TOKEN")
    git(project.folder, "init", "-q")
    (project.folder / "src").mkdir()
    steps = f"strongroom tools add {published.pop('ripgrep')}; strongroom tools exec -- rg -V"
    monkeypatch.setenv("PATH", f"{STRONGROOM.parent}:/usr/bin:/bin")
    assert "ripgrep" in run("sh", "-ec", steps, cwd=project.folder / "src").stdout
    for name, address in published.items():
        assert (
            project.typed("add", f"{address}@cli/v1.1.1" if name == "age" else address).returncode
            == 0
        )
    assert git(project.folder, "status", "--porcelain") == "?? strongroom-tools.toml\n"
    git(project.folder, "add", ".")
    git(project.folder, "commit", "-qm", "Pin the tools")

    git(user.folder, "clone", "-q", project.folder, "clone")
    clone = Project(user.folder / "clone")
    (user.folder / "second").mkdir()
    monkeypatch.setenv("HOME", str(user.folder / "second"))
    gate, proxy = serve(tls=True), serve()
    gate.on("", gitea.without_api)
    proxy.tunnel_to = gate
    for name in ("NO_PROXY", "no_proxy", "https_proxy"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    assert "5 tools are in sync" in clone.typed("sync").stdout
    assert len(gate.requests) == 5 and clone.typed("outdated").returncode == 4
    for command, flag in {
        "rg": "-V",
        "uv": "-V",
        "uvx": "-V",
        "actionlint": "-version",
        "minisign": "-v",
        "age": "--version",
    }.items():
        own = fetched(command) if command == "actionlint" else tool(command)
        assert run(clone.command(command), flag).stdout == run(own, flag).stdout != ""
    assert git(clone.folder, "status", "--porcelain") == ""

    (user.folder / "tools.cdx.json").write_text(clone.typed("sbom").stdout)
    sbom = json.loads((user.folder / "tools.cdx.json").read_text())
    schema.require_schema(sbom)
    assert {"ripgrep", *published, "stdlib"} <= {each["name"] for each in sbom["components"]}
    assert "TEST-1" in scanned(user.folder, "github.com/fatih/color")
    # Its build records no version of its own module, so the pin's stands in.
    assert "TEST-1" in scanned(user.folder, "github.com/rhysd/actionlint")
    assert "minisign" in clone.tools("sbom")["warnings"][0]


def scanned(folder, module):
    """What osv-scanner finds, with a database that knows one fault in every version of a module."""
    every_version = {"type": "SEMVER", "events": [{"introduced": "0"}]}
    affected = {"package": {"ecosystem": "Go", "name": module}, "ranges": [every_version]}
    fault = {"id": "TEST-1", "modified": "2026-01-01T00:00:00Z", "affected": [affected]}
    for ecosystem in ("Go", "crates.io"):
        (folder / "osv/osv-scanner" / ecosystem).mkdir(parents=True, exist_ok=True)
        (folder / "osv/osv-scanner" / ecosystem / "all.zip").write_bytes(
            make_zip([("TEST-1.json", json.dumps(fault))])
        )
    environment = {"OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": str(folder / "osv"), "HOME": str(folder)}
    done = run(
        fetched("osv-scanner"),
        "scan",
        "source",
        "--offline",
        "-L",
        "tools.cdx.json",
        cwd=folder,
        env=environment,
    )
    assert done.returncode == 1, done
    return done.stdout


def test_two_projects_run_two_versions_at_once(gitea, user, project):
    repository = gitea.new_repository()
    gitea.release(repository, "v1.0.0", usual_assets("demo", "1.0.0"))
    project.tools("add", f"{repository}@1", "--name", "demo")
    old = project.clone(user.folder / "old")
    old.tools("sync")
    for version, marks in {
        "2.0.0": {},
        "1.1.0": {},
        "1.2.0": {"prerelease": True},
        "1.3.0": {"draft": True},
    }.items():
        gitea.release(repository, f"v{version}", usual_assets("demo", version), **marks)
    assert project.typed("outdated").stdout.split()[-5:] == [
        "demo",
        "1.0.0",
        "1.x",
        "1.1.0",
        "2.0.0",
    ]
    assert not project.tools("upgrade", "--min-age", "1d")["changed"]
    project.tools("upgrade")
    running = [user.start(each.command("demo"), "wait") for each in (old, project)]
    assert [each.stdout.readline() for each in running] == [
        "demo 1.0.0 wait\n",
        "demo 1.1.0 wait\n",
    ]
    running[0].communicate("")
    assert not project.tools("clean")["changed"]
    old.tools("remove", "demo")
    assert ["demo-1.0.0" in each["path"] for each in project.tools("clean")["removed"]] == [True]


@pytest.mark.parametrize("how", ["token", "netrc"])
def test_a_private_repository(how, gitea, user, project, monkeypatch):
    repository = gitea.new_repository(private=True)
    gitea.release(repository, "v1.0.0", usual_assets("demo", "1.0.0"))
    with refused("download_failed", f"GITEA_SERVER_URL to {gitea.url}"):
        strongroom.install(repository)
    if how == "token":
        monkeypatch.setenv("GITEA_SERVER_URL", gitea.url)
    else:
        (user.folder / ".netrc").write_text(f"machine 127.0.0.1 login acme password {gitea.token}")
    name = strongroom.install(repository)["name"]
    gitea.release(repository, "v1.1.0", usual_assets("demo", "1.1.0"))
    strongroom.update(name)
    assert user.demo().stdout == "demo 1.1.0\n"
    project.tools("add", repository, "--home", user.folder / "theirs")
    assert project.typed("exec", "--", "demo").stdout == "demo 1.1.0\n"
