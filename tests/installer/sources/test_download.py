"""Checks 3 to 5 against the release simulator, one fault at a time."""

import gzip
import os
import random
import subprocess
import sys

import pytest

import strongroom
from strongroom.system import limits
from support.machine import BIN, EXE, STRONGROOM, posix, refused, run, wait_until
from support.publisher import sha256
from support.servers.simulator import (
    answering,
    dropping_after,
    endless,
    honest,
    redirecting,
    serving,
    stalling_after,
)


@pytest.fixture
def release(publisher):
    return publisher.release(files={"blob": random.Random(1).randbytes(300_000)})


@pytest.fixture
def server(release, serve):
    return serve(release.folder)


def ranges(server):
    return [request.headers["Range"] for request in server.asked()]


def test_real_ripgrep_installs_over_tls_and_searches(publisher, serve, user):
    profile = {"args": ["--version"], "expect": ["ripgrep *"]}
    release = publisher.release(
        files={"bin/demo": (BIN / f"rg{EXE}").read_bytes()}, profile=profile
    )
    user.json("install", serve(release.folder, tls=True).url)
    (user.folder / "notes").write_text("hay\nneedle\nhay\n")
    assert user.demo("-n", "needle", user.folder / "notes").stdout == "2:needle\n"


def test_a_lock_url_finds_its_core_one_folder_above(release, server, user):
    strongroom.install(f"{server.url}/locks/{release.lock.name}")
    assert [request.path for request in server.asked()] == [
        f"/locks/{release.core.name}",
        f"/{release.core.name}",
    ]
    assert user.version() == "1.0.0"


def test_dropped_connections_resume_from_the_bytes_on_disk(release, server):
    server.on(f"/locks/{release.core.name}", answering(404))
    server.on(".zip", dropping_after(50_000))
    strongroom.install(server.url)
    assert ranges(server)[1:] == [None, *(f"bytes={n * 50_000}-" for n in range(1, 7))]


def test_a_killed_install_resumes_from_the_bytes_on_disk(release, server, user):
    release.edit("archive", url=f"{server.url}/{release.core.name}")
    server.on(".zip", stalling_after(100_000), honest)
    process = user.start(STRONGROOM, "install", server.url)
    wait_until(
        lambda: [part for part in user.app.glob("downloads/*") if part.stat().st_size == 100_000]
    )
    process.kill()
    strongroom.install(server.url)
    assert ranges(server) == [None, "bytes=100000-"]
    assert not (user.app / "downloads").exists()


@pytest.fixture
def direct(release, server):
    """A lock whose core has just one address."""
    release.edit("archive", url=f"{server.url}/{release.core.name}")
    return server


def test_a_server_that_ignores_range_starts_over(release, direct, user):
    direct.on(".zip", dropping_after(1000), answering(200, release.core.read_bytes()))
    strongroom.install(direct.url)
    assert ranges(direct) == [None, "bytes=1000-"]


@pytest.mark.parametrize(
    "reply", [answering(206, b"x", Content_Range="bytes 5-5/9"), answering(416)]
)
def test_a_wrong_answer_to_a_range_starts_over(direct, reply):
    direct.on(".zip", dropping_after(1000), reply, honest)
    strongroom.install(direct.url)
    assert ranges(direct) == [None, "bytes=1000-", None]


def test_a_download_that_fails_keeps_its_part_for_the_next_install(direct):
    direct.on(".zip", dropping_after(1000), answering(404), honest)
    with refused("download_failed"):
        strongroom.install(direct.url)
    strongroom.install(direct.url)
    assert ranges(direct) == [None, "bytes=1000-", "bytes=1000-"]


def test_a_poisoned_partial_download_is_thrown_away(release, direct):
    poisoned = b"x" * release.core.stat().st_size
    direct.on(".zip", serving(poisoned, stop_after=1000), answering(404), honest)
    with refused("download_failed"):
        strongroom.install(direct.url)
    strongroom.install(direct.url)
    assert ranges(direct)[2:] == ["bytes=1000-", None]


