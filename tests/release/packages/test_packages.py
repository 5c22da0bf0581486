"""What `release` writes for each ecosystem, read back with that ecosystem's own tools."""

import gzip
import io
import json
import tarfile
import zipfile
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

import strongroom
from strongroom.locks import versions
from strongroom.release.packages import linux_root
from strongroom.system.archives import tar_writer
from strongroom.system.archives.entries import Entry
from support.lines import skip_rehearsals
from support.machine import BIN, posix, refused, run, tree
from support.publisher import HERE, sha256

pytestmark = posix("it needs dpkg, rpm and execute bits")
URL = "https://example.com/acme/demo/releases/download/v{version}/{archive}"
NASTY = """#{`touch ran`} %(touch ran) %{name} $(touch ran) "a": 'b' \\ é\u2028Depends: x 😀"""
SHOWN = NASTY.replace("\u2028", " ")
# This stands in for Homebrew, as far as a formula's top is concerned.
BREW = """
module Hardware; module CPU; def self.arm? = ARGV[2] == "arm"; end; end
class Formula
  SAID = {}
  def self.test = nil
  def self.on_macos = (yield if ARGV[1] == "macos")
  def self.on_linux = (yield if ARGV[1] == "linux")
  def self.method_missing(name, value) = SAID[name] = value
end
require "json"; load ARGV[0]; puts JSON.generate(Formula::SAID.merge(class: Formula.subclasses[0]))
"""


@pytest.fixture
def release(publisher, monkeypatch):
    skip_rehearsals(monkeypatch)
    out = publisher.new_folder()

    def make(packages, version="1.0.0", out=out, **keys):
        recipe = publisher.recipe(version, packages=packages, **{"url": URL, **keys})
        return strongroom.build_release(recipe, out=out)

    make.out = out
    return make


def for_windows():
    import distlib

    program = (BIN.parent / distlib.__path__[0] / "t64.exe").read_bytes()
    return {
        "platform": "windows-x86_64",
        "files": {"bin/demo.exe": program},
        "target": {"executable": "bin/demo.exe"},
        "profile": None,
    }


def test_a_recipes_text_stays_text(release, tool, user, monkeypatch):
    monkeypatch.chdir(user.folder)
    kinds = ["homebrew", "npm", "pypi", "deb", "rpm"]
    made = release(kinds, description=NASTY, license=NASTY, maintainer=NASTY)
    paths = {path.rpartition(".")[2]: path for path in made["packages"]}
    field = run(tool("dpkg-deb"), "--field", paths["deb"], "Description", "Depends").stdout
    assert field == f"Description: {SHOWN}\n"
    query = run(tool("rpm"), "-qp", "--qf", "%{SUMMARY}\n%{LICENSE}\n%{PACKAGER}", paths["rpm"])
    assert query.stdout.splitlines() == [SHOWN] * 3
    said = json.loads(run(tool("ruby"), "-e", BREW, paths["rb"], "linux", "intel").stdout)
    assert said["desc"] == SHOWN[: len(said["desc"])] and len(said["desc"]) > 60
    with tarfile.open(paths["tgz"]) as archive:
        assert json.load(archive.extractfile("package/package.json"))["description"] == SHOWN
    metadata = zipfile.ZipFile(paths["whl"]).read("demo-1.0.0.dist-info/METADATA").decode()
    assert f"Summary: {SHOWN}" in metadata.splitlines()
    assert not list(user.folder.parent.rglob("ran"))


def test_the_formula_pins_a_tarball_for_each_machine(release, tool):
    made = release({"homebrew": {"name": "my-demo"}}, description="A tool.", license="MIT OR ISC")
    (path,) = made["packages"]
    assert path.endswith("packages/homebrew/my-demo.rb")
    assert run(tool("ruby"), "-c", path).stdout == "Syntax OK\n"
    tarball = release.out / f"demo-1.0.0-{HERE}.tar.gz"
    assert json.loads(run("ruby", "-e", BREW, path, "linux", "intel").stdout) == {
        "class": "MyDemo",
        "desc": "Tool",
        "homepage": "https://example.com/acme/demo",
        "version": "1.0.0",
        "license": {"any_of": ["MIT", "ISC"]},
        "depends_on": {"arch": "x86_64"},
        "url": URL.format(version="1.0.0", archive=tarball.name),
        "sha256": sha256(tarball.read_bytes()),
    }
    on_a_mac = json.loads(run("ruby", "-e", BREW, path, "macos", "arm").stdout)
    assert on_a_mac["depends_on"] == "linux" and on_a_mac["url"]


def test_scoop_and_winget_pin_the_windows_core(release):
    made = release(["scoop", "winget"], description=NASTY, **for_windows())
    core = release.out / "demo-1.0.0-windows-x86_64.zip"
    manifest = json.loads((release.out / "packages/scoop/demo.json").read_text())
    download = manifest["architecture"]["64bit"]
    assert (manifest["description"], download["hash"]) == (SHOWN, sha256(core.read_bytes()))
    ((program, alias),) = download["bin"]
    inside = f"{download['extract_dir']}/{program}".replace("\\", "/")
    assert alias == "demo" and inside in zipfile.ZipFile(core).namelist()
    folder = release.out / "packages/winget/manifests/a/acme/demo/1.0.0"
    documents = {each["ManifestType"]: each for each in map(YAML().load, folder.iterdir())}
    assert {each["PackageIdentifier"] for each in documents.values()} == {"acme.demo"}
    assert documents["defaultLocale"]["ShortDescription"] == SHOWN
    (installer,) = documents["installer"]["Installers"]
    assert installer["InstallerSha256"].lower() == download["hash"]
    assert installer["NestedInstallerFiles"][0]["RelativeFilePath"].replace("\\", "/") == inside
    assert len(made["packages"]) == 4


