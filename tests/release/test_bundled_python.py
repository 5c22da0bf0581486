"""A real CPython from conda-forge, bundled to a machine that has none."""

import functools
import json
import os
import shutil
import signal
import stat
import sys
import tarfile
import zipfile

import pytest

import strongroom
from support.lines import Machine, conda_python, release_at, skip_rehearsals
from support.machine import ROOT, refused, run, tree, wait_until
from support.publisher import HERE, Publisher, sha256
from support.quick import script_in
from support.servers.simulator import Simulator, dropping_after, stalling_after

pytestmark = pytest.mark.slow
PURGE = ("--purge-data", "--purge-runtime", "--confirm")
FETCHER = """import sqlite3, ssl, sys, urllib.request
if sys.argv[1] == "version":
    print("fetcher 1.0.0", sqlite3.connect(":memory:").execute("select 1").fetchone()[0])
else:
    assert ssl.get_default_verify_paths().openssl_capath == "/etc/ssl/certs"
    context = ssl.create_default_context()
    context.verify_flags = 0  # The tests' authority is as lax as many a company's.
    print(urllib.request.urlopen(sys.argv[1], context=context).status, sys.base_prefix)
"""


@pytest.fixture(scope="module")
def sites(tmp_path_factory, authority):
    """Three apps over TLS: two scripts with the same pruned Python, and a Python core."""
    folder = tmp_path_factory.mktemp("bundled")
    publisher = Publisher(folder / "publisher")
    servers = {name: Simulator(folder / name, authority) for name in ("demo", "other", "fetcher")}
    python = {"python": conda_python()}
    servers["demo"].released = release_at(
        servers["demo"], publisher, target=python, bundle_python=True
    )
    with pytest.MonkeyPatch.context() as patch:
        skip_rehearsals(patch)
        release_at(servers["other"], publisher, name="other", target=python)
    servers["fetcher"].released = release_at(
        servers["fetcher"],
        publisher,
        name="fetcher",
        files={"bin/demo": FETCHER},
        target={**python, "interpreter": "python"},
        requires={"python": ">=3.13,<3.14"},
        profile={"args": ["version"], "expect": ["fetcher 1.0.0 1"]},
    )
    yield servers
    for server in servers.values():
        server.stop()


@pytest.fixture
def machine(sites, tmp_path, user, authority, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.certificate))
    for server in sites.values():
        server.requests.clear()
    return Machine(tmp_path / "machine", user)


def install(machine, server, *options):
    done = machine.line(server, *options)
    assert (done.returncode, done.stderr) == (0, ""), done


def kept(user):
    return sorted(user.home.glob("pythons/*"))


def files_in(folder):
    return [name for name, (mode, *_) in tree(folder).items() if not mode.startswith("d")]


def test_it_is_small_rehearsed_and_has_its_notices(sites):
    (core,) = sites["demo"].released["cores"]
    (path,) = core["pythons"]
    assert os.path.getsize(path) <= 10_000_000
    assert core["rehearsed"][-1] == "all again on the bundled Python"
    assert not [each for each in sites["demo"].released["warnings"] if "ython" in each]
    with tarfile.open(path) as archive:
        notices = archive.extractfile("python/THIRD-PARTY-NOTICES.txt").read().decode()
        library = archive.extractfile("python/lib/libcrypto.so.3").read()
    assert "CPython 3.13" in notices and "\nopenssl 3" in notices and "not found" not in notices
    assert f"\0{conda_python()}/ssl".encode() + b"/cert" not in library
    assert "3.13" in sites["fetcher"].released["cores"][0]["rehearsed_python"]


def test_it_is_fetched_only_where_there_is_none(sites, machine, user):
    machine.add_python()
    install(machine, sites["demo"])
    assert not sites["demo"].asked(".tar.gz") and not kept(user)


