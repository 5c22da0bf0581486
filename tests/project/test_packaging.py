"""Strongroom as people get it: a wheel, a Git URL, and `install.sh` in a fresh clone."""

import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import pytest
import tomli
from packaging.requirements import Requirement

import strongroom
from strongroom.lifecycle.toolkit import toolkit_building
from strongroom.release import extras
from strongroom.release.site import embedded
from support.machine import BIN, ROOT, clone, posix, run, tree
from support.publisher import make_zip
from support.quick import script_in


def test_the_public_api_is_what_it_names():
    assert all(callable(getattr(strongroom, name)) for name in strongroom.__all__)
    assert not hasattr(strongroom, "resolve_home")


@posix("its command is no shell script")
def test_the_shell_scripts_are_clean(publisher, user, tool):
    strongroom.install(publisher.release())
    (user.folder / "command").write_text(script_in(user.command))
    done = run(
        tool("shellcheck"),
        ROOT / "scripts/build-native-launcher",
        ROOT / "install.sh",
        ROOT / "scripts/check",
        ROOT / "scripts/lint",
        ROOT / "scripts/check-windows",
        ROOT / "scripts/fetch-tools",
        ROOT / "scripts/setup-wine",
        ROOT / ".ci/run",
        ROOT / "examples/redis/redis.sh",
        user.folder / "command",
    )
    assert done.returncode == 0, done.stdout


@posix("it runs a POSIX shell")
def test_install_sh_without_python_says_so(user):
    (user.folder / "dirname").symlink_to(shutil.which("dirname"))
    done = run("/bin/sh", ROOT / "install.sh", env={"PATH": str(user.folder)})
    assert done.returncode == 7 and "Python 3.10" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("route", ["wheel", "uv", "pipx"])
def test_an_installed_package_runs_the_main_job(route, tmp_path, publisher, user):
    source = clone(tmp_path / "clone")
    requirement = f"git+file://{source}"
    if route == "wheel":
        assert (
            run(sys.executable, "-m", "build", source, "--outdir", tmp_path).returncode == 0
        )  # by way of the sdist
        requirement = next(tmp_path.glob("*.whl"))
        layers = [marker.parent for marker in source.glob("*/__init__.py")]
        expected = {
            f"strongroom/{path.relative_to(source)}".replace(
                "strongroom/strongroom/", "strongroom/"
            )
            for layer in layers
            for path in layer.rglob("*")
            if path.is_file()
        }
        assert {
            name for name in zipfile.ZipFile(requirement).namelist() if ".dist-info/" not in name
        } == expected
    places = {f"{name}_DIR": tmp_path / "venv/bin" for name in ("UV_TOOL_BIN", "PIPX_BIN")}
    places |= {"UV_TOOL_DIR": tmp_path / "venv/tools", "PIPX_HOME": tmp_path / "venv/tools"}
    install = [BIN / "pipx", "install"]
    if route != "pipx":
        install = [BIN / "uv", "tool", "install", "--python", sys.executable]
    done = run(*install, requirement, env={**os.environ, **places})
    assert done.returncode == 0, done
    shutil.rmtree(source)
    recipe = publisher.recipe(files={"bin/demo": (BIN / "rg").read_bytes()}, profile=None)
    for arguments in (["pack", recipe, "--out", "dist"], ["install", "dist"]):
        assert run(tmp_path / "venv/bin/strongroom", *arguments, cwd=user.folder).returncode == 0
    released = run(tmp_path / "venv/bin/strongroom", "release", recipe, "--out", tmp_path / "site")
    assert released.returncode == 0, released
    shutil.rmtree(tmp_path / "venv")
    assert user.demo("b+", input="abc\nxyz\n").stdout == "abc\n"


