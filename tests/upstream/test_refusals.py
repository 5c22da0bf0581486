"""Slips in what is typed, and releases that are not what they seem. Each changes nothing."""

import json

import pytest

import strongroom
from strongroom.system import limits
from support.machine import refused, tree
from support.publisher import HERE, make_zip
from support.servers.simulator import answering, serving
from support.servers.sites import Site
from support.servers.upstream import asset_for_here, header_only, program, usual_assets

SOURCE = "github:acme/demo"
ELSEWHERE = "macos-aarch64"


@pytest.fixture
def demo(hub, project):
    hub.release("demo", "v1.0.0", usual_assets("demo", "1.0.0", [HERE]))
    project.tools("add", SOURCE)


def test_slips_on_the_command_line(hub, project):
    hub.release("demo", "v1.0.0", usual_assets("demo", "1.0.0", [HERE]))
    assert "tools add SOURCE" in project.refused("usage", "sync")
    project.tools("add", SOURCE)
    hub.release("other", "v1.0.0", usual_assets("other", "1.0.0", [HERE]))
    project.tools("add", "github:acme/other")
    one_file = "https://github.com/acme/demo/releases/download/v1.0.0/demo.zip"
    for arguments, words in (
        (["add", f"{SOURCE}@1", "--version", "1.0.0"], "given twice"),
        (["add", "acme/third"], "write github:acme/third"),
        (["add", one_file], "https://github.com/acme/demo@v1.0.0"),
        (["add", "https://cdn.example.test/a-{version}-{cpu}.zip@1"], "{cpu}, which has no value"),
        (["add", SOURCE, "--asset", "demo.zip"], "found 'demo.zip'"),
        (["upgrade", "--replace-publisher"], "for one tool"),
        (["upgrade", "--min-age", "week"], "such as 7d"),
        (["sync", "--mirror", "no-such-folder"], "neither a folder nor a URL"),
        (["exec"], "COMMAND is required"),
    ):
        assert words in project.refused("usage", *arguments)
    assert "mean demo" in project.refused("not_installed", "remove", "dmeo")
    assert "is not a folder" in project.typed("sync", "--project", "no-such-folder").stderr


def test_a_mirror_may_start_with_a_tilde(demo, hub, project, user, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(user.folder))
    project.tools("mirror", user.folder / "mirror")
    hub.site.requests.clear()
    project.tools("sync", "--home", user.folder / "second", "--mirror=~/mirror", "--mirror-only")
    assert (project.says("demo"), hub.site.requests) == ("demo 1.0.0", [])


def test_any_options_path_may_start_with_a_tilde(user, monkeypatch):
    monkeypatch.setenv("USERPROFILE", str(user.folder))
    user.json("keygen", "--out=~/key")
    assert (user.folder / "key.pub").is_file()


@pytest.mark.parametrize("command", [["mirror"], ["sync", "--prefix"]])
def test_a_file_in_place_of_a_folder_is_not_blamed_on_the_disk(command, demo, project, tmp_path):
    file = tmp_path / "file"
    file.write_text("mine")
    said = project.typed(*command, file).stderr
    assert "A file is in the way" in said
    assert "free space" not in said
    assert file.read_text() == "mine"


def test_slips_in_an_install(hub, user, tmp_path):
    hub.release("demo", "v1.0.0")
    (tmp_path / "a.zip").write_bytes(b"")
    for source, options, code, words in (
        (f"{SOURCE}@1", {"version": "1.0.0"}, "usage", "given twice"),
        (SOURCE, {"channel": "nightly"}, "no_such_version", "stable or beta"),
        (SOURCE, {"archive": tmp_path / "a.zip"}, "usage", "goes with a lock"),
    ):
        with refused(code, words):
            strongroom.install(source, **options)
    assert not user.app.exists()


def test_a_forges_own_reason_is_shown(hub, project):
    hub.site.on("", answering(403, b'{"message": "SAML enforcement"}'))
    assert "SAML enforcement" in project.refused("download_failed", "add", SOURCE)


