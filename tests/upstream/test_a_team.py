"""The real programs that have short names, from a mise.toml to a teammate's clone and an image."""

import io
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest

from support.lines import conda_python
from support.machine import BIN, ROOT, STRONGROOM, missing, posix, run
from support.projects import ok, write_tree
from support.publisher import HERE
from support.servers.publishers import Publishers

pytestmark = [pytest.mark.slow, posix("the programs are for Linux")]
FILES = {
    "mise.toml": """\
[tools]
node = "22"
go = "1.19"
python = "3.13"
"aqua:acme/rg" = "14.0.0"
"github:acme/age" = "1"
"ubi:acme/minisign" = "latest"
""",
    "greeter/package.json": '{"name": "greeter", "version": "1.0.0", "bin": "greet.js"}',
    "greeter/greet.js": "#!/usr/bin/env node\nconsole.log(process.execPath)\n",
    "Makefile": """\
test:
\ttest -e .venv || python3 -m venv --without-pip .venv
\t.venv/bin/python -c 'import ssl, sys; print(sys.base_prefix)'
\tnpm install --global --offline --no-audit --install-links ./greeter
\tgreeter
\tcorepack enable && test -e .strongroom/bin/pnpm
\tgo env GOROOT
\trg --version && age --version && minisign -v
""",
}


def packed(top, trees, links={}, leave_out=()):  # noqa: B006
    archive = io.BytesIO()

    def kept(info):
        return None if {*info.name.split("/")} & {*leave_out} else info

    with tarfile.open(fileobj=archive, mode="w") as writer:
        for name, path in trees.items():
            writer.add(os.path.realpath(path), f"{top}/{name}", filter=kept)
        for name, target in links.items():
            info = tarfile.TarInfo(f"{top}/{name}")
            info.type, info.linkname = tarfile.SYMTYPE, target
            writer.addfile(info)
    return archive.getvalue()


@pytest.fixture
def released(hub, tool):
    publishers = Publishers(hub)
    modules = Path(tool("npm")).resolve().parents[2]
    node = {"bin/node": tool("node")}
    node |= {f"lib/node_modules/{name}": modules / name for name in ("npm", "corepack")}
    links = {"bin/npm": "../lib/node_modules/npm/bin/npm-cli.js"}
    links["bin/corepack"] = "../lib/node_modules/corepack/dist/corepack.js"
    publishers.node("22.1.0", packed("node", node, links, ["docs", "man"]))
    go = Path(tool("/usr/bin/go")).resolve().parents[1]
    publishers.go("1.19.8", packed("go", {"bin/go": go / "bin/go", "pkg/tool/x": go / "VERSION"}))
    python = {"bin/python3.13": f"{conda_python()}/bin/python3.13", "lib": f"{conda_python()}/lib"}
    unneeded = ["test", "__pycache__", "terminfo", "site-packages", "icu", "pkgconfig"]
    publishers.python("3.13.1", packed("python", python, {"bin/python3": "python3.13"}, unneeded))
    for name, tags, path in (
        ("rg", ["14.0.0", "15.0.0"], BIN / "rg"),
        ("age", ["v1.1.1"], tool("age")),
        ("minisign", ["0.11"], tool("minisign")),
    ):
        for tag in tags:
            hub.release(name, tag, {f"{name}-{tag}-{HERE}.tar": packed(tag, {name: path})})


