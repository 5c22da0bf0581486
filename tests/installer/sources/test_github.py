"""Releases on GitHub and GitHub Enterprise, against a simulator of their documented behaviour."""

import json

import pytest

import strongroom
from strongroom.installer.resolve import addresses
from strongroom.installer.sources.forges import repositories
from support.machine import refused
from support.servers.simulator import answering, redirecting, serving

TOKEN = "ghp_verysecret"
ON_GITHUB = "https://github.com/acme/demo/releases/download/v1/demo.zip"
ON_ENTERPRISE = ON_GITHUB.replace("github.com", "git.example.test")


@pytest.fixture
def release(publisher):
    return publisher.release()


@pytest.fixture
def github(release, serve, monkeypatch):
    """A TLS simulator that answers for GitHub's names, behind a proxy on loopback."""
    site, proxy = serve(release.folder, tls=True), serve()
    proxy.tunnel_to = site
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    release.edit("archive", url=ON_GITHUB)
    return site


def test_a_certificate_for_another_name_is_refused(release, github):
    release.edit("archive", url="https://other.example.test/demo.zip")
    with refused("download_failed", "not trusted"):
        strongroom.install(release)
    assert not github.requests


def test_a_public_github_release_needs_no_api_and_gets_no_credentials(
    release, github, monkeypatch, user
):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    (user.folder / ".netrc").write_text("default login jo password secret\n")
    github.on("/demo.zip", redirecting(f"https://cdn.example.test/{release.core.name}"))
    strongroom.install(release)
    sent = [
        (request.headers["Host"], request.headers["Authorization"]) for request in github.requests
    ]
    assert sent == [("github.com", None), ("cdn.example.test", None)]


def private_release(github, release):
    listing = {
        "tag_name": "v1",
        "assets": [{"name": "demo.zip", "id": 7, "size": release.core.stat().st_size}],
    }
    github.on("/repos/acme/demo/releases/tags/v1", serving(json.dumps(listing).encode()))
    github.on(
        "/repos/acme/demo/releases/assets/7",
        redirecting(f"https://cdn.example.test/{release.core.name}?jwt=hush"),
    )


def test_a_private_github_release_takes_the_token_to_the_api_alone(
    release, github, monkeypatch, user
):
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    (user.folder / ".netrc").write_text("default login jo password secret\n")
    private_release(github, release)
    strongroom.install(release)
    sent = [
        (request.headers["Host"], request.headers["Authorization"]) for request in github.requests
    ]
    assert sent == [
        ("github.com", None),
        *[("api.github.com", f"Bearer {TOKEN}")] * 2,
        ("cdn.example.test", None),
    ]
    assert github.asked("/7")[0].headers["Accept"] == "application/octet-stream"


def test_no_token_or_signature_appears_in_an_error(release, github, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", TOKEN)
    private_release(github, release)
    github.on(release.core.name, lambda request: None)
    with refused("download_failed") as caught:
        strongroom.install(release)
    assert not {TOKEN, "hush"} & set(
        (caught.value.message + caught.value.hint).replace("=", " ").split()
    )


def test_a_private_github_release_without_a_token(release, github):
    with refused("download_failed", "GITHUB_TOKEN"):
        strongroom.install(release)
    assert len(github.requests) == 1


def test_githubs_latest_leads_to_the_tagged_core_beside_the_lock(release, github, user):
    release.edit("archive", url="demo.zip")
    tagged = "/acme/demo/releases/download/v1"
    github.on(f"/latest/download/{release.lock.name}", redirecting(f"{tagged}/{release.lock.name}"))
    github.on(f"{tagged}/{release.lock.name}", serving(release.lock.read_bytes()))
    github.on(f"{tagged}/demo.zip", serving(release.core.read_bytes()))
    strongroom.install("https://github.com/acme/demo/releases/latest/download/")
    assert user.version() == "1.0.0"


def credentials(github):
    return {(each.headers["Host"], each.headers["Authorization"]) for each in github.requests}


RUNNER = {
    "GITHUB_SERVER_URL": "https://git.example.test",
    "GITHUB_API_URL": "https://git.example.test/api/v3",
    "GITHUB_TOKEN": TOKEN,
}


@pytest.mark.parametrize(
    "variables",
    [
        {"GH_HOST": "git.example.test", "GH_ENTERPRISE_TOKEN": TOKEN, "GH_TOKEN": "github.com's"},
        {"GITHUB_API_URL": "https://git.example.test/api/v3/", "GITHUB_TOKEN": TOKEN},
        RUNNER,
    ],
    ids=["gh", "api", "runner"],
)
def test_an_enterprise_server_that_the_user_names_gets_its_token(
    variables, release, github, monkeypatch
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    private_release(github, release)
    strongroom.install(release.edit("archive", url=ON_ENTERPRISE))
    assert credentials(github) == {
        ("git.example.test", f"Bearer {TOKEN}"),
        ("cdn.example.test", None),
    }
    assert github.requests[0].path == "/api/v3/repos/acme/demo/releases/tags/v1"


def test_a_server_that_only_a_lock_names_gets_no_token(release, github, monkeypatch):
    for name in ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN"):
        monkeypatch.setenv(name, TOKEN)
    with refused("download_failed", "404"):
        strongroom.install(release.edit("archive", url=ON_ENTERPRISE))
    assert credentials(github) == {("git.example.test", None)}


def test_an_enterprise_runners_token_does_not_go_to_github_com(release, github, monkeypatch):
    for name, value in RUNNER.items():
        monkeypatch.setenv(name, value)
    with refused("download_failed", "set GH_TOKEN"):
        strongroom.install(release)
    assert credentials(github) == {("github.com", None)}


@pytest.mark.parametrize("server", ["http://127.0.0.1:3000", "https://git.example.test"])
@pytest.mark.parametrize("names_server", [False, True])
def test_giteas_api_never_stands_in_for_that_of_github_com(server, names_server, monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", f"{server}/api/v1")
    monkeypatch.setenv("GITHUB_SERVER_URL", server if names_server else "")
    monkeypatch.setenv("GITHUB_TOKEN", TOKEN)
    assert addresses.parse("github:acme/demo").source == f"{server}/acme/demo"
    public = repositories.parse("https://github.com/acme/demo").github
    assert (public.api, public.token()) == ("https://api.github.com", None)


def test_a_token_in_netrc_opens_a_private_release(release, github, user):
    (user.folder / ".netrc").write_text("machine api.github.com login jo password hush\n")
    private_release(github, release)
    for path in ("/tags/v1", "/assets/7"):
        github.on(
            f"/repos/acme/demo/releases{path}",
            answering(404),
            github.next_reply(f"/repos/acme/demo/releases{path}"),
        )
    strongroom.install(release)
    assert {each for each in credentials(github) if each[1]} == {
        ("api.github.com", "Basic am86aHVzaA==")
    }