@pytest.mark.parametrize(
    ("address", "code", "words"),
    [
        ("https://cdn.example.test/moved.zip", "publisher_changed", "another place"),
        ("/etc/passwd", "insecure_url", "gives no address"),
        (
            "https://github.com/acme/demo/releases/download/v2.0.0/gone.zip",
            "download_failed",
            "404",
        ),
    ],
)
def test_a_release_that_points_elsewhere(address, code, words, demo, hub, project):
    name = asset_for_here("demo", "2.0.0")
    content = usual_assets("demo", "2.0.0", [HERE])[name]
    asset = {"id": 1, "name": name, "size": len(content), "browser_download_url": address}
    listing = serving(json.dumps([{"tag_name": "v2.0.0", "assets": [asset]}]).encode())
    replies = {"/repos/acme/demo/releases": listing, "/moved.zip": serving(content)}
    hub.site.on("", lambda request: replies.get(request.path.partition("?")[0], hub)(request))
    assert words in project.refused(code, "upgrade", "demo")
    assert project.says("demo") == "demo 1.0.0"


def test_an_edit_during_a_command_is_not_overwritten(demo, hub, project):
    hub.release("demo", "v2.0.0", usual_assets("demo", "2.0.0", [HERE]))
    edited = project.file.read_bytes() + b"# Mine.\n"
    hub.site.on("", lambda request: (project.file.write_bytes(edited), hub(request)))
    assert project.tools("upgrade", code=5)["error"]["code"] == "busy"
    assert project.file.read_bytes() == edited


def test_a_file_that_could_not_be_written_back_whole(demo, hub, project, monkeypatch):
    hub.release("other", "v1.0.0", usual_assets("other", "1.0.0", [HERE]))
    with monkeypatch.context() as patch:
        patch.setattr(limits, "DOCUMENT_BYTES", project.file.stat().st_size + 100)
        assert "limit" in project.refused("invalid_lock", "add", "github:acme/other")
    start, _, rest = project.file.read_text().partition("[tools.demo]\n")
    keys, bracket, platforms = rest.partition("\n[")
    dotted = "".join(f"demo.{line}\n" for line in keys.splitlines() if line)
    pin = "".join(f"demo.platforms.{HERE}.{line}\n" for line in platforms.splitlines()[1:] if line)
    assert bracket
    project.file.write_text(f"{start}[tools]\n{dotted}{pin}")
    assert "no heading of its own" in project.refused("invalid_lock", "add", "github:acme/other")


def test_a_strongroom_site_decides_its_own_files_and_withdrawals(
    publisher, serve, monkeypatch, project
):
    site = Site(publisher, serve, monkeypatch)
    site.release("1.0.0", "2.0.0")
    site.withdraw("2.0.0")
    address = f"{site.url}/"
    assert "It eats data." in project.refused("withdrawn", "add", address, "--version", "2.0.0")
    assert "its own files" in project.refused("usage", "add", address, "--command", "demo")
    with refused("usage", "Leave --name"):
        strongroom.install(site.folder, name="other")


def test_lock_says_what_is_wrong_with_a_file(tmp_path):
    archive, out = tmp_path / "download", tmp_path / "out"
    out.mkdir()
    both = make_zip([("demo", header_only(ELSEWHERE)), ("more", header_only("linux-aarch64"))])
    for content, options, code, words in (
        (b"<!DOCTYPE html><html>Sign in</html>", {}, "unsafe_layout", "is a web page"),
        (both, {}, "usage", "is missing"),
        (both, {"executable": "demo", "commands": {"more": "more"}}, "usage", "not a program for"),
        (program("a", ELSEWHERE), {"commands": {"a": "a", "b": "b"}}, "usage", "the one file"),
    ):
        archive.write_bytes(content)
        with refused(code, words):
            strongroom.lock(archive, name="tool", version="1", out=out / "a.toml", **options)
    assert tree(out) == {}