def test_apps_share_it_and_the_last_takes_it_along(sites, machine, user):
    install(machine, sites["demo"])
    install(machine, sites["other"])
    (python,) = kept(user)
    assert not sites["other"].asked(".tar.gz") and tree(machine.tmp) == {}
    assert machine.ok("demo", "version") == "demo 1.0.0\n"
    assert not [path for path in user.home.rglob("*") if stat.S_IMODE(path.lstat().st_mode) & 0o077]
    assert machine.run("strongroom", "doctor").returncode == 0
    machine.ok("strongroom", "uninstall", "demo", *PURGE, "DELETE-DEMO")
    machine.ok("strongroom", "uninstall", "other", "--purge-runtime", "--confirm", "DELETE-OTHER")
    assert kept(user) == [python]  # The data that is left needs the `strongroom` command.
    last = ["strongroom", "uninstall", "other", *PURGE, "DELETE-OTHER"]
    assert str(python) in machine.ok(*last, "--dry-run") and python.exists()
    assert str(python) in [
        each["path"] for each in json.loads(machine.ok(*last, "--json"))["removed"]
    ]
    assert files_in(user.folder) == []


def test_a_failed_install_leaves_no_python(sites, machine, user, monkeypatch):
    for ending in (".tar.gz", ".zip"):
        with monkeypatch.context() as patch:
            patch.setattr(sites["demo"], "_scripts", {ending: [dropping_after(0)]})
            assert machine.line(sites["demo"]).returncode == 4
        assert (tree(user.folder), tree(machine.tmp)) == ({}, {})


def test_a_python_core_gets_a_whole_one_with_https_and_never_a_pruned_one(sites, machine, user):
    install(machine, sites["demo"])
    (pruned,) = kept(user)
    done = machine.run("strongroom", "install", f"{sites['fetcher'].url}/locks/{HERE}.toml")
    assert done.returncode == 7 and "only the installer's modules" in done.stderr
    install(machine, sites["fetcher"])
    (whole,) = set(kept(user)) - {pruned}
    assert machine.ok("fetcher", f"{sites['demo'].url}/install.sh") == f"200 {whole}\n"
    machine.ok("strongroom", "uninstall", "demo", *PURGE, "DELETE-DEMO")
    assert kept(user) == [whole]
    machine.ok("strongroom", "uninstall", "fetcher", *PURGE, "DELETE-FETCHER")
    assert files_in(user.folder) == []


def test_a_python_core_keeps_its_own_when_another_python_updates_it(sites, machine, user):
    machine.add("python3", program=f"{conda_python('3.10')}/bin/python3")
    install(machine, sites["fetcher"])
    (whole,) = kept(user)
    install(machine, sites["fetcher"])
    assert len(sites["fetcher"].asked(".tar.gz")) == 1
    shutil.rmtree(user.home / "apps/fetcher/runtimes")
    strongroom.install("fetcher")
    assert machine.ok("fetcher", f"{sites['demo'].url}/install.sh") == f"200 {whole}\n"


def test_a_whole_one_does_without_the_publishers_folder(sites, machine, user, tool):
    install(machine, sites["fetcher"])
    machine.add("mount")
    uses = "import curses, zoneinfo; curses.setupterm('xterm'); zoneinfo.ZoneInfo('Europe/Paris')"
    steps = 'mount -t tmpfs tmpfs "$0"; "$1" -c "$2"'
    machine.ok(
        tool("unshare"),
        "-Urm",
        "sh",
        "-ec",
        steps,
        conda_python(),
        kept(user)[0] / "bin/python3",
        uses,
    )


def test_the_line_fixes_a_damaged_one_and_a_moved_home_keeps_it(
    sites, machine, user, tmp_path, monkeypatch
):
    install(machine, sites["demo"])
    (kept(user)[0] / "lib/libssl.so.3").write_bytes(b"damaged")
    install(machine, sites["demo"])
    machine.ok("strongroom", "update", "demo")
    user.move_to(tmp_path / "new home", "mv", monkeypatch)
    assert machine.ok("demo", "version") == "demo 1.0.0\n"
    machine.ok("strongroom", "uninstall", "absent", *PURGE, "DELETE-ABSENT")
    machine.ok("strongroom", "doctor", "--fix")
    assert str(kept(user)[0]) in script_in(user.command).replace("'\"'\"'", "'")


def test_a_home_that_moved_by_itself_keeps_it(sites, machine, user):
    install(machine, sites["demo"])
    moved = {"STRONGROOM_HOME": str(user.home.rename(user.folder / "moved"))}
    assert machine.run("demo", "version", **moved).stdout == "demo 1.0.0\n"
    assert machine.run("strongroom", "doctor", "--fix", **moved).returncode == 0
    assert machine.line(sites["demo"], STRONGROOM_HOME="~/moved").returncode == 0
    assert len(sites["demo"].asked(".tar.gz")) == 1


