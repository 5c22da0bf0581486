"""`init --github` and `--repository`. The slow suite runs actionlint, and the workflow's steps."""

import pytest
import tomli

import strongroom
from support.machine import refused, run, tree

CARGO = {
    "Cargo.toml": '[package]\nname = "hello"\nversion = "1.2.0"\n',
    "src/main.rs": "fn main() {}",
}


@pytest.fixture
def project(user, tool):
    folder = user.folder / "project"
    for name, text in CARGO.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    assert run(tool("git"), "init", "-q", folder).returncode == 0
    return folder


@pytest.mark.parametrize(
    "origin",
    [
        "git@github.com:acme/hello.git",
        "ssh://git@github.com:22/acme/hello",
        "https://x:ghp_secret@github.com/acme/hello.git",
    ],
)
def test_the_addresses_come_from_the_origin_and_each_runner_gets_a_platform(project, origin):
    run("git", "remote", "add", "origin", origin, cwd=project)
    before = tree(project)
    assert (
        strongroom.init(project, github=True, dry_run=True)["workflow"] and tree(project) == before
    )
    started = strongroom.init(project, github=True)
    recipe = tomli.loads(started["text"])
    assert recipe["url"] == "https://github.com/acme/hello/releases/download/v{version}/{archive}"
    assert recipe["updates"] == "https://github.com/acme/hello/releases/latest/download/"
    assert recipe["platforms"]["default"]["from"] == "{scratch}/bin/hello{exe}"
    assert len(recipe["targets"]) == 5
    workflow = (project / ".github/workflows/release.yml").read_text()
    assert all(f"platform: {platform}," in workflow for platform in recipe["targets"])
    assert "not been run on GitHub" in workflow


def test_a_recipe_that_is_there_stays_and_a_workflow_is_never_overwritten(project, user):
    text = strongroom.init(project)["text"]
    said = user.run(
        "init", project, "--github", "--repository", "https://github.com/acme/hello"
    ).stdout
    assert 'url = "https://github.com/acme/hello/releases/' in said
    assert (project / "strongroom.toml").read_text() == text
    with refused("path_taken", 'updates = "https://github.com/acme/hello/releases/'):
        strongroom.init(project, repository="https://github.com/acme/hello")
    (project / "strongroom.toml").unlink()
    with refused("path_taken", "release.yml"):
        strongroom.init(project, github=True)
    assert not (project / "strongroom.toml").exists()


def test_without_an_origin_it_says_what_to_set(project):
    assert "Set `url`" in strongroom.init(project, github=True)["notes"][-1]


def test_gitea_has_its_own_address_for_the_latest(project):
    text = strongroom.init(project, repository="https://git.example.test/sub/acme/hello")["text"]
    assert (
        tomli.loads(text)["updates"]
        == "https://git.example.test/sub/acme/hello/releases/download/latest/"
    )


def test_a_folders_name_stays_text(project):
    (project / "${{ github.token }}").mkdir()
    for name in ("Cargo.toml", "src"):
        (project / name).rename(project / "${{ github.token }}" / name)
    with refused("usage", "cannot name the folder"):
        strongroom.init(project / "${{ github.token }}", github=True)
