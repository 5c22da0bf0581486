"""Short names and `import`. The publishers' real servers are never reached."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strongroom.installer.resolve import short_names
from strongroom.lifecycle.tools.pins import foreign_files
from strongroom.system.errors import StrongroomError
from support.machine import posix
from support.projects import write_tree
from support.publisher import HERE
from support.servers.publishers import SPELLED, Publishers
from support.servers.upstream import usual_assets

VERSIONS = dict.fromkeys(short_names.rows(), ("1.9.0", "1.10.2", "2.0.0"))
VERSIONS |= {"maven": ("3.8.9", "3.8.10", "3.9.1"), "kubectl": ("1.30.1", "1.30.2", "1.31.0")}


@pytest.fixture
def publishers(hub):
    return Publishers(hub)


@pytest.mark.parametrize("name", VERSIONS)
def test_each_is_pinned_checked_and_followed(name, publishers, project):
    release, (old, newer, newest) = getattr(publishers, name), VERSIONS[name]
    start = ".".join(old.split(".")[: 1 if name not in ("maven", "kubectl") else 2])
    command = "mvn" if name == "maven" else name
    release(old)
    added = project.tools("add", f"{name}@{start}")
    assert added["vouched_by"].keys() >= SPELLED.keys() and all(added["vouched_by"].values())
    assert project.says(command) == f"{name} {old}"
    release(newer)
    release(newest)
    (row,) = project.tools("outdated")["tools"]
    assert (row["upgrade"], row["newest"]) == (newer, newest)
    project.tools("upgrade")
    assert project.says(command) == f"{name} {newer}"
    for address in [each for each in publishers.files if newest in each]:
        if address.endswith(("gz", "xz", "zip", "kubectl", "exe")):
            publishers.files[address] += b"more"
    project.refused("digest_mismatch", "add", f"{name}@{newest}")


def test_one_without_its_checksum_is_refused_and_so_are_all_beside_it(publishers, project):
    publishers.node("22.1.0")
    publishers.go("1.22.0")
    checksums = publishers.files.pop("nodejs.org/dist/v22.1.0/SHASUMS256.txt")
    assert "no checksum" in project.refused("digest_mismatch", "add", "go", "nodejs@22")
    publishers.files["nodejs.org/dist/v22.1.0/SHASUMS256.txt"] = checksums
    assert [each["name"] for each in project.tools("add", "go", "nodejs@22")["tools"]] == [
        "go",
        "node",
    ]
    assert list(project.pinned("node")["platforms"]["windows-x86_64"]["commands"]) == [
        "node",
        "npm",
    ]
    assert project.says("npm").startswith("node 22.1.0")
    assert "mean node" in project.refused("usage", "add", "nod")


def test_lts_is_the_range_of_nodes_newest_long_term_release(publishers, project):
    for version, lts in (("22.9.0", "Jod"), ("20.18.0", "Iron"), ("23.1.0", False)):
        publishers.node(version, lts=lts)
    added = project.tools("add", "node@lts", "--dry-run")
    assert (added["version"], added["wanted"]) == ("22.9.0", "22")
    (project.folder / "mise.toml").write_text('[tools]\nnode = "lts"\ngo = "lts"')
    imported = project.tools("import", "--dry-run")
    assert [each["version"] for each in imported["pinned"]] == ["22.9.0"]
    assert "lts is not a version" in imported["left_out"][0]["reason"]


def test_a_java_that_is_older_than_the_first_page_of_its_list_is_found(publishers, project):
    for patch in range(1, 22):
        publishers.java(f"11.0.{patch}")
    assert project.tools("add", "java@11.0.1", "--dry-run")["version"] == "11.0.1"


def test_a_name_on_github_stands_for_its_public_repository(hub, project, monkeypatch):
    hub.owner = "mvdan"
    hub.release("sh", "v3.1.0", usual_assets("shfmt", "3.1.0"))
    monkeypatch.setenv("GITHUB_API_URL", "https://git.example.test/api/v3")
    (project.folder / ".tool-versions").write_text("shfmt 3.1.0\nrust 1.90.0")
    imported = project.tools("import", "--dry-run")
    assert "rustup" in imported["left_out"][0]["reason"]
    for pinned in (imported["pinned"][0], project.tools("add", "shfmt@3")):
        assert (pinned["name"], pinned["source"]) == ("shfmt", "https://github.com/mvdan/sh")
    assert project.says("shfmt") == "shfmt 3.1.0"


def test_an_address_gets_a_plain_name_and_one_archive_serves_all(publishers, project):
    publishers.go("1.22.0")
    publishers.maven("3.9.1")
    go = "https://dl.google.com/go/go{version}.{os}-{arch}.tar.gz@1.22.0"
    assert project.tools("add", go, "--dry-run")["name"] == "go"
    maven = "https://archive.apache.org/dist/maven/maven-3/{version}/binaries/"
    added = project.tools("add", f"{maven}apache-maven-{{version}}-bin.tar.gz@3.9.1")
    assert len(added["assets"]) == 5 and added["commands"] == ["mvn"]


@posix("it reads the lines in sh")
def test_exec_and_env_set_java_home(publishers, project, user):
    publishers.java("21.0.5")
    project.tools("add", "java@21")
    folder = project.tools("where", "java")["folder"]
    assert os.path.isfile(f"{folder}/bin/java")
    for _ in range(2):  # The second takes the quick way.
        assert project.typed("exec", "--", "printenv", "JAVA_HOME").stdout == f"{folder}\n"
    lines = project.typed("env", env={**os.environ, "SHELL": "sh"}).stdout
    said = project.typed("exec", "--", "env", "-i", "sh", "-c", f'{lines}java; echo "$JAVA_HOME"')
    assert said.stdout == f"java 21.0.5\n{folder}\n"


LISTS = {
    "mise.toml": """