@pytest.mark.parametrize("name", ["SIGHUP", "SIGINT", "SIGTERM"])
def test_a_signal_leaves_nothing(sites, machine, user, monkeypatch, name):
    monkeypatch.setattr(sites["demo"], "_scripts", {".zip": [stalling_after(10)]})
    script = sites["demo"].folder / "install.sh"
    # A test run in the background, or under nohup, would pass on that the signal is ignored.
    heed = functools.partial(signal.signal, getattr(signal, name), signal.SIG_DFL)
    line = user.start(
        "sh", script, env=machine.environment(), start_new_session=True, preexec_fn=heed
    )
    wait_until(lambda: sites["demo"].asked(".zip"))
    os.killpg(line.pid, getattr(signal, name))
    assert "Traceback" not in line.communicate()[1] and line.returncode == 130
    assert (tree(user.folder), tree(machine.tmp)) == ({}, {})


def test_another_home_gets_a_copy_of_its_own(sites, machine, user):
    install(machine, sites["demo"])
    machine.ok("strongroom", "install", sites["other"].url, "--home", "second")
    machine.ok("strongroom", "uninstall", "demo", *PURGE, "DELETE-DEMO")
    assert not kept(user) and machine.ok("other", "version") == "demo 1.0.0\n"


def test_each_strongroom_command_of_the_home_moves_to_the_new_python(sites, machine, user):
    install(machine, sites["demo"])
    install(machine, sites["fetcher"], "--bin-dir", "bin")
    machine.ok("strongroom", "uninstall", "demo", *PURGE, "DELETE-DEMO")
    assert len(kept(user)) == 1 and "fetcher 1.0.0" in machine.ok("strongroom", "status")


def test_two_lines_at_once_keep_one_python(sites, machine, user):
    scripts = [sites[name].folder / "install.sh" for name in ("demo", "other")]
    machine.ok("sh", "-ec", 'sh "$0" & sh "$1"; wait $!', *scripts)
    assert len(kept(user)) == 1 and machine.ok("other", "version") == machine.ok("demo", "version")


def test_a_bundle_uses_it_with_no_network(sites, machine, user, tmp_path, tool):
    with zipfile.ZipFile(sites["demo"].released["cores"][0]["bundle"]) as bundle:
        bundle.extractall(tmp_path / "my bundle")
    (script,) = tmp_path.glob("my bundle/*/install.sh")
    checked = run(tool("shellcheck"), script, sites["fetcher"].folder / "install.sh")
    assert checked.returncode == 0, checked.stdout
    (python,) = script.parent.glob("*.tar.gz")
    content = python.read_bytes()
    python.write_bytes(content[::-1])
    assert machine.run("sh", script).returncode == 3 and tree(user.folder) == {}
    python.write_bytes(content)
    machine.ok("sh", script)
    shutil.rmtree(script.parent)
    assert machine.ok("demo", "version") == "demo 1.0.0\n" and not sites["demo"].requests


def test_where_tmp_forbids_programs_it_works_in_the_home(sites, machine, user, tool):
    machine.add("mount")
    steps = 'mount -t tmpfs -o noexec tmpfs "$TMPDIR"; sh "$0"'
    machine.ok(tool("unshare"), "-Urm", "sh", "-ec", steps, sites["demo"].folder / "install.sh")
    assert os.listdir(user.folder) == [".local"] and kept(user)


def test_an_archive_from_the_web_gives_the_same_bytes_as_its_folder(
    sites, publisher, serve, tmp_path
):
    with tarfile.open(tmp_path / "cpython.tar", "w") as archive:
        archive.add(conda_python(), "python")
    given = {
        "from": f"{serve(tmp_path).url}/cpython.tar",
        "sha256": sha256((tmp_path / "cpython.tar").read_bytes()),
    }
    (core,) = strongroom.pack(publisher.recipe(target={"python": given}), out=tmp_path / "part")[
        "cores"
    ]
    (theirs,) = sites["demo"].released["cores"][0]["pythons"]
    assert run("cmp", *core["pythons"], theirs).returncode == 0
    with open(core["pythons"][0], "ab") as file:
        file.write(b"more")
    with refused("digest_mismatch", "python.tar.gz"):
        strongroom.build_release(parts=[tmp_path / "part"], out=tmp_path / "dist")
    os.remove(*core["pythons"])
    with refused("evidence_mismatch", "but not that file"):
        strongroom.build_release(parts=[tmp_path / "part"], out=tmp_path / "dist")
    with refused("digest_mismatch", f"platforms.{HERE}.python.sha256"):
        publisher.release(target={"python": given | {"sha256": "0" * 64}})