def test_a_drop_that_looks_like_the_end_is_resumed(release, direct):
    direct.on(".zip", answering(200, release.core.read_bytes()[:1000]), honest)
    strongroom.install(direct.url)
    assert ranges(direct) == [None, "bytes=1000-"]


def test_check4_a_file_that_is_always_short(release, direct):
    direct.on(".zip", answering(200, release.core.read_bytes()[:1000]))
    with refused("size_mismatch", "1,000 bytes", f"{release.core.stat().st_size:,} bytes"):
        strongroom.install(direct.url)


def test_check4_an_endless_body_is_cut_at_the_pinned_length(direct, user):
    direct.on(".zip", endless(b"HTTP/1.0 200 OK\r\n\r\n", b"x" * 65536, pause=0.001))
    with refused("size_mismatch", "more than"):
        strongroom.install(direct.url)
    assert not (user.app / "downloads").exists()


def test_check4_a_wrong_announced_length_is_refused_unread(direct):
    direct.on(".zip", answering(200, b"PK", Content_Length=10**12))
    with refused("size_mismatch", "1,000,000,000,000 bytes"):
        strongroom.install(direct.url)


def test_check5_an_asset_uploaded_again_shows_both_digests(release, direct):
    pinned = release.core.read_bytes()
    direct.on(".zip", serving(pinned[::-1]))
    with refused("digest_mismatch", sha256(pinned), sha256(pinned[::-1])):
        strongroom.install(direct.url)


@pytest.mark.parametrize("make", [serving, lambda page: answering(200, page)])
def test_a_sign_in_page_is_called_a_web_page(direct, make):
    direct.on(".zip", make(b"\n<!doctype html><title>Sign in</title>"))
    with refused("size_mismatch", "web page"):
        strongroom.install(direct.url)


def test_stored_bytes_labelled_as_compressed_are_taken_as_they_are(release, direct):
    direct.on(".zip", serving(release.core.read_bytes(), Content_Encoding="gzip"))
    strongroom.install(direct.url)
    assert direct.asked()[0].headers["Accept-Encoding"] == "identity"


def test_a_reply_compressed_against_our_wish_is_refused(release, direct):
    direct.on(".zip", serving(gzip.compress(release.core.read_bytes()), Content_Encoding="gzip"))
    with refused("size_mismatch", "gzip"):
        strongroom.install(direct.url)


def test_retries_are_bounded(direct):
    direct.on(".zip", answering(503))
    with refused("download_failed", "503"):
        strongroom.install(direct.url)
    assert len(direct.asked()) == limits.FRUITLESS_ATTEMPTS


def test_a_long_retry_after_is_not_waited_for(direct):
    direct.on(".zip", answering(429, Retry_After=int(limits.RETRY_AFTER_SECONDS) + 1))
    with refused("download_failed", "429"):
        strongroom.install(direct.url)
    assert len(direct.asked()) == 1


@pytest.mark.parametrize(
    "start", [b"HTTP/1.0 200 OK\r\n\r\n", b"HTTP/1.0 200 OK\r\nSlow: "], ids=["body", "header"]
)
def test_a_trickle_meets_the_deadline(release, direct, monkeypatch, start):
    release.core.unlink()
    monkeypatch.setenv("STRONGROOM_DOWNLOAD_SECONDS", "0.3")
    direct.on(".zip", endless(start, b"x", pause=0.02))
    with refused("download_failed", "ran out"):
        strongroom.install(release.lock)


def test_a_silent_server_is_asked_again(direct, monkeypatch):
    monkeypatch.setattr(limits, "SILENCE_SECONDS", 0.5)
    direct.on(".zip", stalling_after(1000), honest)
    strongroom.install(direct.url)
    assert ranges(direct)[:2] == [None, "bytes=1000-"]


def test_mirrors_are_tried_in_turn_and_a_lying_one_is_named(release, direct, serve):
    liar, good = serve(), serve(release.folder)
    direct.on(".zip", answering(404))
    liar.on(".zip", serving(b"other bytes"))
    release.edit(
        "archive", mirrors=[f"{mirror.url}/{release.core.name}" for mirror in (liar, good)]
    )
    (warning,) = strongroom.install(direct.url)["warnings"]
    assert liar.url in warning


