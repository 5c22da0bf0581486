"""One real program, released to a real Gitea, and taken through each way of installing it."""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

import strongroom
from support.lines import skip_rehearsals
from support.machine import BIN, run
from support.publisher import HERE, sha256
from support.roots import BareRoot

pytestmark = pytest.mark.slow
KINDS = ["homebrew", "npm", "pypi", "deb", "rpm"]


def ok(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done
    return done.stdout


class Way:
    """Commands for one way. `install` takes that way's files, and upgrades too."""

    def __init__(self, kind, folder, install, remove, root):
        self.kind, self.install, self.remove, self.root = kind, install, remove, root
        self.command, self.pages = root / folder / "rg", root / folder / "../share/man/man1/rg.1"


def ways(folder, tool):
    dpkg, rpm, npm, pip = (folder / name for name in ("dpkg", "rpm", "npm", "pip"))
    (dpkg / "var/lib/dpkg").mkdir(parents=True)
    ok(sys.executable, "-m", "venv", "--without-pip", pip)
    for_dpkg = [tool("dpkg"), f"--root={dpkg}", "--log=/dev/null", "--force-depends,not-root"]
    for_rpm = [tool("rpm"), "--root", rpm, "--dbpath", "/var/lib/rpm"]
    for_npm = [tool("npm"), "--global", "--offline", "--no-audit", "--prefix", npm]
    for_pip = [sys.executable, "-m", "pip", "--python", pip / "bin/python"]
    return [
        Way("deb", "usr/bin", [*for_dpkg, "--install"], [*for_dpkg, "--purge", "rg"], dpkg),
        Way("rpm", "usr/bin", [*for_rpm, "-U", "--nodeps"], [*for_rpm, "-e", "rg"], rpm),
        Way("npm", "bin", [*for_npm, "install"], [*for_npm, "uninstall", "rg", f"rg-{HERE}"], npm),
        Way(
            "pypi",
            "bin",
            [*for_pip, "install", "--no-index"],
            [*for_pip, "uninstall", "-y", "rg"],
            pip,
        ),
    ]


def test_ripgrep_through_the_script_a_prefix_and_each_package(
    gitea, user, tmp_path, authority, tool, monkeypatch
):
    skip_rehearsals(monkeypatch)
    monkeypatch.setenv("GIT_SSL_CAINFO", str(authority.certificate))
    repository, tap = gitea.new_repository(), gitea.new_repository()
    (user.folder / "build").mkdir()
    shutil.copy(BIN / "rg", user.folder / "build")
    (user.folder / "build/rg.1").write_text("page")
    user.json("init", "build", "--repository", repository)
    (recipe,) = user.folder.rglob("strongroom.toml")
    recipe.write_text(f"packages = {json.dumps(KINDS)}\n{recipe.read_text()}")
    key = strongroom.keygen(out=tmp_path / "key")
    dist, root = tmp_path / "dist", BareRoot(tmp_path / "root", authority, tool)
    (user.folder / "hay").write_text("needle\n")
    search = ["-c", "needle", user.folder / "hay"]
    all_ways = ways(tmp_path, tool)

    with tempfile.TemporaryDirectory() as shared:  # pytest's own folder is closed to other users
        os.chmod(shared, 0o755)
        for version in ("1.0.0", "1.1.0"):
            (user.folder / "build/rg.1").write_text(version)
            made = strongroom.build_release(
                recipe, out=dist, version=version, sign=key["secret_key"]
            )
            published = strongroom.publish(dist, to=repository, tap=tap)
            assert published["committed_to"] == [tap] and published["warnings"] == []

            (line,) = published["lines"]
            ending = root.run(f"! command -v python3; {line}")
            assert (
                root.run("echo needle | rg -c needle; cat .local/share/man/man1/rg.1")
                == f"1\n{version}"
            )

            strongroom.install(
                f"{repository}/releases/download/latest/", key=key["key"], prefix=tmp_path / "opt"
            )
            copy = Path(shared, version)
            ok("cp", "-a", tmp_path / "opt", copy)
            other = {"user": 54321, "group": 54321, "extra_groups": []} if os.geteuid() == 0 else {}
            assert ok(copy / "bin/rg", "-c", "needle", input="needle", **other) == "1\n"
            assert ok("cat", copy / "share/man/man1/rg.1", **other) == version

            for way in all_ways:
                ok(*way.install, *(path for path in made["packages"] if f"/{way.kind}/" in path))
                assert ok(way.command, *search) == "1\n", way.kind
                if way.kind != "npm":
                    assert way.command.read_bytes() == (BIN / "rg").read_bytes(), way.kind
                    assert way.pages.read_text() == version, way.kind
            assert version in (tmp_path / "npm/lib/node_modules/rg/package.json").read_text()

    root.run(ending.rpartition("Remove: ")[2])
    assert root.run("find /home ! -type d") == ""
    strongroom.uninstall("rg", prefix=tmp_path / "opt")
    assert not list((tmp_path / "opt").rglob("rg*"))
    for way in all_ways:
        ok(*way.remove)
        assert not list(way.root.rglob("rg")) and not list(way.root.rglob("rg.1")), way.kind

    def formula_in_the_tap():
        shutil.rmtree(tmp_path / "tap", ignore_errors=True)
        ok("git", "clone", tap, tmp_path / "tap")
        assert ok(tool("ruby"), "-c", tmp_path / "tap/Formula/rg.rb") == "Syntax OK\n"
        return (tmp_path / "tap/Formula/rg.rb").read_text()

    assert sha256((dist / f"rg-1.1.0-{HERE}.tar.gz").read_bytes()) in formula_in_the_tap()
    assert not strongroom.publish(dist, to=repository, tap=tap)["changed"]
    assert [
        line.split()[0] for each in published["package_commands"].values() for line in each
    ] == ["npm", "npm", "twine"]

    page = gitea.releases(repository)[0]
    names = {asset["name"] for asset in page["assets"]}
    assert not [name for name in names if name.endswith((".sha256", ".whl", ".tgz"))]
    assert sorted(name for name in names if name.endswith(".minisig")) == [
        "SHA256SUMS.minisig",
        "install.sh.minisig",
    ]
    (tmp_path / "got").mkdir()
    for address in re.findall(r"\]\((.*?)\)", page["body"]):
        ok("curl", "-fsSLO", address, cwd=tmp_path / "got")
    assert ok("sha256sum", "--check", "SHA256SUMS", cwd=tmp_path / "got").count("OK") == 5
    ok(tool("minisign"), "-Vm", tmp_path / "got/SHA256SUMS", "-P", key["key"])

    # A job with an empty folder takes the version back, and the tap follows.
    later = tmp_path / "later"
    strongroom.withdraw(
        later,
        version="1.1.0",
        reason="Bad",
        sign=key["secret_key"],
        previous=f"{repository}/releases",
    )
    strongroom.publish(later, to=repository, tap=tap)
    assert 'version "1.0.0"' in formula_in_the_tap()