@pytest.mark.parametrize("version", ["3.10", "3.14"])
def test_the_oldest_and_the_newest_can_be_pruned(
    publisher, serve, machine, tmp_path, monkeypatch, version
):
    skip_rehearsals(monkeypatch)
    site = serve(tmp_path / "site", tls=True)
    (core,) = release_at(site, publisher, target={"python": conda_python(version)})["cores"]
    assert os.path.getsize(core["pythons"][0]) <= 10_000_000
    install(machine, site)
    for command in (
        "backup demo --destination b",
        "restore demo --backup b",
        "update demo",
        "doctor",
    ):
        machine.ok("strongroom", *command.split())
    machine.ok("strongroom", "uninstall", "demo", *PURGE, "DELETE-DEMO")


def test_one_for_another_processor_is_pruned_here_and_starts_there(publisher, tmp_path, tool):
    recipe = publisher.recipe(platform="linux-aarch64", target={"python": conda_python("-aarch64")})
    (core,) = strongroom.pack(recipe, out=tmp_path / "dist")["cores"]
    assert run("tar", "-xf", *core["pythons"], cwd=tmp_path).returncode == 0
    python = [
        tool("qemu-aarch64-static"),
        "-L",
        "/usr/aarch64-linux-gnu",
        tmp_path / "python/bin/python3",
    ]
    done = run(*python, "-I", "-c", "import os, ssl, zlib; print(os.uname().machine)")
    assert done.stdout == "aarch64\n", done


def test_what_cannot_be_bundled_is_named(publisher):
    for cause, keys in {
        "virtual environment": {"target": {"python": sys.prefix}},
        "0 standard libraries": {"target": {"python": str(ROOT / "docs")}},
        "no such file or folder": {"target": {"python": "nowhere"}},
        "without its SHA-256": {"target": {"python": "https://example.test/python.tar.gz"}},
        "needs 3.10 or newer": {"target": {"python": conda_python("3.9")}},
        "it is for linux-aarch64": {"target": {"python": conda_python("-aarch64")}},
        "the core needs <3.12": {
            "target": {"python": conda_python()},
            "requires": {"python": "<3.12"},
        },
        "second Python": {"target": {"python": [conda_python(), conda_python("3.12")]}},
    }.items():
        with refused("invalid_recipe", f"platforms.{HERE}.python", cause):
            publisher.release(**keys)


def test_an_update_brings_its_python_and_so_does_a_plain_copy(
    machine, user, publisher, serve, monkeypatch, tmp_path
):
    skip_rehearsals(monkeypatch)
    server = serve(publisher.new_folder())
    program = "import sys; print(*sys.version_info[:2])"

    def release(version, minor):
        release_at(
            server,
            publisher,
            version,
            files={"bin/demo": program},
            target={"python": conda_python(f"3.{minor}"), "interpreter": "python"},
            requires={"python": f">=3.{minor}"},
            profile={"args": ["any"]},
        )

    release("1.0.0", 12)
    install(machine, server)
    release("2.0.0", 13)
    assert "can be updated" in machine.ok("strongroom", "update", "demo", "--check")
    assert len(kept(user)) == 1
    machine.ok("strongroom", "update", "demo")
    assert machine.ok("demo") == "3 13\n"
    machine.ok("strongroom", "rollback", "demo")
    assert machine.ok("demo") == "3 12\n"
    machine.ok("strongroom", "install", server.url, "--prefix", tmp_path / "opt")
    machine.ok("strongroom", "uninstall", "demo", *PURGE, "DELETE-DEMO")
    machine.add("readlink")
    assert kept(user) == [] and machine.ok(tmp_path / "opt/bin/demo") == "3 13\n"
    assert strongroom.verify("demo", prefix=tmp_path / "opt")["verified"]
