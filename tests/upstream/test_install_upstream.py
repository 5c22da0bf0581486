"""`install github:OWNER/REPO`, and `update` after it."""

import time
from pathlib import Path

import pytest

import strongroom
from support.machine import EXE, posix, refused, tree
from support.publisher import HERE, make_zip
from support.servers.simulator import answering
from support.servers.upstream import SPELLED, asset_for_here, header_only, program, usual_assets

SOURCE = "github:acme/demo"


def says(user):
    return user.demo().stdout.strip()


def test_install_update_and_roll_back(hub, user):
    hub.release("demo", "v1.0.0")
    installed = user.json("install", SOURCE)
    assert (says(user), installed["vouched_by"]) == ("demo 1.0.0", ["api-digest", "checksums"])
    assert len(hub.downloads()) == 2  # This machine's asset, once, and the checksums.
    assert "checked by  the forge's digest, a checksum file" in user.run("status").stdout
    assert not strongroom.update("demo")["changed"]
    hub.release("demo", "v1.1.0")
    assert strongroom.check_update("demo")["available"] == "1.1.0"
    assert strongroom.update("demo", dry_run=True)["version"] == "1.1.0"
    assert len(hub.downloads()) == 2
    strongroom.update_all()
    assert says(user) == "demo 1.1.0"
    strongroom.rollback("demo")
    assert (says(user), strongroom.status("demo")["vouched_by"]) == (
        "demo 1.0.0",
        ["api-digest", "checksums"],
    )


def test_a_damaged_runtime_is_repaired_from_its_pin_with_no_api(hub, user):
    hub.release("demo", "v1.0.0")
    with open(strongroom.install(SOURCE)["executable"], "ab") as file:
        file.write(b"x")
    calls = hub.api_calls()
    assert strongroom.install("demo")["action"] == "repair"
    assert (says(user), hub.api_calls()) == ("demo 1.0.0", calls)
    assert strongroom.status("demo")["vouched_by"]


def test_the_newest_is_the_highest_stable_version_with_files_on_any_page(hub):
    for tag in ("20200101", "v1.9.0", "v1.10.0"):
        hub.release("demo", tag)
    hub.release("demo", "v3.0.0", draft=True)
    hub.release("demo", "v2.0.0", prerelease=True)
    hub.release("demo", "v1.12.0-rc.1")
    hub.release("demo", "v1.11.0", assets={})
    hub.release("demo", "nightly", usual_assets("demo", "nightly"))
    hub.release("demo", "v1.9.1")

    def version(source, **options):
        return strongroom.install(source, dry_run=True, **options)["version"]

    assert version(SOURCE) == "1.10.0"
    assert version(f"{SOURCE}@1.9") == "1.9.1"
    assert (
        version(f"{SOURCE}@1.9.0")
        == version("https://github.com/acme/demo/releases/tag/v1.9.0")
        == "1.9.0"
    )
    assert version(f"{SOURCE}@v2.0.0") == version(SOURCE, channel="beta") == "2.0.0"
    assert version("https://github.com/acme/demo@nightly") == "nightly"
    with refused("no_such_version", "v1.9.1"):
        version(f"{SOURCE}@v3.0.0")


def test_a_whole_tag_is_held_and_a_range_is_kept_to(hub, user):
    hub.release("demo", "v1.0.0")
    hub.release("demo", "v1.1.0")
    hub.release("demo", "v2.0.0")
    assert strongroom.install(f"{SOURCE}@v1.0.0")["held"] == "1.0.0"
    assert not strongroom.update("demo")["changed"]
    assert strongroom.install(f"{SOURCE}@1")["held"] is None
    hub.release("demo", "v1.2.0")
    assert strongroom.update("demo")["version"] == "1.2.0"
    assert strongroom.update("demo", channel="stable")["version"] == "2.0.0"
    assert strongroom.update("demo", version="1.1.0")["held"] == "1.1.0"


