"""Three programs that know nothing of Strongroom, and Daybook, move to an empty account."""

import os
import shutil
import socket
import subprocess
from contextlib import suppress
from urllib.request import ProxyHandler, build_opener

import pytest

import strongroom
from support.agents.daybook import FIX, RECIPE, Installed
from support.agents.hosts import loopback_only
from support.backups import write
from support.machine import BIN, ROOT, User, missing, posix, run, wait_until
from support.publisher import HERE

pytestmark = [pytest.mark.slow, posix("the packages are for Linux")]
# Gitea refuses to run as root, so it sees itself as another user.
AS_A_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
GITEA_SETTINGS = """[server]
HTTP_ADDR = 127.0.0.1
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""
SPOILING = '#!/bin/sh\ncd "$(dirname "$0")"; echo spoiled >data/gitea.db; rm custom/conf/app.ini\n'


def output(*command):
    done = run(*command)
    assert done.returncode == 0, done
    return done.stdout


def install(folder, name, files, version="1", more="", **options):
    """Pack a program as its makers ship it, and install it."""
    folder = folder / f"{name}-{version}"
    for path, content in files.items():
        write(target := folder / "in" / path, content if isinstance(content, str) else "")
        if not isinstance(content, str):
            os.path.exists(content) or missing(content)
            shutil.copy(content, target)
    target = f'platforms.{HERE} = {{ from = "in", executable = "{name}" }}'
    write(folder / "strongroom.toml", f'name = "{name}"\nversion = "{version}"\n{target}\n{more}')
    strongroom.install(folder, **options)


def serve(user):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = user.start(*AS_A_USER, "gitea", "web", "--port", port, stdout=subprocess.DEVNULL)

    def knows_its_user():
        with (
            suppress(OSError),
            build_opener(ProxyHandler({})).open(
                f"http://127.0.0.1:{port}/api/v1/users/acme"
            ) as reply,
        ):
            return reply.status == 200

    wait_until(knows_its_user)
    return server


def stop(server):
    server.terminate()
    server.wait()


def live_as(user, monkeypatch):
    monkeypatch.setenv("HOME", str(user.folder))
    monkeypatch.setenv("USER", "gitea")
    monkeypatch.setenv("PATH", f"{user.command.parent}:/usr/bin:/bin")
    monkeypatch.chdir(user.folder)


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    strongroom.pack(RECIPE, out=(out := tmp_path_factory.mktemp("daybook")))
    return out


def test_a_spoiling_update_is_undone_and_everything_moves(
    packed, user, tmp_path, monkeypatch, restic
):
    tools, sources = ROOT / "build/tools", tmp_path / "sources"
    live_as(user, monkeypatch)
    with loopback_only():
        beside = 'writable = ["custom", "data", "log"]\ndata.exclude = ["tmp"]'
        files = {"gitea": tools / "gitea/bin/gitea", "custom/conf/app.ini": GITEA_SETTINGS}
        install(sources, "gitea", files, more=beside)
        install(sources, "gh", {"gh": tools / "gh/bin/gh"}, data_paths=["~/.config/gh"])
        install(sources, "uv", {"uv": BIN / "uv"})  # Its folder is guessed.
        strongroom.install(shutil.copytree(packed, sources / "daybook"), host="none")

        output(*AS_A_USER, "gitea", "migrate")
        account = "--username acme --email acme@example.test --random-password"
        output(*AS_A_USER, "gitea", "admin", "user", "create", *account.split())
        output("gh", "config", "set", "editor", "ed")
        output("uv", "python", "pin", "--global", "--offline", "3.11")
        daybook = Installed(user)
        daybook.write({**FIX, "scope": "user"})

        server = serve(user)
        install(sources, "gitea", {"gitea": SPOILING}, version="2", more=beside)
        assert server.poll() is None  # The snapshot was of a live database.
        stop(server)
        output("gitea")
        assert (user.home / "apps/gitea/store/writable/data/gitea.db").read_text() == "spoiled\n"
        user.json("rollback", "gitea", "--with-data")
        server = serve(user)

        user.json("backup", "--all", "--repository", tmp_path / "repo")
        assert server.poll() is None
        stop(server)
        daybook.stop()
        shutil.rmtree(sources)
        shutil.rmtree(user.folder)

        # Gitea has written its own folder into its settings, so it needs the same path again.
        for new in (User(tmp_path / "another account"), User(user.folder)):
            move_to(new, tmp_path / "repo", monkeypatch)
        try:
            stop(serve(new))
        finally:
            new.end_processes()


def move_to(new, repository, monkeypatch):
    live_as(new, monkeypatch)
    daybook = Installed(new)
    try:
        apps = new.json("restore", "--all", "--install", "--repository", repository)["apps"]
        assert [each["name"] for each in apps] == ["daybook", "gh", "gitea", "uv"]
        assert output("gh", "config", "get", "editor") == "ed\n"
        assert output("uv", "python", "pin", "--global") == "3.11\n"
        assert daybook.keys("zlib") == [FIX["key"]]
        assert new.json("doctor")["healthy"]
    finally:
        daybook.stop()