@pytest.mark.slow
def test_install_sh_from_a_fresh_clone_as_an_unprivileged_user(tool):
    with tempfile.TemporaryDirectory() as name:  # pytest's own folder is closed to other users
        top = Path(name)
        top.chmod(0o755)
        source, home = clone(top / "a clone"), top / "new home"
        home.mkdir()
        account = {"user": 54321, "group": 54321, "extra_groups": []} if os.geteuid() == 0 else {}
        if account:
            os.chown(home, 54321, 54321)
        as_user = {
            "env": {**os.environ, "HOME": str(home), "PATH": "/usr/bin:/bin"},
            "cwd": home,
            **account,
        }
        only = run("sh", source / "install.sh", "--toolkit-only", **as_user)
        assert only.returncode == 0 and os.listdir(home / ".local/bin") == ["strongroom"], only
        assert run("sh", "-lc", "strongroom --version", **as_user).returncode == 0
        first = run("bash", source / "install.sh", "--host", "none", **as_user)
        assert first.returncode == 0 and "Installed daybook" in first.stdout, first
        again = run("sh", source / "install.sh", "--host", "none", **as_user)
        assert "nothing changed" in again.stdout and "Setting up" not in again.stderr
        shutil.rmtree(source)
        daybook = home / ".local/bin/daybook"
        run(daybook, "note", "--key", "first", "--title", "It works", **as_user)
        assert "It works" in run(daybook, "search", "works", **as_user).stdout
        run(daybook, "stop", **as_user)
        assert run(home / ".local/bin/strongroom", "verify", "daybook", **as_user).returncode == 0
        entries = tree(home / ".local/share/strongroom")
        modes = {entries[name][0] for name in entries if "/bytecode" not in name}
        assert {mode[4:] for mode in modes if mode[0] != "l"} == {"------"}
        own = home / ".local/bin/strongroom"
        assert run(own, "self", "uninstall", **as_user).returncode == 6
        purge = ["--purge-data", "--purge-runtime", "--confirm", "DELETE-DAYBOOK"]
        assert run(own, "uninstall", "daybook", *purge, **as_user).returncode == 0
        assert run(own, "self", "uninstall", **as_user).returncode == 0
        assert not (home / ".local/share/strongroom").exists() and not own.exists()
        assert (home / ".profile").read_text() == ""


def test_the_advice_for_an_extra_names_its_libraries():
    listed = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    del listed["dev"]
    assert listed == extras.REQUIREMENTS


@pytest.mark.slow
def test_the_advice_for_an_extra_works_after_install_sh(tmp_path, publisher, user):
    assert run("sh", clone(tmp_path / "clone") / "install.sh", "--host", "none").returncode == 0
    recipe = publisher.recipe()
    recipe.write_text("patches = 1\n" + recipe.read_text())
    command = user.command.with_name("strongroom")
    release = [command, "release", recipe, "--out", tmp_path / "dist"]
    assert run("sh", "-c", run(*release).stderr.split("`")[-2]).returncode == 0
    assert run(*release).returncode == 0 and run(command, "doctor").returncode == 0


def test_each_library_of_the_embedded_installer_has_an_upper_bound():
    """Without one, a release that drops Python 3.10 would fail `release` on every new install."""
    listed = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    bounded = {each.name for each in map(Requirement, listed) if "<" in str(each.specifier)}
    assert embedded.LIBRARIES.keys() <= bounded


@pytest.mark.slow
def test_install_sh_takes_an_older_wheel_before_newer_source(tmp_path):
    members = {
        "METADATA": "Metadata-Version: 2.1\nName: library\nVersion: 1\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    wheel = make_zip([(f"library-1.dist-info/{name}", text) for name, text in members.items()])
    (tmp_path / "library-1-py3-none-any.whl").write_bytes(wheel)
    (tmp_path / "library-2.zip").write_bytes(make_zip([("library-2/needs-rust", "")]))
    options = ["--no-index", "--find-links", tmp_path, "--target", tmp_path / "installed"]
    assert run(sys.executable, *toolkit_building._PIP_INSTALL, *options, "library").returncode == 0
    assert (tmp_path / "installed/library-1.dist-info").is_dir()


def test_python_m_strongroom_works_in_a_bare_clone():
    done = run(sys.executable, "-S", "-B", "-m", "strongroom", "--version", cwd=ROOT)
    assert done.stdout.strip() == f"strongroom {strongroom.__version__}"