def test_when_every_mirror_fails_wrong_bytes_come_first(release, direct, serve):
    liar = serve()
    direct.on(".zip", answering(404))
    liar.on(".zip", serving(b"other bytes"))
    release.edit("archive", mirrors=[f"{liar.url}/core.zip"])
    with refused("size_mismatch", liar.url, "404"):
        strongroom.install(direct.url)


def test_a_redirect_to_a_new_host_is_followed_without_reading_its_body(release, direct, serve):
    cdn = serve(release.folder)
    start = f"HTTP/1.0 302 Found\r\nLocation: {cdn.url}/{release.core.name}\r\n\r\n".encode()
    direct.on(".zip", endless(start, b"x", pause=0.02))
    strongroom.install(direct.url)
    assert len(cdn.asked()) == 1


def test_an_expired_signed_address_starts_again_from_the_lock(release, direct, serve):
    cdn = serve(release.folder)
    cdn.on(".zip", dropping_after(1000), answering(618), honest)
    direct.on(".zip", redirecting(f"{cdn.url}/{release.core.name}?signature=1"))
    strongroom.install(direct.url)
    assert len(direct.asked()) == 3
    assert ranges(cdn)[-1] == "bytes=1000-"


def test_a_redirect_loop_ends(direct):
    direct.on(".zip", redirecting("/again.zip"))
    with refused("download_failed", "redirects"):
        strongroom.install(direct.url)


@pytest.mark.parametrize(
    "target",
    ["ftp://localhost/x", "file:///etc/passwd", "http://[bad", "http://u:p@127.0.0.1:{port}/x"],
)
def test_check3_a_redirect_to_an_unsafe_address(direct, target):
    direct.on(".zip", redirecting(target.format(port=direct.port)))
    with refused("insecure_url"):
        strongroom.install(direct.url)


def test_check3_a_redirect_from_https_to_http(release, server, serve):
    secure = serve(release.folder, tls=True)
    secure.on(".zip", redirecting(f"{server.url}/{release.core.name}"))
    with refused("insecure_url", "plain HTTP"):
        strongroom.install(secure.url)
    assert not server.requests


@pytest.mark.parametrize(
    "url",
    [
        "http://cdn.example.test/{name}",
        "http://127.0.0.1.example.test/{name}",
        "http://127.0.0.1\\@cdn.example.test/{name}",
        "https://user:secret@cdn.example.test/{name}",
        "https://github.com/acme/demo/releases/latest/download/{name}",
        "https://github.com/acme/demo/archive/refs/heads/{name}",
        "https://GitHub.com./acme/demo/raw/main/{name}",
        "https://github.com/acme/demo/releases/download/v1/../../latest/download/{name}",
        "https://raw.githubusercontent.com/acme/demo/main/{name}",
    ],
)
def test_check3_refuses_an_address_even_when_the_core_is_at_hand(release, url):
    release.edit("archive", url=url.format(name=release.core.name))
    with refused("insecure_url") as caught:
        strongroom.install(release)
    assert "secret" not in caught.value.message


def test_a_core_beside_a_local_lock_goes_before_the_network(release, direct):
    strongroom.install(release)
    assert not direct.requests


def test_an_unknown_certificate_authority_is_named(release, serve, monkeypatch):
    server = serve(release.folder, tls=True)
    monkeypatch.delenv("SSL_CERT_FILE")
    with refused("download_failed", "not trusted", "SSL_CERT_FILE", "offline bundle"):
        strongroom.install(server.url)


def test_a_company_authority_in_requests_ca_bundle(release, serve, monkeypatch, authority, user):
    server = serve(release.folder, tls=True)
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(authority.certificate))
    strongroom.install(server.url)
    assert user.version() == "1.0.0"


