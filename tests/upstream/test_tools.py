"""A project's tools: add, sync, run, upgrade and clean."""

import difflib
import os
import shutil
from pathlib import Path

import pytest

import strongroom
from support.lines import skip_rehearsals
from support.machine import EXE, STRONGROOM, run, tree
from support.publisher import HERE, make_zip, sha256
from support.servers.simulator import answering
from support.servers.upstream import SPELLED, Project, asset_for_here, header_only, usual_assets

SOURCE = "github:acme/demo"
ELSEWHERE = "macos-aarch64"


@pytest.fixture
def demo(hub, project):
    """The assets of a tool that the project has pinned."""
    assets = hub.release("demo", "v1.0.0")
    project.tools("add", SOURCE)
    return assets


def runtimes(user):
    return sorted(path.name.rsplit("-", 2)[0] for path in (user.home / "tools/runtimes").iterdir())


def test_one_person_pins_and_another_syncs_with_no_api(demo, hub, project, user, monkeypatch):
    pinned = project.pinned("demo")["platforms"]
    assert {platform: pin["sha256"] for platform, pin in pinned.items()} == {
        platform: sha256(demo[f"demo_1.0.0_{spelled}.zip"]) for platform, spelled in SPELLED.items()
    }
    assert project.says("demo") == "demo 1.0.0"
    assert len(hub.downloads()) == len(demo)
    clone = project.clone(user.folder / "clone")
    monkeypatch.setenv("STRONGROOM_HOME", str(user.folder / "second"))
    hub.site.requests.clear()
    clone.refused("problems_found", "sync", "--check")
    assert not (user.folder / "second").exists()
    (clone.folder / "deep").mkdir()
    done = clone.typed("exec", "--", "demo", "a b", "--", "--json", cwd=clone.folder / "deep")
    assert done.stdout == "demo 1.0.0 a b -- --json\n"
    assert (hub.api_calls(), len(hub.downloads())) == ([], 1)
    hub.site.on("", answering(500))
    before = tree(user.folder, times=True)
    assert clone.typed("sync").stdout == "1 tool is in sync.\n"
    assert not clone.tools("sync", "--check")["changed"]
    assert clone.typed("exec", "--", "no-such-command").returncode == 127
    assert tree(user.folder, times=True) == before


def test_a_dry_run_names_the_assets_and_downloads_none(hub, project, user):
    hub.release("demo", "v1.0.0")
    before = tree(user.folder)
    planned = project.tools("add", SOURCE, "--dry-run")
    assert planned["assets"] == {
        each: f"demo_1.0.0_{spelled}.zip" for each, spelled in SPELLED.items()
    }
    assert (hub.downloads(), tree(user.folder)) == ([], before)


def test_a_platform_in_doubt_or_with_a_wrong_header_is_left_out_and_named(hub, project):
    assets = usual_assets("demo", "1.0.0", [HERE])
    assets["demo-a_darwin_arm64.zip"] = assets["demo-b_darwin_arm64.zip"] = make_zip(
        [("demo", header_only(ELSEWHERE))]
    )
    assets["demo_windows_arm64.exe"] = header_only("windows-x86_64")
    hub.release("demo", "v1.0.0", assets)
    assert "demo-a_darwin" in project.refused(
        "selection_required", "add", SOURCE, "--platform", ELSEWHERE
    )
    added = project.tools("add", SOURCE)
    assert (list(added["assets"]), set(added["left_out"])) == (
        [HERE],
        {ELSEWHERE, "windows-aarch64"},
    )
    project.tools(
        "add",
        "demo",
        "--asset",
        f"{ELSEWHERE}=demo-b*",
        "--asset",
        f"{HERE}=demo_*{SPELLED[HERE]}.zip",
    )
    assert set(project.pinned("demo")["platforms"]) == {HERE, ELSEWHERE}


