"""`init` on each kind of project. The slow tests build it with its real toolchain, and run it."""

import json
import os
import shutil
import zipfile

import pytest
import tomli

import strongroom
from support.machine import run


def make(publisher, files):
    folder = publisher.new_folder() / "demo"
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8", newline="")
    return folder


def recipe_of(given):
    recipe = tomli.loads(strongroom.init(given, dry_run=True)["text"])
    (recipe["target"],) = recipe["platforms"].values()
    return recipe


def outputs(given, *arguments):
    """Install what `init` writes, and return the version and what each command prints."""
    installed = strongroom.install(strongroom.init(given)["recipe"])
    assert "profile" in installed["checks"]
    printed = {name: run(path, *arguments).stdout for name, path in installed["commands"].items()}
    return installed["version"], printed


@pytest.fixture
def system_toolchains(monkeypatch, tool):
    """A version manager's shim would look for its toolchain in the test's empty home."""
    monkeypatch.setenv("PATH", f"/usr/bin{os.pathsep}{os.environ['PATH']}")
    return tool


RUST_MAIN = """
fn main() {
    let _flag = "--version";
    println!("{} {}", env!("CARGO_BIN_NAME"), env!("CARGO_PKG_VERSION"));
}
"""
PACKAGE = '[package]\nname = "{}"\nedition = "2021"\nversion.workspace = true\n'
WORKSPACE = {
    "Cargo.toml": '[workspace]\nmembers = ["crates/*"]\n[workspace.package]\nversion = "3.1.0"\n',
    "crates/demo/Cargo.toml": PACKAGE.format("demo")
    + '[features]\nserver = []\n[[bin]]\nname = "demod"\npath = "d.rs"\n'
    + 'required-features = ["server"]\n',
    "crates/demo/d.rs": RUST_MAIN,
    "crates/demo/src/main.rs": RUST_MAIN,
    "crates/demo/src/bin/demo-admin.rs": RUST_MAIN,
    "crates/library/Cargo.toml": PACKAGE.format("library"),
    "crates/library/src/lib.rs": "",
    "crates/xtask/Cargo.toml": PACKAGE.format("xtask"),
    "crates/xtask/src/main.rs": RUST_MAIN,
}
RUST_COMMANDS = ["demo", "demo-admin", "demod"]


@pytest.mark.parametrize("where", [".", "crates/demo"])
def test_a_cargo_workspace_gives_every_command_but_its_helpers(where, publisher):
    started = strongroom.init(make(publisher, WORKSPACE) / where, dry_run=True)
    assert (started["version"], sorted(started["commands"])) == ("3.1.0", RUST_COMMANDS)


@pytest.mark.slow
@pytest.mark.parametrize("where", [".", "crates/demo"])
def test_a_cargo_workspace_builds_and_runs(where, publisher, system_toolchains):
    root = make(publisher, WORKSPACE)
    assert run(system_toolchains("cargo"), "generate-lockfile", cwd=root).returncode == 0
    assert outputs(root / where) == ("3.1.0", {name: f"{name} 3.1.0\n" for name in RUST_COMMANDS})


GO_MAIN = """package main

import ("flag"; "fmt")

var version = "dev"

func main() {
	flag.Bool("version", false, "")
	fmt.Println("%s", version)
}
"""


@pytest.mark.parametrize(
    ("variable", "is_set"), [("demoVersion", True), ("appVersion", True), ("apiVersion", False)]
)
def test_a_go_version_variable_may_be_named_after_the_program(variable, is_set, publisher):
    source = GO_MAIN.replace("var version", f"var {variable}")
    root = make(publisher, {"go.mod": "module example.test/demo\n", "main.go": source})
    strongroom.init(root)
    assert (f"-X main.{variable}={{version}}" in (root / "strongroom.toml").read_text()) == is_set


GO_MODULE = {
    "go.mod": "module example.test/demo/v2\r\n\r\ngo 1.19\r\n",
    "main.go": GO_MAIN % "demo",
    "cmd/demod/main.go": GO_MAIN % "demod",
    "cmd/generate/main.go": "//go:build ignore\n\n" + GO_MAIN % "generate",
}


def test_a_go_module_gives_its_programs(publisher):
    recipe = recipe_of(make(publisher, GO_MODULE))
    assert (recipe["name"], list(recipe["target"]["commands"])) == ("demo", ["demo", "demod"])


@pytest.mark.slow
def test_a_go_module_builds_with_its_tag_and_gets_an_sbom(publisher, system_toolchains):
    system_toolchains("go")
    root = make(publisher, GO_MODULE)
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@t.test"]
    for step in (["init"], ["add", "."], ["commit", "-m", "t"], ["tag", "v2.4.0"]):
        assert run(*git, *step, cwd=root).returncode == 0
    assert outputs(root) == ("2.4.0", {"demo": "demo 2.4.0\n", "demod": "demod 2.4.0\n"})
    names = {each["name"] for each in strongroom.sbom_of("demo")["sbom"]["components"]}
    assert {"stdlib", "example.test/demo/v2"} <= names