def test_a_dead_proxy_is_named_and_loopback_http_avoids_it(release, server, serve, monkeypatch):
    proxy = serve()
    proxy.stop()
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    with refused("download_failed", "proxy"):
        strongroom.install("https://cdn.example.test/")
    assert strongroom.install(server.url)["changed"]


@pytest.mark.parametrize("no_proxy", ["127.0.0.1", "other.test, 127.0.0.0/8", "*"])
def test_no_proxy_names_hosts_and_networks(release, serve, monkeypatch, no_proxy):
    server, proxy = serve(release.folder, tls=True), serve()
    proxy.tunnel_to = server
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert strongroom.install(server.url)["changed"] and not proxy.requests


def test_a_proxys_login_goes_to_the_proxy_alone(release, serve, monkeypatch):
    server, proxy = serve(release.folder, tls=True), serve()
    proxy.tunnel_to = server
    monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http://", "jo:p%40ss@"))
    strongroom.install(server.url)
    assert {each.headers["Proxy-Authorization"] for each in proxy.requests} == {
        "Basic am86cEBzcw=="
    }
    assert {each.headers["Proxy-Authorization"] for each in server.requests} == {None}


@pytest.mark.parametrize(
    ("variable", "value"),
    [("HTTPS_PROXY", "ftp://jo:secret@127.0.0.1"), ("REQUESTS_CA_BUNDLE", "/no/such/file")],
)
def test_a_setting_that_cannot_be_used_is_named(release, serve, monkeypatch, variable, value):
    monkeypatch.setenv(variable, value)
    with refused("download_failed", variable) as caught:
        strongroom.install(serve(release.folder, tls=True).url)
    assert "secret" not in caught.value.message


def test_a_dead_server_is_exit_4_and_names_the_missing_proxy(server, user):
    server.stop()
    with refused("download_failed", "no connection", "HTTPS_PROXY is not set") as caught:
        strongroom.install(server.url)
    assert caught.value.exit_code == 4


def test_an_endless_lock_is_cut_at_the_limit(server):
    server.on(".toml", endless(b"HTTP/1.0 200 OK\r\n\r\n", b"#" * 65536, pause=0.001))
    with refused("invalid_lock", "1 MiB"):
        strongroom.install(server.url)


def test_a_recipe_on_the_web_is_never_built(publisher, serve):
    recipe = publisher.recipe(target={"build": ["touch", str(publisher.folder / "ran")]})
    with refused("invalid_lock"):
        strongroom.install(f"{serve(recipe.parent).url}/strongroom.toml")
    assert not (publisher.folder / "ran").exists()


@posix("it has no pseudo-terminal files")
def test_a_progress_bar_shows_on_a_terminal_alone(server, user):
    assert run(STRONGROOM, "verify", server.url).stderr.count("Downloading") == 0
    ours, theirs = os.openpty()
    subprocess.run(["stty", "cols", "80", "rows", "24"], stdin=theirs, check=True)
    subprocess.run(
        [STRONGROOM, "install", server.url], stderr=theirs, stdout=subprocess.DEVNULL, check=True
    )
    assert b"Downloading" in os.read(ours, 65536)


def test_the_installer_is_loaded_while_the_first_request_waits(server, user):
    code = (
        "import sys, strongroom\n"
        "def report(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'strongroom.installer.activation':\n"
        "        open(sys.argv[2], 'w').write(str('urllib3' in sys.modules))\n"
        "sys.addaudithook(report)\n"
        "strongroom.install(sys.argv[1])"
    )
    loaded = user.folder / "loaded"
    server.on("", lambda request: (wait_until(loaded.exists), honest(request)))
    assert run(sys.executable, "-c", code, server.url, loaded).returncode == 0
    assert loaded.read_text() == "True"


def test_check3_refuses_a_core_beside_a_lock_that_is_on_a_branch(release, any_host):
    any_host.on(".toml", serving(release.lock.read_bytes()))
    any_host.on(".zip", serving(release.core.read_bytes()))
    with refused("insecure_url", "not a tagged release"):
        strongroom.install("https://raw.githubusercontent.com/acme/demo/main/demo.toml")
    assert any_host.asked() == []