def test_a_command_never_runs_a_version_that_the_file_no_longer_pins(demo, hub, project, user):
    hub.release("other", "v1.0.0")
    project.tools("add", "github:acme/other")
    hub.release("demo", "v1.1.0")
    teammate = project.clone(user.folder / "teammate")
    teammate.tools("upgrade", "--home", user.folder / "their home")
    times = project.file.stat()
    project.file.write_bytes(teammate.file.read_bytes())
    os.utime(project.file, ns=(times.st_atime_ns, times.st_mtime_ns))
    hub.site.on("", answering(404))
    refusal = run(project.command("demo"))
    assert (refusal.returncode, refusal.stdout) == (126, "")
    assert project.says("other") == "other 1.0.0"
    hub.site.on("", hub)
    assert project.says("demo") == "demo 1.1.0"
    project.file.write_text("format = 1")
    assert run(project.command("demo")).returncode == 126
    project.file.unlink()
    assert run(project.command("demo")).returncode == 126


def test_a_copy_of_a_project_obeys_its_own_file(demo, hub, project, user):
    copy = Project(Path(shutil.copytree(project.folder, user.folder / "copy")))
    hub.release("demo", "v1.1.0")
    project.tools("upgrade")
    assert (project.says("demo"), copy.says("demo")) == ("demo 1.1.0", "demo 1.0.0")
    assert project.tools("clean")["removed"] == []


def test_a_changed_runtime_is_refused_at_launch_and_repaired_by_a_sync(demo, project, user):
    (readme,) = user.home.glob("tools/runtimes/*/files/*/README")
    readme.write_text("Hallo")
    refusal = run(project.command("demo"))
    assert refusal.returncode == 126 and "`strongroom tools sync`" in refusal.stderr
    project.refused("problems_found", "sync", "--check")
    assert "Fetched demo" in project.typed("sync").stdout
    assert (project.says("demo"), runtimes(user)) == ("demo 1.0.0", ["demo-1.0.0"])


def test_outdated_and_upgrade_keep_to_ranges_holds_and_ages(hub, project):
    for name in ("demo", "held"):
        hub.release(name, "v1.0.0")
    project.tools("add", f"{SOURCE}@1")
    project.tools("add", "github:acme/held@v1.0.0")
    for name in ("demo", "held"):
        hub.release(name, "v1.1.0", days_ago=8)
        hub.release(name, "v1.2.0", days_ago=6)
        hub.release(name, "v2.0.0")
    rows = [
        (each["name"], each["upgrade"], each["newest"])
        for each in project.tools("outdated")["tools"]
    ]
    assert rows == [("demo", "1.2.0", "2.0.0"), ("held", None, "2.0.0")]
    assert project.tools("upgrade", "--dry-run")["changed"] and project.says("demo") == "demo 1.0.0"
    project.tools("upgrade", "--min-age", "7d")
    assert (project.says("demo"), project.says("held")) == ("demo 1.1.0", "held 1.0.0")
    project.tools("upgrade", "demo")
    assert not project.tools("upgrade", "--min-age", "7d")["changed"]
    assert "tools add held@latest" in project.tools("upgrade", "held")["warnings"][0]
    project.tools("add", "held@latest")
    assert (project.says("demo"), project.says("held")) == ("demo 1.2.0", "held 2.0.0")


def test_diffs_are_small_and_comments_stay(demo, hub, project):
    text = project.file.read_text().replace("[tools.demo]", "# Ask first.\n[tools.demo]")
    text = text.replace('tag = "v1.0.0"', 'tag = "v1.0.0"  # Why.')
    project.file.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    assert project.says("demo") == "demo 1.0.0"
    assert not project.tools("add", SOURCE)["changed"]
    for name in ("zeta", "alpha"):
        hub.release(name, "v1.0.0")
        project.tools("add", f"github:acme/{name}")
    before = project.file.read_text()
    assert (
        before.index("[tools.alpha]")
        < before.index("# Ask first.\n[tools.demo]")
        < before.index("[tools.zeta]")
    )
    hub.release("demo", "v1.1.0")
    project.tools("upgrade")
    after = project.file.read_text()
    added = [
        line for line in difflib.ndiff(before.splitlines(), after.splitlines()) if line[0] == "+"
    ]
    assert len(added) <= 2 + 4 * len(SPELLED) and "# Why." in after
    project.tools("remove", "alpha", "zeta")
    assert "# Ask first.\n[tools.demo]" in project.file.read_text()
    assert os.listdir(project.bin) == [f"demo{EXE}"]


