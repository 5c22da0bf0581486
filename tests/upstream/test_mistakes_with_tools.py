"""After an ordinary mistake, `tools` fails, and gives advice that works."""

import os
import re

import pytest

from strongroom import cli
from support.machine import posix, refused, run


@pytest.fixture
def demo(hub, project):
    hub.release("demo", "v1.0.0")
    project.tools("add", "github:acme/demo")


def test_an_import_that_pins_nothing_fails(hub, project):
    (project.folder / ".tool-versions").write_text("github:acme/demo 1.0.0\nrust 1.90.0\n")
    failed = project.tools("import", code=3)
    assert len(failed["left_out"]) == 2 and not project.file.exists()
    hub.release("demo", "v1.0.0")
    for _ in range(2):
        assert len(project.tools("import")["pinned"]) == 1


def test_an_import_in_the_wrong_folder_speaks_of_no_pins(project):
    said = project.refused("usage", "import")
    assert "project's folder" in said and "so far" not in said


def test_lock_advises_no_flag_that_it_lacks(demo, hub, project):
    hub.release("demo", "v1.1.0")
    text = project.file.read_text()
    project.file.write_text(text.replace('version = "1.0.0"', 'version = "1.9.0"'))
    said = project.refused("no_such_version", "lock")
    assert "v1.1.0" in said and "`version` of demo" in said and "--version" not in said


def test_an_address_without_a_version_is_not_said_to_lack_files(project):
    said = project.refused("no_such_version", "add", "https://example.test/{version}/demo.zip")
    assert "does not list its versions" in said


def test_run_suggests_the_command_that_was_meant(demo, project):
    assert "did you mean demo?" in project.tools("run", "dmeo", code=126)["error"]["message"]


def test_run_says_where_a_tools_own_flags_go(demo, project):
    advised = re.search("strongroom tools (run .*)", project.typed("run", "demo", "-v").stderr)
    assert project.typed(*advised[1].split()).stdout.strip() == "demo 1.0.0 -v"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("sync", "tools sync"), ("import", "tools import"), ("tools install", "tools sync")],
)
def test_a_command_in_the_wrong_place_names_the_right_one(typed, meant):
    with refused("usage", f"did you mean {meant}?"):
        cli.parse(typed.split())


@posix("a plain copy is made of links")
def test_a_check_of_a_prefix_says_only_what_is_there(demo, project, tmp_path):
    sync = ["sync", "--prefix", tmp_path / "image"]
    assert "The commands are in" not in project.typed(*sync, "--check").stdout
    project.tools(*sync)
    assert "1 tool is in sync." in project.typed(*sync, "--check").stdout


@posix("it follows the advice in sh")
def test_the_vendored_copy_advises_itself_where_there_is_no_strongroom(demo, project, tmp_path):
    project.tools("vendor")
    (below := project.folder / "src").mkdir()
    variables = {**os.environ, "HOME": str(tmp_path), "PATH": "/usr/bin:/bin"}
    said = run("../strongroom", "tools", "sync", cwd=below, env=variables).stdout
    advised = re.search("To run one: (.*)COMMAND", said)[1]
    assert run("sh", "-c", f"{advised}demo", cwd=below, env=variables).stdout == "demo 1.0.0\n"
