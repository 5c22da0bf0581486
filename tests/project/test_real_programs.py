"""Real programs from their own packages, each through its whole life as its users would meet it."""

import json
import os
import re
import shutil
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from support.agents.hosts import loopback_only
from support.machine import BIN, ROOT, missing, posix, run, wait_until
from support.publisher import HERE

pytestmark = [pytest.mark.slow, posix("the packages are for Linux")]
TOOLS = ROOT / "build/tools"


@pytest.fixture(autouse=True)
def as_a_user(user, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PYTHON")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{user.command.parent}{os.pathsep}{os.environ['PATH']}")


def package(name):
    if not (TOOLS / name).is_dir():
        missing(TOOLS / name)
    return TOOLS / name


def output(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done
    return done.stdout


def release(user, recipe, *options):
    (core,) = user.json("release", recipe, "--out", "site", *options)["cores"]
    assert {"run again", "commands", "verify"} <= set(core["rehearsed"])


def write_recipe(user, text):
    (user.folder / "strongroom.toml").write_text(text)
    return user.folder / "strongroom.toml"


def live(user, name, use, release_next):
    """Install what was released, use it twice, update it, roll it back and remove it."""
    first = user.json("install", "site")["version"]
    use()
    use()
    user.json("verify", name)
    release_next()
    assert user.json("update", name)["previous"] == first
    use()
    assert user.json("rollback", name)["version"] == first
    use()
    user.json("verify", name)
    assert user.json("doctor")["healthy"]
    purge = ["--purge-data", "--purge-runtime", "--confirm", f"DELETE-{name.upper()}"]
    user.json("uninstall", name, *purge)
    ours = [*user.folder.glob(".local/bin/**/*"), *user.folder.glob(".local/share/**/*")]
    assert [path for path in ours if not path.is_dir()] == []


def sbom_names(user, name):
    return {row[0] for row in user.json("sbom", name, "--table")["table"]}


UV = f"""
name = "uv"
version = "1"
commands = {{ uv = "uv", uvx = "uvx" }}
platforms.{HERE}.from = "uv.tar.gz"
profile = {{ args = ["--version"], expect = ["uv *"] }}
"""


def test_uv_with_uvx(user):
    with tarfile.open(user.folder / "uv.tar.gz", "w:gz", compresslevel=1) as tarball:
        for name in ("uv", "uvx"):
            tarball.add(BIN / name, f"uv-linux/{name}")
    recipe = write_recipe(user, UV)

    def use():
        output(
            "uv", "venv", "--clear", "--offline", "--python", sys.executable, user.folder / "venv"
        )
        assert (user.folder / "venv/pyvenv.cfg").exists()
        assert "uvx" in output("uvx", "--help")  # It starts the uv that lies beside it.

    release(user, recipe)
    live(user, "uv", use, lambda: release(user, recipe, "--version", "2"))
    commands = ["--command", "uv=uv-linux/uv", "--command", "uvx=uv-linux/uvx"]
    user.json("lock", "uv.tar.gz", "--name", "uv", "--version", "3", *commands, "--out", "uv.toml")
    user.json("install", "uv.toml")
    use()


@pytest.fixture
def no_network():
    """gh reports its use to its makers, which a test must not."""
    with loopback_only():
        yield


def test_gh_with_its_man_pages_and_completions(user, tool, no_network):
    unpacked = user.folder / "gh"
    shutil.copytree(package("gh"), unpacked, ignore=shutil.ignore_patterns("conda-meta"))
    user.json("init", unpacked)

    def use():
        output("gh", "config", "set", "editor", "ed")
        assert output("gh", "config", "get", "editor") == "ed\n"
        assert str(user.folder) in output(tool("man"), "--where", "gh-pr-create")
        assert "auth" in output(tool("fish"), "-c", "complete -C 'gh au'")
        assert any(name.endswith("spf13/cobra") for name in sbom_names(user, "gh"))

    def release_next():
        (unpacked / "NEWS").write_text("More.")
        release(user, unpacked, "--version", "999")

    release(user, unpacked)
    # Nothing says which version this folder holds, so its profile cannot ask for one.
    live(user, "gh", use, release_next)


PROJECT = """
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"
[project]
name = "squares"
version = "1.0.0"
dependencies = ["pydantic"]
scripts = { squares = "squares:main" }
"""
SQUARES = """
import argparse, multiprocessing, sys
from importlib.metadata import version
from pydantic import BaseModel

class Job(BaseModel):
    number: int

def square(text):
    return Job(number=text).number ** 2

def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--version", action="version", version=version("squares"))
    parser.add_argument("numbers", nargs="*")
    numbers = parser.parse_args().numbers
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        print(*pool.map(square, numbers), "on", "%d.%d" % sys.version_info[:2])
"""


def test_a_python_program_with_pydantic_and_workers_where_the_default_python_is_another(user):
    project = user.folder / "squares"
    project.mkdir()
    (project / "pyproject.toml").write_text(PROJECT)
    (project / "squares.py").write_text(SQUARES)
    # It is for this platform alone, and bundles no Python.
    text = re.sub(r"(?m)^python = \{.*\n", "", user.json("init", project)["text"])
    (project / "strongroom.toml").write_text(re.sub("targets = .*", f'targets = ["{HERE}"]', text))
    release(user, project)
    built_on = "{}.{}".format(*sys.version_info)
    default = package("python3.12" if built_on == "3.13" else "python3.13") / "bin"
    (bundle,) = user.folder.glob("site/*-bundle.zip")
    zipfile.ZipFile(bundle).extractall(user.folder)
    install = ["sh", user.folder / bundle.stem / "install.sh", "--bin-dir", user.folder / "bin"]
    install += ["--home", user.folder / "other home"]
    shell_tools = user.folder / "tools"
    shell_tools.mkdir()
    for name in ("sh", "dirname"):
        (shell_tools / name).symlink_to(shutil.which(name))
    refusal = run(*install, env=os.environ | {"PATH": f"{default}:{shell_tools}"})
    assert refusal.returncode == 7 and f"=={built_on}.*" in refusal.stderr
    output(*install, env=os.environ | {"PATH": f"{default}:{shell_tools}:{BIN}"})
    assert output(user.folder / "bin/squares", "2", "3") == f"4 9 on {built_on}\n"

    def use():
        assert output("squares", "2", "3") == f"4 9 on {built_on}\n"

    def release_next():
        (project / "pyproject.toml").write_text(PROJECT.replace("1.0.0", "1.1.0"))
        release(user, project)

    live(user, "squares", use, release_next)


def release_from_npm(user, tool, specification):
    folder = user.folder / specification
    folder.mkdir()
    tarball = output(tool("npm"), "pack", "--silent", specification, cwd=folder).strip()
    output("tar", "-xf", tarball, cwd=folder)
    user.json("init", folder / "package")
    release(user, folder / "package")


@pytest.fixture
def npm_settings(monkeypatch):
    """npm may need the machine's own settings to reach its registry."""
    import pwd

    settings = Path(pwd.getpwuid(os.getuid()).pw_dir, ".npmrc")
    monkeypatch.setenv(
        "NPM_CONFIG_USERCONFIG", os.environ.get("NPM_CONFIG_USERCONFIG", str(settings))
    )


def test_prettier(user, tool, npm_settings):
    def use():
        assert output("prettier", "--parser", "babel", input="let  a=1") == "let a = 1;\n"

    release_from_npm(user, tool, "prettier@3.3.3")
    live(user, "prettier", use, lambda: release_from_npm(user, tool, "prettier@3.4.2"))


def test_eslint_with_its_dependencies(user, tool, npm_settings):
    def use():
        rule = ["--no-config-lookup", "--rule", "no-undef: error", "--format", "json", "--stdin"]
        (report,) = json.loads(run("eslint", *rule, input="gone()", cwd=user.folder).stdout)
        assert [each["ruleId"] for each in report["messages"]] == ["no-undef"]
        assert {"espree", "ajv"} <= sbom_names(user, "eslint")

    release_from_npm(user, tool, "eslint@9.14.0")
    live(user, "eslint", use, lambda: release_from_npm(user, tool, "eslint@9.15.0"))


CPYTHON = f"""
name = "cpython"
version = "3.13"
links = "keep"
commands = {{ cpython = "bin/python3" }}
man = ["share/man/man1/python*"]
platforms.{HERE}.from = "{TOOLS}/python3.13"
profile = {{ args = ["-c", "import json, ssl; print('fine')"], expect = ["fine"] }}
"""


def test_conda_forges_cpython_with_its_links(user):
    package("python3.13")
    recipe = write_recipe(user, CPYTHON)

    def use():
        code = "import asyncio, sqlite3, sys; print(sys.prefix, sqlite3.__cached__, sep='\\n')"
        prefix, cached = output("cpython", "-I", "-c", code).splitlines()
        assert Path(prefix).is_relative_to(user.home) and Path(prefix, "bin/python3").is_symlink()
        assert Path(cached).exists() and not Path(cached).resolve().is_relative_to(prefix)

    release(user, recipe)
    live(user, "cpython", use, lambda: release(user, recipe, "--version", "3.13.post1"))


def test_redis_is_backed_up_while_it_serves(user):
    folder = shutil.copytree(ROOT / "examples/redis", user.folder / "redis")
    shutil.copytree(package("redis-server"), folder / "build", symlinks=True)

    def ask(*words):
        return run("redis-cli", *words).stdout.strip()

    def use():
        server = user.start("redis-server")
        wait_until(lambda: ask("ping") == "PONG")
        value = os.urandom(8).hex()
        assert ask("set", "key", value) == "OK"
        backup = user.json("backup", "redis", "--destination", f"{value}.zip")
        assert backup["snapshot"] and server.poll() is None
        assert ask("set", "key", "later") == "OK"
        user.json("restore", "redis", "--backup", f"{value}.zip")
        assert server.wait() == 0
        server = user.start("redis-server")
        wait_until(lambda: ask("get", "key") == value)
        ask("shutdown")
        server.wait()

    release(user, folder)
    live(user, "redis", use, lambda: release(user, folder, "--version", "999"))
