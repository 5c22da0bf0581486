"""The commands in the guides to other people's tools work as shown."""

import re
import shutil

import pytest
import yaml

from strongroom.installer.resolve import short_names
from support.machine import ROOT, block, posix
from support.manual import Shell
from support.servers.publishers import Publishers
from support.servers.upstream import usual_assets

pytestmark = [pytest.mark.slow, posix("the guides are for sh")]
TEAMS = "docs/using/teams.md"


@pytest.fixture
def shell(hub, tmp_path):
    publishers = Publishers(hub)
    publishers.node("22.1.0")
    publishers.go("1.25.0")
    hub.release("demo", "v1.2.0")
    with Shell(tmp_path / "jo", {"/media/stick": tmp_path / "stick"}) as shell:
        shell.run("git init --quiet shop")
        yield shell


def test_the_guide_to_other_peoples_tools(hub, shell):
    def release_more():
        hub.release("demo", "v1.3.0")
        hub.release("demo", "v2.0.0")

    shell.follow("docs/using/tools.md", {"Upgrade tools": release_more})


def test_the_guide_to_moving_a_team(hub, shell, tmp_path):
    project, tools = shell.home / "shop", shell.home / ".local/share/strongroom/tools"
    (project / "mise.toml").write_text(block(TEAMS, "toml"))

    def edit_version():
        hub.release("demo", "v1.3.0")
        file = project / "strongroom-tools.toml"
        file.write_text(file.read_text().replace('version = "1.2.0"', 'version = "1.3.0"'))

    def start_on_a_new_machine():
        shutil.rmtree(tools)
        shutil.rmtree(project / ".strongroom")

    offline = "./strongroom tools sync --mirror /media/stick/tools --mirror-only"
    shell.follow(TEAMS, {offline: start_on_a_new_machine, "Let a bot raise versions": edit_version})

    _checkout, cache, job = yaml.safe_load(block(TEAMS, "yaml"))["steps"]
    (project / "Makefile").write_text("test:\n\t@demo\n")
    shell.run(f"mv {cache['with']['path']} ~/cached")
    start_on_a_new_machine()
    shell.run(f"mkdir -m 700 {tools} && mv ~/cached {cache['with']['path']}")
    hub.site.requests.clear()
    assert shell.run(job["run"]).endswith("demo 1.3.0\n") and not hub.site.requests

    dockerfile = re.sub(r" /(?=project|opt)", f" {tmp_path}/", block(TEAMS, "dockerfile"))
    copied, command = re.search(r"COPY (.*)\nRUN (.*)", dockerfile).groups()
    shell.run(f"mkdir {tmp_path}/project && cp {copied} && {command}")
    assert shell.run(f"{tmp_path}/opt/tools/bin/demo") == "demo 1.3.0\n"


def test_the_guide_to_picking(hub, shell):
    assets = usual_assets("get", "1.0.0") | usual_assets("put", "1.0.0")
    del assets["checksums.txt"]
    hub.release("transfer", "v1.0.0", assets)
    shell.run("cd shop")
    shell.follow("docs/using/picking.md")


def test_the_reference_lists_every_short_name():
    page = (ROOT / "docs/reference/tools.md").read_text("utf-8")
    section = page.partition("## Short names")[2].partition("\n## ")[0]
    listed = set(re.findall(r"`([a-z][a-z0-9-]*)`", section))
    assert listed == {*short_names.rows(), *short_names.repositories()}
