"""`publish`, against a simulator of GitHub. test_to_gitea.py has a real Gitea."""

import pytest

import strongroom
from strongroom.locks import versions
from support.lines import skip_rehearsals
from support.machine import refused
from support.publisher import HERE
from support.servers.forges import GitHub
from support.servers.simulator import answering

pytestmark = pytest.mark.slow
REPOSITORY = "https://github.com/acme/demo"
URL = f"{REPOSITORY}/releases/download/v{{version}}/{{archive}}"


@pytest.fixture
def release(publisher, monkeypatch, github):
    """By default each version goes into one folder, as it would on a publisher's machine."""
    skip_rehearsals(monkeypatch)
    key = strongroom.keygen(out=publisher.folder / "key")["secret_key"]

    def make(version="1.0.0", out="dist", previous=None, **keys):
        keys = {"url": URL, "updates": f"{REPOSITORY}/releases/latest/download/", **keys}
        recipe = publisher.recipe(version, **keys)
        strongroom.build_release(recipe, out=publisher.folder / out, sign=key, previous=previous)
        return publisher.folder / out

    make.key = key
    return make


def changes(github):
    return [each.command for each in github.site.requests if each.command != "GET"]


def test_a_draft_gets_its_files_with_the_script_last_and_then_goes_public(github, release, user):
    dist = release("1.0.0+g1")
    (dist / "notes.txt").write_text("My notes.")
    assert strongroom.publish(dist, to=REPOSITORY, dry_run=True)["changed"] and not changes(github)
    published = strongroom.publish(dist, to=f"{REPOSITORY}.git/", notes_file=dist / "notes.txt")
    names = [asset["name"] for asset in github.assets.values()]
    assert names == published["uploaded"] and names[-1] == "install.sh"
    assert {"SHA256SUMS", "install.sh", f"demo-1.0.0+g1-{HERE}.zip"} <= {*names}
    assert not [name for name in names if name.endswith((".sha256", "notes.txt"))]
    assert changes(github) == ["POST"] * (1 + len(names)) + ["POST", "PATCH", "DELETE"]
    assert published["warnings"] == [] and github.releases[0]["body"].startswith("My notes.")
    assert published["signed_by"] and "/releases/latest/download/install." in published["lines"][0]
    strongroom.install(f"{REPOSITORY}/releases/latest/download/")
    assert user.version() == "1.0.0+g1"
    github.site.requests.clear()
    assert not strongroom.publish(dist, to=REPOSITORY)["changed"] and not changes(github)


def test_neither_a_pre_release_nor_an_older_version_becomes_the_latest(github, release):
    for tag in ("v2.0.0", "other-v9", "v0.3", "v0.2", "v0.1"):
        github.add_release(tag)
    github.latest = github.release("v2.0.0")
    for version, is_pre_release, is_latest in (
        ("3.0.0-rc1", True, "false"),
        ("1.5.0", False, "false"),
        ("2.1.0", False, "true"),
    ):
        published = strongroom.publish(release(version), to=REPOSITORY)
        assert (github.releases[0]["prerelease"], github.releases[0]["make_latest"]) == (
            is_pre_release,
            is_latest,
        )
        assert ("/latest/" in published["lines"][0]) == (is_latest == "true")


def test_an_earlier_version_for_another_host_is_passed_over(github, release):
    release("0.9.0", url="https://cdn.example.test/{archive}")
    published = strongroom.publish(release(), to=REPOSITORY, dry_run=True)
    assert published["tags"] == ["v1.0.0"] and "0.9.0 is passed over" in published["warnings"][0]


def test_which_versions_are_pre_releases():
    assert all(map(versions.is_pre_release, ["1.0.0-rc.1", "1.0rc1", "1.0.dev2", "1.0~beta"]))
    assert not any(
        map(versions.is_pre_release, ["1.0.0", "1.0.post1", "1.0+x", "2026-01-02", "abc"])
    )


def test_a_release_that_a_person_made_keeps_its_notes_and_files(github, release):
    made = github.latest = github.add_release("v1.0.0", body="by hand")
    github.assets[99] = {
        "id": 99,
        "release": made["id"],
        "name": "x.pdf",
        "content": b"",
        "state": "starter",
    }
    strongroom.publish(release(), to=REPOSITORY)
    assert "PATCH" not in changes(github) and github.releases == [made] and 99 in github.assets