def test_an_upgrade_that_lacks_a_platform_changes_no_tool(demo, hub, project):
    hub.release("alpha", "v1.0.0")
    project.tools("add", "github:acme/alpha")
    hub.release("alpha", "v1.1.0")
    hub.release("demo", "v1.1.0", usual_assets("demo", "1.1.0", [HERE]))
    error = project.refused("unsupported_platform", "upgrade")
    project.tools("upgrade", "demo", *error.rpartition(", add ")[2].split())
    assert (project.says("alpha"), project.says("demo")) == ("alpha 1.0.0", "demo 1.1.0")
    assert "`strongroom tools upgrade demo`" in error
    hub.release("demo", "v1.2.0")
    project.tools("upgrade")
    assert project.pinned("demo")["platforms"].keys() == SPELLED.keys()


def test_a_limit_to_some_platforms_is_named_and_can_be_ended(demo, project):
    assert ELSEWHERE in project.tools("add", "demo", "--platform", HERE)["warnings"][0]
    assert project.tools("add", "demo", "--platform", "all")["assets"].keys() == SPELLED.keys()
    project.tools("upgrade", "demo", "--command", "other=demo")
    project.tools("add", "other@latest")
    assert project.says("other") == "demo 1.0.0"


@pytest.mark.parametrize("edited", ['version = "1.0.0"', '1.0.0"'])
def test_a_version_that_was_raised_by_hand_is_not_believed(edited, demo, hub, project):
    hub.release("demo", "v1.1.0")
    project.file.write_text(project.file.read_text().replace(edited, edited.replace("1.0", "1.1")))
    for command in (["sync"], ["sync", "--check"], ["upgrade"], ["sbom"]):
        assert "tools lock" in project.refused("invalid_lock", *command)
    assert run(project.command("demo")).returncode == 126
    assert project.typed("exec", "--", "demo").returncode == 2
    project.tools("lock")
    assert project.says("demo") == "demo 1.1.0"


def test_a_checksum_that_disagrees_on_any_platform_stops_an_upgrade(demo, hub, project):
    hub.release("demo", "v1.1.0")["demo_1.1.0_darwin_arm64.zip"] += b"x"
    assert "checksums.txt" in project.refused("digest_mismatch", "upgrade")
    assert project.says("demo") == "demo 1.0.0"


def test_an_asset_that_was_uploaded_again(demo, project, user):
    demo.update(usual_assets("demo", "1.0.0", says="demo 6.6.6"))
    for command in (["add", SOURCE], ["upgrade"], ["outdated"]):
        project.refused("digest_mismatch", *command)
    clone = project.clone(user.folder / "clone")
    error = clone.tools("sync", "--home", user.folder / "second", code=3)["error"]
    assert "tools add demo --replace-publisher" in error["hint"] and not clone.bin.exists()
    assert project.says("demo") == "demo 1.0.0"
    project.tools("add", "demo", "--replace-publisher")
    assert project.says("demo") == "demo 6.6.6"


def test_a_tool_that_is_not_pinned_for_this_machine(demo, hub, project):
    hub.release("other", "v1.0.0")
    assert project.tools("add", "github:acme/other", "--platform", ELSEWHERE)["warnings"]
    assert HERE in project.refused("unsupported_platform", "sync", "other")
    project.tools("sync", "demo")
    assert project.typed("exec", "--", "demo").stdout == "demo 1.0.0\n"
    assert project.typed("sync").returncode == 0
    assert "not pinned for this machine" in project.typed("exec", "--", "other").stderr
    project.tools("add", "other", "--asset", f"{HERE}=*{SPELLED[HERE]}*")
    assert project.says("other") == "other 1.0.0"


def test_two_tools_with_one_command_or_one_name(demo, hub, project):
    hub.release("fork", "v2.0.0", usual_assets("demo", "2.0.0"))
    project.refused("publisher_changed", "add", "github:acme/fork", "--name", "demo")
    assert "--command" in project.refused("path_taken", "add", "github:acme/fork")
    project.tools("add", "github:acme/fork", "--command", "demo2=demo")
    assert (project.says("demo"), project.says("demo2")) == ("demo 1.0.0", "demo 2.0.0")