NODE_PACKAGE = {
    "package.json": json.dumps(
        {
            "name": "@acme/demo",
            "version": "1.2.0",
            "bin": {"demo": "./cli.js", "demo-b": "cli.js"},
            "man": "./doc/demo.1",
            "engines": {"node": "^18.18 || >=20"},
        }
    ),
    "cli.js": '#!/usr/bin/env node\n"--version"; console.log(require("./package.json").version)',
    "doc/demo.1": ".TH DEMO 1\n",
    ".gitignore": "node_modules\n",
}


def test_a_node_package_gives_its_commands_its_manual_and_its_floor(publisher):
    recipe = recipe_of(make(publisher, NODE_PACKAGE))
    assert recipe["target"]["commands"] == {"demo": "cli.js", "demo-b": "cli.js"}
    assert (recipe["name"], recipe["target"]["man"]) == ("demo", ["doc/demo.1"])
    assert recipe["requires"] == {"programs": {"node": ">=18.18"}}
    assert recipe["profile"] == {"args": ["--version"], "mentions": ["{version}"]}


@pytest.mark.slow
@pytest.mark.parametrize("is_packed", [False, True])
def test_a_node_package_installs_and_runs(is_packed, publisher, user, tool):
    given = make(publisher, NODE_PACKAGE)
    if is_packed:
        tarball = run(tool("npm"), "pack", "--silent", cwd=given).stdout.strip()
        given = shutil.move(given / tarball, publisher.new_folder())
    assert outputs(given) == ("1.2.0", {"demo": "1.2.0\n", "demo-b": "1.2.0\n"})
    assert (user.folder / ".local/share/man/man1/demo.1").read_text() == ".TH DEMO 1\n"


POETRY = """
[build-system]
requires = ["poetry-core"]
build-backend = "poetry.core.masonry.api"
[tool.poetry]
name = "demo"
version = "0.3.0"
description = ""
authors = []
dependencies = { python = "^3.10", six = "*" }
scripts = { demo = "demo:main" }
"""
USES_SIX = "import six\ndef main(): print(six.PY3)\n"


@pytest.mark.slow
def test_a_poetry_project_installs_with_its_dependencies(publisher):
    root = make(publisher, {"pyproject.toml": POETRY, "demo/__init__.py": USES_SIX})
    assert outputs(root) == ("0.3.0", {"demo": "True\n"})


def make_wheel(publisher, module, requirement=""):
    path = publisher.new_folder() / "demo-4.0-py3-none-any.whl"
    metadata = f"Metadata-Version: 2.1\nName: demo\nVersion: 4.0\n{requirement}"
    about_wheel = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    members = {
        "demo.py": module,
        "demo-4.0.dist-info/METADATA": metadata,
        "demo-4.0.dist-info/WHEEL": about_wheel,
        "demo-4.0.dist-info/entry_points.txt": "[console_scripts]\ndemo = demo:main\n",
        "demo-4.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(path, "w") as wheel:
        for name, text in members.items():
            wheel.writestr(name, text)
    return path


def test_a_wheel_without_dependencies_needs_no_build(publisher):
    wheel = make_wheel(publisher, "def main(): print('hello')\n")
    assert "build" not in recipe_of(wheel)["target"]
    assert outputs(wheel) == ("4.0", {"demo": "hello\n"})


@pytest.mark.slow
def test_a_wheel_gets_its_dependencies(publisher):
    wheel = make_wheel(publisher, USES_SIX, "Requires-Dist: six\n")
    assert outputs(wheel) == ("4.0", {"demo": "True\n"})


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        ('parser.add_argument("--version")', ["--version"]),
        ("@click.version_option()", ["--version"]),
        ('subprocess.run(["git", "--version"])', ["--help"]),
    ],
)
def test_the_profile_asks_for_a_version_only_where_the_source_offers_one(
    source, arguments, publisher
):
    root = make(publisher, {"pyproject.toml": POETRY, "demo.py": source})
    assert recipe_of(root)["profile"]["args"] == arguments


def test_a_manifests_text_stays_text(publisher):
    description = '"""\n[profile]\nargs = ["{scratch}"] # \x1b'
    manifest = {
        "name": "demo",
        "version": "1.0.0",
        "bin": "{data} #.js",
        "description": description,
    }
    recipe = recipe_of(make(publisher, {"package.json": json.dumps(manifest), "{data} #.js": ""}))
    assert recipe["description"] == '""" [profile] args = ["{scratch}"] # '
    assert (recipe["target"]["executable"], recipe["profile"]["args"]) == (
        "{data} #.js",
        ["--help"],
    )