@pytest.mark.parametrize(
    ("kind", "keys", "reason"),
    [
        ("scoop", {}, "no core for windows"),
        ("homebrew", {"url": None}, "`url` must be whole"),
        ("homebrew", {"name": "7z"}, "cannot be named 7z"),
        ("deb", {"data": {"format": 1}}, "describes a store"),
        ("rpm", {"version": "nightly"}, "start with a number"),
        ("npm", {"version": "1.2.3.4"}, "three numbers"),
        ("pypi", {"version": "1.0.0-nightly"}, "PEP 440"),
        (
            "npm",
            {"files": {"bin/demo": "import os"}, "target": {"interpreter": "python"}},
            "native",
        ),
        ("winget", {**for_windows(), "env": {"A": "b"}}, "variables"),
    ],
)
def test_a_kind_that_does_not_suit_is_named_and_skipped(kind, keys, reason, release):
    made = release([kind], **keys)
    (warning,) = [each for each in made["warnings"] if f"no {kind} package" in each]
    assert reason in warning and made["packages"] == []


def test_slips_in_the_recipe_and_a_missing_tool_are_named(release, monkeypatch):
    with refused("invalid_recipe", "did you mean homebrew"):
        release(["homebrw"])
    with refused("invalid_recipe", "@acme/demo"):
        release({"npm": {"name": "../Demo"}})
    monkeypatch.setenv("PATH", "")
    with refused("requirement_unmet", "rpmbuild"):
        release(["rpm"])


def test_the_same_release_gives_the_same_bytes_also_from_parts(release, publisher, tmp_path):
    kinds = ["homebrew", "npm", "pypi", "deb", "rpm"]
    release(kinds, description="A tool")
    recipe = publisher.recipe(packages=kinds, url=URL, description="A tool")
    strongroom.pack(recipe, out=tmp_path / "part")
    strongroom.build_release(parts=[tmp_path / "part"], out=tmp_path / "again")
    assert tree(tmp_path / "again/packages") == tree(release.out / "packages")
    assert len(list(release.out.glob("packages/*/*"))) == 6


def test_verify_audits_them_and_a_withdrawal_names_them(release, user):
    kinds = {"homebrew": {}, "npm": {"name": "@acme/demo"}, "pypi": {"name": "demo-bin"}}
    release(kinds)
    newest = release(kinds, "1.1.0")
    beta = release(kinds, "2.0.0-rc1")
    formula = release.out / "packages/homebrew/demo.rb"
    assert 'version "1.1.0"' in formula.read_text() and str(formula) not in beta["packages"]
    said = user.run("withdraw", release.out, "--version", "1.1.0", "--reason", "It's bad").stdout
    assert """npm deprecate -- @acme/demo@1.1.0 'It'"'"'s bad'""" in said
    assert "yank demo-bin 1.1.0" in said and 'version "1.0.0"' in formula.read_text()
    assert strongroom.verify(release.out)["warnings"] == []
    with open(newest["packages"][-1], "r+b") as wheel:
        wheel.write(b"x")
    with refused("digest_mismatch", ".whl"):
        strongroom.verify(release.out)


def test_commands_get_their_variables_arguments_and_files(release, tmp_path, tool):
    """Such a core needs a starter in npm and pip, and a script in a deb."""
    shown = {"path": "bin/demo", "args": ["sh", 'cat "$DATA"; echo " $1"; exit 5']}
    made = release(
        ["npm", "pypi", "deb"],
        files={"share/data": "data"},
        env={"DATA": "{runtime}/share/data"},
        commands={"demo": "bin/demo", "show": shown},
    )
    *tarballs, wheel, deb = made["packages"]
    run(tool("npm"), "install", "--offline", "--no-audit", "--prefix", tmp_path / "npm", *tarballs)
    run(
        BIN / "uv",
        "pip",
        "install",
        "--python",
        BIN / "python",
        "--prefix",
        tmp_path / "pip",
        wheel,
    )
    run(tool("dpkg-deb"), "--extract", deb, tmp_path / "deb")
    for folder in ("npm/node_modules/.bin", "pip/bin", "deb/usr/bin"):
        packages = ":".join(map(str, tmp_path.glob("pip/lib/*/site-packages")))
        done = run("env", f"PYTHONPATH={packages}", tmp_path / folder / "show", "a b")
        assert (done.returncode, done.stdout) == (5, "data a b\n"), done


def test_dpkg_orders_versions_as_strongroom_does(tool):
    class Job:
        def __init__(self, version):
            self.lock = self
            self.version = version

    ordered = ["0.9", "1.0.0-alpha.2", "1.0.0-beta", "1.0.0rc1", "1.0.0", "1.0.0.post1", "v1.0.1"]
    for low, high in pairwise(ordered):
        assert versions.is_lower(low, high)
        pair = [linux_root.version_of(Job(each)) for each in (low, high)]
        assert run(tool("dpkg"), "--compare-versions", pair[0], "lt", pair[1]).returncode == 0, pair


@given(st.dictionaries(st.text("ab é", min_size=1, max_size=150), st.integers(0, 2100), max_size=3))
def test_a_tarball_holds_what_it_was_given(sizes):
    contents = {name: bytes([size % 256]) * size * 513 for name, size in sizes.items()}
    file = io.BytesIO()
    tar_writer.write(
        file, [Entry(name, "file", len(each), [each]) for name, each in contents.items()]
    )
    with tarfile.open(fileobj=io.BytesIO(gzip.decompress(file.getvalue()))) as archive:
        assert {each.name: archive.extractfile(each).read() for each in archive} == contents