def test_a_repository_that_releases_several_programs(hub, user):
    hub.release("suite", "demo/v1.0.0", usual_assets("demo", "1.0.0"))
    hub.release("suite", "other/v5.0.0", usual_assets("other", "5.0.0"))
    with refused("selection_required", "@demo/v1", "@other/v5"):
        strongroom.install("github:acme/suite")
    strongroom.install("github:acme/suite@demo/v1")
    hub.release("suite", "demo/v1.1.0", usual_assets("demo", "1.1.0"))
    hub.release("suite", "other/v1.9.0", usual_assets("other", "1.9.0"))
    strongroom.update("demo")
    assert says(user) == "demo 1.1.0"
    assert strongroom.install("github:acme/suite@demo/v1")["action"] == "none"


def test_what_settled_a_doubt_is_remembered(hub, user):
    def release(version):
        members = [(f"{version}/{name}{EXE}", program(f"{name} {version}")) for name in ("a", "b")]
        names = [f"{name}-{version}-{SPELLED[HERE]}.zip" for name in ("get", "put")]
        hub.release("demo", f"v{version}", dict.fromkeys(names, make_zip(members)))
        return names[1]

    name = release("1.0.0")
    with refused("selection_required", name, f"--asset {HERE}="):
        strongroom.install(SOURCE)
    user.json("install", SOURCE, "--asset", f"{HERE}={name}", "--command", "demo=1.0.0/b")
    release("1.1.0")
    strongroom.update("demo")
    assert says(user) == "b 1.1.0"


@pytest.mark.parametrize("fault", ["list", "sidecar", "sha512", "api", "header", "platform"])
def test_a_release_that_does_not_add_up_changes_nothing(fault, hub, user):
    hub.release("demo", "v1.0.0")
    strongroom.install(SOURCE)
    assets, name = hub.release("demo", "v1.1.0"), asset_for_here("demo", "1.1.0")
    code = "digest_mismatch"
    if fault == "list":
        assets[name] = usual_assets("demo", "1.1.0", says="other")[name]
    elif fault == "sidecar":
        assets[f"{name}.sha256"] = b"0" * 64
    elif fault == "sha512":
        assets["SHA512SUMS"] = f"{'0' * 128}  {name}".encode()
    elif fault == "api":
        del assets["checksums.txt"]
        hub.site._scripts = {name: [answering(200, assets[name][:-1] + b"x")], **hub.site._scripts}
    elif fault == "header":
        del assets["checksums.txt"]
        assets[name] = make_zip(
            [
                (
                    f"demo{EXE}",
                    header_only(
                        f"{HERE.split('-')[0]}-{'x86_64' if 'aarch64' in HERE else 'aarch64'}"
                    ),
                )
            ]
        )
        code = "unsupported_platform"
    else:
        del assets[name]
        code = "unsupported_platform"
    before = tree(user.home)
    with refused(code):
        strongroom.update("demo")
    assert tree(user.home) == before


@pytest.mark.parametrize("gives_digests", [True, False])
def test_an_asset_that_was_uploaded_again(gives_digests, hub, user):
    hub.gives_digests = gives_digests
    assets = hub.release("demo", "v1.0.0")
    strongroom.install(SOURCE)
    assets.update(
        usual_assets(
            "demo", "1.0.0", says="demo 6.6.6" if gives_digests else "a longer text than before"
        )
    )
    with refused("digest_mismatch", "uploaded again", "--replace-publisher"):
        strongroom.update("demo")
    assert says(user) == "demo 1.0.0"
    assert strongroom.update("demo", replace_publisher=True)["changed"]


def test_another_repository_does_not_take_an_apps_place(hub, serve, tmp_path):
    for owner in ("a", "b"):
        (tmp_path / owner).mkdir()
        (tmp_path / owner / "demo-1.0").write_bytes(program("demo"))
    url = serve(tmp_path).url
    strongroom.install(f"{url}/a/demo-{{version}}@1.0")
    with refused("publisher_changed", "another place"):
        strongroom.install(f"{url}/b/demo-{{version}}@1.0")