def test_an_upload_that_failed_is_cleared_and_sent_again(github, release):
    dist = release()
    github.failing_uploads = ["install.sh"] * 5
    with refused("publish_failed", "502", "same command to continue"):
        strongroom.publish(dist, to=REPOSITORY)
    assert github.releases[0]["draft"]
    assert strongroom.publish(dist, to=REPOSITORY)["uploaded"] == ["install.sh"]
    assert len(github.releases) == 1 and not github.releases[0]["draft"]


@pytest.mark.parametrize("gives_digests", [True, False])
def test_a_file_is_never_replaced_even_by_one_of_its_length(github, release, gives_digests):
    github.gives_digests = gives_digests
    strongroom.publish(dist := release(), to=REPOSITORY)
    del github.assets[next(iter(github.assets))]
    lock = next(each for each in github.assets.values() if each["name"].endswith(f"{HERE}.toml"))
    lock["content"] = lock["content"][::-1]
    github.site.requests.clear()
    with refused("destination_refused", f"another {lock['name']}", "new version"):
        strongroom.publish(dist, to=REPOSITORY)
    assert not changes(github)


def test_what_is_wrong_with_the_folder_shows_before_any_change(github, release, publisher, user):
    with refused("usage", "holds no release"):
        strongroom.publish(user.folder, to=REPOSITORY)
    with refused("usage", "would not look for it", f'url = "{URL}"'):
        strongroom.publish(
            release(out="a", url="https://cdn.example.test/{archive}"), to=REPOSITORY
        )
    with refused("usage", "no tag named v1.0~rc1", "--version 1.0-rc1"):
        strongroom.publish(release("1.0~rc1", "b"), to=REPOSITORY)
    with refused("usage", "GitHub would rename demo-1!2"):
        strongroom.publish(release("1!2", "c"), to=REPOSITORY)
    dist = release()
    with refused("signature_invalid"):
        strongroom.publish(dist, to=REPOSITORY, key=strongroom.keygen(out=user.folder / "k")["key"])
    (dist / f"locks/{HERE}.toml.minisig").unlink()
    with refused("signature_invalid", "run your last `release`"):
        strongroom.publish(dist, to=REPOSITORY)
    strongroom.pack(publisher.recipe(url=URL), out=user.folder / "mixed")
    strongroom.pack(
        publisher.recipe("2.0.0", url=URL, platform="macos-aarch64"), out=user.folder / "mixed"
    )
    with refused("usage", "not of one release"):
        strongroom.publish(user.folder / "mixed", to=REPOSITORY)
    assert not changes(github)


def test_a_wrong_token_or_address_is_named_and_the_token_is_not(github, release, monkeypatch):
    dist = release()
    for address in ("acme/demo", "https://github.com/acme", f"{REPOSITORY}/releases"):
        with refused("usage", "not the address of a repository"):
            strongroom.publish(dist, to=address)
    with refused("insecure_url"):
        strongroom.publish(dist, to="http://git.example.test/acme/demo")
    with refused("usage", "GITEA_TOKEN", "GH_HOST"):  # GitHub's token is not for other servers.
        strongroom.publish(dist, to="https://git.example.test/acme/demo")
    monkeypatch.setenv("GITHUB_TOKEN", "ghp_expired")
    with refused("publish_failed", "Bad credentials", "token may write") as caught:
        strongroom.publish(dist, to=REPOSITORY)
    assert "ghp_" not in caught.value.message


def test_the_last_audit_reads_what_users_will_get(github, release):
    def with_a_stale_cache(request):
        is_download = request.headers["Host"] == "cdn.example.test"
        is_core = is_download and github.assets[int(request.path[1:])]["name"].endswith(
            f"{HERE}.zip"
        )
        return answering(200, b"old")(request) if is_core else github(request)

    github.site.on("", with_a_stale_cache)
    with refused("size_mismatch", "The release is public, but"):
        strongroom.publish(release(), to=REPOSITORY)