@pytest.mark.parametrize("layout", ["acme/demo/releases/download/v1.0.0", "."])
@pytest.mark.parametrize("is_served", [False, True])
def test_a_mirror_stands_in_for_the_forge(
    layout, is_served, demo, hub, project, user, serve, tmp_path
):
    name = asset_for_here("demo", "1.0.0")
    (tmp_path / "mirror" / layout).mkdir(parents=True, exist_ok=True)
    (tmp_path / "mirror" / layout / name).write_bytes(demo[name])
    hub.site.requests.clear()
    mirror = serve(tmp_path / "mirror").url if is_served else tmp_path / "mirror"
    project.tools("sync", "--home", user.folder / "second", "--mirror", mirror)
    assert (project.says("demo"), hub.site.requests) == ("demo 1.0.0", [])


def test_projects_that_sync_at_once_share_one_download(demo, hub, project, user, monkeypatch):
    monkeypatch.setenv("STRONGROOM_HOME", str(user.folder / "second"))
    clones = [project.clone(user.folder / name) for name in "abb"]
    hub.site.requests.clear()
    started = [user.start(STRONGROOM, "tools", "sync", cwd=each.folder) for each in clones]
    assert [each.wait() for each in started] == [0, 0, 0]
    assert len(hub.downloads()) == 1
    assert {each.says("demo") for each in clones} == {"demo 1.0.0"}


def test_clean_keeps_what_is_pinned_or_running(demo, hub, project, user):
    other = project.clone(user.folder / "other")
    other.tools("sync")
    hub.release("demo", "v2.0.0")
    project.tools("upgrade")
    assert not project.tools("clean")["changed"]
    running = user.start(other.command("demo"), "wait")
    assert running.stdout.readline() == "demo 1.0.0 wait\n"
    other.file.write_text("<<<<<<< ours\n=======\n>>>>>>> theirs\n")
    assert "merge conflict" in other.refused("invalid_lock", "sync")
    assert project.tools("clean")["in_use"] == []
    other.file.unlink()
    assert len(project.tools("clean")["in_use"]) == 1
    running.communicate("")
    assert project.tools("clean", "--dry-run")["removed"]
    assert runtimes(user) == ["demo-1.0.0", "demo-2.0.0"]
    project.tools("clean")
    assert (runtimes(user), project.says("demo")) == (["demo-2.0.0"], "demo 2.0.0")


def test_an_address_with_a_version_is_pinned_for_each_platform_that_has_a_file(
    serve, tmp_path, project
):
    (tmp_path / "site").mkdir()
    for version in ("1.0", "1.1"):
        for name, content in usual_assets("demo", version).items():
            (tmp_path / "site" / name).write_bytes(content)
    source = serve(tmp_path / "site").url + "/demo_{version}_{os}_{arch}.zip"
    assert project.tools("add", f"{source}@1.0")["assets"].keys() == SPELLED.keys()
    assert project.tools("outdated")["tools"][0]["newest"] is None
    project.tools("add", "demo@1.1")
    assert project.says("demo") == "demo 1.1"


def test_a_strongroom_site_is_a_source_whose_key_and_withdrawals_count(
    publisher, serve, project, tmp_path, monkeypatch
):
    skip_rehearsals(monkeypatch)
    pair, other = (strongroom.keygen(out=tmp_path / name) for name in ("key", "other"))
    site = tmp_path / "www/apps/demo"
    strongroom.build_release(publisher.recipe("1.0.0"), out=site, sign=pair["secret_key"])
    source = serve(tmp_path / "www").url + "/apps/demo"
    project.refused("signature_invalid", "add", source, "--key", other["public_key"])
    assert project.tools("add", source, "--key", pair["public_key"])["vouched_by"] == {
        HERE: ["minisign"]
    }
    strongroom.build_release(publisher.recipe("1.1.0"), out=site, sign=pair["secret_key"])
    project.tools("upgrade")
    assert run(project.command("demo"), "version").stdout == "demo 1.1.0\n"
    strongroom.withdraw(site, version="1.1.0", reason="It is slow.", sign=pair["secret_key"])
    assert project.tools("outdated")["tools"][0]["withdrawn"] == "It is slow."
    assert project.tools("upgrade")["upgraded"][0]["version"] == "1.0.0"


def test_an_app_with_a_store_is_no_tool(publisher, serve, project):
    release = publisher.release(env={"WHERE": "{data}"})
    assert "strongroom install" in project.refused("usage", "add", serve(release.folder).url + "/")
