"""A large, slow download over several connections, and connections that are kept."""

import random
import threading
import time
from contextlib import nullcontext

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import strongroom
from strongroom.installer.chain.fetch import fetch_pinned
from strongroom.installer.sources.known.registry import source_at
from strongroom.locks.lock import Archive
from strongroom.system import limits
from strongroom.system.report import Reporter
from support.machine import STRONGROOM, refused, wait_until
from support.publisher import sha256
from support.servers.simulator import answering, honest, redirecting

CONTENT = random.Random(1).randbytes(400_000)
PARTS = ["bytes=100000-199999", "bytes=200000-299999", "bytes=300000-399999"]


@pytest.fixture(autouse=True)
def every_download_is_slow(monkeypatch):
    monkeypatch.setattr(limits, "SMALLEST_PART_BYTES", 1000)
    monkeypatch.setattr(limits, "SPEED_SAMPLE_SECONDS", 0)
    monkeypatch.setattr(limits, "SLOW_DOWNLOAD_SECONDS", 0)


@pytest.fixture
def server(serve, publisher):
    folder = publisher.new_folder()
    (folder / "a.zip").write_bytes(CONTENT)
    return serve(folder)


@pytest.fixture
def fetch(tmp_path):
    def fetch(server, reporter=None, folder=""):
        pin = Archive(f"{server.url}{folder}/a.zip", len(CONTENT), sha256(CONTENT))
        place = str(tmp_path / "downloads")
        with fetch_pinned(pin, [source_at(pin.url)], place, reporter or Reporter()) as pinned:
            return pinned.file.read()

    return fetch


def ranges(server):
    return sorted(request.headers["Range"] or "" for request in server.asked())


def in_parts(for_a_part=honest, first_bytes=None):
    """The first reply sends a little, and goes on only when the parts have been answered."""
    answered = threading.Semaphore(0)

    def reply(request):
        wanted = request.headers["Range"]
        if wanted and not wanted.endswith("-"):
            try:
                return for_a_part(request)
            finally:
                answered.release()
        if wanted or len(request.simulator.asked()) > 1:
            return honest(request)
        content = request.content()
        request.begin(200, Content_Length=len(content), Accept_Ranges="bytes")
        request.wfile.write(content[:1000])
        assert all(answered.acquire(timeout=20) for _ in PARTS)
        time.sleep(0.1)  # The client reads the parts.
        rest = content[1000:first_bytes]
        for start in range(0, len(rest), 33_000):
            request.wfile.write(rest[start : start + 33_000])
            time.sleep(0.005)
        return None

    return reply


def test_the_later_parts_come_over_their_own_connections(server, fetch):
    # The first reply never has the rest, so that only the parts can complete the file.
    server.on(".zip", in_parts(first_bytes=100_000))
    assert fetch(server) == CONTENT
    assert ranges(server) == ["", *PARTS]


def test_progress_counts_each_byte_once(server, fetch):
    class Counting(Reporter):
        def progress(self, label, total):
            return nullcontext(steps.append)

    steps = []
    server.on(".zip", in_parts())
    fetch(server, Counting())
    assert sum(steps) == len(CONTENT) and min(steps) >= 0


def test_a_quick_download_and_a_server_without_ranges_get_one_connection(
    server, fetch, monkeypatch
):
    assert fetch(server) == CONTENT
    monkeypatch.setattr(limits, "SLOW_DOWNLOAD_SECONDS", 3600)
    server.on(".zip", lambda request: honest(request, Accept_Ranges="bytes"))
    assert fetch(server) == CONTENT
    assert ranges(server) == ["", ""]


def too_long(request):
    wanted = request.headers["Range"].removeprefix("bytes=")
    request.begin(206, Content_Range=f"bytes {wanted}/{len(CONTENT)}")
    request.wfile.write(CONTENT[int(wanted.split("-")[0]) :][:100_000] + b"x" * 100_000)