def test_an_enterprise_server_and_relative_addresses(github, release, monkeypatch, user):
    github.site.on("", GitHub("enterprise", "https://git.example.test/api/uploads"))
    monkeypatch.setenv("GH_HOST", "git.example.test")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "enterprise")
    dist = release(url=None, updates="https://git.example.test/acme/demo/latest/")
    published = strongroom.publish(dist, to="https://git.example.test/acme/demo")
    assert "does not offer this release" in published["warnings"][0]
    strongroom.install(published["address"])
    assert user.version() == "1.0.0"


LATEST = f"{REPOSITORY}/releases/latest/download/"


def key_of(release):
    return release.key.replace(".key", ".pub")


def test_from_empty_folders_it_needs_previous_and_keeps_latest_current(
    github, release, user, publisher
):
    previous = f"{REPOSITORY}/releases"
    for version in ("1.0.0-rc1", "1.0.0-rc2", "1.0.0", "2.0.0", "3.0.0-rc1"):
        if version != "1.0.0-rc1":
            with refused("destination_refused", "would drop version", f"--previous {previous}"):
                strongroom.publish(
                    release(version, f"alone-{version}", updates=None), to=REPOSITORY
                )
        assert not strongroom.publish(release(version, version, previous), to=REPOSITORY)[
            "warnings"
        ]
    assert strongroom.install(LATEST, key=key_of(release))["version"] == "2.0.0"
    assert strongroom.update("demo", channel="beta")["version"] == "3.0.0-rc1"
    assert strongroom.update("demo", version="1.0.0-rc2")["version"] == "1.0.0-rc2"
    out = user.folder / "out"
    strongroom.withdraw(out, version="2.0.0", reason="Bad.", sign=release.key, previous=previous)
    assert strongroom.publish(out, to=REPOSITORY)["tags"] == ["v1.0.0", "v2.0.0"]
    assert github.latest["tag_name"] == "v1.0.0"
    assert strongroom.update("demo", channel="stable")["version"] == "1.0.0"
    assert strongroom.verify(LATEST, key=key_of(release))["warnings"] == []
    with refused("destination_refused", "the withdrawal of 2.0.0"):
        strongroom.publish(publisher.folder / "3.0.0-rc1", to=REPOSITORY)


@pytest.mark.parametrize("change", ["release", "withdraw", "rotate"])
def test_stopped_after_any_call_the_site_still_installs(github, release, user, change):
    release("1.0.0")
    strongroom.publish(dist := release("2.0.0"), to=REPOSITORY)
    strongroom.install(LATEST, key=key_of(release))
    if change == "withdraw":
        strongroom.withdraw(dist, version="2.0.0", reason="Bad.", sign=release.key)
    elif change == "rotate":
        strongroom.rotate(
            dist, sign=release.key, to=strongroom.keygen(out=user.folder / "k")["secret_key"]
        )
    else:
        release("3.0.0")
    seen = (user.app / "last-check.json").read_bytes()
    github.states.clear()
    strongroom.publish(dist, to=REPOSITORY)
    in_sight = [
        state
        for state in github.states
        if not any(each["draft"] and each["tag_name"] == "v3.0.0" for each in state[0])
    ]
    assert in_sight
    for state in in_sight:
        github.releases, github.assets, github.latest = state
        (user.app / "last-check.json").write_bytes(seen)
        strongroom.install(LATEST, key=key_of(release), home=user.folder / "new", dry_run=True)
        strongroom.check_update("demo")
        if "next.timestamp.json" in [each["name"] for each in github.assets.values()]:
            strongroom.publish(dist, to=REPOSITORY)
            strongroom.check_update("demo")
            assert not [each for each in github.assets.values() if each["name"].startswith("next.")]
    assert strongroom.update("demo")["version"] == {"release": "3.0.0", "withdraw": "1.0.0"}.get(
        change, "2.0.0"
    )


def test_a_file_that_the_forge_stores_short_keeps_the_release_a_draft(github, release, monkeypatch):
    upload = github._upload
    monkeypatch.setattr(github, "_upload", lambda at, name, content: upload(at, name, content[1:]))
    with refused("publish_failed", "it stored"):
        strongroom.publish(release(), to=REPOSITORY)
    assert github.releases[0]["draft"]