def test_from_a_mise_toml_to_a_clone_a_bot_and_an_image(released, hub, project, tmp_path, tool):
    write_tree(project.folder, FILES)
    imported = project.tools("import", "--platform", HERE)
    assert (len(imported["pinned"]), imported["left_out"]) == (6, [])
    project.tools("vendor")
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@t.test"]
    for step in (
        ["init"],
        ["add", "."],
        ["commit", "-m", "Pin"],
        ["clone", ".", tmp_path / "clone"],
    ):
        ok(*git, *step, cwd=project.folder)

    (home := tmp_path / "teammate").mkdir()
    (basics := tmp_path / "basics").mkdir()
    for name in ("sh", "make", "dirname", "uname", "test", "env"):
        (basics / name).symlink_to(tool(name))
    (basics / "python3").symlink_to(f"{conda_python('3.10')}/bin/python3")
    teammate = {"cwd": tmp_path / "clone", "env": {**os.environ, "HOME": home, "PATH": basics}}
    teammate["env"] = {name: str(value) for name, value in teammate["env"].items()}
    project.file.write_text(project.file.read_text().replace("14.0.0", "15.0.0"))
    # It is not below the tests' folder, which another user cannot enter.
    image = Path(ok("mktemp", "-d").strip())
    image.chmod(0o755)
    try:
        for is_offline in (False, True):
            hub.site.requests.clear()
            said = ok("./strongroom", "tools", "exec", "--", "make", "-s", "test", **teammate)
            assert said.count(f"{home}/.local/share/strongroom/tools/runtimes/") == 3, said
            assert project.tools("lock")["changed"] != is_offline
            ok(STRONGROOM, "tools", "sync", "--prefix", image / "usr/local", cwd=project.folder)
            script = "npm --version && python3 -c 'import ssl' && go version && rg --version"
            other = {"user": 54321, "group": 54321} if os.geteuid() == 0 else {}
            variables = {"PATH": f"{image}/usr/local/bin:/usr/bin:/bin", "HOME": "/nonexistent"}
            done = run("sh", "-ec", script, env=variables, cwd="/", **other)
            assert done.returncode == 0 and "ripgrep" in done.stdout, done
            assert bool(hub.site.requests) != is_offline
        # By its path alone, npm runs on the pinned Node, and not on the system's.
        for npm, top in (
            (project.command("npm"), project.folder.parent),
            (image / "usr/local/bin/npm", image),
        ):
            assert ok(npm, "prefix", "--global").startswith(str(top))
        assert list(image.glob("usr/local/lib/strongroom/rg/15.0.0*"))
    finally:
        shutil.rmtree(image)


def fetched(path):
    found = ROOT / "build/tools" / path
    return found if found.exists() else missing(f"{path}, from scripts/fetch-tools,")


def contents_of(folder):
    return {each.name: each for each in folder.iterdir()}


def test_maven_runs_on_the_pinned_java(hub, project):
    publishers = Publishers(hub)
    jdk = contents_of(fetched("short-names/lib/jvm"))
    publishers.java("21.0.5", packed("jdk-21.0.5+7", jdk, leave_out=["jmods", "src.zip"]))
    maven = contents_of(fetched("short-names/opt/maven"))
    publishers.maven("3.9.1", packed("apache-maven-3.9.1", maven))
    added = project.tools("add", "java@21", "maven", "--platform", HERE)
    assert {"java", "javac", "jar"} < {*added["commands"]}
    said = project.typed("exec", "--", "mvn", "--offline", "--version").stdout
    assert f"runtime: {project.tools('where', 'java')['folder']}\n" in said
    assert f"Maven home: {project.tools('where', 'maven')['folder']}\n" in said


def test_zig_finds_its_library(hub, project):
    zig = {"zig": fetched("ziglang/ziglang/zig"), "lib/std": fetched("ziglang/ziglang/lib/std")}
    Publishers(hub).zig("0.15.2", packed("zig-x86_64-linux-0.15.2", zig))
    assert project.tools("add", "zig", "--platform", HERE)["commands"] == ["zig"]
    assert "zig-x86_64-linux-0.15.2/lib/std" in project.typed("exec", "--", "zig", "env").stdout


def test_terraform_kubectl_and_helm_work(hub, project, monkeypatch):
    monkeypatch.setenv("CHECKPOINT_DISABLE", "1")  # Terraform would look for a newer version.
    publishers, programs = Publishers(hub), fetched("short-names/bin")
    with zipfile.ZipFile(terraform := io.BytesIO(), "w") as writer:
        writer.write(programs / "terraform", "terraform")
        writer.writestr("LICENSE.txt", "Terms")
    publishers.terraform("1.15.5", terraform.getvalue())
    publishers.kubectl("1.34.3", (programs / "kubectl").read_bytes())
    publishers.helm("4.2.0", packed("linux-amd64", {"helm": programs / "helm"}))
    project.tools("add", "terraform", "kubectl", "helm", "--platform", HERE)
    assert ok(project.command("terraform"), "fmt", "-", input="a=1\n") == "a = 1\n"
    assert "Client Version: v1." in ok(project.command("kubectl"), "version", "--client")
    ok(project.command("helm"), "create", project.folder / "chart")
    assert (project.folder / "chart/Chart.yaml").exists()