def test_an_address_with_a_version_in_it(serve, tmp_path, user):
    for version in ("1.0", "1.1"):
        (tmp_path / version).mkdir()
        for name, content in usual_assets("demo", version).items():
            (tmp_path / version / name).write_bytes(content)
    source = serve(tmp_path).url + "/{version}/demo_{version}_{os}_{arch}.zip"
    with refused("no_such_version", "--version"):
        strongroom.install(source)
    assert strongroom.install(source, version="1.0")["vouched_by"] == ["checksums"]
    assert "--version" in strongroom.update("demo")["warnings"][0]
    strongroom.update("demo", version="1.1")
    assert says(user) == "demo 1.1"


def test_a_release_made_with_strongroom_keeps_its_own_locks(hub, publisher, user):
    release = publisher.release()
    hub.release(
        "demo", "v1.0.0", {each.name: each.read_bytes() for each in (release.lock, release.core)}
    )
    installed = strongroom.install(SOURCE)
    assert "profile" in installed["checks"] and installed["vouched_by"] is None


@pytest.mark.parametrize("is_enterprise", [False, True])
def test_a_private_repository(is_enterprise, hub, user, monkeypatch):
    hub.release("demo", "v1.0.0")
    hub.token, variable, source = "hush", "GITHUB_TOKEN", SOURCE
    if is_enterprise:
        hub.server, variable = "https://git.example.test", "GH_ENTERPRISE_TOKEN"
        source = f"{hub.server}/acme/demo"
        monkeypatch.setenv("GH_HOST", "git.example.test")
    with refused("download_failed", variable):
        strongroom.install(source)
    monkeypatch.setenv(variable, "hush")
    strongroom.install(source)
    assert says(user) == "demo 1.0.0"


def test_a_rate_limit_says_when_and_how(hub):
    reset = int(time.time()) + 1800
    hub.site.on("", answering(403, X_RateLimit_Remaining=0, X_RateLimit_Reset=reset))
    with refused("download_failed", "rate limit", "30 minutes", "GITHUB_TOKEN"):
        strongroom.install(SOURCE)
    assert len(hub.site.requests) == 1


def test_a_next_page_is_asked_of_the_same_server(hub, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "hush")
    link = '<https://cdn.example.test/list?page=2>; rel="next"'
    hub.site.on("", answering(200, b"[]", Link=link), answering(200, b"[]"))
    with refused("no_such_version"):
        strongroom.install(SOURCE)
    assert [each.headers["Host"] for each in hub.site.requests] == ["api.github.com"] * 2


@pytest.mark.parametrize(
    "answer", [b"<html>", b"{}", b"[1]", b'[{"tag_name": "v1", "assets": [{}]}]']
)
def test_an_answer_that_is_no_list_of_releases(answer, hub):
    hub.site.on("", answering(200, answer))
    with pytest.raises(strongroom.StrongroomError):
        strongroom.install(SOURCE)


@posix("Windows has no man pages")
def test_man_pages_and_completions_come_along(hub, user):
    members = {
        "t/demo": program("demo"),
        "t/doc/demo.1": "page",
        "t/complete/demo.bash": "complete",
    }
    hub.release(
        "demo", "v1.0.0", {asset_for_here("demo", "1.0.0"): make_zip(list(members.items()))}
    )
    installed = strongroom.install(SOURCE)
    assert [
        Path(path).read_text() for path in installed["man_pages"] + installed["completions"]
    ] == ["page", "complete"]


def test_two_programs_of_one_release_and_a_tag_that_names_neither(hub, user):
    hub.release(
        "demo", "rust-v1.0.0", usual_assets("demo", "1.0.0") | usual_assets("other", "1.0.0")
    )
    strongroom.install(SOURCE, name="other")
    assert strongroom.install(SOURCE)["name"] == "demo"
    assert strongroom.install(SOURCE)["action"] == "none"
    with refused("invalid_lock", SOURCE):
        strongroom.install("acme/demo")