[tools]
node = ["22", "20"]
"aqua:acme/demo" = { version = "1.7" }
"npm:prettier" = "3"
java = "zulu-21"
go = 1.20
"ubi:acme/other" = { version = "1", exe = "x" }
terraform = "{{ exec(command='touch ran') }}"
[tasks.build]
run = "touch ran"
""",
    ".tool-versions": "nodejs 22.1.0 system # ours\r\n\r\ngithub:acme/demo\t1.7\r\nunknown 1\r\n",
    "aqua.yaml": """
packages:
- name: nodejs/node@v22.1.0
- name: acme/demo
  version: 1.7 # renovate: depName=acme/demo
- name: acme/unversioned
- {name: acme/other@v1, registry: local}
""",
    "mise.lock": """
[[tools.node]]
version = "22.1.0"
backend = "core:node"
[tools.demo]
version = "1.7"
backend = "aqua:acme/demo"
""",
}
# Only mise takes 1.7 for a range.
EXPECTED = {
    "mise.toml": ({"node": "22.2.0", "demo": "1.7.1"}, 6),
    ".tool-versions": ({"node": "22.1.0", "demo": "1.7"}, 2),
    "aqua.yaml": ({"node": "22.1.0", "demo": "1.7"}, 2),
    "mise.lock": ({"node": "22.1.0", "demo": "1.7"}, 0),
}


@pytest.fixture
def released(publishers, hub):
    for node, demo in (("22.1.0", "v1.7"), ("22.2.0", "v1.7.1")):
        publishers.node(node)
        hub.release("demo", demo)


@pytest.mark.parametrize("name", LISTS)
def test_import_pins_what_it_can_and_lists_the_rest(name, released, project):
    (project.folder / name).write_text(LISTS[name], "utf-8-sig", newline="")
    assert project.tools("import", "--dry-run")["changed"] and not project.file.exists()
    imported = project.tools("import", "--platform", HERE)
    pinned = {each["name"]: each["version"] for each in imported["pinned"]}
    assert (pinned, len(imported["left_out"])) == EXPECTED[name], imported["left_out"]
    assert project.says("node") == f"node {pinned['node']}"
    assert not (project.folder / "ran").exists()
    assert not project.tools("import", "--platform", HERE)["changed"]


def test_mises_lock_counts_unless_the_version_was_changed_since(released, project):
    (project.folder / "mise.lock").write_text(LISTS["mise.lock"].replace('"1.7"', '"0.9"'))
    (project.folder / "mise.toml").write_text('[tools]\nnode = "22"\ndemo = "1.7"')
    assert [each[:2] for each in foreign_files.read(str(project.folder / "mise.toml")).entries] == [
        ("core:node", "22.1.0"),
        ("demo", "1.7"),
    ]


def test_aquas_imports_are_read_once_and_only_inside_the_lists_folder(tmp_path):
    files = {
        "own/aqua.yaml": "import_dir: more\npackages: [import: '*.yaml', import: ../out*.yaml]",
        "own/more/a.yml": "packages: [name: acme/a@v1, import: ../aqua.yaml, import: a.yml]",
        "outside.yaml": "packages: [name: acme/outside@v1]",
    }
    entries = foreign_files.read(str(write_tree(tmp_path, files) / "own/aqua.yaml")).entries
    assert [(each.name, each.obstacle is None) for each in entries] == [
        (os.path.join("..", "out*.yaml"), False),
        ("aqua:acme/a", True),
    ]


@posix("its mise is a shell script")
def test_mise_is_asked_outside_the_project(released, project, user, monkeypatch):
    (mise := user.folder / "mise").write_text(
        '#!/bin/sh\n[ ! -e mise.toml ] && [ "$*" = "registry dmo" ] && echo asdf:x aqua:acme/demo\n'
    )
    mise.chmod(0o700)
    monkeypatch.setenv("PATH", f"{user.folder}:{os.environ['PATH']}")
    monkeypatch.chdir(project.folder)
    (project.folder / "mise.toml").write_text('[tools]\ndmo = "latest"\nother = "1"')
    imported = project.tools("import")
    assert (
        project.says("demo") == "demo 1.7.1" and "mise knows" in imported["left_out"][0]["reason"]
    )


@given(st.sampled_from(list(LISTS)), st.data())
def test_a_damaged_list_is_read_or_refused(tmp_path, name, data):
    text = LISTS[name]
    start = data.draw(st.integers(0, len(text)))
    inserted = data.draw(st.sampled_from(["", "[", "= []\n", "\n- ", "{}", "\0", "&a ", "\n[x]\n"]))
    end = start + data.draw(st.integers(0, 30))
    (tmp_path / name).write_text(text[:start] + inserted + text[end:])
    try:
        entries = foreign_files.read(str(tmp_path / name)).entries
    except StrongroomError as error:
        assert name in error.summary
    else:
        assert all(isinstance(each.name, str) and isinstance(each.version, str) for each in entries)