@pytest.mark.parametrize(
    "for_a_part",
    [
        answering(429, Retry_After=3600),
        answering(200, CONTENT[:5000]),
        answering(206, CONTENT[:5000], Content_Range=f"bytes 0-99999/{len(CONTENT)}"),
        lambda request: honest(request, stop_after=50_000),
        too_long,
    ],
    ids=["refused", "whole file", "other range", "dropped", "too long"],
)
def test_the_first_connection_fetches_what_a_part_did_not(server, fetch, for_a_part):
    server.on(".zip", in_parts(for_a_part))
    assert fetch(server) == CONTENT
    assert ranges(server).count("") == 1  # It never had to start over.


def test_ranges_with_wrong_bytes_are_followed_by_one_plain_download(server, fetch):
    server.on(".zip", in_parts(lambda request: honest(request, CONTENT[::-1])))
    assert fetch(server) == CONTENT
    assert ranges(server) == ["", "", *PARTS]


def test_check5_a_file_that_is_wrong_in_one_part_is_refused(server, fetch, tmp_path):
    (server.folder / "a.zip").write_bytes(CONTENT[:-1] + b"?")
    server.on(".zip", in_parts())
    with refused("digest_mismatch"):
        fetch(server)
    assert not (tmp_path / "downloads").exists()


def test_parts_go_straight_to_where_a_redirect_led_and_carry_no_token(
    server, serve, fetch, monkeypatch
):
    forge = serve()
    monkeypatch.setenv("GITEA_SERVER_URL", forge.url)
    monkeypatch.setenv("GITEA_TOKEN", "secret")
    forge.on(".zip", redirecting(f"{server.url}/a.zip"))
    server.on(".zip", in_parts())
    assert fetch(forge, folder="/acme/demo/releases/download/v1") == CONTENT
    assert [request.headers["Authorization"] for request in forge.asked()] == ["Bearer secret"]
    assert [request.headers["Authorization"] for request in server.asked()] == [None] * 4


@settings(max_examples=15, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 400_000), st.lists(st.integers(0, 100_000), min_size=3, max_size=3))
def test_it_resumes_from_whatever_the_files_hold(server, fetch, tmp_path, first, later):
    (folder := tmp_path / "downloads").mkdir(mode=0o700)
    (folder / f"{sha256(CONTENT)}.part").write_bytes(CONTENT[:first])
    for start, size in zip((100_000, 200_000, 300_000), later, strict=True):
        (folder / f"{sha256(CONTENT)}.part-{start}").write_bytes(CONTENT[start:][:size])
    server.requests.clear()
    assert fetch(server) == CONTENT
    assert ranges(server).count("") == (first == 0)


def test_a_killed_install_keeps_every_part(publisher, serve, user):
    release = publisher.release(files={"blob": random.Random(1).randbytes(5_000_000)})
    server = serve(release.folder)
    release.edit("archive", url=f"{server.url}/{release.core.name}")
    content = release.core.read_bytes()

    def slowly(request):
        if request.headers["Range"]:
            return honest(request)
        request.begin(200, Content_Length=len(content), Accept_Ranges="bytes")
        for start in range(0, 1_000_000, 100):
            request.wfile.write(content[start : start + 100])
            time.sleep(0.01)
        return None

    server.on(".zip", slowly)
    process = user.start(STRONGROOM, "install", server.url)
    later = len(content) - len(content) // 4
    wait_until(lambda: sum(f.stat().st_size for f in user.app.glob("downloads/*.part-*")) == later)
    process.kill()
    process.wait()
    server.requests.clear()
    # The first quarter is all that it can still get.
    server.on(".zip", lambda request: honest(request, stop_after=len(content) // 4), answering(404))
    strongroom.install(server.url)
    assert len(server.asked()) == 1 and user.version() == "1.0.0"


def test_one_tls_connection_serves_a_redirect_and_several_files(server, serve, fetch, monkeypatch):
    def keeping_alive(reply):
        def answer(request):
            request.protocol_version, request.close_connection = "HTTP/1.1", False
            reply(request)

        return answer

    secure = serve(server.folder, tls=True)
    secure.on("/a.zip", keeping_alive(answering(302, Location="/b.zip", Content_Length=0)))
    secure.on("/b.zip", keeping_alive(lambda request: honest(request, CONTENT)))
    monkeypatch.setattr(limits, "KEPT_CONNECTION_SECONDS", 1e12)
    assert fetch(secure) == fetch(secure) == CONTENT
    assert len({request.client_address for request in secure.requests}) == 1
